import yaml
from hypothesis import given
from hypothesis import strategies as st

from gptcompact.skills.front_matter import split_front_matter
from gptcompact.text import squeeze

WORDS = st.sampled_from(
    ["use", "when:", "it's", '"so"', "#1", "é", "😀", "\\n", "-", "\n", "|", "a:b"]
)


@given(
    st.lists(WORDS, max_size=40).map(" ".join),
    st.sampled_from([None, "'", '"', "|", ">"]),
    st.booleans(),
)
def test_every_style_of_string_reads_as_yaml_means_it(text, style, unicode):
    value = yaml.dump([text], default_style=style, allow_unicode=unicode, width=30)[2:]
    front = f"metadata:\n  description: other\ndescription: {value}name: x\n"
    fields, body = split_front_matter(f"---\n{front}---\nBody\n---\nMore")
    assert fields["description"] == squeeze(yaml.safe_load(front)["description"])
    assert (fields["name"], body) == ("x", "Body\n---\nMore")


@given(st.text("-:\n \"'\\|>uUx0dD8a#", max_size=60))
def test_no_text_is_an_error(text):
    fields, _ = split_front_matter(f"---\ndescription: {text}\n---\nBody")
    assert "\n" not in fields["description"]


def test_a_file_without_front_matter_is_all_body():
    assert split_front_matter("---\nJust a rule.\r\n") == ({}, "---\nJust a rule.")
