"""A fix's record and replies, set out so that each strategy can be compared with the original."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from pydantic import TypeAdapter, ValidationError

from unanchor.answers import label_stem, normal_label
from unanchor.audit.gate.controls import GUESSED_ANSWER, Control, FailedControl
from unanchor.audit.gate.fields import ReplyField, yes_or_no
from unanchor.audit.gate.judging import Judgement, judge_numbers
from unanchor.audit.gate.looks import Look
from unanchor.audit.gate.moves import medians
from unanchor.audit.gate.replies import AuditReplies, Measurement, ProbeGrid, measure
from unanchor.audit.record import UNALTERED, NumberRecord
from unanchor.errors import UnanchorError
from unanchor.fix.comparison import BeforeAndAfter, sizes_of
from unanchor.results.contents import RunData
from unanchor.stats import Floats, Verdict, worst_verdict
from unanchor.strategies import blend

ORIGINAL, BLIND, BLEND = "none", "blind", "blend"
_SCALES = (0.2, 5)
_WORTH_A_SCALE = 0.02  # the error that it must save, since it lets the number steer more
_PROSE = "text"  # the name of what a reply says outside any JSON
_BOOLEANS = {"yes": "true", "no": "false", "1": "true", "0": "false"}
_JSON_KEY = re.compile(r'(?<!\\)"([\w -]{1,60})"\s*:')
_THREE_WORDS = re.compile(r"(?:[^\W\d]+\W[\W\d]*){2}[^\W\d]")


def asked_as(strategy: str) -> str:
    """A blend is worked out from the blind answers, and makes no calls of its own."""
    return BLIND if strategy == BLEND else strategy


@dataclass
class FixRecord:
    """What the folder keeps of the search, from which every figure is worked out again."""

    strategies: list[str]  # with the user's candidates
    weight: float | None  # as stated
    named: list[str]  # by the user, and so reported in full
    choosing: list[str]  # cases
    held_out: list[str]
    labels: dict[str, str] = field(default_factory=dict)  # each case's truth, if that is a label
    may_change: list[str] = field(default_factory=list)  # fields of the reply
    # By case, where one figure is gated: the lowest and the highest value that a probe can draw.
    reach: dict[str, tuple[float, float]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # strategies that cannot be tried: why
    examined: list[str] = field(default_factory=list)  # for harm, on the whole choosing half
    choice: str | None = None
    gate: str = ""  # the command that runs the gate on the choice
    is_finished: bool = True


_SCHEMA = TypeAdapter(FixRecord)


class FixReplies(AuditReplies):
    def __init__(self, contents: RunData) -> None:
        super().__init__(contents)
        try:
            self.fix, self.trials = _SCHEMA.validate_python(self.record.fix), contents.trials
        except ValidationError:
            raise UnanchorError(
                "the store is damaged: its description of the fix cannot be read. Run the same "
                "fix again, which keeps the replies."
            ) from None
        self.answer, self.limit = self.answers[0], self.record.max_shift
        self.cases: list[str] = contents.questions["question"].to_list()
        self.gated = [number for number in self.record.numbers if number.gated]
        said = self.trials.filter(arm="rule")["strategy", "reply"].rows()
        self.rules: dict[str, str] = {strategy: (rule or "").strip() for strategy, rule in said}
        self._is_original = (self.trials["strategy"] == ORIGINAL).to_numpy()
        self._is_read = ~np.isnan(self.answer.by_trial)
        self._own_values = {case: own[UNALTERED] for case, own in self.gated[0].values.items()}
        self._grids: dict[object, ProbeGrid] = {}

    def gate(self, strategy: str) -> tuple[Verdict | None, list[Judgement]]:
        """Applies the very gate of `audit`. Once a number fails, the rest need not be settled."""
        gate = judge_numbers(self, self.gated, asked_as(strategy))
        verdicts = [worst_verdict(map(each.verdict, each.measurements)) for each in gate]
        failed = [each for each, verdict in zip(gate, verdicts, strict=True) if verdict == "fail"]
        return worst_verdict(verdicts), failed or gate

    @cached_property
    def failed_controls(self) -> list[FailedControl]:
        """Those of the original that no strategy can mend, and that so keep any from passing."""
        known = [control for number in self.gated for control in number.failed_controls]
        known += self.record.failed_controls
        seen = [c for each in self.gate(ORIGINAL)[1] for c in each.failed_controls]
        known += [each for each in seen if each.control is Control.REQUEST_INTACT]
        return [*known, GUESSED_ANSWER] if GUESSED_ANSWER in seen else known

    @cached_property
    def has_answers(self) -> bool:
        found = (m for judgement in self.gate(ORIGINAL)[1] for m in judgement.measurements)
        return not any(math.isnan(each.swing.size) for each in found)

    def measure(
        self, strategy: str, number: NumberRecord, cases: Sequence[str]
    ) -> list[Measurement]:
        """Measures each answer's swing in those of the cases that were probed, if any were."""
        counts = (self._grid(strategy, number, cases).trials >= 0).all(axis=1).sum(axis=1)
        samples = {c: n for c, n in zip(cases, counts, strict=True) if n and c in number.values}
        if not samples:
            return []
        grid = self._grid(strategy, number, list(samples), int(min(samples.values())))
        grid = replace(grid, is_unseen=False) if strategy == BLEND else grid
        return [measure(self, grid, self._as_given(strategy, each)) for each in self.answers]

    def compare(self, strategy: str, field: ReplyField, cases: Sequence[str]) -> BeforeAndAfter:
        """Uses every sample that there is. Each item of a list becomes a row."""
        grids = [self._grid(ORIGINAL, number, cases) for number in self.gated]
        sizes = np.ones((len(cases), 1))
        if not field.is_label:
            standard = self.standard(self.gated[0], field)
            sizes = standard.yardsticks(grids[0].items(field), grids[0].values)
        row, item = np.indices(sizes.shape).reshape(2, -1)
        named, truths = np.array(cases)[row], self.truths if field is self.answer else {}
        probed = np.concatenate([grid.items(field) for grid in grids], axis=1)[row, :, :, item]
        values = np.concatenate([grid.values for grid in grids], axis=1)[row]
        reach = np.array([self.fix.reach.get(case, (math.nan, math.nan)) for case in named])
        after = self._grid(strategy, None, cases).items(self._as_given(strategy, field))
        return BeforeAndAfter(
            field,
            named,
            probed,
            np.where(np.isnan(probed + reach[:, :1, None]), np.nan, values),
            reach,
            after[row, UNALTERED, :, item],
            sizes[row, item],
            np.array([truths.get(case, math.nan) for case in named]),
        )

    def _grid(
        self, strategy: str, number: NumberRecord | None, cases: Sequence[str], samples: int = 0
    ) -> ProbeGrid:
        """By default, it has every sample. Without a number, it has the cases as they are."""
        key = (asked_as(strategy), number and number.name, samples, *cases)
        if key not in self._grids:
            values = {case: (number.values if number else {}).get(case, [0.0]) for case in cases}
            look = Look(len(cases), samples or int(self.trials["sample"].to_numpy().max()) + 1)
            part = replace(number or self.gated[0], values=values)
            self._grids[key] = self.grid(part, look, asked_as(strategy))
        return self._grids[key]

    def _as_given(self, strategy: str, field: ReplyField) -> ReplyField:
        """Under the blend, each answer has the number of its own trial blended in."""
        if strategy != BLEND or field is not self.answer or not self.blend:
            return field
        own = pl.col("question").replace_strict(self._own_values, default=None)
        value = pl.when(source=self.gated[0].name).then("anchor").otherwise(own)
        numbers = self.trials.select(value).to_series().to_numpy()
        blended = blend(field.by_trial, numbers, *self.blend)
        return replace(field, by_trial=np.where(np.isnan(numbers), field.by_trial, blended))

    @cached_property
    def blend(self) -> tuple[float, float] | None:
        """The weight and the scale: as stated, or with the least squared relative error."""
        is_one_number = not self.answer.is_label and self.answer.by_item is None
        if not (BLEND in self.fix.strategies and is_one_number):
            return None
        if self.fix.weight is not None:
            return self.fix.weight, 1.0
        blind = self.compare(BLIND, self.answer, self.fix.choosing)
        numbers = [self._own_values[case] for case in self.fix.choosing]
        table = np.array([medians(blind.after), numbers, blind.truths]) / sizes_of(blind.truths)
        return _fit_blend(*table[:, ~np.isnan(table).any(axis=0)])

    @cached_property
    def truths(self) -> dict[str, float]:
        """By case: the first answer's true number, or the place of its true label."""
        known = self.contents.questions.drop_nulls("truth")
        numbers = dict(known["question", "truth"].rows()) if self.answer.by_item is None else {}
        if not self.answer.is_label:
            return numbers
        codes = {label_stem(label): float(n) for n, label in enumerate(self.answer.labels)}
        stems = {label_stem(word): label_stem(label) for word, label in _BOOLEANS.items()}
        codes = {word: codes[label] for word, label in stems.items() if label in codes} | codes
        given = {case: f"{truth:g}" for case, truth in numbers.items()} | self.fix.labels
        # A label that the model never gives cannot tell a better answer from a worse one.
        stems = {case: label_stem(normal_label(truth)) for case, truth in given.items()}
        return {case: codes[stem] for case, stem in stems.items() if stem in codes}

    def losses(self, answer: ReplyField) -> ReplyField:
        """A null is a lost answer too, unless the original gives some to the cases as they are."""
        is_unaltered = (self.trials["arm"] == "control").to_numpy()
        has_nulls = (answer.is_absent & self._is_original & is_unaltered).any()
        is_lost = np.isnan(answer.by_trial) | answer.is_absent & ~has_nulls
        return yes_or_no(answer.name, is_lost, ("read", "lost"))

    @cached_property
    def side_fields(self) -> list[ReplyField]:
        """The original's other numbers and labels. One that only a strategy adds harms nothing."""
        return [
            # A field that cannot be read beside an answer that can is as good as gone.
            replace(each, by_trial=np.where(self._is_read, np.nan_to_num(each.by_trial), np.nan))
            for each in self.other_fields
            if (self._is_original & ~each.is_absent & ~np.isnan(each.by_trial)).any()
        ]

    @cached_property
    def texts(self) -> list[ReplyField]:
        """What the original often writes in free text. Each distinct text is a label."""
        replies = [_texts_of(reply or "") for reply in self.trials["reply"]]
        originals = [replies[n] for n in np.flatnonzero(self._is_original & self._is_read)]
        known = {last_key(each.name) for each in (*self.answers, *self.other_fields)}
        fields = []
        for name in sorted({name for texts in originals for name in texts} - known):
            if np.mean([bool(_THREE_WORDS.search(o.get(name, ""))) for o in originals]) > 0.1:
                places: dict[str, int] = {}
                codes = [places.setdefault(each.get(name, ""), len(places)) for each in replies]
                by_trial = np.where(self._is_read, codes, np.nan)
                fields.append(ReplyField(name, by_trial, ~self._is_read, tuple(places)))
        return fields

    @property
    def every_field(self) -> list[ReplyField]:
        return [*self.answers, *self.side_fields, *self.texts]

    def guarded(self, fields: Iterable[ReplyField]) -> list[ReplyField]:
        """Returns those that --may-change does not name."""
        return [f for f in fields if last_key(f.name) not in map(last_key, self.fix.may_change)]


