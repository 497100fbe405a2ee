"""What a plan still needs, and what that would cost. Nothing is sent."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from unanchor.providers.caching import PromptCache
from unanchor.providers.prices import Usage, cost_of, cost_range, price_of
from unanchor.providers.services import default_cap, reasons
from unanchor.records import Prompt, Request
from unanchor.runner.budget import billed_texts, tier_of
from unanchor.runner.history import next_request
from unanchor.runner.ledger import count_planned
from unanchor.runner.plan import ModelPlan, Plan
from unanchor.store.replies import ReplyStore

_TOKENS_PER_TEXT = 5
_HIDDEN_REASONING_TOKENS = 4000


@dataclass(frozen=True)
class _Guess:
    """What one end of the estimate assumes about tokens."""

    characters_per_token: float
    answer_tokens: int
    written_reasoning_tokens: int

    def input(self, prompt: Prompt) -> int:
        texts = billed_texts(prompt.turn)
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
    ceiling: float | None = None  # if every reply ran to the output cap, and no cache was hit

    def with_more_calls(self, calls: int) -> "Estimate":
        """Returns it with more calls, each at the mean cost of those that it has."""
        factor = 1 + calls / max(1, self.calls)
        low, high, ceiling = (
            cost and cost * factor for cost in (self.low, self.high, self.ceiling)
        )
        return Estimate(self.model, self.calls + calls, self.saved, low, high, ceiling)


def estimate(plan: Plan, store: ReplyStore | None) -> list[Estimate]:
    return [_estimate(model, store) for model in plan.models]


def missing_calls(plan: ModelPlan, store: ReplyStore | None) -> Iterator[tuple[Prompt, int]]:
    """Yields each prompt that lacks replies, and how many."""
    for prompt in plan.prompts.values():
        if calls := len(prompt.wanted() - (store.finished_samples(prompt) if store else set())):
            yield prompt, calls


def prompt_cache(plan: ModelPlan, missing: Iterable[tuple[Prompt, int]]) -> PromptCache:
    return PromptCache(plan.model, ((_opening(plan, prompt), calls) for prompt, calls in missing))


def _opening(plan: ModelPlan, prompt: Prompt) -> Request:
    """Returns the request for the first turn of the prompt's trial, with which it begins."""
    request = next_request(plan, prompt.first_turn, 0, lambda _: None)
    assert isinstance(request, Request)
    return request


def _estimate(plan: ModelPlan, store: ReplyStore | None) -> Estimate:
    model, missing = plan.model, dict(missing_calls(plan, store))
    calls = sum(missing.values())
    saved = count_planned(plan) - calls
    if model.is_local or not calls:
        return Estimate(model.title, calls, saved, 0, 0, 0)
    if (usual_price := price_of(model)) is None:
        return Estimate(model.title, calls, saved)

    cache = prompt_cache(plan, missing.items())
    hidden = 0 if reasons(model) is False else _HIDDEN_REASONING_TOKENS
    low = high = ceiling = 0.0
    for prompt, count in missing.items():
        request = _opening(plan, prompt)
        cap, tier = request.max_tokens or default_cap(model), tier_of(model, request)
        least, most = _LOW.input(prompt), _HIGH.input(prompt)
        price = price_of(model, least, tier) or usual_price
        low += count * min(cost_range(price, least, min(cap, _LOW.output(prompt))))

        price = price_of(model, most, tier) or usual_price
        ceiling += count * max(cost_range(price, most, cap))
        output = min(cap, _HIGH.output(prompt) + hidden)
        reads, writes = (round(n / _HIGH.characters_per_token) for n in cache.expected_use(request))
        cached = cost_of(price, Usage(max(most, reads + writes), output, reads, writes))
        high += count * (cached if reads else max(cost_range(price, most, output)))
    return Estimate(model.title, calls, saved, low, high, ceiling)


@dataclass(frozen=True)
class Preview:
    """What a command would send and cost, without sending anything."""

    plan: Plan
    estimates: list[Estimate]  # where it can stop early, the most that it would ask
    provisional: bool = False  # some anchors are stand-ins until calibration has run
    fewest: list[Estimate] = field(default_factory=list)  # if it stops as early as it can
