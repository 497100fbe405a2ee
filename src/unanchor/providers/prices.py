"""What a model's tokens cost."""

from unanchor.providers.model import Model, Price
from unanchor.providers.services import SERVICES
from unanchor.providers.usage import Usage

_PROBE_TOKENS = 1000  # below every long-context price tier
_USUAL_CACHE_WRITE = 1.25  # times the input price
_SHORTEST_CACHED = 1024  # tokens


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
