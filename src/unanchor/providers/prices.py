"""The tokens that a response reports, and what they cost."""

from dataclasses import dataclass
from typing import Any

from unanchor.providers.model import Model, Price
from unanchor.providers.services import SERVICES

_PROBE_TOKENS = 1000  # below every long-context price tier
_USUAL_CACHE_WRITE = 1.25  # times the input price
_SHORTEST_CACHED = 1024  # tokens


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int  # cached ones included
    output_tokens: int  # reasoning included
    cache_reads: int = 0
    cache_writes: int = 0


def usage_in(body: Any) -> Usage | None:
    """None where the counts are missing, or are the zeros of a gateway that does not count."""

    def count(*paths: str) -> int:
        return int(max(_number(body, path) or 0 for path in paths))

    def cached(kind: str) -> int:
        return count(f"usage.prompt_tokens_details.{kind}", f"usage.input_tokens_details.{kind}")

    # Anthropic leaves its cache counts out of the input's.
    reads = count("usage.cache_read_input_tokens", "usageMetadata.cachedContentTokenCount")
    writes = count("usage.cache_creation_input_tokens")
    sent = count("usage.prompt_tokens", "prompt_eval_count", "usageMetadata.promptTokenCount")
    sent = sent or count("usage.input_tokens") + reads + writes
    if not sent:
        return None
    received = count("usage.completion_tokens", "usage.output_tokens", "eval_count")
    # Gemini bills its reasoning but counts it in the total alone.
    received = max(received, count("usage.total_tokens", "usageMetadata.totalTokenCount") - sent)
    reads = min(reads or cached("cached_tokens"), sent)
    return Usage(sent, received, reads, min(writes or cached("cache_write_tokens"), sent - reads))


def reported_cost(body: Any) -> float | None:
    if (cost := _number(body, "usage.cost")) is None:
        return None
    # The upstream's cost is part of OpenRouter's own, unless the user brings their own key.
    upstream = _number(body, "usage.cost_details.upstream_inference_cost") or 0
    return float(cost + upstream if body["usage"].get("is_byok", upstream > cost) else cost)


def _number(value: Any, path: str) -> float | None:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, int | float) and 0 <= value < 1e12 else None


def price_of(model: Model) -> Price | None:
    """The study's stated price, else the listed one. None means unknown, never free."""
    if model.is_local:
        return Price(input=0, output=0)
    service = SERVICES.get(model.provider)
    if model.price or not service or not service.price_list:
        return model.price

    import genai_prices

    def per_million(*kinds: str) -> float:
        usage = genai_prices.Usage(**{f"{kind}_tokens": _PROBE_TOKENS for kind in kinds})
        listed = genai_prices.calc_price(usage, model.served_name, provider_id=service.price_list)
        return float(listed.total_price * 1_000_000 / _PROBE_TOKENS)

    try:
        price = Price(
            input=per_million("input"),
            output=per_million("output"),
            cache_read=per_million("input", "cache_read"),
            cache_write=per_million("input", "cache_write"),
        )
    except LookupError:
        return None
    # The list has entries without prices.
    return price if price.input or price.output or model.served_name.endswith(":free") else None


def cost_of(price: Price, usage: Usage) -> float:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input * _USUAL_CACHE_WRITE if price.cache_write is None else price.cache_write
    uncached = usage.input_tokens - usage.cache_reads - usage.cache_writes
    sent = price.input * uncached + read * usage.cache_reads + write * usage.cache_writes
    return (sent + price.output * usage.output_tokens) / 1_000_000


def cost_range(price: Price, input_tokens: int, output_tokens: int) -> tuple[float, float]:
    """The least and the most that so many tokens cost, whatever a prompt cache does with them."""
    costs = [cost_of(price, Usage(input_tokens, output_tokens))]
    if input_tokens >= _SHORTEST_CACHED:
        costs.append(cost_of(price, Usage(input_tokens, output_tokens, cache_reads=input_tokens)))
        costs.append(cost_of(price, Usage(input_tokens, output_tokens, cache_writes=input_tokens)))
    return min(costs), max(costs)
