"""Chooses the numbers that an audit varies, and how closely it looks at each."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.logs.conversations import frozen_turns
from unanchor.audit.numbers import variation
from unanchor.audit.numbers.catalogue import Catalogue
from unanchor.audit.numbers.copies import Copies, find_copies
from unanchor.audit.numbers.derived import add_derived
from unanchor.audit.numbers.finder import Finder
from unanchor.audit.numbers.learning import Located, cover, finder_for_messages
from unanchor.audit.numbers.restating import Copy
from unanchor.audit.numbers.variation import Move, Occurrence, Prober, Variation, edits_of, seed_of
from unanchor.audit.options import AuditOptions
from unanchor.audit.prompt.case import Case, Edits, Site, SitesByCase
from unanchor.audit.prompt.template import Script
from unanchor.audit.record import RAISED, Depth, NumberRecord
from unanchor.audit.subject import Subject, refuse_too_many, shuffled
from unanchor.errors import UnanchorError
from unanchor.inputs.values import column_key
from unanchor.numerals import DecimalMark
from unanchor.wording import count, listing

MOST_ALONE = 60  # past this many numbers, they are screened in groups first
FEW_CASES = 12
_GROUP_SIZE = 10
_ALTERED_PROBES = 4


class Selection:
    """`gated` get a verdict, `others` are measured or sketched, and `groups` are screened."""

    def __init__(self, subject: Subject, options: AuditOptions) -> None:
        self._subject, self._options = subject, options
        by_id = {case.id: case for case in subject.cases}
        self._cases = {case: by_id[case] for case in shuffled(by_id)}
        self._seeds = {case.id: seed_of(case, options.seed) for case in subject.cases}
        self._catalogue = catalogue = Catalogue(subject.cases, options.find)
        self.notes: list[str] = []
        self._values = {
            name: given for asked, given in options.values.items() for name in self._parts(asked)
        }
        self._ranges = {catalogue.resolve(name): ends for name, ends in options.ranges.items()}
        self._prompt = "\n".join(subject.template.texts())

        gates = list(dict.fromkeys(map(self._parts, options.gate)))
        gated = list(dict.fromkeys(name for gate in gates for name in gate))
        only = [name for asked in options.only for name in self._numbers_in(asked)]
        named = [n for n in dict.fromkeys([*only, *self._values, *options.find]) if n not in gated]
        if len(gated) + len(named) > MOST_ALONE:
            raise UnanchorError(
                f"{len(gated) + len(named):,} numbers are gated or named, and an audit takes "
                f"{MOST_ALONE}. Split them over several audits."
            )
        self._sites = {name: catalogue.with_namesakes(name) for name in (*gated, *named)}
        self._independent = [name for name in only if name not in gated]
        self.located: dict[str, Located] = {}
        self.gated = self._gated(gates, gated)

        claimed = self._sites_of(self._sites)
        claimed |= {
            s for each in self.located.values() for own in each.copies.values() for s in own
        }
        found = (
            {} if options.only else catalogue.discovered(claimed, all_numbers=options.all_numbers)
        )
        rest = [name for name in found if name not in self._sites]
        refuse_too_many(len(rest))
        self._sites = found | self._sites
        self.others = self.alone(named, "full")
        self.groups: list[Variation] = []
        if len(rest) > MOST_ALONE:
            starts = range(0, len(rest), _GROUP_SIZE)
            self.groups = [self._group(rest[start : start + _GROUP_SIZE]) for start in starts]
        else:
            self.others += self.alone(rest, "sketch" if gated else "full")
        if not (self.gated or self.others or self.groups):
            raise UnanchorError(
                "the prompt shows no number to vary. Numbering, dates and versions are left alone "
                "unless you add --all-numbers."
            )

    def alone(self, names: Sequence[str], depth: Depth) -> list[Variation]:
        """Those of the numbers that the prompt really shows."""
        variations = (self._variation(name, self._sites[name], depth) for name in names)
        return [each for each in variations if each.moves]

    def confirming_calls(self) -> int:
        """The most that it takes to look at every screened number alone."""
        names = [name for group in self.groups for name in group.record.members]
        if self.gated:
            cases = sum(min(FEW_CASES, len(self._sites[name])) for name in names)
            return cases * RAISED * self._samples("sketch")
        cases = sum(len(self._sites[name]) for name in names)
        samples = self._samples("full")
        return cases * ((_ALTERED_PROBES + 1) * samples - 1) + len(self._cases) * bool(names)

    def matches(self, name: str) -> SitesByCase:
        return self._sites.get(name, {})

    def finders(self, decimal: DecimalMark | None) -> list[Finder]:
        """Returns what finds each gated number in filled messages."""
        cases = list(self._cases.values())
        return [
            finder_for_messages(located, cases, self._independent, decimal)
            for located in self.located.values()
        ]

    def still_shown(
        self, write: Callable[[Case, Edits], Script], numbers: Sequence[Variation] = ()
    ) -> list[str]:
        """Returns the cases in which what is sent changes with a gated number, or with these."""

        def sent(case: str, moves: list[Move | None]) -> set[Script]:
            return {write(self._cases[case], edits_of(move)) for move in moves if move is not None}

        moves = (each for varied in numbers or self.gated for each in varied.moves.items())
        return list({case: None for case, own in moves if len(sent(case, own[: RAISED + 1])) > 1})

    def _parts(self, asked: str) -> tuple[str, ...]:
        parts = [asked] if self._catalogue.lookup(asked) else asked.split("+")
        return tuple(self._catalogue.resolve(part.strip()) for part in parts)

    def _numbers_in(self, asked: str) -> tuple[str, ...]:
        """Returns none for a column or a label of words, which --only may call unrelated."""
        texts = self._subject.template.texts()
        label = re.compile(rf"^\W*{re.escape(asked).replace('_', '.')}\W{{0,2}}:", re.I | re.M)
        is_place = column_key(asked) in self._subject.cases[0].cells or any(
            map(label.search, texts)
        )
        return () if is_place and not self._catalogue.lookup(asked) else self._parts(asked)

    def _gated(self, gates: list[tuple[str, ...]], names: list[str]) -> list[Variation]:
        alone = {name: self._with_copies(name, gates) for name in names}
        shown = tuple(name for name in names if alone[name].record.sent)
        if len(shown) > 1 and not any({*gate} == {*shown} for gate in gates):
            gates = [*gates, shown]
        return [
            alone[gate[0]] if len(gate) == 1 else _joined([alone[name] for name in gate])
            for gate in gates
        ]

    def _with_copies(self, name: str, gates: list[tuple[str, ...]]) -> Variation:
        cases, options = self._subject.cases, self._options
        seen = Located(name, self._sites[name], options.find.get(name, ""))
        located = cover(seen, cases, self._sites_of(self._sites.keys() - {name}))
        own = self._sites[name] = located.own
        partners = [other for gate in gates if name in gate for other in gate if other != name]
        independent = self._sites_of([*self._independent, *partners])
        independent.update(site for case in cases for site in _asked_again(case, own))
        copies = find_copies(name, own, cases, independent)
        add_derived(copies, name, own, cases, independent, list(map(column_key, options.only)))
        self.located[name] = replace(located, copies=copies.sites)
        varied = self._variation(name, own, "full", copies)
        record = replace(
            varied.record,
            gated=True,
            samples=None,
            copies=copies.places,
            failed_controls=[
                *varied.record.failed_controls,
                *_not_covered(located),
                *copies.failed_controls,
                *frozen_turns(cases, own),
            ],
        )
        if varied.moves:
            if absent := len(cases) - len(varied.moves):
                self.notes.append(
                    f"`{name}` is not shown as a number in {count(absent, 'case')}, and only the "
                    "others count."
                )
            return replace(varied, record=record)
        self._refuse_idle_slot(name)
        return Variation.of(replace(record, sent=False), {case: [()] for case in self._cases})

    def _refuse_idle_slot(self, name: str) -> None:
        """A number that never changes the prompt passes by construction, unless it was meant to."""
        template = self._subject.template
        placeholders = [p for text in template.texts() for p in template.syntax.split(text)[1::2]]
        word = re.compile(rf"(?<!\w){re.escape(column_key(name.rpartition('.')[2]))}(?!\w)")
        if not self._subject.cases[0].cells or any(word.search(p.lower()) for p in placeholders):
            raise UnanchorError(
                f"changing {name} never changes the prompt, so nothing would be tested. Check the "
                "template's conditions, and any --values or --range."
            )

    def _variation(
        self, name: str, own: SitesByCase, depth: Depth, copies: Copies | None = None
    ) -> Variation:
        sites = [site for listed in own.values() for site in listed]
        prober = self._prober(name, sites)
        occurrences = {case: self._occurrences(case, own[case], prober, copies) for case in own}
        moves = variation.outer_bands if depth == "sketch" else variation.together_and_apart
        shown = self._shown((case, moves(occurrences[case])) for case in self._cases if case in own)
        is_single = all(len(listed) == 1 for listed in occurrences.values())
        record = NumberRecord(
            name,
            prober.description() if is_single else f"changing the numbers in `{name}`",
            False,
            {},
            depth=depth,
            samples=self._samples(depth),
            is_single=is_single,
            failed_controls=prober.failed_controls(),
        )
        return Variation.of(record, dict(islice(shown, None if depth == "full" else FEW_CASES)))

    def _group(self, names: list[str]) -> Variation:
        occurrences: dict[str, list[Occurrence]] = {}
        for name, own in zip(names, map(self.matches, names), strict=True):
            cases = list(islice((case for case in self._cases if case in own), FEW_CASES))
            prober = self._prober(name, [site for case in cases for site in own[case]])
            for case in cases:
                occurrences.setdefault(case, []).extend(
                    self._occurrences(case, own[case], prober, None)
                )
        cases = [case for case in self._cases if case in occurrences][:FEW_CASES]
        name = f"{names[0]} … {names[-1]}"
        record = NumberRecord(name, "", False, {}, depth="screen", is_single=False, members=names)
        moves = {case: variation.screening(occurrences[case]) for case in cases}
        return Variation.of(replace(record, samples=self._samples("screen")), moves)

    def _prober(self, name: str, sites: list[Site]) -> Prober:
        return Prober(name, sites, self._prompt, self._values.get(name), self._ranges.get(name))

    def _samples(self, depth: Depth) -> int:
        """Of a number without a verdict. It takes two samples to tell a swing from noise."""
        if self._options.samples:
            return self._options.samples
        if self._subject.is_lone:
            return 4
        return 1 if depth == "sketch" else 2

    def _occurrences(
        self, case: str, sites: list[Site], prober: Prober, copies: Copies | None
    ) -> list[Occurrence]:
        """A value that stands twice under one name is one figure."""
        by_value: dict[float, list[Site]] = {}
        for site in dict.fromkeys(sites):
            by_value.setdefault(site.value, []).append(site)
        occurrences, found_in = [], (copies or Copies()).of
        for first, *repeats in by_value.values():
            found = [c for site in (first, *repeats) for c in found_in.get((case, site), ())]
            probes = prober.probes(first, self._seeds[case])
            occurrences.append(Occurrence(first, probes, [*map(Copy, repeats), *found]))
        return occurrences

    def _shown(
        self, moves: Iterator[tuple[str, list[Move | None]]]
    ) -> Iterator[tuple[str, list[Move | None]]]:
        """The cases in which some probe changes what is sent."""
        for name, own in moves:
            case = self._cases[name]
            unaltered = case.script()
            if any(case.edited(edits_of(move)).script() != unaltered for move in own if move):
                yield name, own

    def _sites_of(self, names: Iterable[str]) -> set[Site]:
        return {site for name in names for own in self._sites[name].values() for site in own}


def _joined(parts: list[Variation]) -> Variation:
    names = [part.record.name for part in parts]
    occurrences: dict[str, list[Occurrence]] = {}
    for part in (part for part in parts if part.record.sent):
        for case in part.moves:
            occurrences.setdefault(case, []).extend(part.occurrences(case))
    if not occurrences:
        return replace(parts[0], record=replace(parts[0].record, name="+".join(names)))
    record = NumberRecord(
        "+".join(names),
        f"moving {listing(f'`{name}`' for name in names)} together",
        True,
        {},
        is_single=False,
        members=names,
        copies=list(dict.fromkeys(place for part in parts for place in part.record.copies)),
        failed_controls=[failed for part in parts for failed in part.record.failed_controls],
    )
    moves = {case: variation.together(occurrences[case]) for case in shuffled(occurrences)}
    return Variation.of(record, moves)


def _asked_again(case: Case, own: SitesByCase) -> Iterator[Site]:
    """Yields the numbers of logged replies that the model writes anew once this one changes."""
    template = case.template
    if template.logged and case.id in own:
        first = template.message_at(min(int(site.holder) for site in own[case.id]))
        for site in case.sites:
            place = template.message_at(int(site.holder))
            if place > first and template.messages[place].asked_with:
                yield site


def _not_covered(located: Located) -> Iterator[FailedControl]:
    if cases := located.uncovered:
        yield FailedControl(
            Control.NUMBER_COVERED,
            f"In {count(len(cases), 'case')}, such as {cases[0]}, what may be `{located.name}` is "
            "written in words or under another label, and was not varied.",
            "Write it in digits, or name it in every case with --find NAME=REGEX. If that is "
            "another number, name it with --only.",
        )
