"""How a fix is chosen and confirmed. It is worked out from the replies alone, after every round.

1. The original goes through the gate. If it passes, no fix is needed.
2. Every strategy is screened on a few cases, and those that are clearly steered are dropped.
3. The rest are ranked, and the first that passes every check on the choosing half is chosen.
4. The choice is confirmed if it passes them with the held-out half too, and then passes the gate.

`checks.py` has the checks. Nothing that is held out bears on the choice.
"""

import math
from collections.abc import Generator, Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar

from unanchor.audit.gate.judging import Judgement, judge_numbers
from unanchor.audit.gate.looks import Look
from unanchor.audit.gate.replies import AuditReplies
from unanchor.audit.record import NumberRecord
from unanchor.fix.checks import Check, FailedCheck, is_worse
from unanchor.fix.record import BLEND, BLIND, ORIGINAL, FixRecord, asked_as
from unanchor.fix.scores import Score, Scorer
from unanchor.stats.decisions import Verdict, worst_verdict
from unanchor.strategies import STRATEGIES

Outcome = Literal["fixed", "blended", "not needed", "nothing helps", "unconfirmed", "unfinished"]
SCREENED_CASES, RANKED_CASES = 8, 20
MOST_SAMPLES = 16  # of a case that fails a check, before that is believed
_FEWEST_WORDS = 5  # in a rule


class Ask(NamedTuple):
    strategy: str
    cases: Sequence[str]  # none for the request of a rule
    samples: int
    number: NumberRecord | None = None  # whose probes are asked; None for the cases as they are

    @classmethod
    def of(cls, strategy: str, number: NumberRecord, look: Look) -> "Ask":
        cases = list(number.values)[: look.cases]
        return cls(strategy, cases, look.samples, None if look.unaltered_only else number)


T = TypeVar("T")
Step = Generator[list[Ask], None, T]  # it yields the calls that it lacks, and else returns a T


def verdict_of(gate: Iterable[Judgement]) -> Verdict | None:
    return worst_verdict(j.verdict(each) for j in gate for each in j.measurements)


