"""Imports files into a folder: all of them, or none."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from unanchor.errors import UnanchorError, suggest
from unanchor.importing.authors import read_authors
from unanchor.importing.batch import Batch, ImportOptions
from unanchor.importing.merge import Holdings
from unanchor.importing.tidy import COLUMNS, read_tidy
from unanchor.records import About
from unanchor.store.database import FILE_NAME, open_for_writing, read_about, read_questions
from unanchor.store.frames import imported_trials
from unanchor.store.imports import add_import, imported_files
from unanchor.study.authors import is_authors_layout
from unanchor.tables import read_table
from unanchor.wording import count

log = logging.getLogger("unanchor")


def import_files(paths: Sequence[Path], folder: Path, options: ImportOptions, field: str) -> None:
    if not paths:
        raise UnanchorError("no file to import. Name at least one.")
    for name in options.columns.keys() - COLUMNS:
        raise UnanchorError(f"--column {name}=…: unknown column. {suggest(name, COLUMNS)}")
    batches = [_read(path, options) for path in paths]
    # A first import is checked in full before its folder is made.
    checked = None if (folder / FILE_NAME).exists() else _merged(Holdings(), batches)
    with open_for_writing(folder, "import") as connection:
        about = read_about(connection)
        questions = {question.id: question for question in read_questions(connection)}
        held = Holdings(imported_trials(connection), imported_files(connection), questions)
        trials_before, files_before = held.trials.height, len(held.files)
        merged = checked if checked and not about else _merged(held, batches)
        about = about or About(
            paths[0].stem if len(paths) == 1 else folder.resolve().name, "import"
        )
        add_import(
            connection,
            replace(about, answer_field=field or about.answer_field),
            list(merged.questions.values()),
            merged.trials[trials_before:],
            merged.files[files_before:],
        )
    added = merged.trials.height - trials_before
    known = sum(batch.trials.height for batch in batches) - added
    log.info(
        "Imported %s%s.", count(added, "trial"), f"; {known:,} were already there" * bool(known)
    )


def _read(path: Path, options: ImportOptions) -> Batch:
    table = read_table(path, expected=COLUMNS, rename=options.columns, decimal=options.decimal)
    batch = (read_authors if is_authors_layout(table) else read_tidy)(table, options)
    if batch.trials.is_empty():
        raise UnanchorError(f"{path}: holds no trials. Check that it is the right file.")
    return batch


def _merged(holdings: Holdings, batches: list[Batch]) -> Holdings:
    for batch in batches:
        holdings.add(batch)
    return holdings
