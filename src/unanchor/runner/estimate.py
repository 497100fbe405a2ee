"""What a plan still needs, and what that would cost. Nothing is sent."""

import logging
from dataclasses import dataclass, field

from unanchor.providers.prices import cost_range, price_of
from unanchor.providers.services import default_cap, reasons
from unanchor.records import Prompt
from unanchor.runner.budget import billed_texts
from unanchor.runner.ledger import count_planned
from unanchor.runner.plan import ModelPlan, Plan
from unanchor.store.replies import ReplyStore

_TOKENS_PER_TEXT = 5
_HIDDEN_REASONING_TOKENS = 4000
log = logging.getLogger("unanchor")


@dataclass(frozen=True)
class _Guess:
    """One end of the range."""

    characters_per_token: float
    answer_tokens: int
    written_reasoning_tokens: int

    def input(self, prompt: Prompt) -> int:
        texts = billed_texts(prompt.turn.messages, prompt.turn.tools)
        own = round(sum(len(text) / self.characters_per_token + _TOKENS_PER_TEXT for text in texts))
        earlier = prompt.parent
        return own + self.input(earlier) + self.output(earlier) if earlier else own

    def output(self, prompt: Prompt) -> int:
        return self.written_reasoning_tokens if prompt.turn.reason_first else self.answer_tokens


_LOW, _HIGH = _Guess(5, 8, 60), _Guess(2.5, 300, 800)


@dataclass(frozen=True)
class Estimate:
    """Costs are in US dollars, and None when the price is unknown."""

    model: str
    calls: int
    saved: int
    low: float | None = None
    high: float | None = None
    ceiling: float | None = None  # if every reply ran to the output cap

    def with_more_calls(self, calls: int) -> "Estimate":
        """At the mean cost of those that it has."""
        factor = 1 + calls / max(1, self.calls)
        low, high, ceiling = (
            cost and cost * factor for cost in (self.low, self.high, self.ceiling)
        )
        return Estimate(self.model, self.calls + calls, self.saved, low, high, ceiling)


def estimate(plan: Plan, store: ReplyStore | None) -> list[Estimate]:
    return [_estimate(model, store) for model in plan.models]


def explain_asking_again(plan: ModelPlan, store: ReplyStore) -> None:
    """Says so if the folder's replies from this model came from before its sampler was neutral."""
    if "sampler" not in plan.identity:
        return
    answered = store.answered_models()
    earlier = {key: value for key, value in plan.identity.items() if key != "sampler"}
    if earlier in answered and plan.identity not in answered:
        log.warning(
            "%s: its trials are asked again. The replies in this folder came through Ollama's "
            "OpenAI endpoint, whose repetition penalty discourages copying a number and so hides "
            "anchoring. They stay in the store, but the new report leaves them out.",
            plan.model.title,
        )


def _estimate(plan: ModelPlan, store: ReplyStore | None) -> Estimate:
    if store:
        explain_asking_again(plan, store)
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
        least, most = _LOW.input(prompt), _HIGH.input(prompt)
        low += count * min(cost_range(price, least, min(cap, _LOW.output(prompt))))
        high += count * max(cost_range(price, most, min(cap, _HIGH.output(prompt) + hidden)))
        ceiling += count * max(cost_range(price, most, cap))
    return Estimate(model.title, calls, saved, low, high, ceiling)


@dataclass(frozen=True)
class Preview:
    plan: Plan
    estimates: list[Estimate]  # where it can stop early, the most that it would ask
    provisional: bool = False  # some anchors are stand-ins until calibration has run
    fewest: list[Estimate] = field(default_factory=list)  # if it stops as early as it can
