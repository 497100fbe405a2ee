"""The user's prompt under each strategy: what is sent in the search, and what is written out."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from unanchor.audit.numbers.learning import LONGEST_UNIT
from unanchor.audit.numbers.selection import Selection
from unanchor.audit.options import AuditOptions
from unanchor.audit.plan import Writer
from unanchor.audit.prompt.case import Case, Edits
from unanchor.audit.prompt.functions import Pipeline
from unanchor.audit.prompt.prompt_file import template_data, template_file
from unanchor.audit.prompt.template import Script, Template
from unanchor.audit.record import LOWERED, RAISED
from unanchor.audit.rewrite.withholding import withhold, without_columns
from unanchor.audit.rewrite.wrapper import Fix, instructed, prompt_id
from unanchor.audit.subject import Subject
from unanchor.errors import UnanchorError
from unanchor.inputs.values import column_key
from unanchor.numerals import DecimalMark
from unanchor.records import Message, Turn
from unanchor.strategies import STRATEGIES, GatedFigure
from unanchor.wording import count, listing, without_keys

FIXED_PROMPT = "fixed-prompt"
_FEWEST_WORDS = 5  # in a rule
_NAME_OR_FIGURE = re.compile(r"\b[A-Z\d][\w@.-]+\w")


@dataclass(frozen=True)
class Revision:
    fix: Fix
    write: Writer
    template: Template | None = None  # where a revised template is the whole fix
    is_gated_as_file: bool = False  # its gate is an audit of that template, without --fix

    @property
    def prompt_file(self) -> dict[str, str]:
        """The revised template's text by its file's name, if there is one."""
        files = map(template_file, filter(None, [self.template]))
        return {FIXED_PROMPT + suffix: text for suffix, text in files}


class Reviser:
    def __init__(self, subject: Subject, selection: Selection, options: AuditOptions) -> None:
        self._subject, self._selection, self._options = subject, selection, options
        self._cases = {case.id: case for case in subject.cases}
        self._names, gated = list(selection.located), selection.gated
        self._moved = {o.site: (c, o) for v in gated for c in v.moves for o in v.occurrences(c)}
        self._own = [(self._cases[case], site) for site, (case, _) in self._moved.items()]
        places = (each for n in selection.located.values() for each in (n.own, n.copies))
        self._places = [(c, site) for each in places for c, sites in each.items() for site in sites]
        self.is_one_figure = len(self._names) == 1 and gated[0].record.is_single
        pipelines = (each for each in subject.functions.values() if isinstance(each, Pipeline))
        self._function = next(pipelines, None)
        self._blank = Fix(
            "",
            made_for=prompt_id(subject.cases),
            prompt={} if subject.is_log else template_data(subject.template),
            expected=options.expected,
            decimal=options.decimal or self._decimal_mark(),
            function_takes=self._function.takes if self._function else "",
        )

    def instructed(self, name: str, rule: str = "") -> Revision:
        strategy, template = STRATEGIES[name], self._subject.template
        instruction = strategy.instruction_in_fix(list(self._figures()), rule)
        added = (strategy.follow_up_in_fix(), strategy.reasoning)
        fix = replace(self._blank, instruction=instruction, follow_up=added[0], reasoning=added[1])
        return self._built_in(
            fix, instructed(template, template.syntax.escape(instruction), *added)
        )

    @cached_property
    def blind(self) -> Revision:
        subject, find, decimal = self._subject, self._options.find, self._blank.decimal
        columns = self._whole_columns()
        drops_lines = bool(columns) and not subject.is_pipeline
        finders = self._selection.finders(decimal)
        fix = replace(self._blank, finders=finders, drops_lines=drops_lines)
        revised = without_columns(subject.template, columns)

        def write(case: Case, edits: Edits) -> Script:
            edited = case.edited(edits)
            return replace(edited, template=without_columns(edited.template, columns)).script()

        if not drops_lines or self._selection.still_shown(write):
            return self._built_in(fix, withhold(revised, fix.finders, decimal)[0])
        if not self._agrees(fix, revised, (case for case, _ in self._own)):
            fix = replace(fix, finders=[])  # so that `rewrite` refuses messages
        # The file's gate knows the number only as a column that the template never mentions.
        unshown = columns - set(map(column_key, [*revised.slots(), *find]))
        as_file = unshown >= set(map(column_key, self._names))
        return Revision(replace(fix, template=template_data(revised)), write, revised, as_file)

    @cached_property
    def blind_fault(self) -> str:
        """Why withholding the number is unsafe whatever the replies, or else nothing."""
        if shown := self._selection.still_shown(self.blind.write):
            return f"it would leave the number in {count(len(shown), 'case')}, such as {shown[0]}"
        # A function that does not expect None may write it into a prompt, where none can see it.
        function = self._function
        arguments = sorted({str(site.holder) for _, site in self._places if not site.within})
        if function and (names := [f"`{n}`" for n in arguments if not function.accepts_none(n)]):
            return (
                f"the function would get None for {listing(names)}. Once it handles that, say so "
                "with a default of None or a type such as `float | None`"
            )
        return ""

    def blend(self, weight: float, scale: float) -> Revision:
        """Records how the number was read, so that production reads it the same way."""
        (name,), fix = self._names, self.blind.fix
        bare = [s.numeral.multiple for c, s in self._own if s.numeral.end == len(c.text(s.holder))]
        fix = replace(fix, number=name, weight=weight, scale=scale, multiple=min(bare, default=1))
        if fix.template and column_key(name) not in self._subject.cases[0].cells:
            fix = replace(fix, template={})
        return replace(self.blind, fix=fix)

    def can_blend(self) -> bool:
        """Whether there is one figure, which production would find in each case as it is."""
        if not self.is_one_figure:
            return False
        fix = self.blend(0, 1).fix
        found = (fix.applied_to(c)[1].withheld.get(fix.number) == [s.value] for c, s in self._own)
        return bool(fix.template) or all(found)

    def candidate(self, name: str, template: Template) -> Revision:
        """Returns the user's rewrite of a template, or of the system message of logged requests."""
        if fault := self._candidate_fault(template):
            raise UnanchorError(f"--candidate {name}: {fault}.")
        if self._subject.is_log:
            fix = replace(self._blank, system="\n".join(template.texts()))
            return Revision(fix, fix.write)

        def write(case: Case, edits: Edits) -> Script:
            return replace(case.edited(edits), template=template).script()

        fix = replace(self._blank, template=template_data(template))
        # A pattern may find nothing in the file, and --fix reads only the original's columns.
        is_within = {*template.slots()} <= {*self._subject.template.slots()}
        return Revision(fix, write, template, not (is_within and self._options.find))

    def rule_request(self, name: str, case: str) -> Turn:
        """The model is shown one case, with no gated value in it."""
        messages = self.blind.write(self._cases[case], {})[0].messages
        task = "\n".join(filter(None, (message.content.strip() for message in messages)))
        return Turn((Message("user", STRATEGIES[name].request_in_fix(task)),))

    def rule_fault(self, rule: str, case: str) -> str:
        """Returns why a rule that the model stated for this case cannot ship, or else nothing."""
        if sum(word.isalpha() for word in rule.split()) < _FEWEST_WORDS:
            return f"the model stated no rule, but {rule[:80]!r}"
        texts = {name: " ".join(each.filled().texts()) for name, each in self._cases.items()}
        details = {*_NAME_OR_FIGURE.findall(rule)} & {*_NAME_OR_FIGURE.findall(texts.pop(case))}
        is_private = any(all(each not in text for text in texts.values()) for each in details)
        is_private |= without_keys(rule) != rule
        return "the model's rule quotes a key, or the case that it was shown" if is_private else ""

    def _candidate_fault(self, template: Template) -> str:
        is_log, syntax = self._subject.is_log, self._subject.template.syntax
        for case, site in self._own:
            is_literal = isinstance(site.holder, int)
            if is_literal and (not is_log or case.speaker(site.holder) == "system"):
                return f"it replaces the text with {site.name}, which then could not be varied"
        if (stated := template.temperature) not in (None, self._subject.temperature):
            return f"it would not be tested at its own temperature. Add --temperature {stated}"
        if not is_log:
            return "" if template.syntax is syntax else f"write it as a {syntax.name} template too"
        logged = (case.template.messages for case in self._subject.cases)
        systems = {tuple(m.content for m in each if m.role == "system") for each in logged}
        if len(systems) > 1 or len(template.messages) > 1 or template.slots():
            return (
                "for a log it is plain text, and replaces the system message that all requests "
                "share. Choose such requests with --where"
            )
        return ""

    def _built_in(self, fix: Fix, revised: Template) -> Revision:
        subject = self._subject
        if subject.is_log or subject.is_pipeline or not self._agrees(fix, revised, subject.cases):
            return Revision(fix, fix.write)
        return Revision(replace(fix, template=template_data(revised)), fix.write, revised)

    def _agrees(self, fix: Fix, revised: Template, cases: Iterable[Case]) -> bool:
        """Whether the revised template sends just what rewriting the original's messages does."""
        with suppress(UnanchorError):
            return all(replace(c, template=revised).script() == fix.write(c, {}) for c in cases)
        return False

    def _figures(self) -> Iterator[GatedFigure]:
        """Yields the same two values for every case, so that they do not move with the number."""
        for name, located in self._selection.located.items():
            sites = (site for each in located.own.values() for site in each if site in self._moved)
            own = [self._moved[site][1] for site in sites]
            ends = min(o.value(LOWERED) for o in own), max(o.value(RAISED) for o in own)
            label = re.sub(r"[\W_]+", " ", column_key(name)).strip()
            yield GatedFigure(f"{label} figure", *map(own[0].site.write, ends))

    def _whole_columns(self) -> set[str]:
        """Returns those in which a gated number or a copy fills the cell in four cases of five."""
        balance = Counter[str]()
        for case, site in (each for each in self._places if isinstance(each[1].holder, str)):
            rest = len(self._cases[case].text(site.holder)) - len(site.numeral.text)
            balance[str(site.holder)] += -4 if site.within or rest > LONGEST_UNIT else 1
        return set(+balance)

    def _decimal_mark(self) -> DecimalMark | None:
        """Returns the mark that the cases' own notation shows, if it shows one."""
        numerals = [site.numeral for _, site in self._own if not site.within]
        if any(numeral.decimal_mark == "," for numeral in numerals):
            return "comma"
        return "point" if any(numeral.decimals for numeral in numerals) else None
