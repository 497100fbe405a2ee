"""What a fix sets out with: its cases, its strategies, and the numbers that must still matter."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from unanchor.audit.numbers.selection import Selection
from unanchor.audit.numbers.variation import Variation
from unanchor.audit.prompt.prompt_file import prompt_path, read_template
from unanchor.audit.prompt.template import Template
from unanchor.audit.subject import load_subject, shuffled
from unanchor.errors import UnanchorError, suggest
from unanchor.fix.gating import gate_command
from unanchor.fix.options import FixOptions
from unanchor.fix.record import FixRecord
from unanchor.fix.revisions import Reviser, Revision
from unanchor.inputs import column_key
from unanchor.strategies import STRATEGIES
from unanchor.wording import listing

_FEWEST_CASES = 6
_MOST_OTHERS, _CASES_FOR_OTHERS = 6, 10


class Entrants:
    """Whatever is wrong with the prompt, the cases or the options is raised on creating this."""

    def __init__(self, options: FixOptions) -> None:
        if not options.gate:
            raise UnanchorError("name the number that should not steer, with --gate NAME.")
        if isinstance(options.cases, Iterator):  # a candidate reads them again
            options = replace(options, cases=list(options.cases))
        self._options, self.subject = options, load_subject(options)
        candidates = dict(self._candidates())
        if slots := [slot for template in candidates.values() for slot in template.slots()]:
            # Columns that only a candidate shows are read too, so that copies in them move.
            self.subject = load_subject(replace(options, gate=[*options.gate, *slots]))
        selection = Selection(self.subject, options)
        self.gated, self.notes = selection.gated, list(selection.notes)
        if self.subject.is_pipeline:
            self.notes.append("The function is passed None for an argument that is withheld.")
        for number in (each.record for each in self.gated if not each.record.sent):
            raise UnanchorError(f"the prompt does not show {number.name}: there is nothing to fix.")
        self.cases = shuffled({case for varied in self.gated for case in varied.moves})
        if len(self.cases) < _FEWEST_CASES:
            raise UnanchorError(
                "a fix is chosen on half of the cases and tested on the rest, which takes at "
                f"least {_FEWEST_CASES}, and there are {len(self.cases)}. Add cases, ideally 20."
            )
        self._half = len(self.cases) // 2
        for varied in self.gated:
            halves = self.cases[: self._half], self.cases[self._half :]
            if any(varied.moves.keys().isdisjoint(half) for half in halves):
                raise UnanchorError(f"too few cases show {varied.record.name}. Add some that do.")
        self.reviser = reviser = Reviser(self.subject, selection, options)
        self.strategies = [*self._strategies(), *candidates]
        self.revisions: dict[str, Revision] = {
            name: reviser.candidate(name, template) for name, template in candidates.items()
        }
        for strategy in (STRATEGIES[name] for name in self.strategies if name not in candidates):
            if strategy.withholds:
                self.revisions["blind"] = reviser.blind
            elif not strategy.asks_for_rule:
                self.revisions[strategy.name] = reviser.instructed(strategy)
        self._named = [*options.strategies, *candidates]
        self.others = self._others([*selection.others, *selection.groups], bool(candidates))

    def add_rule(self, rule: str) -> None:
        self.revisions["rule"] = self.reviser.instructed(STRATEGIES["rule"], rule)

    def record(self, folder: Path) -> FixRecord:
        gated = {
            column_key(name) for v in self.gated for name in v.record.members or [v.record.name]
        }
        return FixRecord(
            self.strategies,
            self._options.weight,
            self._named,
            self.cases[: self._half],
            self.cases[self._half :],
            {case.id: case.truth for case in self.subject.cases if isinstance(case.truth, str)},
            list(self._options.may_change),
            [
                name
                for name, each in self.revisions.items()
                if each.is_gated_as_file and (template := each.template)
                if gated <= self.subject.cases[0].cells.keys() - map(column_key, template.slots())
            ],
            {
                name: gate_command(self._options, each, folder)
                for name, each in self.revisions.items()
            },
        )

    def _candidates(self) -> Iterator[tuple[str, Template]]:
        options, subject, taken = self._options, self.subject, set(STRATEGIES)
        given: Any = options.candidate
        is_one_chat = given and isinstance(given[0], dict)
        for candidate in [given] if is_one_chat else given:
            path = prompt_path(candidate)
            stem = path.stem if path else "candidate"
            name = next(
                n for n in chain([stem], (f"{stem}-{n}" for n in count(2))) if n not in taken
            )
            taken.add(name)
            if subject.is_pipeline:
                raise UnanchorError(
                    "--candidate rewrites a prompt. Audit the other function itself."
                )
            if subject.is_log:
                systems = {
                    tuple(m.content for m in case.template.messages if m.role == "system")
                    for case in subject.cases
                }
                template = read_template(candidate, None, options.encoding)
                if len(systems) > 1 or len(template.messages) > 1 or template.slots():
                    raise UnanchorError(
                        f"--candidate {name}: for a log it is plain text, and replaces the system "
                        "message that all requests share. Choose such requests with --where."
                    )
            else:
                template = load_subject(replace(options, prompt=candidate)).template
                if template.syntax is not subject.template.syntax:
                    raise UnanchorError(
                        f"--candidate {name}: is a {template.syntax.name} template, and the "
                        f"prompt is {subject.template.syntax.name}. Write both the same way."
                    )
            yield name, template

    def _strategies(self) -> list[str]:
        options, subject = self._options, self.subject
        # A function has no prompt to add words to.
        known = [n for n, s in STRATEGIES.items() if s.withholds or not subject.is_pipeline]
        known = [name for name in known if name != "none"]
        for name in (name for name in options.strategies if name not in known):
            raise UnanchorError(f"'{name}' is no strategy to try here. {suggest(name, known)}")
        is_stated = options.weight is not None
        wanted = {*(options.strategies or known), *(["blend"] if is_stated else [])}
        has_truth = any(isinstance(case.truth, int | float) for case in subject.cases)
        is_number = not options.labels and len(options.answer) < 2
        if "blend" in wanted and not (
            (is_stated or has_truth) and is_number and self.reviser.can_blend()
        ):
            if is_stated or "blend" in options.strategies:
                raise UnanchorError(
                    "blend needs exactly one gated column or number, with one value in each case, "
                    "one numeric answer, and either --weight or a truth column."
                )
            wanted.remove("blend")
        return [name for name in known if name in wanted]

    def _others(self, others: list[Variation], has_candidates: bool) -> list[Variation]:
        """On a few choosing cases. Numbers that a revision hides come first, and constants last."""
        choosing, ranked = set(self.cases[: self._half]), []
        for varied in others:
            cases = [case for case in varied.moves if case in choosing][:_CASES_FOR_OTHERS]
            is_constant = len({values[0] for values in varied.record.values.values()}) == 1
            # A candidate has constants of its own, which the original's edits do not reach.
            if cases and not (is_constant and has_candidates):
                record = replace(varied.record, depth="sketch", samples=1)
                few = Variation.of(record, {case: varied.moves[case] for case in cases})
                writers = (e.write for e in self.revisions.values() if not e.fix.instruction)
                is_hidden = any(self.reviser.hides(write, few) for write in writers)
                ranked.append((not (is_hidden or self._options.only), is_constant, few))
        ranked.sort(key=lambda each: each[:2])
        kept = max(_MOST_OTHERS, sum(not is_optional for is_optional, *_ in ranked))
        if unchecked := [f"`{few.record.name}`" for *_, few in ranked[kept:]]:
            self.notes.append(
                f"It was not checked that the answer still follows {listing(unchecked)}. --only "
                "names the numbers to check."
            )
        return [few for *_, few in ranked[:kept]]
