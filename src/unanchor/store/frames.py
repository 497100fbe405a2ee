"""The store's contents as data frames: read from it, and written to it by an import."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from itertools import compress
from typing import NamedTuple

import polars as pl

from unanchor.records import QuestionFacts, RunMetadata
from unanchor.store.database import describe

Schema = Mapping[str, type[pl.DataType]]
_CHUNK_ROWS = 50_000

CELL: Schema = {
    **dict.fromkeys(("model", "question", "source", "strategy", "channel", "arm"), pl.String),
    **dict.fromkeys(("anchor", "rung", "low_anchor", "high_anchor"), pl.Float64),
    "wording": pl.Int64,
}
USAGE: Schema = {"input_tokens": pl.Int64, "output_tokens": pl.Int64, "cost": pl.Float64}
IMPORTED: Schema = {
    **CELL,
    "sample": pl.Int64,
    "reply": pl.String,
    "value": pl.Float64,
    "status": pl.String,
    "rule": pl.String,
    **USAGE,
    **dict.fromkeys(("reasoning", "served_model", "upstream", "flags"), pl.String),
    "temperature": pl.Float64,
    "collected": pl.Float64,  # seconds since 1970
    "version": pl.String,
    "study_hash": pl.String,
    "model_size": pl.Float64,
}
_REPLY: Schema = {
    "prompt": pl.Int64,
    "parent": pl.Int64,
    "sample": pl.Int64,
    "reply": pl.String,
    "reasoning": pl.String,
    "finish": pl.String,
    **USAGE,
    "conditions": pl.Int64,
    "tool_calls": pl.String,
    "result": pl.String,
}
_REPLY_COLUMNS = ", ".join("text" if name == "reply" else name for name in _REPLY)


class ImportedFile(NamedTuple):
    name: str
    rows: int
    digest: str


def imported_files(connection: sqlite3.Connection) -> list[ImportedFile]:
    return [ImportedFile(*row) for row in connection.execute("SELECT * FROM imports")]


def imported_rows(connection: sqlite3.Connection) -> pl.DataFrame:
    """The trials as they are stored. Most imports fill few columns, so only those are fetched."""
    counts = connection.execute(f"SELECT count({'), count('.join(IMPORTED)}) FROM imported")
    filled = dict(compress(IMPORTED.items(), counts.fetchone())) or IMPORTED
    rows = _frame(connection, f"SELECT {', '.join(filled)} FROM imported ORDER BY rowid", filled)
    return as_imported(rows)


def as_imported(trials: pl.DataFrame) -> pl.DataFrame:
    """The columns of imported trials, with their types. Those that are missing are null."""
    given = (pl.col(name) if name in trials else pl.lit(None).alias(name) for name in IMPORTED)
    return trials.with_columns(given).select(pl.col(n).cast(kind) for n, kind in IMPORTED.items())


def add_import(
    connection: sqlite3.Connection,
    about: RunMetadata,
    questions: list[QuestionFacts],
    trials: pl.DataFrame,
    files: list[ImportedFile],
) -> None:
    """Writes all of it, or nothing."""
    filled = [name for name in IMPORTED if trials[name].count() or trials.is_empty()]
    insert = f"INSERT INTO imported ({', '.join(filled)}) VALUES ({', '.join('?' * len(filled))})"
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        describe(connection, about, questions)
        connection.executemany("INSERT INTO imports VALUES (?, ?, ?)", files)
        connection.executemany(insert, trials[filled].iter_rows())


def run_trials(connection: sqlite3.Connection) -> pl.DataFrame:
    """The last turn of every trial that the study as last run has a reply for."""
    cell = ", ".join(f"cells.{name}" for name in CELL)
    sql = (
        f"SELECT {cell}, {_REPLY_COLUMNS}, received, version "
        "FROM cells JOIN replies USING (prompt) JOIN prompts ON id = prompt "
        "WHERE sample >= first AND sample < stop AND (sample - first) % step = 0 "
        "ORDER BY cells.rowid, sample"
    )
    schema: Schema = {**CELL, **_REPLY, "collected": pl.Float64, "version": pl.String}
    return _frame(connection, sql, schema)


def earlier_turns(connection: sqlite3.Connection) -> pl.DataFrame:
    earlier = "JOIN prompts ON id = prompt WHERE id IN (SELECT parent FROM prompts)"
    return _frame(connection, f"SELECT {_REPLY_COLUMNS} FROM replies {earlier}", _REPLY)


def planned_cells(connection: sqlite3.Connection) -> pl.DataFrame:
    sql = f"SELECT {', '.join(CELL)}, (stop - first + step - 1) / step FROM cells ORDER BY rowid"
    return _frame(connection, sql, {**CELL, "planned": pl.Int64})


def prompts(connection: sqlite3.Connection, only: Collection[int] | None = None) -> pl.DataFrame:
    """`only` keeps it to those prompts and their earlier turns."""
    schema: Schema = {"prompt": pl.Int64, "parent": pl.Int64, "turn": pl.String}
    checked = "iif(json_valid(turn), turn, json(turn))"  # `json` raises on damage
    sql = f"SELECT id, parent, {checked} FROM prompts"
    if only is not None:
        sql = (
            f"WITH RECURSIVE wanted(id) AS (SELECT value FROM json_each('{[*map(int, only)]}') "
            f"UNION SELECT parent FROM prompts JOIN wanted USING (id)) {sql} WHERE id IN wanted"
        )
    return _frame(connection, sql, schema)


def conditions(connection: sqlite3.Connection) -> pl.DataFrame:
    texts = dict.fromkeys(("served_model", "upstream", "sent", "flags"), pl.String)
    sql = "SELECT *, json_extract(sent, '$.temperature') + 0.0 FROM conditions"
    return _frame(connection, sql, {"conditions": pl.Int64, **texts, "temperature": pl.Float64})


def _frame(connection: sqlite3.Connection, sql: str, schema: Schema) -> pl.DataFrame:
    cursor = connection.execute(sql)

    def chunks() -> Iterator[pl.DataFrame]:
        yield pl.DataFrame(schema=schema)
        while rows := cursor.fetchmany(_CHUNK_ROWS):
            columns = zip(schema, zip(*rows, strict=True), strict=True)
            yield pl.DataFrame(dict(columns), schema=schema)

    try:
        return pl.concat(chunks())
    except TypeError:
        raise sqlite3.DataError("a column holds a value of the wrong type") from None
