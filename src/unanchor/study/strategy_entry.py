"""A strategy as a study file names or defines it."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from unanchor.errors import suggest
from unanchor.inputs.fields import Name, Number, PlacedError, StrictModel, Text, named
from unanchor.strategies import STRATEGIES, Strategy


class StrategyEntry(StrictModel):
    """A built-in strategy by its name, or your own."""

    name: Name
    instruction: Text = ""
    """Added to the prompt in every arm."""
    reasoning: bool = False
    """The model writes its reasoning before the answer."""
    follow_up: Text = ""
    """A second user turn. The answer is read from the reply to it."""
    weight: Annotated[Number, Field(ge=0, le=1)] | None = None
    """Makes this a blend, in which the withheld number gets this weight."""

    @property
    def is_worded(self) -> bool:
        return bool(self.instruction or self.follow_up or self.reasoning)

    @property
    def record(self) -> Strategy:
        built_in = STRATEGIES.get(self.name)
        if built_in and not self.is_worded and (self.weight is None or built_in.blends):
            return built_in
        blends = self.weight is not None
        return Strategy(
            self.name,
            self.instruction,
            follow_up=self.follow_up,
            reasoning=self.reasoning,
            withholds=blends,
            blends=blends,
        )

    @model_validator(mode="after")
    def _defined_once(self) -> Self:
        built_in = STRATEGIES.get(self.name)
        if not built_in and not self.is_worded and self.weight is None:
            raise PlacedError(
                f"unknown strategy '{self.name}'. {suggest(self.name, STRATEGIES)} "
                "Your own strategy needs an instruction or a follow_up."
            )
        # The first release left the name `rule` free, so a study may use it for its own.
        if built_in and self.name != "rule" and self.record != built_in:
            raise PlacedError(f"'{self.name}' is built in. Give your version another name.")
        return self


StrategyItem = Annotated[
    StrategyEntry, BeforeValidator(named, json_schema_input_type=str | StrategyEntry)
]
