"""What went wrong with a call, and so what to do about it."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal

FaultKind = Literal[
    "passing",  # try again
    "unreachable",  # try again; no request left this machine
    "rate_limit",  # try again, more slowly
    "quota",  # stop the provider
    "key",  # stop the model
    "name",  # stop the model
    "rejected",  # a setting is wrong, or this one request is
    "too_long",  # this one request cannot succeed
    "refusal",  # an outcome, not a fault
]

_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credits?|balance|funds)|credit[_ ]balance|spend[_ ]limit|"
    r"billing_hard_limit|usage limits?|key limit exceeded|per[-_ ]?day|daily (quota|limit)",
    re.IGNORECASE,
)
# Codes only: a firewall's page or an outage notice may speak of moderation too.
_REFUSAL = re.compile(r'"(content_filter|content_policy\w*|refusal|invalid_prompt|flagged_input)"')
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long", re.IGNORECASE)
_BAD_KEY = re.compile(r"api[_ ]key", re.IGNORECASE)
_NO_MODEL = re.compile(r"model_not_found|not a valid model|(invalid|unknown) model", re.IGNORECASE)
_STATUS_OF_TYPE = {
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "authentication": 401,
    "invalid_request": 400,
    "context_length_exceeded": 400,
    "payment_required": 402,
}


class Fault(Exception):
    def __init__(
        self,
        kind: FaultKind,
        message: str,
        *,
        retry_after: float | None = None,
        maybe_billed: bool = False,
        is_upstreams: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.maybe_billed = maybe_billed
        self.is_upstreams = is_upstreams  # passed on by a router, so it concerns one model alone
        self.cost: float | None = None  # where the response reports one


def fault_from(status: int, error: Any, headers: Mapping[str, str]) -> Fault:
    """`error` is the body's error object, or its text. It may have come inside HTTP 200."""
    fields = error if isinstance(error, dict) else {"message": error}
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    details = json.dumps(error)
    within_200 = status == 200
    if within_200:
        code = fields.get("code")
        named = _STATUS_OF_TYPE.get(str(metadata.get("error_type") or fields.get("type")))
        status = named or (code if isinstance(code, int) and code >= 400 else 502)
    retry_after = _retry_after(headers)
    kind = _kind(status, details)
    availability = fields.get("availability")
    if isinstance(availability, dict) and "retryable" in availability:
        kind = "passing" if availability["retryable"] else "rejected"
    # OpenRouter wraps the upstream's own words in `raw`.
    said = " ".join(str(part) for part in (fields.get("message"), metadata.get("raw")) if part)
    if fields.get("param") and str(fields["param"]) not in said:
        said += f" ({fields['param']})"
    message = f"HTTP {status}: {' '.join((said or details).split())[:400]}"
    is_upstreams = bool(metadata.get("raw") or metadata.get("provider_name"))
    return Fault(
        kind, message, retry_after=retry_after, maybe_billed=within_200, is_upstreams=is_upstreams
    )


def _kind(status: int, details: str) -> FaultKind:
    if status == 402:
        return "rate_limit" if "openrouter_in_flight_budget" in details else "quota"
    if status in (400, 403, 429) and _NO_CREDIT.search(details):
        return "quota"
    if status == 429:
        return "rate_limit"
    if status in (400, 403, 502) and _REFUSAL.search(details):
        return "refusal"
    if status in (400, 413, 500) and _TOO_LONG.search(details):
        return "too_long"
    if status in (408, 409) or status >= 500:
        return "passing"
    if status in (401, 403) or _BAD_KEY.search(details):
        return "key"
    if status == 404 or status < 400 or _NO_MODEL.search(details):
        return "name"
    return "rejected"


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
