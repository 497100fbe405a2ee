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
from unanchor.audit.prompt.functions import Pipeline
from unanchor.audit.prompt.prompt_file import prompt_path, read_template, template_file
from unanchor.audit.prompt.template import Template
from unanchor.audit.subject import load_subject, shuffled
from unanchor.errors import UnanchorError, suggest
from unanchor.fix.options import FixOptions
from unanchor.fix.record import BLEND, BLIND, ORIGINAL, FixRecord
from unanchor.fix.revisions import Reviser, Revision
from unanchor.options import default_of, flag_of
from unanchor.strategies import STRATEGIES
from unanchor.wording import listing

FIXED_PROMPT = "fixed-prompt"
_FEWEST_CASES = 6
_MOST_OTHERS, _CASES_FOR_OTHERS = 6, 10


class FixSetup:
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
        for number in (each.record for each in self.gated if not each.record.sent):
            raise UnanchorError(f"the prompt does not show {number.name}: there is nothing to fix.")
        self.cases = shuffled({case for varied in self.gated for case in varied.moves})
        if len(self.cases) < _FEWEST_CASES:
            raise UnanchorError(
                "a fix is chosen on half of the cases and tested on the rest, which takes at "
                f"least {_FEWEST_CASES}, and there are {len(self.cases)}. Add cases, ideally 60."
            )
        self._half = len(self.cases) // 2
        for varied in self.gated:
            halves = self.cases[: self._half], self.cases[self._half :]
            if any(varied.moves.keys().isdisjoint(half) for half in halves):
                raise UnanchorError(f"too few cases show {varied.record.name}. Add some that do.")
        self.reviser = reviser = Reviser(self.subject, selection, options)
        wanted = [*self._strategies(), *candidates]
        self._skipped = dict.fromkeys(wanted, why) if (why := self._why_none_is_unsafe()) else {}
        self.strategies = [name for name in wanted if name not in self._skipped]
        self.revisions: dict[str, Revision] = {
            name: reviser.candidate(name, template) for name, template in candidates.items()
        }
        for strategy in (STRATEGIES[name] for name in self.strategies if name not in candidates):
            if strategy.withholds:
                self.revisions[BLIND] = reviser.blind
            elif not strategy.asks_for_rule:
                self.revisions[strategy.name] = reviser.instructed(strategy)
        self._still_shown = (
            selection.still_shown(reviser.blind.write) if BLIND in self.revisions else []
        )
        self._named = [*options.strategies, *candidates]
        self.others = self._others([*selection.others, *selection.groups], bool(candidates))

    def add_rule(self, strategy: str, rule: str) -> None:
        if strategy not in self.revisions:
            self.revisions[strategy] = self.reviser.instructed(STRATEGIES[strategy], rule)

    def record(self, folder: Path) -> FixRecord:
        return FixRecord(
            self.strategies,
            self._options.weight,
            self._named,
            self.cases[: self._half],
            self.cases[self._half :],
            {case.id: case.truth for case in self.subject.cases if isinstance(case.truth, str)},
            list(self._options.may_change),
            {n: _gate_command(self._options, each, folder) for n, each in self.revisions.items()},
            self._skipped,
            self._still_shown,
        )

    def _why_none_is_unsafe(self) -> str:
        """A function that does not expect None may write it into a prompt, where none can see."""
        function = next(iter(self.subject.functions.values()), None)
        if not isinstance(function, Pipeline):
            return ""
        gated = (o for each in self.gated for case in each.moves for o in each.occurrences(case))
        sites = (each.site for own in gated for each in (own, *own.copies))
        arguments = {str(site.holder) for site in sites if not site.within}
        if unprepared := [
            f"`{name}`" for name in sorted(arguments) if not function.accepts_none(name)
        ]:
            return (
                f"the function would get None for {listing(unprepared)}. Once it handles that, say "
                "so with a default of None or a type such as `float | None`"
            )
        return ""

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
        known = [name for name in known if name != ORIGINAL]
        for name in (name for name in options.strategies if name not in known):
            raise UnanchorError(f"'{name}' is no strategy to try here. {suggest(name, known)}")
        is_stated = options.weight is not None
        wanted = {*(options.strategies or known), *([BLEND] if is_stated else [])}
        has_truth = any(isinstance(case.truth, int | float) for case in subject.cases)
        is_number = not options.labels and len(options.answer) < 2
        if BLEND in wanted and not (
            (is_stated or has_truth) and is_number and self.reviser.can_blend()
        ):
            if is_stated or BLEND in options.strategies:
                raise UnanchorError(
                    "blend needs exactly one gated column or number, with one value in each case, "
                    "one numeric answer, and either --weight or a truth column."
                )
            wanted.remove(BLEND)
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


def _gate_command(options: AuditOptions, revision: Revision, folder: Path) -> str:
    """The audit that failed, with the fix applied."""
    changes: dict[str, Any] = {"fix": folder}
    if revision.is_gated_as_file and revision.template:
        file = folder / f"{FIXED_PROMPT}{template_file(revision.template)[0]}"
        changes = {"prompt": file}
    values = vars(options) | {"out": None, "max_cost": None} | changes
    values["begin_reply"] = "" if "prompt" in changes else values["begin_reply"]
    values["only"] = values["only"] or values["gate"]
    inputs = [values[name] for name in ("prompt", "cases", "model")]
    if not (prompt_path(inputs[0]) and all(isinstance(i, str | PathLike | None) for i in inputs)):
        ((name, path),) = changes.items()
        return f"unanchor.assert_unanchored({name}={str(path)!r}, …), with the same arguments"
    words = ["unanchor", "audit", str(values["prompt"])]
    for declared, how in AuditOptions.declarations():
        value, flag = values.get(declared.name), flag_of(declared, how)
        if how.is_argument or how.python_only or value in (None, default_of(declared)):
            continue
        for each in _written(value):
            words += [flag] if value is True else [flag, each]
    return shlex.join(words)


def _written(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{name}={':'.join(_written(each))}" for name, each in value.items()]
    return list(map(str, value)) if isinstance(value, tuple | list) else [str(value)]