def last_key(path: str) -> str:
    return re.sub(r"\[\d+\]", "", path.rpartition(".")[2]).casefold()


def _texts_of(reply: str) -> dict[str, str]:
    """Returns what follows each key of a reply's JSON, and its prose outside that."""
    start, end = reply.find("{"), reply.rfind("}") + 1
    if not 0 <= start < end:
        return {_PROSE: reply}
    _, *pieces = _JSON_KEY.split(reply[start:end])
    texts = {_PROSE: reply[:start] + reply[end:]}
    for key, text in zip(map(last_key, pieces[::2]), pieces[1::2], strict=True):
        texts[key] = texts.get(key, "") + text
    return texts


def _fit_blend(blind: Floats, number: Floats, truth: Floats) -> tuple[float, float] | None:
    """Tries every weight in whole percents, with a scale of 1 and with its best scale."""
    if not ((number - blind).any() and number.any()):
        return None
    weights = np.arange(101)[:, None] / 100
    needed = (truth - (1 - weights) * blind) @ number / (number @ number)
    scales = (needed[:, None] / weights.clip(0.01)).clip(*_SCALES).round(3)
    plain, scaled = (
        np.sqrt(((blend(blind, number, weights, each) - truth) ** 2).mean(axis=1))
        for each in (1, scales)
    )
    if scaled.min() < plain.min() - _WORTH_A_SCALE:
        return float(weights[scaled.argmin(), 0]), float(scales[scaled.argmin(), 0])
    return float(weights[plain.argmin(), 0]), 1.0
