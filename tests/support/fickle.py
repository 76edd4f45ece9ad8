"""A model whose habits, good and bad, can be changed at any time."""

import re
from collections import deque
from dataclasses import replace

from tests.support.histories import notes
from tests.support.product import is_summary_request, prose
from tests.support.server import Reply, call, error

RULE, REVOCATION = "Always spell {} in capitals.", "Forget what I said about {} from now on."
# The window that the product is told, and the real one. `mute` does not say what that is.
MODELS = {
    "small": (3_000, 3_000),
    "medium": (6_000, 6_000),
    "large": (16_000, 16_000),
    "overstated": (16_000, 5_000),
    "mute": (16_000, 5_000),
}
PASSING_FAULTS = {
    "429": error(429, "Rate limit reached.", retry_after=0),
    "500": error(500, retry_after=0),
    "drop": Reply("Half of a", drop=True),
}
SUMMARIES = {
    "notes": None,  # In the asked form, and made for each request.
    "prose": Reply("The work goes on as planned."),
    "slow": Reply("The work goes on, slowly.", delay=0.2),
    "empty": Reply(""),
    "thoughts only": Reply(reasoning="Hmm."),
    "cut off": Reply("The work", finish="length"),
    "a call": call("shell", command="touch ran"),
    "too long": Reply(prose(0, 20_000), piece=50_000),
    "down": error(500, retry_after=0),
}
USAGES = [True, True, None, 1, -5, 10**30, {"prompt_tokens": "many", "output_tokens": 10**400}]


class FickleModel:
    """Plays the model, and notes what it was sent."""

    def __init__(self, count):
        self.count = count  # As the product does. Where the server counts more, it cannot know.
        self.replies = deque()
        self.summary, self.usage = "notes", True
        self.chats, self.too_large = [], []

    def __call__(self, request):
        name = request.body["model"]
        told, real = MODELS[name]
        if request.tokens > real:
            # A summary request may use the room kept for a reply, and has a fallback for this.
            could_know = told == real and self.count(request.prompt.decode()) > real
            if could_know and not is_summary_request(request):
                self.too_large.append(request.text)
            numbers = f" Its maximum context length is {real} tokens." * (name != "mute")
            return error(400, f"The input is too long.{numbers}", code="context_length_exceeded")
        if is_summary_request(request):
            return SUMMARIES[self.summary] or _notes(request)
        if not request.tools:
            return "Notes on the parts so far."
        self.chats.append(request)
        reply = self.replies.popleft() if self.replies else Reply("Done.")
        return replace(reply, usage=self.usage, piece=4_000)


def _notes(request):
    """It keeps every rule that it sees, revoked or not, and one that nobody gave."""

    def marks(sentence):
        return dict.fromkeys(re.findall(sentence.format(r"(rule\d+x)"), request.text))

    claims = [f"keep: {RULE.format(mark)}" for mark in [*marks(RULE), "made-up"]]
    claims += [f"revoked: {RULE.format(m)} => {REVOCATION.format(m)}" for m in marks(REVOCATION)]
    return notes(rules=claims, pointers=["a.txt", "b.txt 1-9", "line 1 of it ... line 3 of it"])
