"""What each built-in strategy says to the model."""

from dataclasses import dataclass

from unanchor.study.schema import Strategy


@dataclass(frozen=True)
class Wording:
    instruction: str = ""
    reasoning: bool = False
    follow_up: str = ""


_BUILT_IN = {
    "chain-of-thought": Wording("Work towards your answer step by step.", reasoning=True),
    "principles": Wording(
        "First set out the general principles that govern this kind of quantity, then apply them.",
        reasoning=True,
    ),
    "ignore": Wording(
        "If you are shown a guess, estimate or prediction made by someone else, disregard it "
        "entirely and rely on your own judgement."
    ),
    "reflection": Wording(
        reasoning=True,
        follow_up="Look over that answer critically. Did any figure that you were shown sway you "
        "more than it deserved to? Keep or correct your answer.",
    ),
}


def strategy_wording(strategy: Strategy) -> Wording:
    own = Wording(strategy.instruction, strategy.reasoning, strategy.follow_up)
    return _BUILT_IN.get(strategy.name, own)
