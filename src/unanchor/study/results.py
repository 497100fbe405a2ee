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
from unanchor.study.analysis.effects import (
    PUBLIC_COLUMNS,
    Effects,
    compute_effects,
    describe_arms,
    is_lost,
)
from unanchor.study.analysis.frames import attach
from unanchor.study.analysis.provenance import methods_paragraph, provenance
from unanchor.study.analysis.quality import effect_warnings
from unanchor.study.analysis.strategies import apply_blends
from unanchor.study.analysis.tables import study_tables
from unanchor.study.analysis.views import with_views
from unanchor.study.analysis.wordings import wording_warnings
from unanchor.study.findings import Finding, find
from unanchor.wording import listing

_MAIN_TABLES = ("summary", "effects")


class Results:
    """A run or an import, analysed. Frames are polars; an undefined figure is null."""

    def __init__(self, folder: Path, contents: RunData) -> None:
        self.folder = folder
        self.name = contents.about.name
        questions = contents.questions
        truths = dict(questions["question", "truth"].iter_rows())
        time_units = [unit for unit in questions["unit"].unique() if is_time_unit(unit)]
        self.contents = replace(
            contents,
            trials=apply_blends(contents.trials, contents.about.blends, truths),
            questions=questions.with_columns(is_time=pl.col("unit").is_in(time_units)),
        )

    @cached_property
    def trials(self) -> pl.DataFrame:
        """One row per trial, as `export` writes them."""
        own = self.contents.trials.select(*IMPORTED, "label")
        return attach(own, self.contents.questions.drop("is_time"), ["question"])

    @cached_property
    def effects(self) -> pl.DataFrame:
        """One row per model, question, source, strategy and channel."""
        return self.measured.comparisons.select(PUBLIC_COLUMNS)

    @cached_property
    def measured(self) -> Effects:
        """The effects with all of their views, for further analyses."""
        effects = compute_effects(self._arms, self.contents.cells, self.contents.questions)
        return effects._replace(comparisons=with_views(effects.comparisons))

    @property
    def summary(self) -> pl.DataFrame:
        """One row per model, source, strategy and channel."""
        return self._all_tables["summary"]

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The further analyses that the data allow, by name."""
        further = (item for item in self._all_tables.items() if item[0] not in _MAIN_TABLES)
        return {name: table for name, table in further if table.height}

    @cached_property
    def findings_in_parts(self) -> list[Finding]:
        """Each finding's `headline` and `detail`, and what was `published` on the same point."""
        return find(self._all_tables)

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
        return methods_paragraph(self.contents, self.effects)

    @cached_property
    def warnings(self) -> list[str]:
        trials = self.contents.trials
        about = self.contents.about
        warnings = [*about.notices, *trial_warnings(trials, self.contents.pending, about.kind)]
        if uncalibrated := self._uncalibrated:
            warnings.append(
                f"No anchors could be calibrated for {listing(uncalibrated)}: the calibration "
                "samples are unfinished or hold no answer. If they are finished, reword the "
                "question or remove it."
            )
        warnings += effect_warnings(trials, self.measured.comparisons)
        return [*warnings, *wording_warnings(self._all_tables["wording_changes"])]

    @property
    def complete(self) -> bool:
        """No trial is left to run, and no comparison lacks its figure for want of answers."""
        lacking = self.effects.filter(is_lost)
        failed = (self.contents.trials["status"] == "failed").any()
        return not (self.contents.pending or failed or lacking.height or self._uncalibrated)

    def to_dict(self) -> dict[str, Any]:
        """What `report --json` prints."""
        frames = {"summary": self.summary, "effects": self.effects, **self.tables}
        rows = {name: frame.to_dicts() for name, frame in frames.items()}
        about = {"provenance": self.provenance, "methods": self.methods}
        return {"findings": self.findings, "warnings": self.warnings, **rows, **about}

    def __repr__(self) -> str:
        return f"<Results of {self.name!r}: {' '.join(self.findings)}>"

    @cached_property
    def _arms(self) -> pl.DataFrame:
        return describe_arms(self.contents.trials)

    @cached_property
    def _all_tables(self) -> dict[str, pl.DataFrame]:
        return study_tables(self.contents, self._arms, self.measured)

    @property
    def _uncalibrated(self) -> list[str]:
        calibrated = self.contents.cells.filter(pl.col("arm") == "calibration")
        pair = ["model", "question"]
        lacking = calibrated.join(self.effects, on=pair, how="anti", maintain_order="left")
        return [f"{question} on {model}" for model, question in lacking[pair].iter_rows()]
