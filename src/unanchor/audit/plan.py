"""An audit as a study: each case is a question, and each number a source."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from unanchor.answers import Expected, read_answers
from unanchor.audit.numbers.variation import Variation, edits_of
from unanchor.audit.options import AuditOptions
from unanchor.audit.prompt.case import Case, Edits, outline
from unanchor.audit.prompt.template import Script
from unanchor.audit.record import LOWERED, RAISED, UNALTERED, AuditRecord, NumberRecord
from unanchor.audit.subject import Subject
from unanchor.providers.access import Environment, model_identity
from unanchor.records import Arm, Cell, QuestionFacts, Reply, RunMetadata, Turn
from unanchor.runner.plan import ModelPlan, Plan, refuse_oversized

Writer = Callable[[Case, Edits], Script]  # what is sent for a case, under some strategy
_ARMS: dict[int, Arm] = {UNALTERED: "control", LOWERED: "low", RAISED: "high"}
# The reply is sound, and says that there is no such answer.
ABSENT_RULES = ("null", "tool not called")


def as_written(case: Case, edits: Edits) -> Script:
    return case.edited(edits).script()


class AuditPlanner:
    """Gathers what is asked, round after round. Each plan holds all the earlier ones."""

    def __init__(self, subject: Subject, options: AuditOptions, environment: Environment) -> None:
        self._subject, self._options = subject, options
        self._cases = {case.id: case for case in subject.cases}
        model, identity = subject.model, {"name": subject.model.name}
        if not subject.functions:
            identity = model_identity(model, environment, options.seed)
        self._model = ModelPlan(model, identity, subject.temperature, options.max_tokens)
        self._cells: dict[tuple[str, str, str | None, int], Cell] = {}

    def ask(
        self,
        varied: Variation,
        cases: Iterable[str],
        samples: int,
        strategy: str = "none",
        write: Writer = as_written,
    ) -> None:
        """Every probe of these cases, the unaltered one included, at least `samples` times."""
        cases = list(cases)
        arms = len(self._cells) + sum(len(varied.moves[case]) for case in cases)
        refuse_oversized(self._subject.name, arms, 1)
        for case in cases:
            for probe, move in enumerate(varied.moves[case]):
                source = varied.record.name if probe else None
                cell = self._cells.get(key := (strategy, case, source, probe))
                if move is None or (cell and len(cell.samples) >= samples):
                    continue
                script = partial(write, self._cases[case], edits_of(move))
                self._cells[key] = Cell(
                    *(self._subject.model.title, case, source, strategy, "prompt"),
                    _ARMS.get(probe, "probe"),
                    varied.record.values[case][probe] if probe else None,
                    None if probe in _ARMS else probe,
                    self._model.add(case, script, range(samples)),
                    range(samples),
                )

    def ask_rule(self, strategy: str, case: str, request: Turn) -> None:
        prompt, title = self._model.add(case, [request], range(1)), self._subject.model.title
        cell = Cell(title, case, None, strategy, "prompt", "rule", None, None, prompt, range(1))
        self._cells[strategy, "", None, 0] = cell

    def record(self, numbers: list[NumberRecord], notes: list[str]) -> AuditRecord:
        subject, options = self._subject, self._options
        asked = f"{' '.join(subject.template.texts())} {' '.join(options.answer)} {options.unit}"
        return AuditRecord(
            numbers,
            options.max_shift,
            options.samples,
            has_cases=not subject.is_lone,
            prompt=outline(subject.cases[0], {number.name for number in numbers}),
            has_near_probes=True,
            asks_for_year="year" in asked.lower(),
            notes=[*subject.notes, *notes],
            failed_controls=subject.failed_controls,
        )

    def plan(self, record: AuditRecord) -> Plan:
        options = self._options
        about = RunMetadata(
            self._subject.name,
            "audit",
            expected=options.expected,
            audit=record.as_json(),
        )
        plan = Plan(about, list(self._questions()), [self._model], list(self._cells.values()))
        return replace(plan, is_readable=partial(_is_readable, options.expected))

    def _questions(self) -> Iterator[QuestionFacts]:
        for case in self._subject.cases:
            truth = None if isinstance(case.truth, str) else case.truth
            yield QuestionFacts(case.id, unit=self._options.unit, truth=truth)


def _is_readable(expected: Expected, reply: Reply) -> bool:
    answers = read_answers(reply, expected, expected.paths)
    is_read = [each.status == "answered" or each.rule in ABSENT_RULES for each in answers]
    if expected.is_named:
        return any(is_read[: len(expected.paths) or 1])
    return is_read[0] or sum(is_read) == 1  # a reply's only field stands in for the answer
