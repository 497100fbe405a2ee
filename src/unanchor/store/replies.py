"""The writer's side of a run: prompts, replies, and money."""

import json
import re
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unanchor.files import STORE_NAME
from unanchor.records import Cell, Prompt, QuestionFacts, Reply, RunMetadata, ToolCall
from unanchor.store.database import (
    cached_prompts,
    describe,
    open_for_reading,
    read_about,
    read_meta,
    write_meta,
)

Calibrations = dict[str, tuple[float, float]]
_PROMPTS_OF_MODEL = (
    "SELECT id FROM prompts WHERE model IN "
    "(SELECT key FROM models WHERE json_extract(identity, '$.name') = ?)"
)


class ReplyStore:
    """Safe to share between threads. Every write is committed before it returns."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._lock = threading.RLock()
        self._prompt_ids: dict[str, int] = dict(connection.execute("SELECT key, id FROM prompts"))
        self._condition_ids: dict[tuple[str, ...], int] = {}
        self._version = version("unanchor")

    def register(self, model_key: str, identity: dict[str, Any], prompts: Iterable[Prompt]) -> None:
        with self._transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO models VALUES (?, ?)", (model_key, json.dumps(identity))
            )
            for prompt in prompts:
                if prompt.key not in self._prompt_ids:
                    parent = self._prompt_ids[prompt.parent.key] if prompt.parent else None
                    (self._prompt_ids[prompt.key],) = db.execute(
                        "INSERT INTO prompts VALUES (NULL, ?, ?, ?, ?) RETURNING id",
                        (prompt.key, model_key, parent, json.dumps(prompt.turn.as_json())),
                    ).fetchone()

    def publish(
        self, about: RunMetadata, questions: list[QuestionFacts], cells: list[Cell]
    ) -> None:
        """Makes these cells the ones that reports cover."""
        rows = (
            (
                *(c.model, c.question, c.source, c.strategy, c.channel, c.arm, c.anchor, c.rung),
                *(c.pair or (None, None)),
                *(self._prompt_ids[c.prompt.key], c.samples.start, c.samples.stop, c.samples.step),
                c.wording,
            )
            for c in cells
        )
        with self._transaction() as db:
            describe(db, about, questions)
            db.execute("DELETE FROM cells")
            db.executemany(f"INSERT INTO cells VALUES ({', '.join('?' * 15)})", rows)

    def begin_function_run(self, name: str) -> None:
        """Sets a function's earlier results aside, unless they belong to its unfinished run.

        What a function does can change while its code stays the same.
        """
        with self._transaction() as db:
            if read_meta(db, "unfinished_function", str) != name:
                self._set_aside(_PROMPTS_OF_MODEL, name)
                write_meta(db, "unfinished_function", name)

    def set_aside_stale(self, name: str, before: float) -> None:
        """Sets aside a model's replies from before that time, and all from a gateway's cache."""
        with self._transaction() as db:
            old = f"{_PROMPTS_OF_MODEL} AND id IN (SELECT prompt FROM replies WHERE received < ?)"
            cached = json.dumps(cached_prompts(db))
            self._set_aside(f"{old} UNION SELECT value FROM json_each(?)", name, before, cached)

    def _set_aside(self, prompts: str, *values: object) -> None:
        """Has these prompts and their later turns asked again. Their rows stay under new keys."""
        self._query(
            f"WITH RECURSIVE chosen(id) AS ({prompts} UNION SELECT prompts.id FROM prompts "
            "JOIN chosen ON parent = chosen.id) "
            "UPDATE prompts SET key = 'set aside ' || id WHERE id IN chosen",
            *values,
        )
        self._prompt_ids = dict(self._query("SELECT key, id FROM prompts"))

    def finish_function_run(self) -> None:
        self._query("DELETE FROM meta WHERE key = 'unfinished_function'")

    def set_model_sizes(self, sizes: dict[str, float]) -> None:
        with self._lock:
            if about := read_about(self._connection):
                write_meta(self._connection, "about", asdict(replace(about, model_sizes=sizes)))

    def finished_samples(self, prompt: Prompt) -> set[int]:
        rows = self._query(
            "SELECT sample FROM replies WHERE prompt = ? AND finish != 'error'",
            self._prompt_ids.get(prompt.key),
        )
        return {sample for (sample,) in rows}

    def reply(self, prompt: Prompt, sample: int) -> Reply | None:
        """What was written, with the settings that were really sent."""
        rows = self._query(
            "SELECT text, finish, reasoning, sent, tool_calls, result, output FROM replies "
            "JOIN conditions ON conditions.id = conditions WHERE prompt = ? AND sample = ?",
            self._prompt_ids.get(prompt.key),
            sample,
        )
        if not rows:
            return None
        text, finish, reasoning, sent, calls, result, output = rows[0]
        tool_calls = tuple(ToolCall(**call) for call in json.loads(calls or "[]"))
        reply = Reply(text, finish, reasoning, tool_calls=tool_calls, output=output or "")
        return replace(reply, sent=json.loads(sent), result=json.loads(result or "null"))

    def save(self, prompt: Prompt, sample: int, reply: Reply) -> None:
        with self._lock:
            self._connection.execute(
                "REPLACE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    *(self._prompt_ids[prompt.key], sample),
                    *(reply.text, reply.reasoning, reply.finish),
                    *(reply.input_tokens, reply.output_tokens, reply.cost),
                    *(self._conditions(reply), time.time()),
                    json.dumps(list(map(asdict, reply.tool_calls))) if reply.tool_calls else None,
                    None if reply.result is None else json.dumps(reply.result),
                    *(self._version, reply.output or None, reply.response_id or None),
                ),
            )

    def known_cost(self) -> float:
        return float(self._query("SELECT total(cost) FROM replies")[0][0])

    def dearest_call(self, model_key: str) -> float:
        sql = "SELECT max(cost) FROM replies JOIN prompts ON prompts.id = prompt WHERE model = ?"
        return float(self._query(sql, model_key)[0][0] or 0)

    def unpriced_usage(self) -> list[tuple[str, int, int]]:
        """Each model's name, input and output tokens, over replies saved without a price."""
        rows = self._query(
            "SELECT identity, total(input_tokens), total(output_tokens) FROM replies "
            "JOIN prompts ON prompts.id = prompt JOIN models ON models.key = model "
            "WHERE cost IS NULL AND output_tokens IS NOT NULL GROUP BY identity"
        )
        return [(json.loads(identity)["name"], sent, got) for identity, sent, got in rows]

    def possible_cost(self) -> float:
        """The most that calls without a recorded cost may have been billed."""
        with self._lock:
            return read_meta(self._connection, "possible_cost", float) or 0.0

    def set_possible_cost(self, amount: float) -> None:
        with self._lock:
            write_meta(self._connection, "possible_cost", amount)

    def calibrations(self) -> Calibrations:
        """The low and high anchor that each calibration in this folder has set."""
        with self._lock:
            return read_meta(self._connection, "calibrations", Calibrations) or {}

    def set_calibrations(self, calibrations: Calibrations) -> None:
        with self._lock:
            write_meta(self._connection, "calibrations", calibrations)

    def _conditions(self, reply: Reply) -> int:
        row = (reply.served_model, reply.upstream, json.dumps(reply.sent), "\n".join(reply.flags))
        if row not in self._condition_ids:
            [(self._condition_ids[row],)] = self._query(
                "INSERT INTO conditions VALUES (NULL, ?, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET flags = flags RETURNING id",
                *row,
            )
        return self._condition_ids[row]

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection


def output_folder(out: str | Path | None, name: str) -> Path:
    # A study's name may come from a stranger, and must not lead out of the folder.
    safe = re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "study"
    return Path("runs", safe) if out is None else Path(out).expanduser()


@contextmanager
def saved_replies(folder: Path) -> Iterator[ReplyStore | None]:
    """For a dry run, which creates nothing."""
    if (folder / STORE_NAME).is_file():
        with open_for_reading(folder) as connection:
            yield ReplyStore(connection)
    else:
        yield None
