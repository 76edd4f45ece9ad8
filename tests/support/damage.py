"""Ways to spoil input."""

from hypothesis import strategies as st

ODD = [-1, 0, 1, 10**12, 10**400, 1e308, float("nan"), True, "", "x", "1.2", "9.9", "\ud800", "\0"]
values = st.recursive(
    st.sampled_from([None, *ODD]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("text"), inner),
    max_leaves=3,
)


def slots(value):
    """Every place in a JSON value where another could stand."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])