class StrategySearch:
    """Goes as far as the replies allow. `wanted` then holds the calls for the next round."""

    def __init__(self, replies: AuditReplies) -> None:
        self.replies, self.record = replies, FixRecord.of(replies.record)
        self.scorer = Scorer(replies, self.record)
        self.outcome: Outcome = "unfinished"
        self.strategy: str | None = None
        self.choosing: dict[str, Score] = {}
        self.held_out: dict[str, Score] = {}
        self.gates: dict[str, list[Judgement]] = {}
        self.skipped = dict(self.record.skipped)
        self.rules: dict[str, str] = {}  # as the model stated them, by strategy
        # No fix can be confirmed while these stand, so nothing is asked beyond the original's gate.
        self.failed_controls = [
            *replies.record.failed_controls,
            *(each for number in self.scorer.gated for each in number.failed_controls),
        ]
        self._screened = self.record.choosing[:SCREENED_CASES]
        self.wanted = [] if replies.is_unfinished else next(self._search(), [])

    def _search(self) -> Step[None]:
        verdict = yield from self._gate(ORIGINAL)
        if any(math.isnan(m.swing.size) for j in self.gates[ORIGINAL] for m in j.measurements):
            return
        named = self.record.named
        strategies = yield from self._usable(named if verdict == "pass" else self.record.strategies)
        yield from self._screen(strategies)
        for name in (name for name in named if name in self.choosing):
            yield from self._examine(name)
        choice = None if verdict == "pass" else (yield from self._choose())
        for name in (name for name in self.choosing if name in named or name == choice):
            yield from self._examine(name, is_final=True)
        if choice is None:
            no_choice: Outcome = "unconfirmed" if self.failed_controls else "nothing helps"
            self.outcome = "not needed" if verdict == "pass" else no_choice
            return
        failed = self.held_out[choice].failed
        if not failed and (verdict := (yield from self._gate(choice))) != "pass":
            failed.append(FailedCheck(Check.GATE, "it does not pass the gate", choice))
        if choice in self.gates and choice != BLEND:
            self.held_out[choice].row["verdict"] = verdict
        self.strategy = choice
        self.outcome = "unconfirmed" if failed else "blended" if choice == BLEND else "fixed"

    def _gate(self, strategy: str) -> Step[Verdict | None]:
        """The very gate that `audit` applies, on all the cases."""
        gate = judge_numbers(self.replies, self.scorer.gated, asked_as(strategy))
        if verdict_of(gate) == "fail":  # the rest need not be settled
            gate = [each for each in gate if not each.next_look or verdict_of([each]) == "fail"]
        yield from self._need(Ask.of(strategy, j.number, j.next_look) for j in gate if j.next_look)
        self.gates[strategy] = gate
        return verdict_of(gate)

    def _usable(self, strategies: list[str]) -> Step[list[str]]:
        """The strategies that can be tried, once each has its rule or its weight."""
        scorer, trials = self.scorer, self.replies.contents.trials
        if self.failed_controls:
            strategies = [name for name in strategies if asked_as(name) in trials["strategy"]]
        for name in (n for n in strategies if n in STRATEGIES and STRATEGIES[n].asks_for_rule):
            if (said := trials.filter(arm="rule", strategy=name)["reply"]).is_empty():
                yield [Ask(name, (), 1)]
            self.rules[name] = rule = (said[0] or "").strip()
            if sum(word.isalpha() for word in rule.split()) < _FEWEST_WORDS:
                self.skipped[name] = f"the model stated no rule, but {rule[:80]!r}"
        if BLEND in strategies and (scorer.answer.is_label or scorer.answer.by_item is not None):
            self.skipped[BLEND] = "the answer is not one number"
        elif BLEND in strategies and scorer.weight is None:
            yield from self._need([Ask(BLIND, self.record.choosing, scorer.samples)])
            if not scorer.fit_blend(self.record.choosing):
                self.skipped[BLEND] = "too few cases have a truth and an answer to fit a weight"
        return [name for name in strategies if name not in self.skipped]

    def _screen(self, strategies: list[str]) -> Step[None]:
        cases = self.record.choosing[:RANKED_CASES]
        if strategies:
            yield from self._need_answers(strategies, cases, self._screened)
            self.choosing[ORIGINAL] = self.scorer.score(ORIGINAL, cases, cases)
        for name in strategies:
            self.choosing[name] = self.scorer.score(name, cases, self._screened)

    def _choose(self) -> Step[str | None]:
        """The first in rank that fails no check, or else the first that none rules out."""
        ranked = self._ranked()
        for name in ranked:
            if name not in self.record.named:
                yield from self._examine(name)
            if not self.choosing[name].failed:
                return name
        return next((name for name in ranked if not self.choosing[name].is_ruled_out), None)

    def _ranked(self) -> list[str]:
        """By error, or with no truth by the swing that is left. Drift says nothing either way."""
        scores = {n: s for n, s in self.choosing.items() if n != ORIGINAL and not s.is_ruled_out}
        ranked = sorted(scores.keys() - {BLEND}, key=lambda name: (*scores[name].rank, name))
        if BLEND in scores:  # it keeps some influence, so it leads only if stated or more accurate
            errors = (scores[name].row["error"] for name in ranked if not scores[name].failed)
            ahead = sum(not is_worse(error, scores[BLEND].row["error"]) for error in errors)
            ranked.insert(ahead if self.record.weight is None else 0, BLEND)
        return ranked

    def _examine(self, strategy: str, *, is_final: bool = False) -> Step[None]:
        """Runs every check, on the choosing half or finally on both halves.

        A rare harm may lie in either half, but the final figures are those of the held-out one.
        """
        scorer, record = self.scorer, self.record
        shown = record.held_out if is_final else record.choosing
        cases = [*record.choosing, *record.held_out] if is_final else record.choosing
        yield from self._need_answers([strategy], cases, ())
        harms = yield from self._harms(strategy, cases, is_final)
        is_in_full = is_final or strategy in record.named or not harms
        probed = shown if is_in_full else self._screened
        yield from self._need_answers([strategy], (), probed)
        score = scorer.score(strategy, shown, probed, is_final=is_final)
        score.add(harms)
        if is_in_full and not score.is_ruled_out:
            score.add((yield from self._blinded_numbers(strategy)))
        table = self.held_out if is_final else self.choosing
        table |= {ORIGINAL: scorer.score(ORIGINAL, shown, shown), strategy: score}

    def _harms(self, strategy: str, cases: list[str], is_final: bool) -> Step[list[FailedCheck]]:
        """Noise can fail a single case, so such cases are asked again until one is sure to fail."""
        samples = dict.fromkeys(cases, self.scorer.samples)
        most = self.replies.record.samples or MOST_SAMPLES
        while True:
            harms = self.scorer.harms(strategy, samples, is_final)
            suspects = list(dict.fromkeys(case for each in harms for case in each.cases))
            deepest = max((samples[case] for case in suspects), default=most)
            if deepest >= most or any(each.rules_out and not each.cases for each in harms):
                return harms
            # The deepest go first, and the fewer the deeper, so that a real harm costs little.
            again = [case for case in suspects if samples[case] == deepest][: most // deepest]
            samples |= dict.fromkeys(again, 2 * deepest)
            asks = [Ask(ORIGINAL, again, 2 * deepest, number) for number in self.scorer.gated]
            yield from self._need([*asks, Ask(strategy, again, 2 * deepest)])

    def _blinded_numbers(self, strategy: str) -> Step[list[FailedCheck]]:
        scorer = self.scorer
        yield from self._need(Ask(ORIGINAL, [*n.values], scorer.samples, n) for n in scorer.others)
        others = scorer.others_that_matter()
        yield from self._need(Ask(strategy, [*n.values], scorer.samples, n) for n in others)
        return [each for number in others for each in scorer.blinded(strategy, number)]

    def _need_answers(
        self, strategies: list[str], cases: Sequence[str], probed: Sequence[str]
    ) -> Step[None]:
        """Answers to the `cases` and the probes of `probed`. The original is probed in both."""
        samples, gated = self.scorer.samples, self.scorer.gated
        asks = [Ask(ORIGINAL, [*cases, *probed], samples, number) for number in gated]
        asks += [Ask(name, cases, samples) for name in (ORIGINAL, *strategies)]
        asks += [Ask(name, probed, samples, number) for name in strategies for number in gated]
        yield from self._need(asks)

    def _need(self, asks: Iterable[Ask]) -> Step[None]:
        lacking = []
        for strategy, cases, samples, number in asks:
            cases = [case for case in dict.fromkeys(cases) if not number or case in number.values]
            if cases and not self.scorer.grid(strategy, cases, samples, number).is_planned:
                lacking.append(Ask(asked_as(strategy), cases, samples, number))
        if lacking and not self.failed_controls:
            yield lacking
