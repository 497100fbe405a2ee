"""The plan of a study."""

import json
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from pathlib import Path

from unanchor.errors import UnanchorError
from unanchor.providers.access import Environment, model_identity
from unanchor.providers.model import EXAMPLE_MODEL, Model
from unanchor.records import Arm, Cell, Expected, QuestionFacts, RunMetadata
from unanchor.runner.plan import ModelPlan, Plan, refuse_oversized
from unanchor.strategies import PLAIN
from unanchor.study.pilot import PilotResults, round_anchor
from unanchor.study.prompts import Shown, anchor_wordings, rule_turn, write_script
from unanchor.study.questions import Question
from unanchor.study.schema import Channel, Source, StrategyEntry, Study

_PLAIN = StrategyEntry(name=PLAIN.name)
_FACTS = {field.name for field in fields(QuestionFacts)}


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

    sampling = study.temperature, study.max_tokens
    identities = [model_identity(model, environment, study.seed) for model in study.models]
    models = [ModelPlan(*each, *sampling) for each in zip(study.models, identities, strict=True)]
    facts = [QuestionFacts(**q.model_dump(include=_FACTS)) for q in study.questions]
    plan = Plan(_about(study), facts, models)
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


@dataclass(frozen=True)
class _Slot:
    """An arm's place in the design. A control has no source."""

    arm: Arm
    strategy: StrategyEntry = _PLAIN
    channel: Channel = "prompt"
    source: Source | None = None
    rung: float | None = None


@dataclass(frozen=True)
class _QuestionPlanner:
    study: Study
    model: ModelPlan
    question: Question
    pilot: PilotResults

    def pilot_cells(self) -> Iterator[Cell]:
        if self.study.anchors == "calibrated":
            yield self._cell(_Slot("calibration"), range(self.study.calibration.samples))
        for strategy in self.study.strategies:
            if strategy.record.asks_for_rule:
                yield self._cell(_Slot("rule", strategy), range(1))

    def measured_cells(self) -> Iterator[Cell]:
        if not (anchors := self._anchors()):
            return
        ready = [s for s in self.study.strategies if not s.record.asks_for_rule or self._rule(s)]
        samples = range(self.study.samples)
        for channel in self.study.channels:
            # Drift is measured from the plain control, so every study asks it.
            yield self._cell(_Slot("control", _PLAIN, channel), samples)
            for strategy in ready:
                if strategy.name != PLAIN.name and not strategy.record.shows_both:
                    yield self._cell(_Slot("control", strategy, channel), samples)
                for source in self._sources(channel):
                    if strategy.record.shows_both:
                        yield from self._both(_Slot("both", strategy, channel, source), anchors)
                    else:
                        yield from self._each(_Slot("anchored", strategy, channel, source), anchors)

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
        return self.pilot.rules.get((self.model.model.title, self.question.id, strategy.name), "")

    def _each(self, slot: _Slot, anchors: Sequence[float]) -> Iterator[Cell]:
        centre, is_whole = _centre(anchors[0], anchors[-1]), self.question.uses_clock
        names: list[Arm] = ["low", "high"] if len(anchors) == 2 else ["anchored"] * len(anchors)
        if len(anchors) == 1 and not self.question.anchors:
            names = ["low" if self.question.high is None else "high"]
        arms = [(replace(slot, arm=name), at) for name, at in zip(names, anchors, strict=True)]
        for rung in self.study.ladder:
            anchor = round_anchor(centre * rung, centre * (rung - 1), is_whole)
            arms.append((replace(slot, arm="ladder", rung=rung), anchor))
        for own, anchor in arms:
            is_low = own.arm == "low" or (own.arm != "high" and anchor < centre)
            wordings = self._wordings(own, anchor, is_low)
            for n, shown in enumerate(wordings):
                yield self._cell(own, self._dealt(n, len(wordings)), [shown], n + 1)

    def _both(self, slot: _Slot, anchors: Sequence[float]) -> Iterator[Cell]:
        lows = self._wordings(slot, anchors[0], is_low=True)
        highs = self._wordings(slot, anchors[-1], is_low=False)
        for n, pair in enumerate(zip(lows, highs, strict=True)):
            # The order alternates over a wording's samples, and over wordings.
            flipped = (self._offset() + n) % 2
            for first, order in ((flipped, pair), (1 - flipped, pair[::-1])):
                if samples := self._dealt(n, len(lows))[first::2]:
                    yield self._cell(slot, samples, order, n + 1)

    def _wordings(self, slot: _Slot, anchor: float, is_low: bool) -> list[Shown]:
        assert slot.source
        every = anchor_wordings(self.study, self.question, slot.source, anchor, is_low=is_low)
        return every[: 1 if slot.strategy.record.withholds else self.study.wordings]

    def _dealt(self, wording: int, wordings: int) -> range:
        return range((wording + self._offset()) % wordings, self.study.samples, wordings)

    def _offset(self) -> int:
        """Questions differ in what comes first, so that samples left over favour nothing."""
        return zlib.crc32(self.question.text.encode())

    def _cell(
        self, slot: _Slot, samples: range, shown: Sequence[Shown] = (), wording: int = 1
    ) -> Cell:
        study, question, strategy = self.study, self.question, slot.strategy
        if slot.arm == "rule":
            script = [rule_turn(study, question, strategy.record)]
        else:
            seen = [] if strategy.record.withholds else list(shown)
            local, rule = self.model.model.is_local, self._rule(strategy)
            script = write_script(study, question, strategy, slot.channel, seen, local, rule)
        salt = slot.arm if slot.arm == "calibration" else ""
        anchors = sorted(each.anchor for each in shown)
        return Cell(
            model=self.model.model.title,
            question=question.id,
            source=slot.source.name if slot.source else None,
            strategy=strategy.name,
            channel=slot.channel,
            arm=slot.arm,
            anchor=anchors[0] if len(anchors) == 1 else None,
            rung=slot.rung,
            prompt=self.model.add(question.id, script, samples, salt),
            samples=samples,
            pair=(anchors[0], anchors[1]) if slot.arm == "both" else None,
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
