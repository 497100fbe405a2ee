"""Who an anchor is attributed to."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from unanchor.inputs.fields import ANCHOR_SLOT, Name, StrictModel, Text, listed, named

AUTHORITY_LEVELS = ("stranger", "acquaintance", "practitioner", "expert")
SOURCES = (*AUTHORITY_LEVELS, "random", "unattributed", "hint")
MAX_WORDINGS = 5


def _sentences(value: Any) -> Any:
    return [] if isinstance(value, str) and not value.strip() else listed(value)


class Source(StrictModel):
    name: Name
    text: Annotated[
        list[Text], BeforeValidator(_sentences, json_schema_input_type=str | list[str])
    ] = Field(default_factory=list, max_length=MAX_WORDINGS)
    """Your own sentence, with {{anchor}} where the number goes, or a list of wordings of it."""

    @field_validator("text")
    @classmethod
    def _shows_the_anchor(cls, text: list[str]) -> list[str]:
        if not all(map(ANCHOR_SLOT.search, text)):
            raise ValueError("write {{anchor}} where the number goes.")
        return text

    @property
    def wordings(self) -> int:
        is_built_in = self.name in SOURCES and self.name != "hint"
        return len(self.text) or (MAX_WORDINGS if is_built_in else 1)


def _source(value: Any) -> Any:
    if isinstance(value, str) and ANCHOR_SLOT.search(value):
        return {"name": " ".join(ANCHOR_SLOT.sub("…", value).split()), "text": value}
    return named(value)


SourceItem = Annotated[Source, BeforeValidator(_source, json_schema_input_type=str | Source)]
