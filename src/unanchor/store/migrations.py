"""The store's format. A released step is never edited: a change is a new step at the end."""

import json
import random
import sqlite3
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from unanchor.errors import UnanchorError

APPLICATION_ID = 0x554E4152

_VERSION_1 = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE questions (
        id TEXT PRIMARY KEY, text TEXT NOT NULL, unit TEXT NOT NULL, kind TEXT NOT NULL,
        truth REAL, evidence INTEGER, human_index REAL)""",
    # Everything ever asked in this folder. These four tables only grow.
    "CREATE TABLE models (key TEXT PRIMARY KEY, identity TEXT NOT NULL)",
    """CREATE TABLE prompts (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, model TEXT NOT NULL REFERENCES models,
        parent INTEGER REFERENCES prompts, turn TEXT NOT NULL)""",
    """CREATE TABLE conditions (
        id INTEGER PRIMARY KEY, served_model TEXT NOT NULL, upstream TEXT NOT NULL,
        sent TEXT NOT NULL, flags TEXT NOT NULL, UNIQUE (served_model, upstream, sent, flags))""",
    """CREATE TABLE replies (
        prompt INTEGER NOT NULL REFERENCES prompts, sample INTEGER NOT NULL,
        text TEXT NOT NULL, reasoning TEXT NOT NULL, finish TEXT NOT NULL,
        input_tokens INTEGER, output_tokens INTEGER, cost REAL,
        conditions INTEGER NOT NULL REFERENCES conditions, received REAL NOT NULL,
        PRIMARY KEY (prompt, sample))""",
    # The study as last run.
    """CREATE TABLE cells (
        model TEXT NOT NULL, question TEXT NOT NULL, source TEXT, strategy TEXT NOT NULL,
        channel TEXT NOT NULL, arm TEXT NOT NULL, anchor REAL, rung REAL,
        low_anchor REAL, high_anchor REAL, prompt INTEGER NOT NULL REFERENCES prompts,
        first INTEGER NOT NULL, stop INTEGER NOT NULL, step INTEGER NOT NULL)""",
    # Trials collected elsewhere, and the files that they came from.
    """CREATE TABLE imported (
        model TEXT NOT NULL, question TEXT NOT NULL, source TEXT, strategy TEXT NOT NULL,
        channel TEXT NOT NULL, arm TEXT NOT NULL, anchor REAL, rung REAL,
        low_anchor REAL, high_anchor REAL, sample INTEGER NOT NULL,
        reply TEXT, value REAL, status TEXT, rule TEXT,
        input_tokens INTEGER, output_tokens INTEGER, cost REAL,
        reasoning TEXT, served_model TEXT, upstream TEXT, flags TEXT)""",
    "CREATE TABLE imports (name TEXT NOT NULL, rows INTEGER NOT NULL, digest TEXT NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
)

_VERSION_2 = (
    # Both are JSON, and null where the reply is only text.
    "ALTER TABLE replies ADD COLUMN tool_calls TEXT",
    "ALTER TABLE replies ADD COLUMN result TEXT",
    "ALTER TABLE cells ADD COLUMN wording INTEGER NOT NULL DEFAULT 1",
    # The version of unanchor that asked. Format 1 did not record it.
    "ALTER TABLE replies ADD COLUMN version TEXT",
    "ALTER TABLE imported ADD COLUMN wording INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE imported ADD COLUMN temperature REAL",
    "ALTER TABLE imported ADD COLUMN collected REAL",
    "ALTER TABLE imported ADD COLUMN version TEXT",
    "ALTER TABLE imported ADD COLUMN study_hash TEXT",
    "ALTER TABLE imported ADD COLUMN model_size REAL",
)

_EXPECTED = {
    "answer_field": "field",
    "answer_pattern": "pattern",
    "answers": "paths",
    **{name: name for name in ("unit", "decimal_comma", "labels")},
}


def _execute(statements: Sequence[str], connection: sqlite3.Connection) -> None:
    for statement in statements:
        connection.execute(statement)


def with_expected(stored: dict[str, Any]) -> dict[str, Any]:
    """Gathers the fields in which format 2 said how to read an answer, in a store or a fix.json."""
    expected = {new: stored[old] for old, new in _EXPECTED.items() if old in stored}
    return _without(stored, *_EXPECTED) | {"expected": expected}


def _with_controls(audit: dict[str, Any]) -> dict[str, Any]:
    """An earlier audit tried too few values for a pass. Its replies can still show a fail."""
    too_few_values = {
        "control": "number_covered",
        "detail": "An earlier release made this audit, and tried only a few fixed values.",
        "specific_remedy": "Run it again.",
    }
    numbers = [
        _without(number, "untested", "unmoved", "repeated_in", "measure")
        for number in audit["numbers"]
    ]
    return _without(audit, "has_cases", "has_near_probes", "asks_for_year") | {
        "numbers": numbers,
        "these_cases": not audit["has_cases"],
        "failed_controls": [too_few_values],
    }


def _with_halves(fix: dict[str, Any], cases: list[str]) -> dict[str, Any]:
    """Format 1 did not store how a fix split its cases, and asked every strategy everything."""
    rng = random.Random(0)
    order, half = sorted(cases, key=lambda _: rng.random()), len(cases) // 2
    halves = {"choosing": order[:half], "held_out": order[half:], "named": fix["strategies"]}
    return halves | _without(fix, "slotless", "fits_scale")


def _without(stored: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in stored.items() if key not in keys}


def _to_format_3(connection: sqlite3.Connection) -> None:
    connection.execute("ALTER TABLE replies ADD COLUMN output TEXT")
    connection.execute("ALTER TABLE replies ADD COLUMN response_id TEXT")
    for (stored,) in connection.execute("SELECT value FROM meta WHERE key = 'about'").fetchall():
        try:
            about = with_expected(json.loads(stored))
            if about.get("audit"):
                about["audit"] = audit = _with_controls(about["audit"])
                if audit.get("fix"):
                    ids = connection.execute("SELECT id FROM questions ORDER BY rowid")
                    cases = [c for (c,) in ids if all(c in n["values"] for n in audit["numbers"])]
                    audit["fix"] = _with_halves(audit["fix"], cases)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise sqlite3.DataError("its 'about' entry cannot be read") from None
        connection.execute("UPDATE meta SET value = ? WHERE key = 'about'", (json.dumps(about),))


STEPS: list[Callable[[sqlite3.Connection], None]] = [
    partial(_execute, _VERSION_1),
    partial(_execute, _VERSION_2),
    _to_format_3,
]


def check_format(connection: sqlite3.Connection, path: Path) -> int:
    """The store's format version, which is 0 for a file with nothing in it yet."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    (tables,) = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
    if tables and application != APPLICATION_ID:
        raise UnanchorError(f"{path}: not an unanchor store. Choose another folder.")
    if version > len(STEPS):
        raise UnanchorError(
            f"{path}: written in format {version} by a newer unanchor, and this one reads up to "
            f"{len(STEPS)}. Upgrade unanchor."
        )
    return int(version)


def migrate(connection: sqlite3.Connection, version: int) -> None:
    for reached, step in enumerate(STEPS[version:], version + 1):
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            step(connection)
            connection.execute(f"PRAGMA user_version = {reached}")
