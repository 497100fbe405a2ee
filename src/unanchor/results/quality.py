"""What a reader should know before trusting the figures."""

from collections.abc import Iterator

import polars as pl

from unanchor.answers import Reason, suggest_answer
from unanchor.wording import count, listing, short_names

_status = pl.col("status")
_LOSSES = {
    "failed": ("Failed", " A study retries these when it is run again."),
    "truncated": ("Cut off", " In a study, max_tokens sets the output cap."),
    "refused": ("Refused", ""),
    "unparsed": ("No single readable number", ""),
}
_MANY_UNREAD = 0.2
_OF_THE_UNIT = [Reason.OTHER_UNIT.value, Reason.UNCLEAR_UNIT.value, Reason.UNCLEAR_SCALE.value]


def model_flags(trials: pl.DataFrame) -> dict[str, list[str]]:
    flags: dict[str, list[str]] = {}
    for model, joined in trials.select("model", "flags").unique(maintain_order=True).iter_rows():
        for flag in (joined or "").splitlines():
            if flag not in flags.setdefault(model, []):
                flags[model].append(flag)
    return flags


def unanswered(trials: pl.DataFrame) -> pl.DataFrame:
    """A stated rule is used whatever its words, and so is no lost answer."""
    is_stated = (pl.col("reply").fill_null("") != "") & (_status != "failed")
    return trials.filter(_status != "answered").remove(is_stated, arm="rule")


def trial_warnings(trials: pl.DataFrame, pending: int, kind: str) -> Iterator[str]:
    if pending:
        yield f"Unfinished: {count(pending, 'trial')} still to run. The same command resumes."
    names = short_names(trials["model"].unique(maintain_order=True))
    losses = unanswered(trials)
    for status, (what, advice) in _LOSSES.items():
        if (lost := losses.filter(_status == status)).height:
            models = listing(names[model] for model in lost["model"].unique(maintain_order=True))
            whose = f", from {models}" if len(names) > 1 else ""
            share = f"{lost.height:,} of {count(trials.height, 'trial')}"
            yield f"{what}: {share}{whose}.{advice}{_example(lost, trials.height, kind)}"
    flagged: dict[str, list[str]] = {}
    for model, flags in model_flags(trials).items():
        for flag in flags:
            flagged.setdefault(flag, []).append(names[model])
    for flag, owners in flagged.items():
        yield f"{listing(owners)}: {flag}."
    yield from changed_servers(trials)


def _example(lost: pl.DataFrame, trials: int, kind: str) -> str:
    status, reply, rule = lost["status", "reply", "rule"].row(0)
    if status == "failed":
        return f" The first: {reply or ''}"[:300]
    if status == "unparsed" and lost.height > _MANY_UNREAD * trials:
        # Naming a field does not mend its unit.
        replies = lost.filter(~pl.col("rule").is_in(_OF_THE_UNIT))["reply"]
        advice = suggest_answer(replies, kind)
        return f" The first ({rule}): {' '.join((reply or '').split())[:120]!r}{advice}"
    return ""


def changed_servers(trials: pl.DataFrame) -> Iterator[str]:
    asked = ["model", "question", "strategy", "channel"]  # the control has no source
    for column, fix in (
        ("served_model", "Name a dated version of the model"),
        ("upstream", "Pin one with the model's upstream setting"),
        ("temperature", "Import each under a model name of its own"),
    ):
        mixed = (
            trials.select(*asked, column)
            .unique(maintain_order=True)
            .with_columns(pl.col(column).cast(pl.String))
            .filter(pl.col(column) != "")
            .filter(pl.len().over(asked) > 1)
        )
        for (model,), rows in mixed.group_by("model", maintain_order=True):
            yield (
                f"{model}: the {column.replace('_', ' ')} changed within a comparison "
                f"({listing(rows[column].unique(maintain_order=True))}). {fix}."
            )
