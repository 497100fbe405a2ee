"""What an audit's replies hold: the answers that are judged, and the other fields beside them."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from unanchor.audit.gate.decisions import STATED_DECISION, stated_decisions
from unanchor.audit.gate.probed import Bools
from unanchor.audit.plan import ABSENT_RULES
from unanchor.records import RunMetadata
from unanchor.results.contents import RunData
from unanchor.stats import Floats

NO_LABEL = "none"  # stands for a null, an absent field or a tool that was not called
IN_PROSE = "answer"  # the name of an answer that stands in no field
_MOST_LABELS = 20  # a field with more phrases is text, however short
_FREE_TEXT_SHARE = 0.25
_QUOTES_A_NUMBER = pl.col("label").str.contains(r"\pL.* \W?\d\d")  # as in "claim of 412 noted"


@dataclass(frozen=True, eq=False)
class ReplyField:
    name: str  # the path that was read
    by_trial: Floats  # a number, or a label's place in `labels`; NaN where it is lost
    is_absent: Bools  # by trial: the reply is sound and has none, which counts as 0 or NO_LABEL
    labels: tuple[str, ...] = ()  # empty for a number

    @property
    def is_label(self) -> bool:
        return bool(self.labels)

    @property
    def title(self) -> str:
        return {IN_PROSE: "the answer", STATED_DECISION: self.name}.get(self.name, f"`{self.name}`")

    @property
    def option(self) -> str:
        """What names it on the command line."""
        return "--labels" if self.name == STATED_DECISION else f"--answer {shlex.quote(self.name)}"


def reply_fields(contents: RunData) -> tuple[list[ReplyField], list[ReplyField]]:
    """The answers, and the other fields that hold a number or a label."""
    about, trials = contents.about, contents.trials.height
    rows = {name: own for (name,), own in contents.answers.group_by("name", maintain_order=True)}
    names = about.expected.paths or [""]
    asked = {name: rows.pop(name, contents.answers.clear()) for name in names}
    rows = dict(_comparable(rows))
    if not about.expected.is_named and 2 * _sound(asked[""]).height < trials:
        usual = [name for name, own in rows.items() if 2 * _sound(own).height > trials]
        if len(usual) == 1:  # a reply's only field stands in for the answer
            asked = {usual[0]: rows.pop(usual[0])}
    if not about.expected.is_named and (decisions := stated_decisions(contents.trials)).height:
        rows[STATED_DECISION] = decisions
    answers = [_field(name or _path_read(own, about), own, trials) for name, own in asked.items()]
    is_sound = np.any([~np.isnan(answer.by_trial) for answer in answers], axis=0)
    others = [_with_absences(name, own, is_sound) for name, own in rows.items()]
    return answers, [other for other in others if other.name != answers[0].name]


def _sound(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter((pl.col("status") == "answered") | pl.col("rule").is_in(ABSENT_RULES))


def _comparable(rows: dict[str, pl.DataFrame]) -> Iterator[tuple[str, pl.DataFrame]]:
    for name, own in rows.items():
        labels = own["label"].drop_nulls()
        sentences = own.filter((pl.col("rule") == "free text") | _QUOTES_A_NUMBER).height
        phrases = labels.filter(labels.str.contains(" ")).n_unique()
        is_text = sentences > _FREE_TEXT_SHARE * own.height or phrases > _MOST_LABELS
        is_an_id = labels.n_unique() > max(_MOST_LABELS, len(labels) / 2)
        if not (is_text or is_an_id) and (own["status"] == "answered").any():
            yield name, own


def _path_read(rows: pl.DataFrame, about: RunMetadata) -> str:
    paths = _sound(rows)["field"].fill_null("").mode().sort()
    return str(paths.first() or about.expected.field or IN_PROSE)


def _field(name: str, rows: pl.DataFrame, trials: int) -> ReplyField:
    rows = _sound(rows)
    by_trial, is_absent = np.full(trials, np.nan), np.zeros(trials, dtype=bool)
    absent = rows["status"] != "answered"
    is_absent[rows["trial"].to_numpy()] = absent.to_numpy()
    if rows["label"].count() <= rows["value"].count():
        answers = rows.select(pl.when(absent).then(0.0).otherwise("value")).to_series()
        by_trial[rows["trial"].to_numpy()] = answers.to_numpy()
        return ReplyField(name, by_trial, is_absent)
    written = rows["label"].fill_null(rows["value"].cast(pl.String)).fill_null(NO_LABEL)
    labels = (NO_LABEL, *sorted({*written} - {NO_LABEL}))
    by_trial[rows["trial"].to_numpy()] = written.cast(pl.Enum(labels)).to_physical().to_numpy()
    return ReplyField(name, by_trial, is_absent, labels)


def _with_absences(name: str, rows: pl.DataFrame, is_sound: Bools) -> ReplyField:
    """A field that only some replies have moves by coming and going."""
    field = _field(name, rows, len(is_sound))
    is_lacking = is_sound.copy()
    is_lacking[rows["trial"].to_numpy()] = False
    by_trial = np.where(is_lacking, 0.0, field.by_trial)
    if field.is_label:  # codes may run to thousands, and it only matters here that they differ
        by_trial %= 2 * _MOST_LABELS
    return replace(field, by_trial=by_trial, is_absent=field.is_absent | is_lacking)
