"""What went wrong with a call, and so what to do about it."""

import json
import math
import re
import time
from collections.abc import Container, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

FaultKind = Literal[
    "transient",  # try again
    "unreachable",  # try again; no request left this machine
    "rate_limit",  # try again, more slowly
    "token_expired",  # try again with the new one
    "cut_off",  # try again with a larger output cap
    "quota",  # stop the provider, or the model if the quota is its own
    "key",  # stop the model
    "forbidden",  # the key may not use the model, or a firewall objects to this one request
    "name",  # stop the model
    "no_route",  # the server lacks this API, or the address is wrong
    "server_flag",  # stop the model, whose server must be started with another flag
    "rejected",  # a setting is wrong, or this one request is
    "too_long",  # this one request cannot succeed
    "cap_too_large",  # the same, but the output cap is to blame as well
    "refusal",  # an outcome, not a fault
]

_NO_CREDIT = (
    r"insufficient[_ ](quota|credits?|balance|funds)|credit[_ ]balance|spend[_ ]limit|"
    r"billing_hard_limit|usage limits?|(key|budget) limit exceeded|budget_exceeded|"
    r"(daily|weekly|monthly|lifetime) budget.{0,60}exceeded|budget has been exceeded"
)
_DAILY = r"per[-_ ]?day|daily (quota|limit)"
_PER_MODEL = rf"per[-_ ]?(base_)?model|rate limit reached for|^(?!.*({_NO_CREDIT})).*({_DAILY})"
_FILTER_CODE = (  # a gateway may quote it inside its own message
    r"""['"](content_filter|refusal|flagged_input)\\*['"]|"""
    r'^(?!.*\brole\b).*"code": "invalid_prompt"|'  # OpenAI's filter, but a gateway's bad role too
    r"content_policy|ContentPolicyViolation|ResponsibleAIPolicyViolation|PROHIBITED_CONTENT"
)
_FILTER_WORDS = (  # these count only in JSON, since a firewall's page may have them too
    r"^\{.*(content[_ ](filter|management polic|polic|moderation|exists risk)|usage polic|"
    r"request blocked|guardrail|data_inspection_failed)"
)
_TOO_LONG = r"context[_ ](length|size|window)|prompt is too long"
_ANY = range(1000)
# A kind, its HTTP statuses, and a pattern for the error as JSON. The first row that fits applies.
_KINDS: tuple[tuple[FaultKind, Container[int], str], ...] = (
    ("rate_limit", [402], "openrouter_in_flight_budget"),
    ("quota", [402], ""),
    ("quota", [400, 403, 429], _NO_CREDIT),
    ("quota", [403, 429], _DAILY),
    ("rate_limit", [429], ""),
    ("rate_limit", _ANY, "capacity_exhausted"),
    ("transient", _ANY, r'"availability": \{[^}]*"retryable": true'),  # OpenRouter's own advice
    ("refusal", [400, 403, 422, 451, 500, 502], _FILTER_CODE),
    ("refusal", [400, 403, 422, 451], _FILTER_WORDS),
    ("cap_too_large", [400, 413, 500], rf"^(?=.*({_TOO_LONG})).*(completion|max_tokens|output)"),
    ("too_long", [400, 413, 500], _TOO_LONG),
    ("server_flag", [400, 500], "requires --[a-z]"),  # vLLM's and llama.cpp's, for tools
    ("rejected", range(500, 1000), r'jinja|invalid think value|"availability".*"retryable": false'),
    ("transient", [408, 409, *range(500, 1000)], ""),
    ("key", [401], ""),
    ("key", _ANY, "api[_ ]key"),
    ("forbidden", [403], ""),
    ("no_route", [404, 405], "^(?!.*model)"),
    ("name", [*range(400), 404, 405], ""),
    ("name", _ANY, "model_not_found|not a valid model|(invalid|unknown) model"),
    ("rejected", _ANY, ""),
)
_RETRY_DELAY = r"""(?:retryDelay\\*['"]: \\*['"]|retry in |try again in )(\d{1,9}(\.\d+)?)s"""
_STATUS_OF_TYPE = {
    **dict.fromkeys(("invalid_request", "invalid_prompt", "context_length_exceeded"), 400),
    **dict.fromkeys(("rate_limit_exceeded", "rate_limit_error"), 429),
} | {"authentication": 401, "payment_required": 402, "permission_denied": 403}


@dataclass(eq=False)
class Fault(Exception):
    kind: FaultKind
    message: str
    maybe_billed: bool = False
    cost: float | None = None  # where the response reports one
    retry_after: float | None = None
    is_models_own: bool = False  # a limit that the other models at its address do not share

    def __str__(self) -> str:
        return self.message


def fault_from(status: int, error: Any, headers: Mapping[str, str]) -> Fault:
    """Classifies a body's error object, or its text. It may have come inside HTTP 200."""
    fields = error if isinstance(error, dict) else {"message": error}
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    details, is_within_200 = json.dumps(error), status == 200
    if is_within_200:
        code = fields.get("code")
        named = _STATUS_OF_TYPE.get(str(metadata.get("error_type") or fields.get("type") or code))
        status = named or (code if isinstance(code, int) and 400 <= code < 600 else 502)
    kind = next(k for k, of, words in _KINDS if status in of and re.search(words, details, re.I))
    # OpenRouter wraps the upstream's own words in `raw`.
    said = " ".join(str(part) for part in (fields.get("message"), metadata.get("raw")) if part)
    if fields.get("param") and str(fields["param"]) not in said:
        said += f" ({fields['param']})"
    is_upstreams = metadata.get("raw") or metadata.get("provider_name") or "availability" in fields
    delay, wait = re.search(_RETRY_DELAY, details), _retry_after(headers)
    return Fault(
        kind,
        f"HTTP {status}: {' '.join((said or details).split())[:400]}",
        maybe_billed=is_within_200,
        retry_after=max(float(delay[1]), wait or 0) if delay else wait,
        is_models_own=bool(is_upstreams or re.search(_PER_MODEL, details, re.I)),
    )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if milliseconds := headers.get("retry-after-ms"):
            wait = float(milliseconds) / 1000
        elif (stated := headers.get("retry-after", "")).replace(".", "").isdigit():
            wait = float(stated)
        else:
            wait = parsedate_to_datetime(stated).timestamp() - time.time()
    except ValueError:
        return None
    return max(wait, 0) if math.isfinite(wait) else None
