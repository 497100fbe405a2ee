"""What went wrong with a call, and so what to do about it."""

import json
import math
import re
import time
from collections.abc import Mapping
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

_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credits?|balance|funds)|credit[_ ]balance|spend[_ ]limit|"
    r"billing_hard_limit|usage limits?|(key|budget) limit exceeded|budget_exceeded|"
    r"(daily|weekly|monthly|lifetime) budget.{0,60}exceeded|budget has been exceeded",
    re.IGNORECASE,
)
_DAILY_QUOTA = re.compile(r"per[-_ ]?day|daily (quota|limit)", re.IGNORECASE)
_PER_MODEL = re.compile(r"per[-_ ]?(base_)?model|rate limit reached for", re.IGNORECASE)
# A gateway may quote the code inside its own message. An outage may speak of moderation too, so
# mere words count only in a JSON error with a client's status.
_FILTER_CODE = re.compile(
    r"""['"](content_filter|refusal|flagged_input)\\*['"]|"""
    r'^(?!.*\brole\b).*"code": "invalid_prompt"|'  # OpenAI's filter, but a gateway's bad role too
    r"content_policy|ContentPolicyViolation|ResponsibleAIPolicyViolation|PROHIBITED_CONTENT"
)
_FILTER_WORDS = re.compile(
    r"content[_ ](filter|management polic|polic|moderation|exists risk)|usage polic|"
    r"request blocked|guardrail|data_inspection_failed",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long", re.IGNORECASE)
_BLAMES_THE_CAP = re.compile(r"completion|max_tokens|output", re.IGNORECASE)
_SERVER_FLAG = re.compile(r"requires --[a-z]")  # vLLM's and llama.cpp's, for tools
_BAD_REQUEST_AS_500 = re.compile(r"jinja|invalid think value", re.IGNORECASE)
_BAD_KEY = re.compile(r"api[_ ]key", re.IGNORECASE)
_NO_MODEL = re.compile(r"model_not_found|not a valid model|(invalid|unknown) model", re.IGNORECASE)
_RETRY_DELAY = re.compile(
    r"""(?:retryDelay\\*['"]: \\*['"]|retry in |try again in )(\d{1,9}(\.\d+)?)s"""
)
_STATUS_OF_TYPE = {
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "authentication": 401,
    "permission_denied": 403,
    "invalid_request": 400,
    "invalid_prompt": 400,
    "context_length_exceeded": 400,
    "payment_required": 402,
}


class Fault(Exception):
    def __init__(
        self,
        kind: FaultKind,
        message: str,
        *,
        complaint: str = "",
        retry_after: float | None = None,
        maybe_billed: bool = False,
        is_models_own: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.complaint = complaint  # the service's own words, which may name a remedy
        self.retry_after = retry_after
        self.maybe_billed = maybe_billed
        self.is_models_own = is_models_own  # a limit that other models at its address do not share
        self.cost: float | None = None  # where the response reports one


def fault_from(status: int, error: Any, headers: Mapping[str, str]) -> Fault:
    """`error` is the body's error object, or its text. It may have come inside HTTP 200."""
    fields = error if isinstance(error, dict) else {"message": error}
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    details = json.dumps(error)
    within_200 = status == 200
    if within_200:
        code = fields.get("code")
        named = _STATUS_OF_TYPE.get(str(metadata.get("error_type") or fields.get("type") or code))
        status = named or (code if isinstance(code, int) and code >= 400 else 502)
    kind = _kind(status, details, is_json=isinstance(error, dict))
    match fields.get("availability"):  # OpenRouter's own advice
        case {"retryable": True} if kind != "rate_limit":
            kind = "transient"
        case {"retryable": False} if kind in ("transient", "rate_limit"):
            kind = "rejected"
    # OpenRouter wraps the upstream's own words in `raw`.
    said = " ".join(str(part) for part in (fields.get("message"), metadata.get("raw")) if part)
    if fields.get("param") and str(fields["param"]) not in said:
        said += f" ({fields['param']})"
    is_upstreams = metadata.get("raw") or metadata.get("provider_name") or "availability" in fields
    is_daily = _DAILY_QUOTA.search(details) and not _NO_CREDIT.search(details)
    delay = _RETRY_DELAY.search(details)  # Gemini's wait is in the body
    wait = _retry_after(headers)
    complaint = " ".join((said or details).split())[:400]
    return Fault(
        kind,
        f"HTTP {status}: {complaint}",
        complaint=complaint,
        retry_after=max(float(delay[1]), wait or 0) if delay else wait,
        maybe_billed=within_200,
        is_models_own=bool(is_upstreams or is_daily or _PER_MODEL.search(details)),
    )


def _kind(status: int, details: str, *, is_json: bool) -> FaultKind:
    if status == 402:
        return "rate_limit" if "openrouter_in_flight_budget" in details else "quota"
    if status in (400, 403, 429) and _NO_CREDIT.search(details):
        return "quota"
    if status in (403, 429) and _DAILY_QUOTA.search(details):
        return "quota"
    if status == 429 or "capacity_exhausted" in details:
        return "rate_limit"
    if status in (400, 403, 422, 451, 500, 502) and _FILTER_CODE.search(details):
        return "refusal"
    if status in (400, 403, 422, 451) and is_json and _FILTER_WORDS.search(details):
        return "refusal"
    if status in (400, 413, 500) and _TOO_LONG.search(details):
        return "cap_too_large" if _BLAMES_THE_CAP.search(details) else "too_long"
    if status in (400, 500) and _SERVER_FLAG.search(details):
        return "server_flag"
    if status == 500 and _BAD_REQUEST_AS_500.search(details):
        return "rejected"
    if status in (408, 409) or status >= 500:
        return "transient"
    if status == 401 or _BAD_KEY.search(details):
        return "key"
    if status == 403:
        return "forbidden"
    if status in (404, 405) and "model" not in details.lower():
        return "no_route"
    if status in (404, 405) or status < 400 or _NO_MODEL.search(details):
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
