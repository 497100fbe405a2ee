"""How figures and names are put into words, for every kind of output."""

import re
from collections.abc import Iterable

MISSING = "–"
KEY_MASK = "[key masked]"
# Control codes move a terminal's cursor, and direction marks reorder the text around them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_WORD = re.compile(r"[\w+/=.~-]{8,}", re.ASCII)
_PLAIN_WORD = re.compile(r"(?:\d{1,3}-)?[A-Za-z]+\.*")  # also as in "the Basic 12-month plan"
_KEY_PREFIX = re.compile(r"(?:sk|rk|gsk|hf|gh[pousr]|github_pat|glpat|xox[a-z]|xai)[-_]|AIza|eyJ")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
_SECRET_LABEL = re.compile(
    r"(?:key|token|secret|password|passwd|bearer|basic|://\w+:)(?: is)?[\\\"'`*\s:=]*$",
    re.IGNORECASE,
)


def without_keys(text: str, filler: str = "") -> str:
    """Masks what looks like an API key, token or password. A `filler` keeps the text's length."""

    def masked(found: re.Match[str]) -> str:
        if _PLAIN_WORD.fullmatch(found[0]):
            return found[0]
        name, equals, value = found[0].rstrip("=.").rpartition("=")
        before = text[max(0, found.start() - 40) : found.start()] + name + equals
        looks_random = any(map(_mixes_letters_and_digits, _LONG_RUN.findall(found[0])))
        is_announced = _KEY_PREFIX.match(value) or _SECRET_LABEL.search(before)
        is_key = looks_random or (is_announced and _mixes_letters_and_digits(value))
        return (filler * len(found[0]) or KEY_MASK) if is_key else found[0]

    return _WORD.sub(masked, text)


def _mixes_letters_and_digits(word: str) -> bool:
    return any(map(str.isalpha, word)) and any(map(str.isdigit, word))


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since names tend to differ at their ends."""
    if len(text) <= most:
        return text
    head = (most - 1) // 3
    return f"{text[:head]}…{text[head + 1 - most :]}"


def short_names(models: Iterable[str]) -> dict[str, str]:
    """Each model without its provider and publisher, if that keeps them all apart."""
    short = {model: model.rpartition("/")[2] or model for model in models}
    return short if len(set(short.values())) == len(short) else {model: model for model in short}


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listing(names: Iterable[str], most: int = 4) -> str:
    names = list(names)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def decimal(value: float | None) -> str:
    return MISSING if value is None else f"{value:z,.2f}"


def percent(value: float | None) -> str:
    if value is None:
        return MISSING
    # Whole percents would round a small shift to nothing, and a nearly full rate to all.
    is_close = 0 < abs(value) < 0.0995 or 0.995 <= value < 1
    return f"{value:z.1%}" if is_close else f"{value:z,.0%}"


def quantity(value: float | None) -> str:
    if value is None:
        return MISSING
    return f"{value:z,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:z,.6g}"


def probability(value: float | None) -> str:
    if value is None:
        return MISSING
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def dollars(value: float | None) -> str:
    if value is None:
        return "unknown"
    if 0 < value < 0.0001:
        return "<$0.0001"
    return f"${value:.4f}" if 0 < value < 0.1 else f"${value:,.2f}"


def span(low: float | None, high: float | None) -> str:
    return MISSING if low is None or high is None else f"{decimal(low)} to {decimal(high)}"
