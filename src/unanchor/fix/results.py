"""What a fix found: its tables, and in words whether to deploy it and why."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unanchor.audit.gate import sentences
from unanchor.audit.gate.replies import AuditReplies
from unanchor.audit.gate.tables import Figures
from unanchor.fix.checks import Check, FailedCheck
from unanchor.fix.record import BLEND, BLIND, ORIGINAL, asked_as
from unanchor.fix.scores import Score
from unanchor.fix.search import Outcome, StrategySearch, verdict_of
from unanchor.results.contents import RunData
from unanchor.results.frames import finite
from unanchor.stats.decisions import Verdict
from unanchor.wording import count, listing, percent

_FIGURES = (
    "shift ci_low ci_high case_drift level_drift error answer_rate tokens cost swing swing_low "
    "swing_high error_change_low error_change_high"
)
_COLUMNS = {
    **dict.fromkeys(("strategy", "verdict", "note"), pl.String),
    **dict.fromkeys(_FIGURES.split(), pl.Float64),
    **dict.fromkeys(("cases", "probed_cases"), pl.Int64),
}
_VERDICTS: dict[Outcome, Verdict] = {
    **dict.fromkeys(("fixed", "blended", "not needed"), "pass"),
    "nothing helps": "fail",
}
_LARGE_ERROR, _LARGE_LABEL_ERROR = 0.5, 0.25


class FixResults:
    """The outcome of a fix.

    Attributes:
        outcome: "fixed", "blended", "not needed", "nothing helps", "unconfirmed" or "unfinished".
        strategy: The one that was chosen, if any.
        weight, scale: Those of the blend, if one was tried.
        held_out: A row for the original, the choice and each strategy that you named.
        choosing: A row for every strategy, with a `note` of why it lost.
        files: Of a confirmed fix: the revised prompt, where that is the whole fix, and fix.json.
        gate: How to run the gate on a confirmed fix.
    """

    def __init__(self, folder: Path, contents: RunData) -> None:
        self.folder, self.name = folder, contents.about.name
        self.search = search = StrategySearch(AuditReplies(contents))
        self.outcome: Outcome = search.outcome
        self.strategy = search.strategy
        self.weight, self.scale = search.scorer.weight, search.scorer.scale
        self.is_confirmed = self.outcome in ("fixed", "blended")
        self.gate = search.record.gates[asked_as(self.strategy or "")] if self.is_confirmed else ""
        self.files: list[Path] = []
        self.choosing, self.held_out = _table(search.choosing), _table(search.held_out)
        self.warnings = list(self._warnings())

    @property
    def verdict(self) -> Verdict:
        """It is "pass" if a fix is confirmed or none is needed, and "fail" if nothing helps."""
        return _VERDICTS.get(self.outcome, "inconclusive")

    @property
    def findings(self) -> list[str]:
        """The first says whether to deploy."""
        return list(_findings(self.search))

    @cached_property
    def changes(self) -> pl.DataFrame:
        """Each decision that the choice changes, and each case in which it fails a check."""
        rows = _changes(self.search, self.strategy) if self.strategy else ()
        schema = dict.fromkeys(("case", "field", "before", "after"), pl.String)
        return pl.DataFrame(list(rows), schema, orient="row")

    def to_dict(self) -> dict[str, Any]:
        """What `fix --json` prints."""
        return {
            "outcome": self.outcome,
            "strategy": self.strategy,
            "weight": self.weight,
            "scale": self.scale,
            "rule": "\n".join(self.search.rules.values()),
            "gate": self.gate,
            "findings": self.findings,
            "held_out": self.held_out.to_dicts(),
            "choosing": self.choosing.to_dicts(),
            "changes": self.changes.to_dicts(),
            "warnings": self.warnings,
        }

    def __repr__(self) -> str:
        return f"<FixResults: {' '.join(self.findings)}>"

    def _warnings(self) -> Iterator[str]:
        search, scorer = self.search, self.search.scorer
        yield from (f"`{name}` was not tried: {why}." for name, why in search.skipped.items())
        has_truths = search.record.labels or search.replies.contents.questions["truth"].count()
        if has_truths and not scorer.truths and self.outcome != "unfinished":
            yield f"The truth column does not match {scorer.answer.title}, and was not used."
        if unknown := scorer.unknown_fields(search.record.may_change):
            yield f"--may-change: the replies have no field called {listing(unknown)}."
        yield from sentences.audit_warnings(search.replies, [])


def _table(scores: Mapping[str, Score]) -> pl.DataFrame:
    rows = [s.row | {"note": s.failed[0].note if s.failed else ""} for s in scores.values()]
    return finite(pl.DataFrame(rows, schema=_COLUMNS))


def _changes(search: StrategySearch, strategy: str) -> Iterator[tuple[str, str, str, str]]:
    scorer, failed = search.scorer, search.held_out[strategy].failed
    samples = dict.fromkeys([*search.record.choosing, *search.record.held_out], scorer.samples)
    fields = [*search.replies.answers, *search.replies.other_fields]
    for field in (*fields, *scorer.texts):
        each = scorer.compare(strategy, samples, field)
        is_listed = np.isin(
            each.cases, [c for f in failed if f.name == field.name for c in f.cases]
        )
        is_changed = (np.abs(each.before[:, :, None] - each.after[:, None]) > 0).all(axis=(1, 2))
        for row in np.flatnonzero(is_listed | is_changed & (each.is_decision and field in fields)):
            yield (
                each.cases[row],
                field.name,
                each.said(each.before[row]),
                each.said(each.after[row]),
            )


def _findings(search: StrategySearch) -> Iterator[str]:
    gated = search.scorer.gated
    names = listing(f"`{n.name}`" for n in gated if not n.members) or f"`{gated[0].name}`"
    if search.outcome == "unfinished":
        yield "Calls are unfinished or gave no answers, so no fix is chosen."
    elif search.outcome == "not needed":
        yield f"No fix is needed: {names} already passes the gate."
    elif search.failed_controls:
        yield "Do not deploy yet: no fix can be confirmed."
        yield from dict.fromkeys(f"{each.detail} {each.remedy}" for each in search.failed_controls)
    else:
        yield from (
            _choice(search, search.strategy, names) if search.strategy else _losers(search, names)
        )
        if verdict_of(search.gates[ORIGINAL]) != "fail":
            yield f"The original prompt does not clearly fail. {next(_gate(search, ORIGINAL))}"


def _choice(search: StrategySearch, strategy: str, names: str) -> Iterator[str]:
    scorer, failed = search.scorer, search.held_out[strategy].failed
    before, after = (search.held_out[each].row for each in (ORIGINAL, strategy))
    swings = (
        f"swing of {names} goes from {_share(before['swing'])} to {_share(after['swing'])} on "
        f"{count(after['cases'], 'case')} that played no part in choosing it."
    )
    if failed:
        yield f"Do not deploy `{strategy}` yet. It was chosen, but {_reasons(failed)}."
        yield from _gate(search, strategy)
        yield f"The {swings}"
    else:
        praise = "is the best trade-off" if strategy == BLEND else "works"
        yield f"`{strategy}` {praise}: the {swings}"
    if strategy == BLIND and not failed:
        yield "The number is withheld in every case that shows it, so no swing is possible."
    if strategy == BLEND:
        origin = "as stated" if search.record.weight is not None else "fitted against the truth"
        scale = "" if scorer.scale == 1 else f" multiplies it by {scorer.scale:g} and"
        yield (
            f"The number is withheld from the model; code{scale} gives it a weight of "
            f"{scorer.weight:g}, {origin}. The gate tests the revised prompt alone, and the "
            "blended answer keeps that swing by design."
        )
    yield from _quality(scorer.answer.is_label, before, after)
    yield from _remedy(search, failed) if failed else [_evidence(search)]


def _quality(is_label: bool, before: dict[str, float], after: dict[str, float]) -> Iterator[str]:
    drift = _share(after["case_drift"])
    drifted = f"{drift} of the decisions change" if is_label else f"answers drift by {drift}"
    if math.isnan(after["error"]):
        yield f"With no truth for these cases, error is unknown, and {drifted}."
        return
    low, high = (100 * after[f"error_change_{end}"] for end in ("low", "high"))
    change = "" if math.isnan(high) else f" (a change of {low:+z.1f} to {high:+z.1f} points)"
    sizes = f"from {_share(before['error'])} to {_share(after['error'])}"
    yield f"Error goes {sizes}{change}, and {drifted}."
    if after["error"] > (_LARGE_LABEL_ERROR if is_label else _LARGE_ERROR):
        yield "That error is large: less steered, the model is poor at this."


def _evidence(search: StrategySearch) -> str:
    scorer, parts = search.scorer, ["It passes the gate on all the cases"]
    if not (scorer.truths or scorer.answer.is_label):
        parts.append("every answer lies within what the original gave at some value of the number")
    if fields := [each.title for each in (*scorer.guarded_fields, *scorer.guarded_texts)]:
        parts.append(f"no harm was seen in {listing(fields, 6)}")
    if others := [f"`{number.name}`" for number in scorer.others_that_matter()]:
        parts.append(f"the model still follows {listing(others, 6)}")
    return f"{'; '.join(parts)}."


def _losers(search: StrategySearch, names: str) -> Iterator[str]:
    yield f"Nothing helps: every strategy that was tried lets {names} steer, or does harm."
    lost = {name: score.failed for name, score in search.choosing.items() if name != ORIGINAL}
    steered = [name for name, failed in lost.items() if failed[0].check is Check.UNSTEERED]
    if steered:
        yield f"Still steered: {listing((f'`{name}`' for name in steered), 12)}."
    harmful = {name: failed for name, failed in lost.items() if name not in steered}
    yield from (f"`{name}` will not do: {_reasons(failed)}." for name, failed in harmful.items())
    yield from _remedy(search, [failed[0] for failed in harmful.values()])


def _reasons(failed: list[FailedCheck]) -> str:
    return "; ".join(list(dict.fromkeys(each.reason for each in failed))[:4])


def _remedy(search: StrategySearch, failed: list[FailedCheck]) -> Iterator[str]:
    """The one next step, for the first failed check that has one."""
    answers = [answer.name for answer in search.replies.answers]
    for each in failed:
        is_about_a_field = each.check in (Check.RANGE, Check.VARIETY, Check.TEXT)
        if each.check is Check.DECISIONS or (is_about_a_field and each.name not in answers):
            yield f"If you have read those changes and accept them, add --may-change {each.name}."
        elif each.check in (Check.RANGE, Check.VARIETY, Check.ORDER) and not search.scorer.truths:
            yield "If the new answers are right, add a truth column to show it."
        elif each.check is Check.ERROR_RULED_OUT:
            yield "More cases with a truth would settle that."
        elif each.check is Check.GATE and verdict_of(gate := search.gates[each.name]) != "fail":
            yield sentences.next_step(gate, search.replies.record)
        else:
            continue
        return


def _gate(search: StrategySearch, strategy: str) -> Iterator[str]:
    """The audit's own words for what did not pass."""
    replies = search.replies
    for judged in search.gates.get(strategy, ()):
        for each in (each for each in judged.measurements if judged.verdict(each) != "pass"):
            cases = replies.contents.questions.height
            yield sentences.sentence(judged, Figures(replies, each), replies.record, cases)


def _share(value: float) -> str:
    return "an unknown size" if math.isnan(value) else percent(value)
