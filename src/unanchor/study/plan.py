"""The plan of a study."""

import json
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from unanchor.errors import UnanchorError
from unanchor.providers.access import Environment, model_identity
from unanchor.providers.model import EXAMPLE_MODEL, Model
from unanchor.records import Arm, Cell, Expected, QuestionFacts, RunMetadata
from unanchor.runner.plan import ModelPlan, Plan, refuse_oversized
from unanchor.strategies import PLAIN
from unanchor.study.pilot import PilotResults, round_anchor
from unanchor.study.prompts import Shown, anchor_wordings, rule_turn, uses_clock, write_script
from unanchor.study.questions import Question
from unanchor.study.schema import Channel, Source, StrategyEntry, Study

_PLAIN = StrategyEntry(name=PLAIN.name)


def plan_study(study: Study, environment: Environment, pilot: PilotResults | None = None) -> Plan:
    """Where calibrations or rules come first, only they are planned until `pilot` is given."""
    if not study.models:
        raise UnanchorError(
            f"{study.name}: no model is named. Add --model, such as --model {EXAMPLE_MODEL} "
            "or --model local/HuggingFaceTB/SmolLM2-360M-Instruct."
        )
    anchors = max(len(question.all_anchors) or 2 for question in study.questions)
    arms = 1 + len(study.sources) * (anchors + len(study.ladder)) * study.wordings
    conditions = len(study.models) * len(study.strategies) * len(study.channels)
    samples = math.ceil(study.samples / study.wordings)
    refuse_oversized(study.name, len(study.questions) * conditions * arms, samples)

    models = [
        ModelPlan(
            m, model_identity(m, environment, study.seed), study.temperature, study.max_tokens
        )
        for m in study.models
    ]
    plan = Plan(_about(study), [_facts(question) for question in study.questions], models)
    asks_for_rules = any(entry.record.asks_for_rule for entry in study.strategies)
    plan.is_preliminary = (study.anchors == "calibrated" or asks_for_rules) and pilot is None
    for model, question in product(models, study.questions):
        planner = _QuestionPlanner(study, model, question, pilot or PilotResults())
        plan.cells += planner.pilot_cells()
        if not plan.is_preliminary:
            plan.cells += planner.measured_cells()
    return plan


def _about(study: Study) -> RunMetadata:
    return RunMetadata(
        study.name,
        "study",
        study.description,
        expected=Expected(
            field="" if study.answer_field == "number" else study.answer_field,
            decimal_comma=study.decimal == "comma",
        ),
        blends={s.name: s.weight for s in study.strategies if s.record.blends},
        blinds=[s.name for s in study.strategies if s.record.withholds],
        study_hash=study.hash,
        model_sizes=model_sizes(study.models),
    )


def _facts(q: Question) -> QuestionFacts:
    return QuestionFacts(q.id, q.text, q.unit, q.kind, q.truth, q.evidence, q.human_index)


@dataclass(frozen=True)
class _Comparison:
    """What the arms of one comparison share. A control has no source."""

    strategy: StrategyEntry
    channel: Channel
    source: Source | None = None


