"""The writer's side of an import."""

import sqlite3
from dataclasses import astuple, dataclass

import polars as pl

from unanchor.records import QuestionFacts, RunMetadata
from unanchor.store.database import describe
from unanchor.store.frames import IMPORTED


@dataclass(frozen=True)
class ImportedFile:
    name: str
    rows: int
    digest: str


def imported_files(connection: sqlite3.Connection) -> list[ImportedFile]:
    return [ImportedFile(*row) for row in connection.execute("SELECT * FROM imports")]


def add_import(
    connection: sqlite3.Connection,
    about: RunMetadata,
    questions: list[QuestionFacts],
    trials: pl.DataFrame,
    files: list[ImportedFile],
) -> None:
    """All of it, or nothing."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        describe(connection, about, questions)
        connection.executemany("INSERT INTO imports VALUES (?, ?, ?)", map(astuple, files))
        connection.executemany(
            f"INSERT INTO imported ({', '.join(IMPORTED)}) "
            f"VALUES ({', '.join('?' * len(IMPORTED))})",
            trials.select(list(IMPORTED)).iter_rows(),
        )
