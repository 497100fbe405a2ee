"""Opens a folder's store, for its one writer or for any number of readers."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from unanchor.errors import UnanchorError, UnfinishedError, file_errors
from unanchor.files import LOCK_NAME, STORE_NAME
from unanchor.records import QuestionFacts, RunMetadata
from unanchor.store.migrations import STEPS, check_format, migrate

T = TypeVar("T")
_IGNORE_ALL_BUT_A_FIX = "*\n!/fix.json\n!/fixed-prompt.*\n"
_IGNORE_OUR_FILES = f"/{STORE_NAME}*\n/{LOCK_NAME}\n/report.html\n/figures/\n/tables/\n"
_HOLDINGS = {"study": "a study", "import": "imported trials", "audit": "an audit"}


@contextmanager
def open_for_writing(folder: Path, kind: str) -> Iterator[sqlite3.Connection]:
    path, lock = folder / STORE_NAME, FileLock(folder / LOCK_NAME, timeout=0)
    with file_errors(folder):
        _make_folder(folder)
        try:
            lock.acquire()
        except Timeout:
            raise UnanchorError(
                f"{folder}: another unanchor run is already using this folder. Wait for it, or "
                "choose another with --out."
            ) from None
    try:
        with _explained(path), closing(_connect(path, "rwc")) as connection:
            if (version := check_format(connection, path)) < len(STEPS):
                # Prompts hold customers' data. SQLite gives its side files the same mode.
                with suppress(OSError):  # not every file system has modes
                    path.chmod(0o600)
            migrate(connection, version)
            if (about := read_about(connection)) and about.kind != kind:
                raise UnanchorError(
                    f"{folder}: holds {_HOLDINGS[about.kind]}, which cannot be mixed with "
                    f"{_HOLDINGS[kind]}. Choose another folder with --out."
                )
            # A commit survives a killed process without waiting for the disk.
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = NORMAL")
            # A checkpoint does wait, and holds up every call. This makes one in 4,000 replies.
            connection.execute("PRAGMA wal_autocheckpoint = 8000")
            try:
                yield connection
            finally:
                # At rest the store is a single file, which opens in a read-only folder too.
                with suppress(sqlite3.Error):
                    connection.execute("PRAGMA busy_timeout = 0")
                    connection.execute("PRAGMA journal_mode = DELETE")
    finally:
        lock.release()


@contextmanager
def open_for_reading(folder: Path) -> Iterator[sqlite3.Connection]:
    path = folder / STORE_NAME
    if not path.is_file():
        raise UnanchorError(
            f"{folder}: no {STORE_NAME} here. Name the folder that `run`, `import` or `audit` "
            "wrote to."
        )
    mode = "rw" if os.access(folder, os.W_OK) and os.access(path, os.W_OK) else "ro"
    with _explained(path), closing(_connect(path, mode)) as connection:
        if (version := check_format(connection, path)) == len(STEPS):
            connection.execute("BEGIN")  # one snapshot, even while a run is writing
            yield connection
        else:
            # Reading never changes the user's file: an older format is upgraded in a copy.
            with closing(sqlite3.connect("", isolation_level=None)) as copy:
                connection.backup(copy)
                migrate(copy, version)
                yield copy


def read_meta(connection: sqlite3.Connection, key: str, kind: type[T]) -> T | None:
    row = connection.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    try:
        return TypeAdapter(kind).validate_python(json.loads(row[0])) if row else None
    except ValueError:
        raise sqlite3.DataError(f"its '{key}' entry cannot be read") from None


def write_meta(connection: sqlite3.Connection, key: str, value: Any) -> None:
    connection.execute("REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))


def read_about(connection: sqlite3.Connection) -> RunMetadata | None:
    return read_meta(connection, "about", RunMetadata)


def read_questions(connection: sqlite3.Connection) -> list[QuestionFacts]:
    rows = connection.execute("SELECT * FROM questions ORDER BY rowid")
    return [QuestionFacts(*row) for row in rows]


def describe(
    connection: sqlite3.Connection, about: RunMetadata, questions: Iterable[QuestionFacts]
) -> None:
    write_meta(connection, "about", asdict(about))
    connection.execute("DELETE FROM questions")
    insert = "INSERT INTO questions VALUES (?, ?, ?, ?, ?, ?, ?)"
    connection.executemany(insert, map(astuple, questions))


def _make_folder(folder: Path) -> None:
    """Creates the folder, with a .gitignore that keeps its prompts and replies out of git."""
    folder.mkdir(parents=True, exist_ok=True)
    holds_other_files = any(folder.iterdir())
    with suppress(FileExistsError), (folder / ".gitignore").open("x") as file:
        file.write(_IGNORE_OUR_FILES if holds_other_files else _IGNORE_ALL_BUT_A_FIX)


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=60, isolation_level=None, check_same_thread=False)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise UnfinishedError(
                f"{path}: {error}. Every reply saved so far is kept: free some disk space and run "
                "the same command again."
            ) from None
        if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
            fix = "Make the folder writable, or copy it to one that is."
        elif name.startswith("SQLITE_BUSY"):
            fix = "Close the program that has it open."
        else:
            fix = (
                "The store is damaged: restore it from a copy, salvage it with sqlite3's "
                ".recover command, or start afresh with another --out."
            )
        raise UnanchorError(f"{path}: {error}. {fix}") from None


def cached_prompts(connection: sqlite3.Connection) -> list[int]:
    """The prompts whose reply has the same id as another prompt's.

    Some servers repeat an id for replies that differ. Their ids then say nothing.
    """
    shared = connection.execute(
        "SELECT json_group_array(DISTINCT prompt), count(DISTINCT text || ifnull(tool_calls, '')) "
        "FROM replies WHERE response_id IS NOT NULL "
        "GROUP BY response_id HAVING count(DISTINCT prompt) > 1"
    ).fetchall()
    if any(replies > 1 for _, replies in shared):
        return []
    return [prompt for prompts, _ in shared for prompt in json.loads(prompts)]
