"""How a fix is chosen and confirmed. `scores.py` applies the checks, which are in `checks.py`."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TypeVar

from unanchor.audit.gate.judging import looks_of
from unanchor.audit.gate.looks import Look
from unanchor.audit.plan import AuditPlanner, Writer, as_written
from unanchor.audit.record import AuditRecord, NumberRecord
from unanchor.fix.checks import is_worse
from unanchor.fix.replies import BLEND, BLIND, ORIGINAL, FixReplies, asked_as
from unanchor.fix.scores import figures, harms, on_choosing, on_held_out, others_that_matter
from unanchor.fix.setup import FixSetup
from unanchor.providers.access import Environment
from unanchor.results.contents import RunData
from unanchor.runner.plan import Plan
from unanchor.strategies import STRATEGIES

_SCREENED_CASES, _RANKED_CASES = 8, 20
_MOST_SAMPLES = 16  # of a case that fails a check, before that is believed
_STAND_IN_RULE = "(The rule that the model states will stand here, in a few sentences.)"

Looks = list[tuple[NumberRecord, Look]]
T = TypeVar("T")
Step = Generator[None, None, T]  # at each `yield`, the calls that were asked for are made


class StrategySearch:
    _replies: FixReplies  # so far

    def __init__(self, setup: FixSetup, environment: Environment, folder: Path) -> None:
        self._setup, self._record, self._folder = setup, setup.record, folder
        self._planner = AuditPlanner(setup.subject, setup.options, environment)
        self._varied = {each.record.name: each for each in (*setup.gated, *setup.others)}
        self._gated = [each.record for each in setup.gated]
        # It takes two samples to tell a change from noise, unless the gate shows there is none.
        self._samples = setup.options.samples or 2
        self._ask_looks(ORIGINAL, self._looks(0))

    def plans(self, read: Callable[[], RunData]) -> Iterator[Plan]:
        for _ in self._search():
            yield self.plan()
            self._replies = FixReplies(read())
            if self._replies.is_unfinished:
                return
        self._record.is_finished = True
        yield self.plan()

    def _search(self) -> Step[None]:
        record = self._record
        # 1. The original goes through the gate. If it passes, only named strategies are tried.
        yield from self._run_gate(ORIGINAL)
        if self._replies.failed_controls or not self._replies.has_answers:
            return
        is_needed = self._replies.gate(ORIGINAL)[0] != "pass"
        self._samples = 1 if self._is_steady() else self._samples
        wanted = [name for name in record.strategies if is_needed or name in record.named]
        record.strategies = yield from self._prepare(wanted)

        # 2. Strategies that are clearly steered in a few cases are dropped, and the rest ranked.
        ranked = yield from self._screen(record.strategies)

        # 3. One is chosen on half of the cases. The held-out half has no bearing on that.
        choice = record.choice = (yield from self._choose(ranked)) if is_needed else None

        # 4. It is checked on every case, and measured on the held-out half. So is any named one.
        named = [name for name in record.strategies if name in record.named and name != choice]
        for name in (*named, *filter(None, [choice])):
            yield from self._look_for_harm(name, self._replies.cases)
            yield from self._measure(name, record.held_out)

        # 5. If it has failed no check, it goes through the gate, and a pass confirms it.
        if choice and not on_held_out(self._replies, choice).failed:
            record.gate = self._setup.gate_command(asked_as(choice), self._folder)
            yield from self._run_gate(asked_as(choice))

    def _run_gate(self, strategy: str) -> Step[None]:
        looks = self._looks(0)
        while looks:
            self._ask_looks(strategy, looks)
            yield
            _, gate = self._replies.gate(strategy)
            looks = [(each.number, each.next_look) for each in gate if each.next_look]

    def _is_steady(self) -> bool:
        """Whether the original repeated its replies, or very nearly, so that one sample will do."""
        replies = self._replies
        fields = (*replies.answers, *replies.other_fields)
        noise = max(replies.compare(ORIGINAL, field, replies.cases).noise for field in fields)
        return not replies.record.samples and noise < replies.limit / 8

    def _prepare(self, strategies: list[str]) -> Step[list[str]]:
        """Returns the strategies that can be tried, once a rule is stated and a blend fitted."""
        setup, skipped = self._setup, self._record.skipped
        self._ask_rules(strategies)
        if BLEND in strategies:
            self._ask(BLIND, self._record.choosing)
        yield
        for name, rule in self._replies.rules.items():
            if fault := setup.reviser.rule_fault(rule, self._record.choosing[0]):
                skipped[name] = fault
            else:
                setup.revisions[name] = setup.reviser.instructed(name, rule)
        if BLEND in strategies and not self._replies.blend:
            skipped[BLEND] = "it needs one numeric answer, and a truth in enough cases or --weight"
        return [name for name in strategies if name not in skipped]

    def _screen(self, strategies: list[str]) -> Step[list[str]]:
        """Ranks by error, and those that tie by their swing and then their length.

        Drift says nothing either way, since a stronger pull rightly means more of it.
        """
        cases = self._record.choosing
        for name in strategies:
            self._probe(ORIGINAL, cases[:_RANKED_CASES])
            self._probe(name, cases[:_SCREENED_CASES])
            self._ask(name, cases[:_SCREENED_CASES])
        yield
        left = [name for name in strategies if not on_choosing(self._replies, name).is_ruled_out]
        for name in left if self._replies.truths else ():
            self._ask(name, cases[:_RANKED_CASES])
        yield
        rows = {name: figures(self._replies, name, cases[:_RANKED_CASES]) for name in left}
        least = min((row["error"] for row in rows.values() if row["error"] >= 0), default=0)

        def rank(name: str) -> tuple[float, ...]:
            row, is_stated = rows[name], name == BLEND and self._record.weight is not None
            error = row["error"] if is_worse(row["error"], least) else 0
            return not is_stated, error, row["swing_high"], row["tokens"] or 0

        return sorted(left, key=rank)

    def _choose(self, ranked: list[str]) -> Step[str | None]:
        """Returns the first that fails no check, or else the first that no check rules out."""
        cases = self._record.choosing
        for name in ranked:
            self._record.examined.append(name)
            yield from self._look_for_harm(name, cases)
            if not harms(self._replies, name, cases):
                yield from self._measure(name, cases)
                if not on_choosing(self._replies, name).failed:
                    return name
        return next((n for n in ranked if not on_choosing(self._replies, n).is_ruled_out), None)

    def _look_for_harm(self, strategy: str, cases: Sequence[str]) -> Step[None]:
        """Noise can fail a single case, so such cases are asked again until one is sure to fail."""
        self._probe(ORIGINAL, cases)
        self._probe(ORIGINAL, cases, numbers=[each.record for each in self._setup.others])
        self._ask(strategy, cases)
        yield
        samples = dict.fromkeys(cases, self._samples)
        limit = self._setup.options.samples or _MOST_SAMPLES
        while (failed := harms(self._replies, strategy, cases)) and all(f.cases for f in failed):
            suspects = dict.fromkeys(case for each in failed for case in each.cases)
            if (most := max(samples[case] for case in suspects)) >= limit:
                return
            # Those with the most samples go first, and ever fewer, so a real harm costs little.
            again = [case for case in suspects if samples[case] == most][: _MOST_SAMPLES // most]
            samples |= dict.fromkeys(again, 2 * most)
            self._probe(ORIGINAL, again, 2 * most)
            self._ask(strategy, again, 2 * most)
            yield

    def _measure(self, strategy: str, cases: Sequence[str]) -> Step[None]:
        """Asks how far the gated numbers still steer it, and whether the others still matter."""
        self._probe(strategy, cases)
        others = [number for number, _ in others_that_matter(self._replies)]
        self._probe(strategy, self._record.choosing, numbers=others)
        yield

    def plan(self) -> Plan:
        return self._planner.plan(replace(self._audit(), fix=asdict(self._record)))

    def longest_plan(self) -> Plan:
        """Returns the plan if no strategy were dropped, and no gate settled early."""
        record, revisions = self._record, self._setup.revisions
        for name in self._ask_rules(record.strategies):
            revisions[name] = self._setup.reviser.instructed(name, _STAND_IN_RULE)
        dearest = sorted(revisions, key=lambda n: (n != BLIND, bool(revisions[n].fix.follow_up)))
        for name in (ORIGINAL, *revisions):
            is_in_full = name in (ORIGINAL, *dearest[-1:], *map(asked_as, record.named))
            cases = [c.id for c in self._setup.subject.cases] if is_in_full else record.choosing
            self._probe(name, cases, numbers=[each.record for each in self._varied.values()])
            self._ask(name, cases)
        for name in (ORIGINAL, *dearest[-1:]):
            self._ask_looks(name, self._looks(-1))
        return self.plan()

    def _ask(self, strategy: str, cases: Iterable[str], samples: int = 0) -> None:
        """Asks for answers to the cases as they are."""
        write = self._writer(strategy)
        self._planner.ask_unaltered(cases, samples or self._samples, asked_as(strategy), write)

    def _probe(
        self,
        strategy: str,
        cases: Sequence[str],
        samples: int = 0,
        numbers: Sequence[NumberRecord] | None = None,
    ) -> None:
        """Asks for answers at each probe of these numbers, which by default are the gated ones."""
        samples, write = samples or self._samples, self._writer(strategy)
        for number in self._gated if numbers is None else numbers:
            shown = [case for case in cases if case in number.values]
            self._planner.ask(self._varied[number.name], shown, samples, asked_as(strategy), write)
        if numbers is None:
            self._ask(strategy, [c for c in cases if c not in self._gated[0].values], samples)

    def _looks(self, position: int) -> Looks:
        """Returns the gate's look at each number, in each of a log's prompts."""
        audit = self._audit()
        parts = (part for number in self._gated for part in audit.by_group(number))
        return [(part, looks_of(part, audit)[position]) for part in parts]

    def _ask_looks(self, strategy: str, looks: Looks) -> None:
        for number, look in looks:
            cases = list(number.values)[: look.cases]
            if look.unaltered_only:
                self._ask(strategy, cases, look.samples)
            else:
                self._probe(strategy, cases, look.samples, [number])

    def _ask_rules(self, strategies: list[str]) -> list[str]:
        """Returns those of the strategies that have the model state a rule."""
        names = [n for n in strategies if n in STRATEGIES and STRATEGIES[n].asks_for_rule]
        for name in names:
            case = self._record.choosing[0]
            self._planner.ask_rule(name, case, self._setup.reviser.rule_request(name, case))
        return names

    def _writer(self, strategy: str) -> Writer:
        revisions = self._setup.revisions
        return as_written if strategy == ORIGINAL else revisions[asked_as(strategy)].write

    def _audit(self) -> AuditRecord:
        return self._planner.record([v.record for v in self._varied.values()], self._setup.notes)
