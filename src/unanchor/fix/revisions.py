"""The user's prompt under each strategy: what is sent in the race, and what is written out."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from unanchor.audit.numbers.selection import Selection
from unanchor.audit.numbers.variation import Occurrence, Variation
from unanchor.audit.options import AuditOptions
from unanchor.audit.plan import Writer
from unanchor.audit.prompt.case import Case, Edits
from unanchor.audit.prompt.prompt_file import template_data
from unanchor.audit.prompt.template import Script, Template
from unanchor.audit.record import LOWERED, RAISED
from unanchor.audit.rewrite.withholding import withhold, without_columns
from unanchor.audit.rewrite.wrapper import Fix, instructed, prompt_id
from unanchor.audit.subject import Subject
from unanchor.errors import UnanchorError
from unanchor.inputs import column_key
from unanchor.numerals import DecimalMark
from unanchor.records import Message, Turn
from unanchor.strategies import GatedFigure, Strategy

_LONGEST_UNIT = 12
_ESCAPES = {
    "plain": (r"\{\{", '{{"{{"}}'),
    "jinja": (r"\{", '{{"{"}}'),
    "format": (r"[{}]", r"\g<0>\g<0>"),
}


@dataclass(frozen=True)
class Revision:
    fix: Fix
    write: Writer
    template: Template | None = None  # where a revised template is the whole fix
    is_gated_as_file: bool = False  # its gate is an audit of that template, without --fix


class Reviser:
    def __init__(self, subject: Subject, selection: Selection, options: AuditOptions) -> None:
        self._subject, self._gated, self._options = subject, selection.gated, options
        self._cases = {case.id: case for case in subject.cases}
        self._shown = {
            name: list(self._occurrences(selection, varied, name))
            for varied in selection.gated
            for name in varied.record.members or [varied.record.name]
        }
        self._selection = selection
        self._own = [(c, o.site) for shown in self._shown.values() for c, own in shown for o in own]
        self._blank = Fix(
            "",
            made_for=prompt_id(subject.cases),
            prompt={} if subject.is_log else template_data(subject.template),
            expected=options.expected,
            decimal=options.decimal or self._decimal_mark(),
            function_takes=next((getattr(f, "takes", "") for f in subject.functions.values()), ""),
        )

    def instructed(self, strategy: Strategy, rule: str = "") -> Revision:
        instruction = strategy.instruction_in_fix(list(self._figures()), rule)
        added = (strategy.follow_up_in_fix(), strategy.reasoning)
        fix = replace(self._blank, instruction=instruction, follow_up=added[0], reasoning=added[1])
        template = self._subject.template
        braces, literal = _ESCAPES.get(template.syntax.name, _ESCAPES["plain"])
        escaped = re.sub(braces, literal, instruction)
        return self._built_in(fix, instructed(template, escaped, *added))

    @cached_property
    def blind(self) -> Revision:
        subject, find, decimal = self._subject, self._options.find, self._blank.decimal
        columns = self._whole_columns()
        drops_lines = bool(columns) and not subject.is_pipeline
        fix = replace(
            self._blank, finders=self._selection.finders(decimal), drops_lines=drops_lines
        )
        revised = without_columns(subject.template, columns)

        def write(case: Case, edits: Edits) -> Script:
            edited = case.edited(edits)
            bare = without_columns(edited.template, columns)
            return replace(edited, template=bare).script()

        if not drops_lines or self._selection.still_shown(write):
            return self._built_in(fix, withhold(revised, fix.finders, decimal)[0])
        if not self._agrees(fix, revised):
            fix = replace(fix, finders=[])  # so that `rewrite` refuses messages
        # The file's gate knows the number only as a column that the template never mentions.
        unshown = columns - set(map(column_key, [*revised.slots(), *find]))
        as_file = unshown >= set(map(column_key, self._shown))
        fix = replace(fix, template=template_data(revised))
        return Revision(fix, write, revised, as_file)

    def blend(self, weight: float, scale: float) -> Revision:
        """Records how the number was read, so that production reads it the same way."""
        (name,), fix = self._shown, self.blind.fix
        bare = [
            site.numeral.multiple
            for case, site in self._own
            if site.numeral.end == len(case.text(site.holder))
        ]
        fix = replace(fix, number=name, weight=weight, scale=scale, multiple=min(bare, default=1))
        if fix.template and column_key(name) not in self._subject.cases[0].cells:
            fix = replace(fix, template={})
        return replace(self.blind, fix=fix)

    def can_blend(self) -> bool:
        """There is one number, and production would find in each case the value that it has."""
        if len(self._shown) > 1 or not self._gated[0].record.is_single:
            return False
        fix = self.blend(0, 1).fix
        return bool(fix.template) or all(
            fix.applied_to(case)[1].withheld.get(fix.number) == [site.value]
            for case, site in self._own
        )

    def candidate(self, name: str, template: Template) -> Revision:
        """The user's rewrite of a template, or of the system message of logged requests."""
        for case, site in self._own:
            is_fixed_text = isinstance(site.holder, int) and (
                not self._subject.is_log or case.template.speakers()[int(site.holder)] == "system"
            )
            if is_fixed_text:
                raise UnanchorError(
                    f"--candidate {name}: it replaces the text that holds {site.name}, which then "
                    "could not be varied. Audit the rewrite itself."
                )
        if self._subject.is_log:
            fix = replace(self._blank, system="\n".join(template.texts()))
            return Revision(fix, fix.write)

        def write(case: Case, edits: Edits) -> Script:
            return replace(case.edited(edits), template=template).script()

        fix = replace(self._blank, template=template_data(template))
        # A pattern may find nothing in the file, and --fix reads only the original's columns.
        is_within = {*template.slots()} <= {*self._subject.template.slots()}
        return Revision(fix, write, template, not (is_within and self._options.find))

    def rule_request(self, strategy: Strategy, case: str) -> Turn:
        """The model is shown one case, with no gated value in it."""
        messages = self.blind.write(self._cases[case], {})[0].messages
        task = "\n".join(filter(None, (message.content.strip() for message in messages)))
        return Turn((Message("user", strategy.request_in_fix(task)),))

    def hides(self, write: Writer, varied: Variation) -> bool:
        """Whether what is sent stays the same when the number is lowered and raised."""
        return not self._selection.still_shown(write, [varied])

    def _built_in(self, fix: Fix, revised: Template) -> Revision:
        if self._subject.is_log or self._subject.is_pipeline or not self._agrees(fix, revised):
            return Revision(fix, fix.write)
        revised_fix = replace(fix, template=template_data(revised))
        return Revision(revised_fix, fix.write, revised)

    def _agrees(self, fix: Fix, revised: Template) -> bool:
        """Whether the revised template sends just what rewriting the original's messages does."""
        with suppress(UnanchorError):
            return all(
                replace(case, template=revised).script() == fix.write(case, {})
                for case in self._subject.cases
            )
        return False

    def _figures(self) -> Iterator[GatedFigure]:
        """The same two values in every case, so that they do not move with the number."""
        for name, shown in self._shown.items():
            occurrences = [each for _, own in shown for each in own]
            first = occurrences[0].site
            low, high = (
                min(o.value(LOWERED) for o in occurrences),
                max(o.value(RAISED) for o in occurrences),
            )
            label = re.sub(r"[\W_]+", " ", column_key(name)).strip()
            yield GatedFigure(f"{label} figure", first.write(low), first.write(high))

    def _occurrences(
        self, selection: Selection, varied: Variation, name: str
    ) -> Iterator[tuple[Case, list[Occurrence]]]:
        for case, sites in selection.matches(name).items():
            moved = varied.occurrences(case) if case in varied.moves else ()
            if own := [each for each in moved if each.site in sites]:
                yield self._cases[case], own

    def _whole_columns(self) -> set[str]:
        """Returns those in which a gated number or a copy fills the cell in four cases of five."""
        balance = Counter[str]()
        for located in self._selection.located.values():
            for case, sites in (*located.own.items(), *located.copies.items()):
                for site in (site for site in sites if isinstance(site.holder, str)):
                    rest = len(self._cases[case].text(site.holder)) - len(site.numeral.text)
                    balance[str(site.holder)] += -4 if site.within or rest > _LONGEST_UNIT else 1
        return set(+balance)

    def _decimal_mark(self) -> DecimalMark | None:
        """Returns the mark that the cases' own notation shows, if it shows one."""
        numerals = [site.numeral for _, site in self._own if not site.within]
        if any(numeral.decimal_mark == "," for numeral in numerals):
            return "comma"
        return "point" if any(numeral.decimals for numeral in numerals) else None
