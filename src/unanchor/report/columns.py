"""The heading and format of every column that a table can show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from unanchor.wording import MISSING, decimal, percent, probability, quantity, span

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Column:
    heading: str
    show: Callable[[Row], str]
    fields: tuple[str, ...]  # what it reads from a row
    is_text: bool


def _whole(value: float | None) -> str:
    return MISSING if value is None else f"{value:,.0f}"


def _yes_or_no(value: bool | None) -> str:
    return MISSING if value is None else "yes" if value else "no"


def _known_cost(value: float | None) -> str:
    return "unknown" if value is None else f"${value:.2g}" if value >= 1e-4 else f"${value:.6f}"


def _text(value: object) -> str:
    return MISSING if value is None or value == "" else str(value)


_FORMATS: dict[Callable[[Any], str], dict[str, str]] = {
    decimal: {
        **{name: name for name in ("index", "t", "drift", "change", "sensitivity", "lowest")},
        **{name: name for name in ("highest", "ceiling", "excess", "pull", "difference")},
        **{name: name for name in ("before", "after", "correlation", "estimate", "size")},
        "distance": "distance",
        "means": "on means",
        "with_one": "with one anchor",
        "with_both": "with both",
        "mean_index": "raw mean",
        "median_index": "median",
        "iqr": "IQR",
        "log_index": "log index",
        "token_ratio": "tokens × none",
        "over_random": "over random",
        "human_index": "people",
    },
    percent: {
        "toward_rate": "toward",
        "copy_rate": "copied",
        "answer_rate": "answered",
        "error": "error",
        "relative": "SD / median",
        "median_spread": "median SD / median",
        "shift": "shift",
        "noise": "noise",
        "case_drift": "drift",
        "level_drift": "level",
    },
    probability: {"p_value": "p", "p_corrected": "p corrected"},
    quantity: {
        "anchor_difference": "gap",
        "mean_difference": "mean difference",
        "anchor": "anchor",
        "low_anchor": "low anchor",
        "high_anchor": "high anchor",
        "median_low": "median low",
        "median_high": "median high",
        "median_control": "median control",
        "median_both": "median with both",
        "median_plain": "median with none",
        "median": "median",
        "deviation": "SD",
        **{name: name for name in ("original", "lowered", "raised", "answer")},
        "answer_lowered": "answer, lowered",
        "answer_raised": "answer, raised",
        "rung": "anchor × centre",
        "stops_below": "stops below",
        "stops_above": "stops above",
    },
    _whole: {
        **{name: name for name in ("questions", "comparisons", "trials", "answers", "tokens")},
        **{name: name for name in ("answered", "truncated", "refused", "unparsed", "failed")},
        **{name: name for name in ("rank", "wording", "sample", "tested", "cases", "models")},
        "n_low": "n low",
        "n_high": "n high",
        "n_control": "n control",
        "no_spread": "with no spread",
        "sign_exceptions": "sign exceptions",
        "significant": "p < 0.05",
        "significant_corrected": "corrected p < 0.05",
        "anti_anchored": "index below 0",
        "more_questions": "more questions",
    },
    _known_cost: {"cost": "cost per answer"},
    _yes_or_no: {"brackets": "anchors bracket control"},
    _text: {"tied_with": "not told from ranks", "untested_with": "too few questions to test"},
}


def _interval(heading: str, low: str, high: str) -> Column:
    return Column(heading, lambda row: span(row[low], row[high]), (low, high), False)


_SPECIAL = {
    "interval": _interval("95% interval", "ci_low", "ci_high"),
    "over_random_interval": _interval("its 95% interval", "over_random_low", "over_random_high"),
    "sign": Column(
        "sign", lambda r: "▼ exception" if r["sign_exception"] else "", ("sign_exception",), True
    ),
}


def column(name: str) -> Column:
    """A name that is not listed is a text column."""
    if name in _SPECIAL:
        return _SPECIAL[name]
    show = next((show for show, names in _FORMATS.items() if name in names), _text)
    heading = _FORMATS[show].get(name) or name.replace("_", " ")
    return Column(heading, lambda row: show(row[name]), (name,), show is _text)
