"""A folder's store as frames, with the answers read."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple, dataclass, fields, replace
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import polars as pl

from unanchor.answers import Answer, Expected, read_answer, read_answers, read_default_answer
from unanchor.errors import UnanchorError
from unanchor.records import Finish, QuestionFacts, Reply, RunMetadata, ToolCall
from unanchor.store import frames
from unanchor.store.database import cached_prompts, open_for_reading, read_about, read_questions

_CHUNK_ROWS = 10_000
_TEXTS = pl.List(pl.String)
_GIVEN = {"value": pl.Float64, "status": pl.String, "rule": pl.String}  # an import may state these
_READING = _GIVEN | {"label": pl.String}
_AUDITED = _READING | dict.fromkeys(("name", "field", "asked", "basis"), pl.String)
_QUESTION = (pl.String, pl.String, pl.String, pl.String, pl.Float64, pl.Int64, pl.Float64)


@dataclass(frozen=True, eq=False)
class RunData:
    """A folder's store, read at one moment."""

    about: RunMetadata
    questions: pl.DataFrame
    trials: pl.DataFrame
    cells: pl.DataFrame
    prompts: pl.DataFrame  # empty for an audit, whose prompts can run to gigabytes
    pending: int
    # `trial` (a row number in `trials`) and the fields of an `Answer`. Each trial's first row is
    # the answer that `trials` shows. Only an audit has further rows, and all of the fields.
    answers: pl.DataFrame
    cached_prompts: list[int]  # of an audit: those that got one and the same reply from a gateway


def read_contents(folder: Path, imported: pl.DataFrame | None = None) -> RunData:
    """An import passes the rows that its folder now holds, which saves fetching them."""
    with open_for_reading(folder) as connection:
        if (about := read_about(connection)) is None:
            raise UnanchorError(f"{folder}: holds no replies yet. Finish a run in it first.")
        questions = read_questions(connection)
        if about.kind == "import":
            trials = _as_trials(frames.imported_rows(connection) if imported is None else imported)
            cells, pending = trials.select(list(frames.CELL)).unique(maintain_order=True), 0
        else:
            trials = _run_trials(connection, about)
            cells = frames.planned_cells(connection)
            pending = int(cells["planned"].sum()) - trials.height
        prompts = frames.prompts(connection, () if about.kind == "audit" else None)
        cached = cached_prompts(connection) if about.kind == "audit" else []
    answers = pl.concat(_answers(trials, about, questions)).sort("trial", maintain_order=True)
    trials, facts = _with_answers(trials, answers), _question_frame(questions)
    return RunData(about, facts, trials, cells, prompts, pending, answers, cached)


def read_prompts(folder: Path, prompts: Collection[int]) -> pl.DataFrame:
    with open_for_reading(folder) as connection:
        return frames.prompts(connection, prompts)


def _question_frame(questions: Sequence[QuestionFacts]) -> pl.DataFrame:
    schema = dict(zip((field.name for field in fields(QuestionFacts)), _QUESTION, strict=True))
    frame = pl.DataFrame(map(astuple, questions), schema=schema, orient="row")
    return frame.rename({"id": "question", "text": "question_text"})


def _as_trials(imported: pl.DataFrame) -> pl.DataFrame:
    """Adds the columns that only a run fills."""
    return imported.with_columns(
        prompt=pl.lit(None, pl.Int64),
        earlier_replies=pl.lit(None, _TEXTS),
        **dict.fromkeys(("finish", "sent", "tool_calls", "result"), pl.lit(None, pl.String)),
    )


