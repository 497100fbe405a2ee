"""A folder's store as frames, with the answers read."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from unanchor.errors import UnanchorError
from unanchor.records import RunMetadata
from unanchor.results.trials import load_trials, question_frame
from unanchor.store import frames
from unanchor.store.database import open_for_reading, read_about, read_questions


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


def read_contents(folder: Path) -> RunData:
    with open_for_reading(folder) as connection:
        if (about := read_about(connection)) is None:
            raise UnanchorError(f"{folder}: holds no trials yet. Run a study into it first.")
        questions = read_questions(connection)
        trials, answers = load_trials(connection, about, questions)
        if about.kind == "import":
            cells, pending = trials.select(list(frames.CELL)).unique(maintain_order=True), 0
        else:
            cells = frames.planned_cells(connection)
            pending = int(cells["planned"].sum()) - trials.height
        prompts = frames.prompts(connection, () if about.kind == "audit" else None)
    return RunData(about, question_frame(questions), trials, cells, prompts, pending, answers)


def read_prompts(folder: Path, prompts: Collection[int]) -> pl.DataFrame:
    with open_for_reading(folder) as connection:
        return frames.prompts(connection, prompts)
