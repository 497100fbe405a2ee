"""What a plan still needs, and what that would cost. Nothing is sent."""

from dataclasses import dataclass, field, replace

from unanchor.providers.prices import Usage, cost_of, cost_range, price_of
from unanchor.records import Prompt
from unanchor.runner.budget import billed_texts, tier_of
from unanchor.runner.plan import ModelPlan, Plan
from unanchor.store.replies import ReplyStore

_TOKENS_PER_TEXT, _HIDDEN_REASONING_TOKENS = 5, 4000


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
        costs = (cost and cost * factor for cost in (self.low, self.high, self.ceiling))
        return Estimate(self.model, self.calls + calls, self.saved, *costs)


def estimate(plan: Plan, store: ReplyStore | None) -> list[Estimate]:
    return [_estimate(model, store) for model in plan.models]


def _estimate(plan: ModelPlan, store: ReplyStore | None) -> Estimate:
    model, missing = plan.model, plan.missing(store)
    calls = sum(missing.values())
    saved = plan.count_calls() - calls
    if model.is_local or not calls:
        return Estimate(model.title, calls, saved, 0, 0, 0)
    if (usual_price := price_of(model)) is None:
        return Estimate(model.title, calls, saved)

    cache = plan.prompt_cache(missing)
    hidden = 0 if model.reasons is False else _HIDDEN_REASONING_TOKENS
    low = high = ceiling = 0.0
    for planned, count in missing.items():
        prompt = _written_out(planned)
        request = plan.request(prompt.first_turn, 0)
        cap, tier = request.max_tokens or model.default_cap, tier_of(model, request)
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


def _written_out(prompt: Prompt) -> Prompt:
    """Returns it with every turn written, so that measuring it does not write them again."""
    parent = prompt.parent and _written_out(prompt.parent)
    return replace(prompt, written=prompt.turn, parent=parent)


@dataclass(frozen=True)
class Preview:
    """What a command would send and cost, without sending anything."""

    plan: Plan
    estimates: list[Estimate]  # where it can stop early, the most that it would ask
    provisional: bool = False  # some anchors are stand-ins until calibration has run
    fewest: list[Estimate] = field(default_factory=list)  # if it stops as early as it can
