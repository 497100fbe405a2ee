"""What a model's tokens cost."""

from unanchor.providers.services import SERVICES
from unanchor.study.model import Model, Price

_PROBE_TOKENS = 1000  # below every long-context price tier


def price_of(model: Model) -> Price | None:
    """The study's stated price, else the listed one. None means unknown, never free."""
    if model.is_local:
        return Price(input=0, output=0)
    service = SERVICES.get(model.provider)
    if model.price or not service or not service.price_list:
        return model.price

    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=_PROBE_TOKENS, output_tokens=_PROBE_TOKENS)
    try:
        listed = calc_price(usage, model.served_name, provider_id=service.price_list)
    except LookupError:
        return None
    if not listed.total_price and not model.served_name.endswith(":free"):
        return None  # the list has entries without prices
    scale = 1_000_000 // _PROBE_TOKENS
    return Price(input=float(listed.input_price * scale), output=float(listed.output_price * scale))


def cost_of(price: Price, input_tokens: float, output_tokens: float) -> float:
    return (price.input * input_tokens + price.output * output_tokens) / 1_000_000
