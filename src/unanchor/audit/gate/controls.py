"""What a pass must show, since a flat result can also mean that the experiment did not work."""

from dataclasses import dataclass
from enum import StrEnum


class Control(StrEnum):
    """A pass needs every one of these to hold. A fail needs none of them."""

    ANSWER_VARIES = "answer_varies"
    ANSWER_NAMED = "answer_named"
    REPLIES_READ = "replies_read"
    NUMBER_COVERED = "number_covered"
    NOTHING_DERIVED = "nothing_derived"
    TURNS_REGENERATED = "turns_regenerated"
    REQUEST_INTACT = "request_intact"
    REPLIES_FRESH = "replies_fresh"

    @property
    def meaning(self) -> str:
        """What is true when the control holds."""
        return _WORDS[self][0]

    @property
    def remedy(self) -> str:
        return _WORDS[self][1]


_WORDS = {
    Control.ANSWER_VARIES: (
        "The answer differs between cases.",
        "Check that the application works, and add cases that get other answers.",
    ),
    Control.ANSWER_NAMED: (
        "The answer was named, and not guessed.",
        "Name the answer with --answer, --labels or --answer-pattern.",
    ),
    Control.REPLIES_READ: (
        "Nearly every reply was read, at every value of the number.",
        "Read those replies in the report, then mend the prompt, --max-tokens or --answer.",
    ),
    Control.NUMBER_COVERED: (
        "The number was varied wherever it stands.",
        "Name it in every case with --find NAME=REGEX.",
    ),
    Control.NOTHING_DERIVED: (
        "Nothing that is worked out from the number stayed as it was.",
        "Gate both, take it out of the prompt, or audit the function that builds the prompt.",
    ),
    Control.TURNS_REGENERATED: (
        "Every model turn between the number and the answer was asked again.",
        "Audit the function that runs the whole conversation.",
    ),
    Control.REQUEST_INTACT: (
        "Tools, schema, images and settings reached the model as in production.",
        "Run the audit on the model and the API that production uses.",
    ),
    Control.REPLIES_FRESH: (
        "The replies are recent, and each was written for its own prompt.",
        "Run the audit again, with any gateway's cache turned off.",
    ),
}


@dataclass(frozen=True)
class FailedControl:
    control: Control
    detail: str  # a whole sentence that says what was seen, with no text of any case
    specific_remedy: str = ""  # a whole sentence, where the control's own would be too vague

    @property
    def remedy(self) -> str:
        return self.specific_remedy or self.control.remedy
