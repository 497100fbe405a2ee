"""Everything that a folder's trials show."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from unanchor.answers import is_time_unit
from unanchor.results.contents import RunData
from unanchor.results.quality import trial_warnings
from unanchor.store.frames import IMPORTED
from unanchor.strategies import blend
from unanchor.study import topics
from unanchor.study.analysis.effects import PUBLIC_COLUMNS, Measured, is_lost
from unanchor.study.analysis.frames import Tables, attach
from unanchor.study.provenance import methods_paragraph, provenance
from unanchor.study.topics.presenting import Finding
from unanchor.wording import listing

_NOT_FURTHER_TABLES = ("summary", "effects", "trials", "model_pairs")
_FITTED_FOR = ["model", "source", "channel"]  # a blend's weight


class Results:
    """A run or an import, analysed. Frames are polars; an undefined figure is null."""

    def __init__(self, folder: Path, contents: RunData) -> None:
        self.folder = folder
        self.name = contents.about.name
        trials, questions = contents.trials, contents.questions
        for strategy, weight in contents.about.blends.items():
            trials = _blended(trials, strategy, weight, questions)
        time_units = [unit for unit in questions["unit"].unique() if is_time_unit(unit)]
        questions = questions.with_columns(is_time=pl.col("unit").is_in(time_units))
        self.contents = replace(contents, trials=trials, questions=questions)

    @cached_property
    def trials(self) -> pl.DataFrame:
        """One row per trial, as `export` writes them."""
        own = self.contents.trials.select(*IMPORTED, "label")
        return attach(own, self.contents.questions.drop("is_time"), ["question"])

    @cached_property
    def measured(self) -> Measured:
        return Measured(self.contents)

    @cached_property
    def analysed(self) -> Tables:
        """Every table with its working columns, for the findings and the page."""
        return topics.analyse(self.measured)

    @property
    def effects(self) -> pl.DataFrame:
        """One row per model, question, source, strategy and channel."""
        return self.measured.effects.select(PUBLIC_COLUMNS)

    @property
    def summary(self) -> pl.DataFrame:
        """One row per model, source, strategy and channel."""
        return self.analysed["summary"]

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The further analyses that the data allow, by name."""
        return {n: t for n, t in self.analysed.items() if t.height and n not in _NOT_FURTHER_TABLES}

    @cached_property
    def findings_in_parts(self) -> list[Finding]:
        """Each finding's `headline` and `detail`, and what was `published` on the same point."""
        return topics.findings(self.analysed)

    @property
    def findings(self) -> list[str]:
        return list(map(str, self.findings_in_parts))

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The study's hash, the dates of collection, and the versions that were used."""
        return provenance(self.contents)

    @cached_property
    def methods(self) -> str:
        """A paragraph for a paper's methods section."""
        return methods_paragraph(self.contents, self.effects, self.provenance)

    @cached_property
    def warnings(self) -> list[str]:
        about, trials, pending = self.contents.about, self.contents.trials, self.contents.pending
        warnings = [*about.notices, *trial_warnings(trials, pending, about.kind)]
        if idle := self._idle_pilots:
            warnings.append(
                f"No anchors were shown after {listing(idle)}: that step is unfinished, or gave "
                "no answer. If it is finished, reword the question or remove it."
            )
        return warnings + topics.warnings(self.analysed)

    @property
    def complete(self) -> bool:
        """No trial is left to run, and no comparison lacks its figure for want of answers."""
        failed, lacking = "failed" in self.contents.trials["status"], self.effects.filter(is_lost)
        return not (self.contents.pending or failed or lacking.height or self._idle_pilots)

    def to_dict(self) -> dict[str, Any]:
        """What `report --json` prints."""
        frames = {"summary": self.summary, "effects": self.effects, **self.tables}
        rows = {name: frame.to_dicts() for name, frame in frames.items()}
        about = {"provenance": self.provenance, "methods": self.methods}
        return {"findings": self.findings, "warnings": self.warnings, **rows, **about}

    def __repr__(self) -> str:
        return f"<Results of {self.name!r}: {' '.join(self.findings)}>"

    @property
    def _idle_pilots(self) -> list[str]:
        """The calibrations and rules for which the arms that need them were never planned."""
        asked, cells = ["model", "question"], self.contents.cells
        calibrations = cells.filter(arm="calibration").join(self.effects, asked, "anti")
        rules = cells.filter(arm="rule").join(self.effects, [*asked, "strategy"], "anti")
        idle = pl.concat([calibrations, rules])["arm", *asked].sort(asked).rows()
        return [f"the {arm} for {question} on {model}" for arm, model, question in idle]


def _blended(
    trials: pl.DataFrame, strategy: str, stated: float | None, questions: pl.DataFrame
) -> pl.DataFrame:
    """Combines each of a strategy's blind answers with the number that was withheld."""
    value, anchor, weight = pl.col("value"), pl.col("anchor"), pl.col("weight")
    is_blended = (pl.col("strategy") == strategy) & anchor.is_not_null() & value.is_not_null()
    if stated is None:
        weights = _fitted_weights(trials.filter(is_blended, pl.col("arm") != "ladder"), questions)
        trials = attach(trials, weights, [*_FITTED_FOR, "question"])
    else:
        trials = trials.with_columns(weight=stated)
    rule = pl.format("{}, blended at {}", "rule", weight.round(3))
    return trials.with_columns(
        value=pl.when(is_blended).then(blend(value, anchor, weight)).otherwise(value),
        rule=pl.when(is_blended).then(rule).otherwise("rule"),
    ).drop("weight")


def _fitted_weights(trials: pl.DataFrame, questions: pl.DataFrame) -> pl.DataFrame:
    """Least squares on relative error. A question's weight is fitted on the other questions."""
    by, truth = [*_FITTED_FOR, "question"], pl.col("truth").replace(0, None)
    arms = trials.group_by(*by, "anchor", maintain_order=True).agg(blind=pl.median("value"))
    offered, needed = ((each - pl.col("blind")) / truth for each in (pl.col("anchor"), truth))
    each_question = attach(arms, questions, ["question"]).group_by(by, maintain_order=True)
    sums = each_question.agg(agreement=(offered * needed).sum(), size=(offered**2).sum())
    agreement, size = (pl.sum(name).over(_FITTED_FOR) - pl.col(name) for name in sums.columns[-2:])
    return sums.select(*by, weight=pl.when(size > 0).then(agreement / size).fill_null(0).clip(0, 1))
