"""What a fix sets out with: its cases, its strategies, and the numbers that must still matter."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any

from unanchor.audit.numbers.selection import Selection
from unanchor.audit.numbers.variation import Variation
from unanchor.audit.options import AuditOptions
from unanchor.audit.prompt.prompt_file import prompt_path, read_template
from unanchor.audit.prompt.template import Template
from unanchor.audit.subject import load_subject, shuffled
from unanchor.errors import UnanchorError, suggest
from unanchor.fix.options import FixOptions
from unanchor.fix.replies import BLEND, BLIND, ORIGINAL, FixRecord, asked_as
from unanchor.fix.revisions import Reviser
from unanchor.options import default_of, flag_of
from unanchor.strategies import STRATEGIES
from unanchor.wording import listing

_FEWEST_CASES = 6
_MOST_OTHERS, _CASES_FOR_OTHERS = 6, 10


class FixSetup:
    """Whatever is wrong with the prompt, the cases or the options is raised on creating this."""

    def __init__(self, options: FixOptions) -> None:
        if not options.gate:
            raise UnanchorError("name the number that should not steer, with --gate NAME.")
        if isinstance(options.cases, Iterator):  # a candidate reads them again
            options = replace(options, cases=list(options.cases))
        self.options, self.subject = options, load_subject(options)
        candidates = dict(self._candidates())
        if slots := [slot for template in candidates.values() for slot in template.slots()]:
            # Columns that only a candidate shows are read too, so that copies in them move.
            self.subject = load_subject(replace(options, gate=[*options.gate, *slots]))
        selection = Selection(self.subject, options)
        self.gated, self.notes = selection.gated, list(selection.notes)
        choosing, held_out = self._halves()

        self.reviser = reviser = Reviser(self.subject, selection, options)
        self.revisions = {name: reviser.candidate(name, each) for name, each in candidates.items()}
        wanted = self._strategies()
        skipped = {n: why for n in wanted if asked_as(n) == BLIND and (why := reviser.blind_fault)}
        usable = [name for name in wanted if name not in skipped]
        for name in (name for name in map(asked_as, usable) if not STRATEGIES[name].asks_for_rule):
            self.revisions[name] = reviser.blind if name == BLIND else reviser.instructed(name)
        self.others = self._others(selection, choosing)
        self.record = FixRecord(
            strategies=[*usable, *candidates],
            weight=options.weight,
            named=[*options.strategies, *candidates],
            choosing=choosing,
            held_out=held_out,
            labels={c.id: c.truth for c in self.subject.cases if isinstance(c.truth, str)},
            may_change=list(options.may_change),
            reach=_reach(self.gated[0]) if reviser.is_one_figure else {},
            skipped=skipped,
            is_finished=False,
        )

    def gate_command(self, strategy: str, folder: Path) -> str:
        """Returns the audit that failed, with the fix applied."""
        revision, options = self.revisions[strategy], self.options
        name, path = "fix", folder
        values = dict(vars(options), out=None, max_cost=None, only=options.only or options.gate)
        if revision.is_gated_as_file:
            name, path = "prompt", folder / next(iter(revision.prompt_file))
            values["begin_reply"] = ""  # it is in the file
        inputs = (options.prompt, options.cases, options.model)
        are_files = all(isinstance(each, str | PathLike | None) for each in inputs)
        if not (are_files and prompt_path(options.prompt)):
            return f"unanchor.assert_unanchored({name}={str(path)!r}, …), with the same arguments"
        values[name] = path
        words = ["unanchor", "audit", str(values["prompt"])]
        for declared, how in AuditOptions.declarations():
            value, flag = values.get(declared.name), flag_of(declared, how)
            if not (how.is_argument or how.python_only or value in (None, default_of(declared))):
                for each in _written(value):
                    words += [flag] if value is True else [flag, each]
        return shlex.join(words)

    def _halves(self) -> tuple[list[str], list[str]]:
        if unsent := [each.record.name for each in self.gated if not each.record.sent]:
            raise UnanchorError(f"the prompt does not show {unsent[0]}: there is nothing to fix.")
        cases = shuffled({case for varied in self.gated for case in varied.moves})
        halves = cases[: len(cases) // 2], cases[len(cases) // 2 :]
        for varied in self.gated:
            is_in_both = all(varied.moves.keys() & set(half) for half in halves)
            if len(varied.moves) < _FEWEST_CASES or not is_in_both:
                raise UnanchorError(
                    "a fix is chosen on half of the cases and tested on the rest, which takes at "
                    f"least {_FEWEST_CASES}, and {varied.record.name} is shown in "
                    f"{len(varied.moves)}. Add cases, ideally 60."
                )
        return halves

    def _candidates(self) -> Iterator[tuple[str, Template]]:
        options, subject, taken = self.options, self.subject, set(STRATEGIES)
        if options.candidates and subject.is_pipeline:
            raise UnanchorError("--candidate rewrites a prompt. Audit the other function itself.")
        for candidate in options.candidates:
            stem = path.stem if (path := prompt_path(candidate)) else "candidate"
            names = chain([stem], (f"{stem}-{n}" for n in count(2)))
            taken.add(name := next(each for each in names if each not in taken))
            if subject.is_log:
                template = read_template(candidate, None, options.encoding)
            else:
                template = load_subject(replace(options, prompt=candidate)).template
            yield name, template

    def _strategies(self) -> list[str]:
        options, subject = self.options, self.subject
        # A function has no prompt to add words to.
        known = [n for n, s in STRATEGIES.items() if s.withholds or not subject.is_pipeline]
        known = [name for name in known if name != ORIGINAL]
        for name in (name for name in options.strategies if name not in known):
            raise UnanchorError(f"'{name}' is no strategy to try here. {suggest(name, known)}")
        is_stated, wanted = options.weight is not None, set(options.strategies or known) - {BLEND}
        has_truth = any(isinstance(case.truth, int | float) for case in subject.cases)
        is_number = not options.labels and len(options.answer) < 2
        if is_stated or BLEND in (options.strategies or known):
            if (is_stated or has_truth) and is_number and self.reviser.can_blend():
                wanted.add(BLEND)
            elif is_stated or options.strategies:
                raise UnanchorError(
                    "blend needs exactly one gated column or number, with one value in each case, "
                    "one numeric answer, and either --weight or a truth column."
                )
        return [name for name in known if name in wanted]

    def _others(self, selection: Selection, choosing: list[str]) -> list[Variation]:
        """Returns each on a few cases: first those that a revision hides, and constants last."""
        writers = [each.write for each in self.revisions.values() if not each.fix.instruction]
        ranked = []
        for varied in (*selection.others, *selection.groups):
            cases = [case for case in choosing if case in varied.moves][:_CASES_FOR_OTHERS]
            is_constant = len({values[0] for values in varied.record.values.values()}) == 1
            # A candidate has constants of its own, which the original's edits do not reach.
            if cases and not (is_constant and self.options.candidates):
                record = replace(varied.record, depth="sketch", samples=1)
                few = Variation.of(record, {case: varied.moves[case] for case in cases})
                is_shown = all(selection.still_shown(write, [few]) for write in writers)
                ranked.append((is_shown and not self.options.only, is_constant, few))
        ranked.sort(key=lambda each: each[:2])
        kept = max(_MOST_OTHERS, sum(not is_optional for is_optional, *_ in ranked))
        if unchecked := [f"`{few.record.name}`" for *_, few in ranked[kept:]]:
            self.notes.append(
                f"It was not checked that the answer still follows {listing(unchecked)}. --only "
                "names the numbers to check."
            )
        return [few for *_, few in ranked[:kept]]


def _reach(varied: Variation) -> dict[str, tuple[float, float]]:
    bands = {case: [move[0][1] for move in own if move] for case, own in varied.moves.items()}
    ends = {c: [n * b.unit for b in own for n in (b.least, b.most)] for c, own in bands.items()}
    return {case: (min(own), max(own)) for case, own in ends.items()}


def _written(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{name}={':'.join(_written(each))}" for name, each in value.items()]
    return list(map(str, value)) if isinstance(value, tuple | list) else [str(value)]
