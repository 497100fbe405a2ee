"""The tokens that a response reports, and what they cost."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from unanchor.providers.model import Model, Price
from unanchor.providers.services import SERVICES
from unanchor.records import Reply

_TIER_STEP = 1000  # tokens; every rate for long contexts begins at a multiple of it
_USUAL_CACHE_WRITE, _HOUR_CACHE_WRITE = 1.25, 2  # times the input price
_SHORTEST_CACHED = 1024  # tokens
Tier = frozenset[tuple[str, str]]  # such as service_tier: priority


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int  # cached ones included
    output_tokens: int  # reasoning included
    cache_reads: int = 0
    cache_writes: int = 0
    hour_writes: int = 0  # those of the writes that are kept for an hour


def priced(replies: list[Reply], model: Model, sent: Any, body: Any) -> list[Reply]:
    """Gives each reply in a response's body its share of the output tokens and the cost.

    The cost stays unknown where the counts cannot be true, and the worst case then applies.
    """
    usage, cost, shares = _usage_in(body), reported_cost(body), len(replies)
    is_empty = not (replies[0].shown or replies[0].reasoning)
    if not (usage.input_tokens and (usage.output_tokens or is_empty)):
        return [replace(reply, cost=cost / shares if cost else None) for reply in replies]
    if cost is None and (price := price_of(model, usage.input_tokens, tier_in(sent, body))):
        cost = cost_of(price, usage)
    read, written, cost = usage.input_tokens, usage.output_tokens // shares, cost and cost / shares
    return [replace(r, input_tokens=read, output_tokens=written, cost=cost) for r in replies]


def _usage_in(body: Any) -> Usage:
    numbers = _numbers_in(body)

    def count(*names: str) -> int:
        return int(next(filter(None, map(numbers.get, names)), 0))

    # Anthropic leaves its cache counts out of the input's.
    reads, writes = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
    sent = count("prompt_tokens", "prompt_eval_count", "promptTokenCount")
    sent = sent or count("input_tokens") + reads + writes
    received = count("completion_tokens", "output_tokens", "eval_count")
    # Gemini bills its reasoning but counts it in the total alone.
    received = max(received, count("total_tokens", "totalTokenCount") - sent)
    reads = min(reads or count("cached_tokens", "cachedContentTokenCount"), sent)
    writes = min(writes or count("cache_write_tokens"), sent - reads)
    return Usage(sent, received, reads, writes, min(count("ephemeral_1h_input_tokens"), writes))


def tier_in(*bodies: Any) -> Tier:
    """Returns the fields of a request or a response that choose a dearer or a cheaper rate."""
    parts = [p for b in bodies if b for p in (b, b.get("usage")) if isinstance(p, dict)]
    found = {name: str(p[name]) for p in parts for name in ("service_tier", "speed") if p.get(name)}
    return frozenset(found.items())


def reported_cost(body: Any) -> float | None:
    if (cost := (numbers := _numbers_in(body)).get("cost")) is None:
        return None
    # The upstream's cost is part of OpenRouter's own, unless the user brings their own key.
    upstream = numbers.get("upstream_inference_cost", 0)
    return float(cost + upstream if numbers.get("is_byok", upstream > cost) else cost)


def _numbers_in(body: Any) -> dict[str, float]:
    """Returns a response's usage, with its details. Ollama has it among the body's own fields."""
    usage = isinstance(body, dict) and (body.get("usage") or body.get("usageMetadata") or body)
    parts = [*usage.values(), usage] if isinstance(usage, dict) else []
    fields = (item for part in parts if isinstance(part, dict) for item in part.items())
    return {name: n for name, n in fields if isinstance(n, int | float) and 0 <= n < 1e12}


def price_of(model: Model, input_tokens: int = 1, tier: Tier = frozenset()) -> Price | None:
    """Returns the stated price, else the listed one for such a call. None is unknown, not free."""
    if model.is_local:
        return Price(input=0, output=0)
    service = SERVICES.get(model.provider)
    if model.price or not service or not service.price_list:
        return model.price
    tokens = max(1, math.ceil(input_tokens / _TIER_STEP)) * _TIER_STEP
    return _listed_price(service.price_list, model.served_name, tokens, tier)


@cache
def _listed_price(price_list: str, name: str, tokens: int, tier: Tier) -> Price | None:
    from genai_prices import Usage as Counts
    from genai_prices import calc_price

    def per_million(kind: str) -> float:
        counts = Counts(**{"input_tokens": tokens, f"{kind}_tokens": tokens})
        cost = calc_price(counts, name, provider_id=price_list, price_context=dict(tier))
        return float((cost.output_price if kind == "output" else cost.input_price) * 10**6 / tokens)

    try:
        rates = {kind: per_million(kind) for kind in Price.model_fields}
    except LookupError:
        return None
    # The list has entries without prices.
    return Price(**rates) if any(rates.values()) or name.endswith(":free") else None


def cost_of(price: Price, usage: Usage) -> float:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input * _USUAL_CACHE_WRITE if price.cache_write is None else price.cache_write
    uncached = usage.input_tokens - usage.cache_reads - usage.cache_writes
    sent = price.input * uncached + read * usage.cache_reads + write * usage.cache_writes
    sent += (price.input * _HOUR_CACHE_WRITE - write) * usage.hour_writes
    return (sent + price.output * usage.output_tokens) / 1_000_000


def cost_range(price: Price, input_tokens: int, output_tokens: int) -> tuple[float, float]:
    """Returns the least and the most that the tokens cost, whatever a prompt cache does."""
    cached = input_tokens if input_tokens >= _SHORTEST_CACHED else 0
    reads_and_writes = ((0, 0), (cached, 0), (0, cached))
    costs = [cost_of(price, Usage(input_tokens, output_tokens, *each)) for each in reads_and_writes]
    return min(costs), max(costs)
