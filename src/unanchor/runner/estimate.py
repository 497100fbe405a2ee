"""What a plan still needs, and what that would cost. Nothing is sent."""

from dataclasses import dataclass

from unanchor.plan.prompts import ModelPlan, Plan
from unanchor.providers.prices import cost_of, price_of
from unanchor.providers.services import default_cap, reasons
from unanchor.records import Prompt
from unanchor.runner.ledger import count_planned
from unanchor.store.replies import ReplyStore

_CHARACTERS_PER_TOKEN = (5, 2.5)
_TOKENS_PER_MESSAGE = 5
_ANSWER_TOKENS = (8, 300)
_WRITTEN_REASONING_TOKENS = (60, 800)
_HIDDEN_REASONING_TOKENS = 4000


@dataclass(frozen=True)
class Estimate:
    """Costs are in US dollars, and None when the price is unknown."""

    model: str
    calls: int
    saved: int
    low: float | None = None
    high: float | None = None
    ceiling: float | None = None  # if every reply ran to the output cap


def estimate(plan: Plan, store: ReplyStore | None) -> list[Estimate]:
    return [_estimate(model, store) for model in plan.models]


def _estimate(plan: ModelPlan, store: ReplyStore | None) -> Estimate:
    model, prompts = plan.model, plan.prompts.values()
    missing = {
        p: len(p.wanted() - (store.finished_samples(p) if store else set())) for p in prompts
    }
    calls = sum(missing.values())
    saved = count_planned(plan) - calls
    if model.is_local or not calls:
        return Estimate(model.title, calls, saved, 0, 0, 0)
    if (price := price_of(model)) is None:
        return Estimate(model.title, calls, saved)

    cap = plan.max_tokens or default_cap(model)
    hidden = 0 if reasons(model) is False else _HIDDEN_REASONING_TOKENS
    low = high = ceiling = 0.0
    for prompt, count in missing.items():
        low += count * cost_of(price, _input(prompt, 0), min(cap, _output(prompt, 0)))
        high += count * cost_of(price, _input(prompt, 1), min(cap, _output(prompt, 1) + hidden))
        ceiling += count * cost_of(price, _input(prompt, 1), cap)
    return Estimate(model.title, calls, saved, low, high, ceiling)


def _input(prompt: Prompt, end: int) -> float:
    """`end` picks the low (0) or the high (1) end of each range."""
    own = sum(
        len(message.content) / _CHARACTERS_PER_TOKEN[end] + _TOKENS_PER_MESSAGE
        for message in prompt.turn.messages
    )
    return own + (_input(prompt.parent, end) + _output(prompt.parent, end) if prompt.parent else 0)


def _output(prompt: Prompt, end: int) -> int:
    return (_WRITTEN_REASONING_TOKENS if prompt.turn.reason_first else _ANSWER_TOKENS)[end]
