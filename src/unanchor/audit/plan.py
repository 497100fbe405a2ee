"""An audit's calls: each case is a question, each number a source, and each sample a cell."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from unanchor.answers import ABSENT, read_answers
from unanchor.audit.numbers.variation import Variation, edits_of, values_of
from unanchor.audit.options import AuditOptions
from unanchor.audit.prompt.case import Case, Edits, outline
from unanchor.audit.prompt.template import Script
from unanchor.audit.record import LOWERED, RAISED, AuditRecord, NumberRecord, words_in
from unanchor.audit.subject import Subject
from unanchor.providers.access import Environment, model_identity
from unanchor.providers.model import Model
from unanchor.records import Arm, Cell, Expected, QuestionFacts, Reply, RunMetadata, Turn
from unanchor.runner.plan import ModelPlan, Plan, TurnFactory, refuse_oversized

Writer = Callable[[Case, Edits], Script]  # what is sent for a case, under some strategy
_ARMS: dict[int, Arm] = {LOWERED: "low", RAISED: "high"}
_MOST_SPACES = 64
_END_OF_WORD = re.compile(r'[ \n](?!\d)|,["{\[]')  # in prose or in JSON


def as_written(case: Case, edits: Edits) -> Script:
    return case.edited(edits).script()


class AuditPlanner:
    """Gathers what is asked, round after round. Each plan holds all the earlier ones."""

    def __init__(self, subject: Subject, options: AuditOptions, environment: Environment) -> None:
        self._subject, self._options, self._environment = subject, options, environment
        self._cases = {case.id: case for case in subject.cases}
        self._models: dict[str, ModelPlan] = {}
        self._cells: list[Cell] = []
        # By strategy, case and number, where None is the case as it is: the samples so far.
        self._asked: Counter[tuple[str, str, str | None]] = Counter()

    def ask(
        self, varied: Variation, cases: Iterable[str], samples: int, strategy: str, write: Writer
    ) -> None:
        """Every probe of these cases, at least `samples` times."""
        cases, name = list(cases), varied.record.name
        new = (len(varied.moves[c]) * (samples - self._asked[strategy, c, name]) for c in cases)
        refuse_oversized(self._subject.name, len(self._cells) + sum(new), 1)
        for case in cases:
            if not varied.occurrences(case):
                self.ask_unaltered([case], samples, strategy, write)
            elif wanted := self._more(strategy, case, name, samples):
                for probe, sample, value, script in self._probes(varied, case, wanted, write):
                    # All numbers share the case as it is, unless later turns are asked again.
                    if (probe, sample) == (0, 0) and script() == write(self._cases[case], {}):
                        self.ask_unaltered([case], 1, strategy, write)
                        continue
                    arm, rung = _ARMS.get(probe, "probe"), None if probe in _ARMS else probe
                    cell = self._cell(strategy, case, script, range(sample, sample + 1), arm)
                    self._cells.append(replace(cell, source=name, anchor=value, rung=rung))

    def ask_unaltered(
        self, cases: Iterable[str], samples: int, strategy: str, write: Writer
    ) -> None:
        for case in cases:
            if wanted := self._more(strategy, case, None, samples):
                script = partial(write, self._cases[case], {})
                self._cells.append(self._cell(strategy, case, script, wanted, "control"))

    def ask_rule(self, strategy: str, case: str, request: Turn) -> None:
        if wanted := self._more(strategy, "", None, 1):
            self._cells.append(self._cell(strategy, case, lambda: [request], wanted, "rule"))

    def _more(self, strategy: str, case: str, name: str | None, samples: int) -> range:
        """The samples that are not planned yet, which from now on count as planned."""
        asked = self._asked[strategy, case, name]
        self._asked[strategy, case, name] = max(asked, samples)
        return range(asked, samples)

    def _probes(
        self, varied: Variation, case: str, samples: range, write: Writer
    ) -> Iterator[tuple[int, int, float, TurnFactory]]:
        """Yields each probe and sample, with its value and what is sent.

        A value that comes again gets spaces after it, so that every sample is a new prompt. At
        temperature 0 the same prompt repeats its jitter, which would then look like a swing.
        """
        moves = {probe: move for probe, move in enumerate(varied.moves[case]) if move}
        for probe, move in moves.items():
            values = [values_of(move, sample) for sample in range(samples.stop)]
            contrast = next((other for other in moves.values() if other is not move), move)
            for sample in samples:
                script: TurnFactory = partial(write, self._cases[case], edits_of(move, sample))
                if values[sample] in values[:sample] and not self._subject.is_pipeline:
                    other = partial(write, self._cases[case], edits_of(contrast))
                    script = partial(_spaced, script, other, sample % _MOST_SPACES)
                yield probe, sample, values[sample][0], script

    def _cell(self, strategy: str, case: str, script: TurnFactory, span: range, arm: Arm) -> Cell:
        """Plans a span of the script's samples, and returns their cell, which has no number yet."""
        model = self._subject.model_of(self._cases[case])
        prompt = self._plan_of(model).add(case, script, span)
        return Cell(model.title, case, None, strategy, "prompt", arm, None, None, prompt, span)

    def _plan_of(self, model: Model) -> ModelPlan:
        if model.title not in self._models:
            subject, options, identity = self._subject, self._options, {"name": model.name}
            if not subject.functions:
                identity = model_identity(model, self._environment, options.seed)
            plan = ModelPlan(model, identity, subject.temperature, options.max_tokens)
            self._models[model.title] = plan
        return self._models[model.title]

    def record(self, numbers: list[NumberRecord], notes: list[str]) -> AuditRecord:
        subject, options = self._subject, self._options
        groups = {case.id: case.group for case in subject.cases}
        return AuditRecord(
            numbers,
            options.max_shift,
            options.samples,
            outline(subject.cases[0], {number.name for number in numbers}),
            these_cases=options.these_cases or subject.is_lone,
            tolerance=options.tolerance,
            is_hosted=subject.is_hosted,
            groups=groups if len(set(groups.values())) > 1 else {},
            notes=[*subject.notes, *notes],
            failed_controls=subject.failed_controls,
            own_words=sorted(words_in(" ".join(self._written_by_the_user()))),
        )

    def _written_by_the_user(self) -> Iterator[str]:
        """Yields the texts that cannot be a customer's. A log or a lone prompt has none such."""
        options, case = self._options, self._subject.cases[0]
        yield from (*options.gate, *options.only, *options.find, *options.values, *options.ranges)
        yield from (*options.answer, options.answer_field, *case.cells)
        if case.cells:
            yield from (*case.template.texts(), str((case.template.tools, case.template.settings)))

    def plan(self, record: AuditRecord) -> Plan:
        expected, cases = self._options.expected, self._subject.cases
        about = RunMetadata(self._subject.name, "audit", expected=expected, audit=record.as_json())
        truths = {case.id: None if isinstance(case.truth, str) else case.truth for case in cases}
        questions = [QuestionFacts(c, unit=expected.unit, truth=t) for c, t in truths.items()]
        plan = Plan(about, questions, list(self._models.values()), list(self._cells))
        return replace(plan, is_readable=partial(_is_readable, expected))


def _spaced(script: TurnFactory, other: TurnFactory, spaces: int) -> list[Turn]:
    """The script, with spaces after the first word in which it differs from the other."""
    turns = list(script())
    for position, (turn, other_turn) in enumerate(zip(turns, other(), strict=False)):
        messages = list(turn.messages)
        for n, (message, unlike) in enumerate(zip(messages, other_turn.messages, strict=False)):
            if (text := message.content) != unlike.content:
                pairs = enumerate(zip_longest(text, unlike.content))
                word = _END_OF_WORD.search(text, next(at for at, (a, b) in pairs if a != b))
                end = word.start() if word else len(text)
                messages[n] = replace(message, content=text[:end] + " " * spaces + text[end:])
                turns[position] = replace(turn, messages=tuple(messages))
                return turns
    return turns


def _is_readable(expected: Expected, reply: Reply) -> bool:
    sound = [a for a in read_answers(reply, expected) if a.status == "answered" or a.rule in ABSENT]
    is_only_field = len(sound) == 1 and not expected.is_named  # which stands in for the answer
    return is_only_field or any(each.asked is not None for each in sound)
