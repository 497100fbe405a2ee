"""Trials as one row each: what `export` writes, and what a survey looks like."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args
from unicodedata import normalize

import polars as pl

from unanchor.answers import Expected, is_other_currency, read_answer, read_quantity
from unanchor.errors import UnanchorError, notify, suggest
from unanchor.inputs.table import Table
from unanchor.numerals import with_point
from unanchor.records import Arm, QuestionFacts, Status
from unanchor.store.frames import IMPORTED
from unanchor.strategies import BOTH_ANCHORS, PLAIN, STRATEGIES
from unanchor.study.analysis.frames import first_match
from unanchor.study.importing.merge import Batch, refuse_rows
from unanchor.study.options import ImportOptions
from unanchor.study.schema import SOURCES
from unanchor.wording import count, listing

_QUESTION_TEXTS = ("question_text", "unit", "kind")
_QUESTION_NUMBERS = ("truth", "evidence", "human_index")
COLUMNS = (*IMPORTED, *_QUESTION_TEXTS, *_QUESTION_NUMBERS)
_KEPT_EXACTLY = ("reply", "reasoning")
_UNIT_SIGN = r"[%\p{Sc}]|[A-Z]{3}"
_MOST_HOURS = 24
_TWO_WAY = r"[0-9][.,][0-9]{3}"
_DATE = r"^(\d\d?-[A-Z][a-z]{2}|[A-Z][a-z]{2}-\d\d|\d{4}-\d\d-\d\d.*|\d\d?/\d\d?/\d{2,4})$"
_TURNED_INTO_A_DATE = "is a date; a spreadsheet may have turned a number into it. Type it again."
_SOURCELESS = ["control", "calibration", "rule"]
_WITH_ANCHOR = ["low", "high", "anchored", "ladder"]
_ANCHOR_COLUMNS = ("anchor", "low_anchor", "high_anchor")
_ARMS, _STATUSES = get_args(Arm), get_args(Status)
_BUILT_IN_NAMES = {"model": (), "question": (), "source": SOURCES, "strategy": STRATEGIES}


def read_tidy(table: Table, options: ImportOptions) -> Batch:
    constants = {name: str(value) for name, value in options.constants.items()}
    _require_columns(table, constants)
    trials = _typed(table, constants)
    arm, status = pl.col("arm"), pl.col("status")
    if "arm" not in (*table.frame.columns, *constants):
        by_anchor = first_match((pl.col("anchor").is_null(), "control"), otherwise="anchored")
        trials = trials.with_columns(arm=by_anchor)
    trials = _with_arms(trials, options.arms)
    # A ladder's rungs are multiples of a centre. Without them, it is a list of anchors.
    is_listed = (arm == "ladder") & pl.col("rung").is_null()
    of_its_arm = pl.when(arm == "low").then("low_anchor").when(arm == "high").then("high_anchor")
    trials = trials.with_columns(
        first_match((is_listed, "anchored")).fill_null(arm).alias("arm"),
        status.str.to_lowercase(),
        pl.col("anchor").fill_null(of_its_arm),
    )
    _check_rows(trials, table)
    _warn_of_blanks(trials, table.name, has_model=bool(options.model))
    trials = trials.with_columns(
        pl.col("model").fill_null(options.model or "imported"),
        pl.col("source").fill_null(first_match((~arm.is_in(_SOURCELESS), "unattributed"))),
        pl.col("strategy").fill_null(
            first_match((arm == "both", BOTH_ANCHORS.name), otherwise=PLAIN.name)
        ),
        pl.col("channel").fill_null("prompt"),
        pl.when(arm.is_in(_WITH_ANCHOR)).then("anchor"),
        pl.when(arm == "both").then(pl.col("low_anchor", "high_anchor")),
        pl.when(status.fill_null("answered") == "answered").then("value"),
    )
    return Batch(table.name, trials, _questions(trials), table.place)


def read_run(folder: Path, trials: pl.DataFrame) -> Batch:
    """`trials` are the rows that `export` would write."""
    rows = trials.with_row_index("row").with_columns(pl.col("collected").dt.epoch("us") / 1e6)
    return Batch(str(folder), rows, _questions(rows), lambda *_: str(folder))


def _require_columns(table: Table, constants: Mapping[str, str]) -> None:
    found = table.frame.columns
    for name in constants:
        if name in found and table.frame[name].count():
            raise UnanchorError(
                f"{table.name}: has a column '{name}' already. Leave out --set {name}."
            )
    arm = "anchor" if "anchor" in found else "arm"
    for needed in ("question", arm, "value" if "value" in found else "reply"):
        if needed not in (*found, *constants):
            what = "'reply' or 'value'" if needed == "reply" else f"'{needed}'"
            same = "" if needed == "reply" else f", or --set {needed}=VALUE if all rows share one"
            raise UnanchorError(
                f"{table.name}: no column {what} among {', '.join(found[:20])}. If it has "
                f"another name, add --column {needed}=NAME{same}."
            )


def _with_arms(trials: pl.DataFrame, renamed: Mapping[str, str]) -> pl.DataFrame:
    """An arm, as it is written or renamed, may go on to name a strategy and a model."""
    targets = {name.lower(): target for name, target in renamed.items()}
    meant = pl.col("arm")
    if targets:
        meant = meant.str.to_lowercase().replace_strict(targets, default=meant)
    arm, strategy, model = (
        meant.str.splitn(":", 3).struct[n].str.strip_chars().replace("", None) for n in range(3)
    )
    return trials.with_columns(
        arm=arm.str.to_lowercase(),
        strategy=strategy.fill_null(pl.col("strategy")),
        model=model.fill_null(pl.col("model")),
    )


def _typed(table: Table, constants: Mapping[str, str]) -> pl.DataFrame:
    given = table.frame.with_columns(pl.lit(text).alias(name) for name, text in constants.items())
    units = given["unit"] if "unit" in given.columns else None

    def with_unit(row: int, text: str) -> float | None:
        return read_quantity(text, (units[row] or "") if units is not None else "")

    def constant(name: str) -> pl.Expr:
        if (number := with_unit(0, constants[name])) is None:
            raise UnanchorError(f"--set {name}={constants[name]}: that is not a number. Write one.")
        return pl.lit(number, pl.Float64)

    def column(name: str) -> pl.Series | pl.Expr:
        is_number = name in _QUESTION_NUMBERS or IMPORTED.get(name, pl.String) != pl.String
        if name not in given.columns:
            return pl.lit(None, pl.Float64 if is_number else pl.String)
        if name in _CONDITIONS:
            return _read_condition(given[name], table.name)
        if is_number and name in constants:
            return constant(name)
        if name == "value":
            return table.numbers(name, strict=False)
        if is_number:
            return table.numbers(name, fallback=with_unit)
        text = pl.col(name)
        return text if name in _KEPT_EXACTLY else text.str.strip_chars().str.normalize("NFC")

    trials = given.with_row_index("row").select("row", *(column(n).alias(n) for n in COLUMNS))
    return _with_worded_values(trials, given, table) if "value" in given.columns else trials


def _with_worded_values(trials: pl.DataFrame, given: pl.DataFrame, table: Table) -> pl.DataFrame:
    """A value such as "about 30", "no idea" or "$12" is a reply, and is read in its unit."""
    value, reply, cells = pl.col("value"), pl.col("reply"), given["value"]
    has_sign = pl.lit(cells.str.contains(_UNIT_SIGN))
    has_unit = pl.col("unit").is_not_null().any().over("question") & has_sign
    # Beside an anchor of 1:00, a bare 2 may be hours or minutes. The same reader settles that.
    anchors = [given[name] for name in _ANCHOR_COLUMNS if name in given.columns]
    has_colon = pl.any_horizontal(False, *(pl.lit(each.str.contains(":")) for each in anchors))
    is_timed = (value <= _MOST_HOURS) & has_colon.any().over("question")
    is_worded = reply.is_null() & (value.is_null() | has_unit | is_timed)
    two_way = trials.select(is_worded).to_series() & cells.str.contains(_TWO_WAY)
    trials = trials.with_columns(
        reply=pl.when(is_worded).then(cells).otherwise(reply),
        value=pl.when(~is_worded).then(value),
    )
    dated = value.is_null() & pl.lit(cells.str.contains(_DATE))
    refuse_rows(trials, dated, table.place, "value", _TURNED_INTO_A_DATE)
    if two_way.any() and table.has_decimal_comma("value"):
        trials = _with_decimal_commas_read(trials, two_way.fill_null(False).arg_true())
    return trials


def _with_decimal_commas_read(trials: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """Read now, since the store does not keep the file's decimal mark for a later reading."""
    unit = pl.col("unit").drop_nulls().first().over("question").fill_null("")
    answers = [
        read_answer(with_point(reply), Expected(own_unit))
        for reply, own_unit in trials.select("reply", unit)[rows].iter_rows()
    ]
    return trials.with_columns(
        trials["value"].scatter(rows, pl.Series([a.value for a in answers], dtype=pl.Float64)),
        trials["status"].scatter(rows, [answer.status for answer in answers]),
    )


