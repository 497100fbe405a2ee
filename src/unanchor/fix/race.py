"""The race, worked out from the replies alone: what to ask next, or who won.

Nothing that is held out bears on the choice.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from unanchor.audit.gate.judging import Judgement, judge_numbers
from unanchor.audit.gate.replies import AuditReplies
from unanchor.audit.record import NumberRecord
from unanchor.fix.harms import is_worse
from unanchor.fix.record import FixRecord
from unanchor.fix.scores import BLEND, BLIND, ORIGINAL, Score, Scorer, asked_as
from unanchor.stats.decisions import Verdict, worst_verdict

Outcome = Literal["fixed", "blended", "not needed", "nothing helps", "unconfirmed", "unfinished"]
RULE = "rule"
HEAT_CASES, HEAT_SAMPLES = 8, 2
_FEWEST_WORDS = 5  # in a rule


class Ask(NamedTuple):
    strategy: str
    cases: Sequence[str]  # none for the request of a rule
    samples: int
    number: NumberRecord | None = None  # None: only the unaltered prompts


class _NotAskedYetError(Exception):
    pass


def verdict_of(gate: Iterable[Judgement]) -> Verdict | None:
    return worst_verdict(j.verdict(each) for j in gate for each in j.measurements)


class Race:
    def __init__(self, replies: AuditReplies) -> None:
        self.replies = replies
        self.record = FixRecord.of(replies.record, replies.contents.questions["question"].to_list())
        self.scorer = Scorer(replies, self.record)
        self.wanted: list[Ask] = []
        self.choosing: dict[str, Score] = {}
        self.held_out: dict[str, Score] = {}
        self.gates: dict[str, list[Judgement]] = {}
        self.skipped: dict[str, str] = {}  # strategies that could not be tried, and why
        self.rule = ""
        self.strategy: str | None = None
        self.outcome: Outcome = "unfinished"
        self._heat = self.record.choosing[:HEAT_CASES]
        self._heat_samples = replies.record.samples or HEAT_SAMPLES
        if not replies.is_unfinished:
            with suppress(_NotAskedYetError):
                self.outcome = self._run()

    def _run(self) -> Outcome:
        record, scorer = self.record, self.scorer
        self._pass_through_gate(ORIGINAL)
        swings = [each.swing for judged in self.gates[ORIGINAL] for each in judged.measurements]
        if any(math.isnan(swing.size) for swing in swings):
            return "unfinished"
        passes = verdict_of(self.gates[ORIGINAL]) == "pass"
        is_open = not passes and {s.verdict for s in swings} == {"pass"}
        if passes:
            scorer.samples = self.replies.record.samples or 1
        entrants = self._entrants(record.named if passes else record.strategies)
        self._run_heat(entrants)
        choice = None if passes or is_open else self._choose()
        reported = [name for name in entrants if name in record.named or name == choice]
        if reported or passes:
            self._score(self.held_out, [ORIGINAL, *reported], record.held_out, record.held_out)
        if choice is None:
            return "not needed" if passes else "unconfirmed" if is_open else "nothing helps"
        if not self.held_out[choice].objections:
            self._pass_through_gate(choice)
        self.strategy = choice
        if verdict_of(self.gates.get(choice, ())) != "pass":
            return "unconfirmed"
        return "blended" if choice == BLEND else "fixed"

    def _entrants(self, strategies: list[str]) -> list[str]:
        if RULE in strategies:
            said = self.replies.contents.trials.filter(arm="rule")["reply"].fill_null("")
            if said.is_empty():
                self.wanted = [Ask(RULE, (), 1)]
                raise _NotAskedYetError
            self.rule = said[0].strip()
            if sum(word.isalpha() for word in self.rule.split()) < _FEWEST_WORDS:
                self.skipped[RULE] = f"the model stated no rule, but {self.rule[:80]!r}"
        if BLEND in strategies and self.scorer.answer.is_label:
            self.skipped[BLEND] = "the answer is a label"
        return [name for name in strategies if name not in self.skipped]

    def _run_heat(self, entrants: list[str]) -> None:
        """A few cases drop the strategies that are clearly steered. Named ones see every case."""
        cases, scorer = self.record.choosing, self.scorer
        named = [name for name in entrants if name in self.record.named]
        raced = [name for name in entrants if name not in (*named, BLEND)]
        self._score(self.choosing, [ORIGINAL, *raced], self._heat, self._heat)
        raced = [name for name in raced if not self._has_lost(self.choosing[name])]
        if BLEND in entrants:
            self._need([Ask(BLIND, cases, scorer.samples)])
            scorer.fit_blend(cases)
            if scorer.weight is None:
                self.skipped[BLEND] = "too few cases have a truth and an answer to fit a weight"
                entrants.remove(BLEND)
            elif BLEND not in named:
                raced.append(BLEND)
        self._score(self.choosing, [ORIGINAL, *raced], cases, self._heat)
        if named := [name for name in named if name in entrants]:
            self._score(self.choosing, [ORIGINAL, *named], cases, cases)
            self._check_other_numbers(named)

    def _has_lost(self, score: Score) -> bool:
        return any(each.note in ("still steered", "too few answers") for each in score.objections)

    def _choose(self) -> str | None:
        """The least harmful that holds up on the whole choosing half; else the least doubtful."""
        cases, doubtful = self.record.choosing, []
        for name in self._ranked():
            if name not in self.record.named:
                # A blend is measured against the original, which was probed only in the heat.
                self._score(self.choosing, [name], cases, self._heat if name == BLEND else cases)
                self._check_other_numbers([name])
            if not (objections := self.choosing[name].objections):
                return name
            doubtful += [] if any(each.is_clear for each in objections) else [name]
        return next(iter(doubtful), None)

    def _ranked(self) -> list[str]:
        """A blend keeps some influence, so it leads only if stated or clearly more accurate."""
        standings = {
            name: (bool(score.objections), score.harm)
            for name, score in self.choosing.items()
            if name != ORIGINAL and not any(each.is_clear for each in score.objections)
        }
        ranked = sorted((name for name in standings if name != BLEND), key=standings.__getitem__)
        if BLEND in standings:
            harms = (
                harm for has_doubts, harm in map(standings.__getitem__, ranked) if not has_doubts
            )
            ahead = sum(not is_worse(harm, standings[BLEND][1]) for harm in harms)
            ranked.insert(ahead if self.record.weight is None else 0, BLEND)
        return ranked

    def _check_other_numbers(self, strategies: list[str]) -> None:
        scorer = self.scorer
        others = [number for number in self.replies.record.numbers if not number.gated]
        self._need(Ask(ORIGINAL, list(n.values), scorer.samples, n) for n in others)
        others = list(filter(scorer.matters, others))
        self._need(Ask(s, list(n.values), scorer.samples, n) for s in strategies for n in others)
        for name in strategies:
            blinded = [each for number in others for each in scorer.blinded(name, number)]
            self.choosing[name].objections.extend(blinded)
            self.choosing[name].objections.sort(key=lambda each: not each.is_clear)

    def _score(
        self, table: dict[str, Score], names: list[str], cases: list[str], probed: list[str]
    ) -> None:
        samples = self._heat_samples if probed is self._heat else self.scorer.samples
        asks = [Ask(name, cases, self.scorer.samples) for name in (ORIGINAL, *names)]
        asks += [Ask(name, probed, samples, n) for name in names for n in self.scorer.gated]
        self._need(asks)
        table |= {name: self.scorer.score(name, cases, probed, samples) for name in names}

    def _pass_through_gate(self, strategy: str) -> None:
        """The very gate that `audit` applies, on all the cases."""
        numbers = self.scorer.gated
        gate = judge_numbers(self.replies, numbers, asked_as(strategy))
        if verdict_of(gate) != "fail":
            looks = ((judged.number, judged.next_look) for judged in gate)
            self._need(
                Ask(strategy, list(number.values)[: look.cases], look.samples, number)
                for number, look in looks
                if look
            )
        self.gates[strategy] = [j for j in gate if not j.next_look or verdict_of([j]) == "fail"]

    def _need(self, asks: Iterable[Ask]) -> None:
        self.wanted = [ask._replace(strategy=asked_as(ask.strategy)) for ask in self._unasked(asks)]
        if self.wanted:
            raise _NotAskedYetError

    def _unasked(self, asks: Iterable[Ask]) -> Iterator[Ask]:
        for ask in asks:
            cases = [case for case in ask.cases if not ask.number or case in ask.number.values]
            if cases and not self.scorer.grid(*ask).is_planned:
                yield ask._replace(cases=cases)
