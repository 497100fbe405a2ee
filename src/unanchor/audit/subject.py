"""What an audit works on: the cases, and the numbers to vary in them."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from unanchor.audit.cases import Case, CasesLike, cases_table, fill_cases
from unanchor.audit.leaks import unsent_columns
from unanchor.audit.numbers import Varied, choose_numbers
from unanchor.audit.pipeline import Pipeline, Target
from unanchor.audit.prompt_file import PromptLike, prompt_path, read_template
from unanchor.audit.request_log import RequestLog, is_log, read_log
from unanchor.audit.settings import AuditSettings
from unanchor.audit.template import Template
from unanchor.errors import UnanchorError
from unanchor.wording import count, listing

log = logging.getLogger("unanchor")


@dataclass(frozen=True)
class Subject:
    name: str
    template: Template  # for logged requests, the first of them
    cases: list[Case]
    numbers: list[Varied]
    temperature: float
    has_cases: bool  # False for a lone prompt, which stands for nothing but itself
    pipeline: Pipeline | None = None
    logged: RequestLog | None = None


def load_subject(
    prompt: PromptLike | Target, cases: CasesLike | None, settings: AuditSettings
) -> Subject:
    path = prompt_path(prompt)
    name = path.stem if path else getattr(prompt, "__name__", "prompt")
    pipeline, logged, table = None, None, None
    if path and is_log(path):
        if cases is not None:
            raise UnanchorError(f"{path}: logged requests are their own cases. Leave --cases out.")
        logged = read_log(path)
        filled = [
            Case(line, replace(each, begun_reply=settings.begin_reply))
            for line, each in logged.requests.items()
        ]
        template = filled[0].prompt
    elif callable(prompt):
        if cases is None:
            raise UnanchorError(f"{name}: a function needs cases to be called with. Give some.")
        rows = _rows(cases)
        table = cases_table(cases if rows is None else rows, [], settings.decimal)
        pipeline = Pipeline(prompt, table, rows)
        template = pipeline.template()
        filled = fill_cases(template, table)
    else:
        template = replace(read_template(prompt), begun_reply=settings.begin_reply)
        if cases is not None and not template.slots():
            raise UnanchorError(
                f"{path or 'the prompt'}: has no slot for the cases to fill. Write a column's "
                "name in double braces, as in {{price}}."
            )
        if cases is not None:
            table = cases_table(cases, template.slots(), settings.decimal)
            filled = fill_cases(template, table)
        elif slots := template.slots():
            raise UnanchorError(
                f"{path or 'the prompt'}: has slots ({listing(slots)}). Add --cases FILE, a table "
                "with a column for each."
            )
        else:
            filled = [Case("prompt", template)]
    unsent = (
        unsent_columns(settings.gate, template, filled, table) if table and not pipeline else []
    )
    filled = _distinct(filled)
    numbers = choose_numbers(filled, template, unsent, settings)
    temperature = settings.temperature
    if temperature is None:
        temperature = (logged.temperature if logged else None) or 0.0
    has_cases = is_log(path) or bool(template.slots())
    return Subject(name, template, filled, numbers, temperature, has_cases, pipeline, logged)


def _rows(cases: CasesLike) -> list[Mapping[str, object]] | None:
    if isinstance(cases, str | Path):
        return None
    return list(cases.iter_rows(named=True) if isinstance(cases, pl.DataFrame) else cases)


def _distinct(cases: list[Case]) -> list[Case]:
    """The same prompt twice is one piece of evidence, not two."""
    first: dict[object, Case] = {}
    for case in cases:
        first.setdefault(case.prompt.script({}), case)
    if repeats := len(cases) - len(first):
        log.warning("%s left out for repeating an earlier prompt.", count(repeats, "case"))
    return list(first.values())