def _questions(trials: pl.DataFrame) -> list[QuestionFacts]:
    facts = trials.group_by("question", maintain_order=True).agg(
        pl.col(*_QUESTION_TEXTS).drop_nulls().first().fill_null(""),
        pl.col(*_QUESTION_NUMBERS).drop_nulls().first(),
    )
    return [QuestionFacts(*row) for row in facts.cast({"evidence": pl.Int64}).rows()]


def _check_rows(trials: pl.DataFrame, table: Table) -> None:
    def refuse(column: str, wrong: pl.Expr, problem: str) -> None:
        refuse_rows(trials, wrong, table.place, column, problem)

    arm, sample = pl.col("arm"), pl.col("sample")
    for name in ("question", "arm"):
        refuse(name, pl.col(name).fill_null("") == "", "is empty. Fill it in.")
    for unknown in trials.filter(~arm.is_in(_ARMS))["arm"].head(1):
        fix = suggest(unknown, _ARMS) + ' To map your own name, add, say, --arm "{arm}=control".'
        refuse("arm", ~arm.is_in(_ARMS), "unknown arm '{arm}'. " + fix)
    problem = f"must be one of {', '.join(_STATUSES)}. If it is not that, rename the column."
    refuse("status", ~pl.col("status").is_in(_STATUSES), problem)
    refuse(
        "anchor",
        arm.is_in(_WITH_ANCHOR) & pl.col("anchor").is_null(),
        "an anchored row needs its anchor. Fill it in, or add --column anchor=NAME; with "
        "a column for each arm, --column low_anchor=NAME --column high_anchor=NAME.",
    )
    is_whole = sample.is_between(0, 2**53) & (sample == sample.floor())
    refuse("sample", ~is_whole, "must be a whole number from 0. Correct it, or remove the column.")
    for name in (name for name in _ANCHOR_COLUMNS if name in table.frame.columns):
        stated = trials.select("row", anchor=table.frame[name], unit="unit").drop_nulls()
        for row, anchor, unit in stated.unique(["anchor", "unit"], maintain_order=True).rows():
            if is_other_currency(anchor, unit):
                refuse(name, pl.col("row") == row, "is not in {unit}. Convert it.")
    for name in ("unit", "truth"):
        differs = pl.col(name) != pl.col(name).drop_nulls().first().over("question")
        refuse(name, differs, f"differs from this question's earlier rows. Give it one {name}.")


