"""Adds a file's trials to those already held, with nothing counted twice."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import polars as pl

from unanchor.errors import UnanchorError, notify
from unanchor.records import QuestionFacts
from unanchor.store.frames import IMPORTED, ImportedFile, as_imported
from unanchor.study.analysis.frames import COMPARISON, attach

Place = Callable[[int, str], str]  # from a row and a column


@dataclass(frozen=True)
class Batch:
    name: str
    trials: pl.DataFrame  # with `row`, and any of the store's columns
    questions: list[QuestionFacts]
    place: Place


def refuse_rows(trials: pl.DataFrame, wrong: pl.Expr, place: Place, at: str, problem: str) -> None:
    """Raises for the first row that is wrong. `problem` may name its columns, as in {arm}."""
    if (found := trials.filter(wrong)).height:
        first = found.row(0, named=True)
        others = f" ({found.height - 1:,} more rows like it.)" if found.height > 1 else ""
        raise UnanchorError(f"{place(first['row'], at)}: {problem.format(**first)}{others}")


_ARM = [*COMPARISON, "arm", "rung", "anchor"]
_TRIAL = [*_ARM, "sample"]
_CONTENT = ["reply", "value"]
_is_same = pl.all_horizontal(pl.col(c).eq_missing(pl.col(f"{c}_right")) for c in _CONTENT)
_DIGESTED = [*COMPARISON, "arm", "rung", "sample", "anchor", *_CONTENT]
_DIGEST_ROWS = 50_000
_TAKEN = (
    "sample {sample} of question '{question}', arm {arm}, is already taken by another row. Add "
    "--pool if these are further samples, or name another model."
)
_OTHER_ANCHOR = (
    "question '{question}' has another {arm} anchor than in an earlier file. Correct it, or give "
    "each pair of anchors its own question id."
)
_SWAPPED = (
    "question '{question}' has a low anchor ({low:.15g}) that is not below its high one "
    "({high:.15g}). Correct the anchors or the arms."
)


@dataclass
class ImportState:
    pools: bool  # sample numbers do not tell trials apart
    trials: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=IMPORTED))
    files: list[ImportedFile] = field(default_factory=list)
    questions: dict[str, QuestionFacts] = field(default_factory=dict)

    def add(self, batches: list[Batch]) -> Self:
        for batch in batches:
            self._add_trials(batch)
            for question in batch.questions:
                self._describe(question, batch)
        return self

    def _add_trials(self, batch: Batch) -> None:
        given = as_imported(batch.trials).with_columns(pl.col("wording").fill_null(1))
        given = given.with_columns(batch.trials["row"])
        if (fresh := self._unseen_rows(given, batch)).height:
            if self.pools:
                self._warn_of_same_draws(fresh, batch)
                fresh = fresh.with_columns(sample=pl.lit(None, pl.Int64))
            fresh = self._without_known_trials(self._numbered(fresh), batch)
            self._refuse_clashing_anchors(fresh, batch)
            self.trials = pl.concat([self.trials, fresh.drop("row")])
            self.files.append(ImportedFile(_location(batch), given.height, _digest(given)))

    def _unseen_rows(self, trials: pl.DataFrame, batch: Batch) -> pl.DataFrame:
        """Without sample numbers, a file is known by its rows: the same ones, or those and more."""
        if self.pools and _has_exact_times(trials):
            same = [*map(pl.col, _ARM), (pl.col("collected") * 1e6).round()]
            return trials.join(self.trials, same, "anti", nulls_equal=True, maintain_order="left")
        if not self.pools and not trials["sample"].has_nulls():
            return trials
        for earlier in sorted(self.files, key=lambda file: -file.rows):
            if earlier.rows <= trials.height and earlier.digest == _digest(trials[: earlier.rows]):
                return trials[earlier.rows :]
        if any(earlier.name == _location(batch) for earlier in self.files):
            raise UnanchorError(
                f"{batch.name}: was imported before with other contents or options, and its "
                "rows cannot be matched by sample. Import into a new folder, or rename the file if "
                "all its rows are new."
            )
        return trials

    def _numbered(self, fresh: pl.DataFrame) -> pl.DataFrame:
        sample = pl.col("sample")
        if not fresh["sample"].has_nulls():
            return fresh
        taken = pl.concat([frame.select(_TRIAL) for frame in (self.trials, fresh)])
        last = taken.group_by(_ARM).agg(last=sample.max().fill_null(-1))
        next_free = pl.col("last") + sample.is_null().cum_sum().over(_ARM)
        return attach(fresh, last, _ARM).with_columns(sample.fill_null(next_free)).drop("last")

    def _without_known_trials(self, fresh: pl.DataFrame, batch: Batch) -> pl.DataFrame:
        refuse_rows(fresh, ~pl.struct(_TRIAL).is_first_distinct(), batch.place, "sample", _TAKEN)
        if self.trials.is_empty():
            return fresh
        held = self.trials.select(*_TRIAL, *_CONTENT, known=True)
        joined = attach(fresh, held, _TRIAL)
        refuse_rows(joined, pl.col("known") & ~_is_same, batch.place, "sample", _TAKEN)
        return joined.filter(pl.col("known").is_null()).select(fresh.columns)

    def _refuse_clashing_anchors(self, fresh: pl.DataFrame, batch: Batch) -> None:
        arm, anchor, columns = pl.col("arm"), pl.col("anchor"), [*COMPARISON, "arm", "anchor"]
        held = self.trials.select(*columns, row=pl.lit(None, fresh["row"].dtype))
        anchors = (
            pl.concat([held, fresh.select(*columns, "row")])
            .unique(columns, keep="first", maintain_order=True)
            .with_columns(
                low=anchor.filter(arm == "low").max().over(COMPARISON),
                high=anchor.filter(arm == "high").min().over(COMPARISON),
                is_other=pl.col("row").has_nulls().over(*COMPARISON, "arm"),
            )
            .filter(pl.col("row").is_not_null(), arm.is_in(["low", "high"]))
        )
        refuse_rows(anchors, pl.col("is_other"), batch.place, "anchor", _OTHER_ANCHOR)
        refuse_rows(anchors, pl.col("low") >= pl.col("high"), batch.place, "anchor", _SWAPPED)

    def _warn_of_same_draws(self, fresh: pl.DataFrame, batch: Batch) -> None:
        """Two runs with one seed give a local model's replies twice, at different times."""
        paired = fresh.join(self.trials, on=_TRIAL, nulls_equal=True)
        varies = pl.struct(_CONTENT).n_unique().over(_ARM) > 1
        repeats = paired.filter(_is_same.all().over("model"), varies)
        for model in repeats["model"].unique(maintain_order=True):
            notify(
                f"{batch.name}: the replies of {model} repeat earlier ones, sample for sample, and "
                "would count twice. Run it again with another --seed, and pool into a new folder."
            )

    def _describe(self, question: QuestionFacts, batch: Batch) -> None:
        held = self.questions.get(question.id, question)
        if held.unit and question.unit and held.unit != question.unit:
            raise UnanchorError(
                f"{batch.name}: question '{question.id}' is in {question.unit} here, and in "
                f"{held.unit} in an earlier file. Give it one unit, or another id."
            )
        if held.text and question.text and held.text.split() != question.text.split():
            notify(
                f"{batch.name}: question '{question.id}' has another text than in an earlier file, "
                "and their trials are pooled. If they are two questions, give each its own id in a "
                "new folder."
            )
        stated = {name: fact for name, fact in asdict(held).items() if fact not in (None, "")}
        self.questions[question.id] = QuestionFacts(**asdict(question) | stated)


def _has_exact_times(trials: pl.DataFrame) -> bool:
    """An export times each reply to the microsecond, which tells it from any other."""
    collected = trials["collected"]
    return not collected.has_nulls() and (collected % 1 != 0).any()


def _location(batch: Batch) -> str:
    """The same however the path was typed, and hashed so that a shared store does not show it."""
    return hashlib.sha256(bytes(Path(batch.name).resolve())).hexdigest()


def _digest(trials: pl.DataFrame) -> str:
    """The same for the same rows in any order, since a spreadsheet is easily sorted."""
    digest = hashlib.sha256()
    for rows in trials.select(_DIGESTED).sort(pl.all()).iter_slices(_DIGEST_ROWS):
        digest.update(rows.write_csv(include_header=False, float_scientific=True).encode())
    return digest.hexdigest()
