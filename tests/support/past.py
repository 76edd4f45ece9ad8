"""A simple model of a conversation, to compare the product with."""

from dataclasses import dataclass, field

from tests.support.product import prose


@dataclass
class Said:
    role: str
    text: str | None  # None where only the product knows the whole text.
    id: str = ""
    loads_skill: bool = False
    # For a prompt: each file that its turn changed, with its text before and after.
    changes: dict = field(default_factory=dict)


@dataclass
class Past:
    """What one conversation must hold."""

    said: list[Said] = field(default_factory=list)
    undone: list[Said] = field(default_factory=list)
    pins: list[str] = field(default_factory=list)
    dropped: list[tuple[str, str]] = field(default_factory=list)  # Rules: id and text.

    @property
    def prompts(self):
        return [said for said in self.said if said.role == "user"]

    @property
    def uses_skill(self):
        return any(said.loads_skill for said in self.said)

    def cut(self, at):
        self.said, self.undone = self.said[:at], self.undone + self.said[at:]

    def last_prompt(self):
        return max((at for at, s in enumerate(self.said) if s.role == "user"), default=None)


def past_of_format_1():
    """What tests/data/format-1 holds."""
    hello = "Hello from the server."
    said = [
        Said("user", "Count to 3,000.", "1.3"),
        Said("assistant", "", "1.6"),
        Said("tool", "".join(f"{n}\n" for n in range(1, 3_001)), "1.7"),
        Said("assistant", "", "1.9"),
        Said("tool", "Saved: 1 of 1 open.", "1.11"),
        Said("assistant", "Counted.", "1.13"),
        Said("user", prose(1, 400), "1.16"),
        Said("assistant", hello, "1.18"),
        Said("user", "Thanks.", "3.5"),
        Said("assistant", hello, "3.7"),
    ]
    return Past(said, [Said("user", "A mistake.", "1.19")], ["Hats on."])