def _warn_of_blanks(trials: pl.DataFrame, file: str, *, has_model: bool) -> None:
    """A name that is written once above its rows, or in merged cells, leaves the others blank."""
    names = {"source": trials.filter(pl.col("arm").is_in(_WITH_ANCHOR))["source"]}
    if not has_model:
        names["model"] = trials["model"]
    for column, cells in names.items():
        if cells.count() and cells.has_nulls():
            notify(
                f"{file}: the {column} is blank in {count(cells.null_count(), 'row')}, which form "
                "a group of their own. If they belong to a named one, fill it in and import into "
                "a new folder."
            )


def warn_of_look_alikes(trials: pl.DataFrame) -> None:
    """Names are kept as written, so a slip of case or a full stop would split a group unseen."""
    for column, built_in in _BUILT_IN_NAMES.items():
        spellings = defaultdict(list)
        for name in dict.fromkeys([*trials[column].drop_nulls().unique().sort(), *built_in]):
            spellings[normalize("NFKC", name).casefold().rstrip(". ")].append(f"'{name}'")
        if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
            notify(
                f"In the column {column}, these are taken as different: {listing(alike)}. If they "
                "are the same, spell them alike and import into a new folder."
            )


def _read_condition(cells: pl.Series, file: str) -> pl.Series:
    """A file's own column may have such a name and another meaning, so none is refused."""
    reader, example = _CONDITIONS[cells.name]
    read = reader(cells.str.strip_chars())
    if read.count() < cells.count():
        unread = cells.filter(read.is_null()).drop_nulls()[0]
        problem = f"is left out, as it holds {unread[:40]!r} where {example} is expected"
        notify(f"{file}: column {cells.name} {problem}.")
        return read.clear(cells.len())
    return read


def _amounts(cells: pl.Series) -> pl.Series:
    numbers = cells.str.replace(",", ".").cast(pl.Float64, strict=False)
    return numbers.set(~(numbers.is_finite() & (numbers >= 0)).fill_null(False), None)


def _ordinals(cells: pl.Series) -> pl.Series:
    return cells.str.extract(r"^([1-9][0-9]{0,5})(?:[.,]0+)?$").cast(pl.Float64)


def _times(cells: pl.Series) -> pl.Series:
    def seconds(text: str) -> float | None:
        with suppress(ValueError):
            time = datetime.fromisoformat(text)
            return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
        return None

    return cells.map_elements(seconds, pl.Float64)


_CONDITIONS = {
    "wording": (_ordinals, "a whole number from 1"),
    "temperature": (_amounts, "a number such as 0.7"),
    "model_size": (_amounts, "a number of billions"),
    "collected": (_times, "a date such as 2026-03-31"),
}