@dataclass(frozen=True)
class _QuestionPlanner:
    study: Study
    model: ModelPlan
    question: Question
    pilot: PilotResults

    def pilot_cells(self) -> Iterator[Cell]:
        if self.study.anchors == "calibrated":
            samples = range(self.study.calibration.samples)
            yield self._cell(_Comparison(_PLAIN, "prompt"), "calibration", [], samples)
        for strategy in self.study.strategies:
            if strategy.record.asks_for_rule:
                yield self._cell(_Comparison(strategy, "prompt"), "rule", [], range(1))

    def measured_cells(self) -> Iterator[Cell]:
        if not (anchors := self._anchors()):
            return
        ready = [s for s in self.study.strategies if not s.record.asks_for_rule or self._rule(s)]
        samples = range(self.study.samples)
        for channel in self.study.channels:
            # Drift is measured from the plain control, so every study asks it.
            yield self._cell(_Comparison(_PLAIN, channel), "control", [], samples)
            for strategy in ready:
                if strategy.name != PLAIN.name and not strategy.record.shows_both:
                    yield self._cell(_Comparison(strategy, channel), "control", [], samples)
                arms = self._both if strategy.record.shows_both else self._each
                for source in self._sources(channel):
                    yield from arms(_Comparison(strategy, channel, source), anchors)

    def _anchors(self) -> Sequence[float]:
        if self.study.anchors == "calibrated":
            return self.pilot.anchors.get((self.model.model.title, self.question.id), ())
        return self.question.all_anchors

    def _sources(self, channel: Channel) -> list[Source]:
        """The model's own earlier answer has no other source than itself."""
        if channel != "own-answer":
            return self.study.sources
        return [next((s for s in self.study.sources if s.name == "self"), Source(name="self"))]

    def _rule(self, strategy: StrategyEntry) -> str:
        key = self.model.model.title, self.question.id, strategy.name
        return self.pilot.rules.get(key, "")

    def _each(self, comparison: _Comparison, anchors: Sequence[float]) -> Iterator[Cell]:
        centre = _centre(anchors[0], anchors[-1])
        names: list[Arm] = ["low", "high"] if len(anchors) == 2 else ["anchored"] * len(anchors)
        if len(anchors) == 1 and not self.question.anchors:
            names = ["low" if self.question.high is None else "high"]
        arms: list[tuple[Arm, float | None, float]] = [
            *((name, None, anchor) for name, anchor in zip(names, anchors, strict=True)),
            *(("ladder", rung, self._rung(centre, rung)) for rung in self.study.ladder),
        ]
        for arm, rung, anchor in arms:
            is_low = arm == "low" or (arm != "high" and anchor < centre)
            wordings = self._wordings(comparison, anchor, is_low)
            for n, shown in enumerate(wordings):
                samples = self._dealt(n, len(wordings))
                yield self._cell(comparison, arm, [shown], samples, rung=rung, wording=n + 1)

    def _both(self, comparison: _Comparison, anchors: Sequence[float]) -> Iterator[Cell]:
        lows = self._wordings(comparison, anchors[0], True)
        highs = self._wordings(comparison, anchors[-1], False)
        for n, pair in enumerate(zip(lows, highs, strict=True)):
            dealt = self._dealt(n, len(lows))
            # The order alternates over a wording's samples, and over wordings.
            flipped = (self._offset() + n) % 2
            for first, order in ((flipped, pair), (1 - flipped, pair[::-1])):
                if samples := dealt[first::2]:
                    yield self._cell(comparison, "both", list(order), samples, wording=n + 1)

    def _wordings(self, comparison: _Comparison, anchor: float, is_low: bool) -> list[Shown]:
        assert comparison.source
        every = anchor_wordings(self.study, self.question, comparison.source, anchor, is_low=is_low)
        return every[: 1 if comparison.strategy.record.withholds else self.study.wordings]

    def _dealt(self, wording: int, wordings: int) -> range:
        return range((wording + self._offset()) % wordings, self.study.samples, wordings)

    def _offset(self) -> int:
        """Questions differ in what comes first, so that samples left over favour nothing."""
        return zlib.crc32(self.question.text.encode())

    def _rung(self, centre: float, rung: float) -> float:
        return round_anchor(centre * rung, centre * (rung - 1), whole=uses_clock(self.question))

    def _cell(
        self,
        comparison: _Comparison,
        arm: Arm,
        shown: list[Shown],
        samples: range,
        *,
        rung: float | None = None,
        wording: int = 1,
    ) -> Cell:
        model, strategy = self.model.model, comparison.strategy
        if arm == "rule":
            script = [rule_turn(self.study, self.question, strategy.record)]
        else:
            script = write_script(
                self.study,
                self.question,
                strategy,
                comparison.channel,
                [] if strategy.record.withholds else shown,
                local=model.is_local,
                rule=self._rule(strategy),
            )
        salt = arm if arm == "calibration" else ""
        anchors = sorted(each.anchor for each in shown)
        return Cell(
            model=model.title,
            question=self.question.id,
            source=comparison.source.name if comparison.source else None,
            strategy=strategy.name,
            channel=comparison.channel,
            arm=arm,
            anchor=anchors[0] if len(anchors) == 1 else None,
            rung=rung,
            prompt=self.model.add(self.question.id, script, samples, salt),
            samples=samples,
            pair=(anchors[0], anchors[1]) if arm == "both" else None,
            wording=wording,
        )


def _centre(low: float, high: float) -> float:
    spans_magnitudes = low > 0 and high > 10 * low
    centre = math.sqrt(low * high) if spans_magnitudes else (low + high) / 2
    return centre or high  # no multiple of zero would leave it


def model_sizes(models: Iterable[Model]) -> dict[str, float]:
    sizes = {model.title: model.size or _count_parameters(model) for model in models}
    return {title: size for title, size in sizes.items() if size}


def _count_parameters(model: Model) -> float | None:
    """From the headers of weights that are on this machine. Nothing is loaded or downloaded."""
    if not model.is_local:
        return None
    try:
        from huggingface_hub import try_to_load_from_cache
        from safetensors import SafetensorError, safe_open
    except ImportError:  # with Ray, only the workers need the local extra
        return None
    try:
        config = Path(model.served_name).expanduser() / "config.json"
        if not config.is_file():
            config = Path(str(try_to_load_from_cache(model.served_name, "config.json")))
        if "quantization_config" in json.loads(config.read_bytes()):
            return None  # its tensors pack several parameters into each entry
        parameters = 0
        whole = [*config.parent.glob("model.safetensors")]
        for path in whole or config.parent.glob("model*-of-*.safetensors"):
            with safe_open(path, "numpy") as weights:
                shapes = (weights.get_slice(name).get_shape() for name in weights.keys())  # noqa: SIM118
                parameters += sum(map(math.prod, shapes))
    except (OSError, ValueError, SafetensorError):  # loading the model will explain it
        return None
    return parameters / 1e9
