"""A folder's store as frames, with the answers read."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple, dataclass, fields, replace
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any

import polars as pl

from unanchor.answers import Answer, Basis, Expected, read_answers, read_default_answer
from unanchor.errors import UnanchorError
from unanchor.records import Finish, QuestionFacts, Reply, RunMetadata, ToolCall
from unanchor.store import frames
from unanchor.store.database import cached_prompts, open_for_reading, read_about, read_questions

_CHUNK_ROWS = 50_000
_GIVEN = {"value": pl.Float64, "status": pl.String, "rule": pl.String}
_ANSWERS = {
    "trial": pl.UInt32,
    **dict.fromkeys(("name", "field"), pl.String),
    "value": pl.Float64,
    **dict.fromkeys(("label", "status", "rule", "asked", "basis"), pl.String),
}
_columns = attrgetter(*list(_ANSWERS)[1:])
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
    # `trial` (a row number in `trials`), name, field, value, label, status and rule. Each trial's
    # first row is the answer that `trials` shows. Only an audit has more than that one.
    answers: pl.DataFrame
    cached_prompts: list[int]  # of an audit: those that got one and the same reply from a gateway


def read_contents(folder: Path) -> RunData:
    with open_for_reading(folder) as connection:
        if (about := read_about(connection)) is None:
            raise UnanchorError(f"{folder}: holds no replies yet. Finish a run in it first.")
        questions = read_questions(connection)
        trials, answers = _load_trials(connection, about, questions)
        if about.kind == "import":
            cells, pending = trials.select(list(frames.CELL)).unique(maintain_order=True), 0
        else:
            cells = frames.planned_cells(connection)
            pending = int(cells["planned"].sum()) - trials.height
        prompts = frames.prompts(connection, () if about.kind == "audit" else None)
        cached = cached_prompts(connection) if about.kind == "audit" else []
    facts = _question_frame(questions)
    return RunData(about, facts, trials, cells, prompts, pending, answers, cached)


def read_prompts(folder: Path, prompts: Collection[int]) -> pl.DataFrame:
    with open_for_reading(folder) as connection:
        return frames.prompts(connection, prompts)


def _question_frame(questions: Sequence[QuestionFacts]) -> pl.DataFrame:
    schema = dict(zip((field.name for field in fields(QuestionFacts)), _QUESTION, strict=True))
    frame = pl.DataFrame(map(astuple, questions), schema=schema, orient="row")
    return frame.rename({"id": "question", "text": "question_text"})


def _load_trials(
    connection: sqlite3.Connection, about: RunMetadata, questions: Sequence[QuestionFacts]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The trials, and their answers."""
    if about.kind == "import":
        trials = frames.imported_rows(connection).with_columns(
            finish=pl.lit("stop"),
            prompt=pl.lit(None, pl.Int64),
            earlier_replies=pl.lit(None, pl.List(pl.String)),
            **dict.fromkeys(("sent", "tool_calls", "result"), pl.lit(None, pl.String)),
        )
    else:
        trials = _with_earlier_turns(frames.run_trials(connection), connection)
        trials = trials.with_columns(pl.lit(None, kind).alias(n) for n, kind in _GIVEN.items())
    answers = pl.concat(_answers(trials, about, questions)).sort("trial", maintain_order=True)
    is_first = pl.col("trial").diff().ne_missing(0)
    first = answers.filter(is_first) if answers.height > trials.height else answers
    collected = (pl.col("collected") * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    trials = trials.with_columns(*first[*_GIVEN, "label"], collected, reply=_shown_reply())
    return trials.drop("finish", "tool_calls", "result"), answers


def _shown_reply() -> pl.Expr:
    """A function's result, or the text followed by each call as `pay({"amount": 400})`."""
    call = pl.Struct({"name": pl.String, "arguments": pl.String})
    name, arguments = (pl.element().struct.field(field.name) for field in call.fields)
    calls = pl.col("tool_calls").str.json_decode(pl.List(call))
    shown = calls.list.eval(name + "(" + arguments + ")").list.join("\n")
    return pl.coalesce("result", (pl.col("reply") + "\n" + shown).str.strip_chars(), "reply")


def _with_earlier_turns(trials: pl.DataFrame, connection: sqlite3.Connection) -> pl.DataFrame:
    """Adds each trial's conditions, and the replies and usage of the turns before its last."""
    parents = frames.parents(connection)
    earlier = frames.earlier_turns(connection).join(parents, on="prompt")
    ancestors = {"parent": "prompt", "grandparent": "parent"}
    earlier = earlier.select("sample", pl.concat_list("reply"), *frames.USAGE, **ancestors)
    trials = (
        trials.join(frames.conditions(connection), on="conditions", maintain_order="left")
        .join(parents, on="prompt", maintain_order="left")
        .with_columns(earlier_replies=pl.lit([], pl.List(pl.String)))
    )
    while trials["parent"].is_not_null().any():
        trials = trials.join(
            earlier, on=["parent", "sample"], how="left", suffix="_before", maintain_order="left"
        )
        trials = trials.with_columns(
            *(pl.col(name) + pl.col(f"{name}_before").fill_null(0) for name in frames.USAGE),
            earlier_replies=pl.concat_list(pl.col("reply_before").fill_null([]), "earlier_replies"),
            parent="grandparent",
        ).drop("grandparent", pl.selectors.ends_with("_before"))
    return trials.drop("parent", "conditions")


def _answers(
    trials: pl.DataFrame, about: RunMetadata, questions: Sequence[QuestionFacts]
) -> Iterator[pl.DataFrame]:
    by_id = {question.id: question for question in questions}

    @lru_cache(maxsize=4096)
    def expected(question: str, *anchors: float | None) -> Expected:
        facts = by_id[question]
        shown = tuple(anchor for anchor in anchors if anchor is not None)
        return replace(about.expected, unit=facts.unit, question=facts.text, anchors=shown)

    def read(row: tuple[Any, ...]) -> Sequence[Answer]:
        if about.kind == "audit":
            return _audited(row[3:], expected(*row[:3]))
        return (read_default_answer(_reply(*row[3:]), expected(*row[:3])),)

    # Anchors help to settle a reply's notation. Every arm is read with the same pair, so that
    # reading cannot create a difference. Calibration comes before there are any.
    paired = pl.when(pl.col("arm").is_in(["low", "high", "anchored"])).then("anchor")
    known = (pl.col("arm") != "calibration") & pl.lit(about.kind != "audit")
    low, high = (
        pl.when(known).then(end.over("model", "question")).alias(name)
        for name, end in (("low", paired.min()), ("high", paired.max()))
    )
    was_begun = pl.col("sent").str.contains('"begun_reply": "[^"]')
    stored = ("reply", "finish", was_begun, "tool_calls", "result")
    needed = trials.select(*_GIVEN, "question", low, high, *stored).with_row_index("trial")
    has_value, status = pl.col("value").is_not_null(), pl.col("status")
    is_given = has_value | (status.fill_null("answered") != "answered")
    yield needed.filter(is_given).select(
        "trial",
        **dict.fromkeys(("name", "field"), pl.lit("")),
        value="value",
        label=pl.lit(None, pl.String),
        status=pl.when(has_value).then(pl.lit("answered")).otherwise(status),
        rule=pl.col("rule").fill_null("given"),
        asked=pl.lit(""),
        basis=pl.lit(Basis.NAMED.value),
    )
    # A reply that is repeated is read once.
    for chunk in needed.filter(~is_given).drop(*_GIVEN).iter_slices(_CHUNK_ROWS):
        distinct = chunk.group_by(chunk.columns[1:], maintain_order=True).agg("trial")
        replies = enumerate(distinct.drop("trial").iter_rows())
        rows = [(n, *_columns(answer)) for n, row in replies for answer in read(row)]
        answers = pl.DataFrame(dict(zip(_ANSWERS, zip(*rows, strict=True), strict=True)), _ANSWERS)
        yield answers.with_columns(distinct["trial"].gather(answers["trial"])).explode("trial")


@lru_cache(maxsize=1 << 15)  # an audit reads its folder again after every round
def _audited(stored: tuple[Any, ...], expected: Expected) -> list[Answer]:
    return read_answers(_reply(*stored), expected)


def _reply(
    text: str | None, finish: Finish, was_begun: bool, calls: str | None, result: str | None
) -> Reply:
    return Reply(
        text or "",
        finish,
        sent={"begun_reply": was_begun},
        tool_calls=tuple(ToolCall(**call) for call in json.loads(calls)) if calls else (),
        result=json.loads(result) if result else None,
    )
