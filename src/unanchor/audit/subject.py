"""What an audit works on: the cases, and the numbers to vary in them."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from unanchor.audit.cases import Case, CasesLike, cases_table, fill_cases
from unanchor.audit.finding import stated_scale
from unanchor.audit.pipeline import Pipeline, Target
from unanchor.audit.prompt_file import PromptLike, is_log, prompt_path, read_log, read_template
from unanchor.audit.settings import AuditSettings
from unanchor.audit.template import Spot, Template
from unanchor.audit.variation import vary
from unanchor.errors import UnanchorError, suggest
from unanchor.tables import column_key
from unanchor.wording import count, listing

MAX_NUMBERS = 60
log = logging.getLogger("unanchor")


@dataclass(frozen=True)
class Varied:
    """One number. `values` has its original, lowered and raised value in each case."""

    name: str
    description: str
    gated: bool
    values: dict[str, tuple[float, float, float]]
    sent: bool = True  # False for a gated column that the prompt does not show


@dataclass(frozen=True)
class Subject:
    name: str
    template: Template  # for logged requests, the first of them
    cases: list[Case]
    numbers: list[Varied]
    temperature: float
    has_cases: bool  # False for a lone prompt, which stands for nothing but itself
    pipeline: Pipeline | None = None


def load_subject(
    prompt: PromptLike | Target, cases: CasesLike | None, settings: AuditSettings
) -> Subject:
    path = prompt_path(prompt)
    name = path.stem if path else getattr(prompt, "__name__", "prompt")
    pipeline, temperature, columns = None, None, []
    if path and is_log(path):
        if cases is not None:
            raise UnanchorError(f"{path}: logged requests are their own cases. Leave --cases out.")
        requests, temperature = read_log(path)
        begun = settings.begin_reply
        filled = [Case(line, replace(each, begun_reply=begun)) for line, each in requests.items()]
        template = filled[0].prompt
    elif callable(prompt):
        if cases is None:
            raise UnanchorError(f"{name}: a function needs cases to be called with. Give some.")
        rows = _rows(cases)
        table = cases_table(cases if rows is None else rows, [], settings.decimal)
        pipeline = Pipeline(prompt, table, rows)
        template, columns = pipeline.template(), table.frame.columns
        filled = fill_cases(template, table)
    else:
        template = replace(read_template(prompt), begun_reply=settings.begin_reply)
        if cases is not None:
            table = cases_table(cases, template.slots(), settings.decimal)
            filled, columns = fill_cases(template, table), table.frame.columns
        elif slots := template.slots():
            raise UnanchorError(
                f"{path or 'the prompt'}: has slots ({listing(slots)}). Add --cases FILE, a table "
                "with a column for each."
            )
        else:
            filled = [Case("prompt", template)]
    filled = _distinct(filled)
    numbers = _choose_numbers(filled, template, columns, settings)
    chosen = settings.temperature if settings.temperature is not None else temperature or 0.0
    has_cases = is_log(path) or bool(template.slots())
    return Subject(name, template, filled, numbers, chosen, has_cases, pipeline)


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


def _choose_numbers(
    cases: list[Case], template: Template, columns: list[str], settings: AuditSettings
) -> list[Varied]:
    found: dict[str, dict[str, Spot]] = {}
    for case in cases:
        for name, spot in case.prompt.spots().items():
            found.setdefault(name, {})[case.id] = spot
    shown = {column_key(slot) for slot in template.slots()}
    unsent = [
        name
        for name in dict.fromkeys(settings.gate)
        if column_key(name) in set(columns) - shown - set(map(column_key, found))
    ]
    gated = {_resolve(name, found, shown) for name in settings.gate if name not in unsent}
    only = {_resolve(name, found, shown) for name in settings.only if name not in unsent}
    values = {_resolve(name, found, shown): pair for name, pair in settings.values.items()}
    ranges = {_resolve(name, found, shown): pair for name, pair in settings.ranges.items()}
    settings = settings.model_copy(update={"values": values, "ranges": ranges})

    def is_chosen(name: str) -> bool:
        if name in {*gated, *only, *values}:
            return True
        quantities = sum(spot.kind == "quantity" for spot in found[name].values())
        # In logged requests, a number that few of them share belongs to their content.
        is_usual = 2 * quantities >= (len(found[name]) if shown else len(cases))
        return not settings.only and (settings.all_numbers or is_usual)

    scale = stated_scale("\n".join(passage.written({}).content for passage in template.passages))
    numbers = []
    for name in filter(is_chosen, found):
        spots = found[name]
        variation = vary(list(spots.values()), scale, settings)
        triples = zip(spots.items(), variation.pairs, strict=True)
        by_case = {case: (spot.numeral.value, *pair) for (case, spot), pair in triples}
        numbers.append(Varied(name, variation.description, name in gated, by_case))
    everywhere = dict.fromkeys((case.id for case in cases), (0.0, 0.0, 0.0))
    numbers += [Varied(name, f"changing `{name}`", True, everywhere, sent=False) for name in unsent]
    if not numbers:
        raise UnanchorError(
            "the prompt shows no number to vary. Numbering, dates and versions are left alone "
            "unless you add --all-numbers."
        )
    if len(numbers) > MAX_NUMBERS:
        raise UnanchorError(
            f"the prompt shows {len(numbers):,} numbers, and an audit takes {MAX_NUMBERS}. Choose "
            f"some with --only, such as --only {numbers[0].name}."
        )
    return numbers


def _resolve(asked: str, found: Mapping[str, Mapping[str, Spot]], slots: set[str]) -> str:
    """A number is asked for by its name, or a literal by its own text."""
    by_name = [name for name in found if column_key(name) == column_key(asked)]
    by_text = [n for n, own in found.items() if {s.numeral.text for s in own.values()} == {asked}]
    if len(matches := by_name or by_text) == 1:
        return matches[0]
    if column_key(asked) in slots:
        raise UnanchorError(f"{asked}: no case has one number in this column, so it cannot vary.")
    raise UnanchorError(f"the prompt has no one number called '{asked}'. {suggest(asked, found)}")
