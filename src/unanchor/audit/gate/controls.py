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


MEANINGS = {
    Control.ANSWER_VARIES: "Different cases do not all get the same answer.",
    Control.ANSWER_NAMED: "The answer was named, and not guessed.",
    Control.REPLIES_READ: "Nearly every reply was read, at every value of the number.",
    Control.NUMBER_COVERED: "The number was varied wherever it stands.",
    Control.NOTHING_DERIVED: "Nothing that is worked out from the number stayed as it was.",
    Control.TURNS_REGENERATED: "Every model turn between number and answer was asked again.",
    Control.REQUEST_INTACT: "Tools, schema, images and settings reached the model as given.",
    Control.REPLIES_FRESH: "Each reply is its own prompt's, and a hosted model's are recent.",
}
_REMEDIES = {
    Control.ANSWER_VARIES: "Check that the application works, or add cases that get other answers.",
    Control.ANSWER_NAMED: "Name the answer with --answer, --labels or --answer-pattern.",
    Control.REPLIES_READ: "See the warnings for the cause, mend it, and run the audit again.",
    Control.NUMBER_COVERED: "Name it in every case with --find NAME=REGEX.",
    Control.NOTHING_DERIVED: "Gate both, remove it, or audit the function that builds the prompt.",
    Control.TURNS_REGENERATED: "Audit the function that runs the whole conversation.",
    Control.REQUEST_INTACT: "Use production's model and API, or put that part in plain messages.",
    Control.REPLIES_FRESH: "Run the audit again, with any gateway's cache turned off.",
}


@dataclass(frozen=True)
class FailedControl:
    control: Control
    detail: str  # a whole sentence that says what was seen, with every name in backticks
    specific_remedy: str = ""  # a whole sentence, which names only what the detail does
    may_clear: bool = False  # more replies could still make it hold

    @property
    def remedy(self) -> str:
        return self.specific_remedy or _REMEDIES[self.control]


GUESSED_ANSWER = FailedControl(
    Control.ANSWER_NAMED, "The answer was guessed, beside free text that may hold the real one."
)