def _with_answers(trials: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    is_first = pl.col("trial").diff().ne_missing(0)
    first = answers.filter(is_first) if answers.height > trials.height else answers
    collected = (pl.col("collected") * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    trials = trials.with_columns(*first[*_READING], collected, reply=_shown_reply())
    return trials.drop("finish", "tool_calls", "result")


def _shown_reply() -> pl.Expr:
    """A function's result, or the text followed by each call as `pay({"amount": 400})`."""
    call = pl.Struct({"name": pl.String, "arguments": pl.String})
    name, arguments = (pl.element().struct.field(field.name) for field in call.fields)
    calls = pl.col("tool_calls").str.json_decode(pl.List(call))
    shown = calls.list.eval(name + "(" + arguments + ")").list.join("\n")
    return pl.coalesce("result", (pl.col("reply") + "\n" + shown).str.strip_chars(), "reply")


def _run_trials(connection: sqlite3.Connection, about: RunMetadata) -> pl.DataFrame:
    """Each trial with its conditions, and the replies and usage of the turns before its last."""
    ancestors = {"parent": "prompt", "grandparent": "parent"}
    earlier = frames.earlier_turns(connection)
    earlier = earlier.select("sample", pl.concat_list("reply"), *frames.USAGE, **ancestors)
    trials = frames.run_trials(connection).with_columns(earlier_replies=pl.lit([], _TEXTS))
    trials = trials.join(frames.conditions(connection), on="conditions", maintain_order="left")
    while trials["parent"].is_not_null().any():
        trials = trials.join(
            earlier, on=["parent", "sample"], how="left", suffix="_before", maintain_order="left"
        )
        trials = trials.with_columns(
            *(pl.col(name) + pl.col(f"{name}_before").fill_null(0) for name in frames.USAGE),
            earlier_replies=pl.concat_list(pl.col("reply_before").fill_null([]), "earlier_replies"),
            parent="grandparent",
        ).drop("grandparent", pl.selectors.ends_with("_before"))
    sizes = about.model_sizes
    return trials.drop("parent", "conditions").with_columns(
        *(pl.lit(None, kind).alias(name) for name, kind in _GIVEN.items()),
        study_hash=pl.lit(about.study_hash or None, pl.String),
        model_size=pl.col("model").replace_strict(sizes, default=None, return_dtype=pl.Float64),
    )


def _answers(
    trials: pl.DataFrame, about: RunMetadata, questions: Sequence[QuestionFacts]
) -> Iterator[pl.DataFrame]:
    """The answers that are given, and then those that are read, a chunk of trials at a time."""
    by_id = {question.id: question for question in questions}
    is_audit = about.kind == "audit"
    schema = _AUDITED if is_audit else _READING

    @lru_cache(maxsize=4096)
    def expected(question: str, *anchors: float | None) -> Expected:
        facts = by_id[question]
        shown = tuple(anchor for anchor in anchors if anchor is not None)
        return replace(about.expected, unit=facts.unit, question=facts.text, anchors=shown)

    # Anchors help to settle a reply's notation. Every arm is read with the same pair, so that
    # reading cannot create a difference. Calibration comes before there are any.
    paired = pl.when(pl.col("arm").is_in(["low", "high", "anchored"])).then("anchor")
    known = (pl.col("arm") != "calibration") & pl.lit(not is_audit)
    low, high = (
        pl.when(known).then(end.over("model", "question")).alias(name)
        for name, end in (("low", paired.min()), ("high", paired.max()))
    )
    was_begun = pl.col("sent").str.contains('"begun_reply": "[^"]')
    more = () if about.kind == "import" else ("finish", was_begun, "tool_calls", "result")
    needed = trials.select(*_GIVEN, "question", low, high, pl.col("reply").fill_null(""), *more)
    needed = needed.with_row_index("trial")
    has_value, status = pl.col("value").is_not_null(), pl.col("status")
    is_given = has_value | (status.fill_null("answered") != "answered")
    given = needed.filter(is_given).select(
        "trial",
        "value",
        status=pl.when(has_value).then(pl.lit("answered")).otherwise(status),
        rule=pl.col("rule").fill_null("given"),
    )
    yield given.match_to_schema({"trial": pl.UInt32} | schema, missing_columns="insert")
    for chunk in needed.filter(~is_given).drop(*_GIVEN).iter_slices(_CHUNK_ROWS):
        # A reply that is repeated is read once.
        distinct = chunk.group_by(chunk.columns[1:], maintain_order=True).agg("trial")
        columns = [column.to_list() for column in distinct.drop("trial")]
        expectations, owners = map(expected, *columns[:3]), distinct["trial"]
        if is_audit:
            each = list(map(_audited, expectations, *columns[3:]))
            owners = owners.gather([n for n, own in enumerate(each) for _ in own])
            read = list(chain.from_iterable(each))
        elif about.kind == "import":
            read = list(map(read_answer, columns[3], expectations))
        else:
            read = list(map(read_default_answer, map(_reply, *columns[3:]), expectations))
        readings = {name: list(map(attrgetter(name), read)) for name in schema}
        yield pl.DataFrame(readings, schema).insert_column(0, owners).explode("trial")


@lru_cache(maxsize=1 << 15)  # an audit reads its folder again after every round
def _audited(expected: Expected, *stored: Any) -> list[Answer]:
    return read_answers(_reply(*stored), expected)


def _reply(
    text: str, finish: Finish, was_begun: bool, calls: str | None, result: str | None
) -> Reply:
    return Reply(
        text,
        finish,
        sent={"begun_reply": was_begun},
        tool_calls=tuple(ToolCall(**call) for call in json.loads(calls)) if calls else (),
        result=json.loads(result) if result else None,
    )
