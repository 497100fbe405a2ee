"""Chooses the numbers that an audit varies, and how closely it looks at each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.numbers import variation
from unanchor.audit.numbers.catalogue import Catalogue
from unanchor.audit.numbers.copies import Copies, Copy, find_copies
from unanchor.audit.numbers.derived import add_derived
from unanchor.audit.numbers.probes import Prober, seed_of
from unanchor.audit.numbers.variation import Move, Occurrence, Variation, edits_of
from unanchor.audit.options import AuditOptions
from unanchor.audit.prompt.case import Case, Site, SitesByCase
from unanchor.audit.record import RAISED, Depth, NumberRecord
from unanchor.audit.subject import Subject, refuse_too_many, shuffled
from unanchor.errors import UnanchorError
from unanchor.inputs import column_key
from unanchor.numerals import WORDS
from unanchor.wording import count, listing

MOST_ALONE = 60  # past this many numbers, they are screened in groups first
FEW_CASES = 12
_GROUP_SIZE = 10
_ALTERED_PROBES = 4
_ANY_NUMBER = re.compile(rf"(?:\S+\s){{0,2}}\W*(?:\d|(?x:{WORDS})).{{0,40}}", re.DOTALL)


class Selection:
    """`gated` get a verdict, `others` are measured or sketched, and `groups` are screened."""

    def __init__(self, subject: Subject, options: AuditOptions) -> None:
        self._subject, self._options = subject, options
        by_id = {case.id: case for case in subject.cases}
        self._cases = {case: by_id[case] for case in shuffled(by_id)}
        self._seeds = {case.id: seed_of(case, options.seed) for case in subject.cases}
        self._catalogue = catalogue = Catalogue(subject.cases, options.find)
        self.notes = catalogue.notes
        self._values = {
            name: given for asked, given in options.values.items() for name in self._parts(asked)
        }
        self._ranges = {catalogue.resolve(name): ends for name, ends in options.ranges.items()}
        self._prompt = "\n".join(subject.template.texts())

        gates = list(dict.fromkeys(gate for asked in options.gate for gate in self._gates(asked)))
        gated = list(dict.fromkeys(name for gate in gates for name in gate))
        only = [name for asked in options.only for gate in self._gates(asked) for name in gate]
        named = [n for n in dict.fromkeys([*only, *self._values, *options.find]) if n not in gated]
        if len(gated) + len(named) > MOST_ALONE:
            raise UnanchorError(
                f"{len(gated) + len(named):,} numbers are gated or named, and an audit takes "
                f"{MOST_ALONE}. Split them over several audits."
            )
        self._independent = self._sites_of(name for name in only if name not in gated)
        self.gated = self._gated(gates, gated)

        moved = {
            site for each in self.gated for case in each.moves for site in _moved_sites(each, case)
        }
        self._claimed = moved | self._sites_of([*gated, *named])
        rest = [] if only else catalogue.discovered(self._claimed, all_numbers=options.all_numbers)
        rest = [name for name in rest if name not in (*gated, *named)]
        refuse_too_many(len(rest))
        self._discovered = set(rest)
        self.others = [self._variation(name, catalogue[name], "full") for name in named]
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
        variations = (self._variation(name, self._unclaimed(name), depth) for name in names)
        return [each for each in variations if each.moves]

    def confirming_calls(self) -> int:
        """The most that it takes to look at every screened number alone."""
        names = [name for group in self.groups for name in group.record.members]
        if self.gated:
            cases = sum(min(FEW_CASES, len(self._catalogue[name])) for name in names)
            return cases * RAISED * self._samples("sketch")
        cases = sum(len(self._catalogue[name]) for name in names)
        samples = self._samples("full")
        return cases * ((_ALTERED_PROBES + 1) * samples - 1) + len(self._cases) * bool(names)

    def matches(self, name: str) -> SitesByCase:
        return self._catalogue.get(name, {})

    def _parts(self, asked: str) -> tuple[str, ...]:
        parts = [asked] if self._catalogue.lookup(asked) else asked.split("+")
        return tuple(self._catalogue.resolve(part.strip()) for part in parts)

    def _gates(self, asked: str) -> list[tuple[str, ...]]:
        """Each is the names of numbers that move as one."""
        if len(parts := self._parts(asked)) > 1:
            return [parts]
        names = self._catalogue.with_namesakes(parts[0])
        note = f"Also gated, since the same words lead up to it: {listing(names[1:])}."
        if names[1:] and asked in self._options.gate and note not in self.notes:
            self.notes.append(note)
        return [(name,) for name in names]

    def _gated(self, gates: list[tuple[str, ...]], names: list[str]) -> list[Variation]:
        alone = {name: self._with_copies(name) for name in names}
        shown = tuple(name for name in names if alone[name].record.sent)
        if len(shown) > 1 and not any({*gate} == {*shown} for gate in gates):
            gates = [*gates, shown]
        return [
            alone[gate[0]] if len(gate) == 1 else _joined([alone[name] for name in gate])
            for gate in gates
        ]

    def _with_copies(self, name: str) -> Variation:
        own, cases = self._catalogue[name], self._subject.cases
        copies = find_copies(name, own, cases, self._independent)
        add_derived(copies, name, own, cases, self._independent)
        self.notes += copies.notes
        varied = self._variation(name, own, "full", copies)
        lacking = [] if name in self._options.find else [c for c in cases if c.id not in own]
        record = replace(
            varied.record,
            gated=True,
            samples=None,
            copies=copies.places,
            failed_controls=[
                *varied.record.failed_controls,
                *(FailedControl(Control.NOTHING_DERIVED, f"{why}.") for why in copies.unmoved),
                *_uncovered(sum(_seems_shown(name, case) for case in lacking)),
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
        for name, own in zip(names, map(self._unclaimed, names), strict=True):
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
        return {site for name in names for own in self._catalogue[name].values() for site in own}

    def _unclaimed(self, name: str) -> SitesByCase:
        """A text stands for those of its numbers that have no row of their own."""

        def is_free(site: Site) -> bool:
            has_own_row = site.name != name and site.name in self._discovered
            return not has_own_row and site not in self._claimed

        free = {case: list(filter(is_free, own)) for case, own in self._catalogue[name].items()}
        return {case: own for case, own in free.items() if own}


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
        # A doubt about one of the numbers that move here is no doubt any more.
        failed_controls=[
            failed
            for part in parts
            for failed in part.record.failed_controls
            if not any(failed.detail.startswith(f"`{name}`") for name in names)
        ],
    )
    moves = {case: variation.together(occurrences[case]) for case in shuffled(occurrences)}
    return Variation.of(record, moves)


def _moved_sites(varied: Variation, case: str) -> Iterator[Site]:
    for occurrence in varied.occurrences(case) if varied.record.sent else ():
        yield from (copy.site for copy in occurrence.copies)


def _uncovered(cases: int) -> list[FailedControl]:
    detail = f"{count(cases, 'case')} seem to show it in a form that could not be varied."
    return [FailedControl(Control.NUMBER_COVERED, detail)] if cases else []


def _seems_shown(name: str, case: Case) -> bool:
    """Its cell has digits or number words; or a logged request has its label, then digits."""
    if case.cells:
        cell = case.cells.get(column_key(name), "")
        is_text = any(name in site.within for site in case.sites)
        return not is_text and len(cell) < 60 and bool(_ANY_NUMBER.fullmatch(cell))
    words = r"\W+(?:\w+\W+){0,2}".join(map(re.escape, name.split("_")))
    return bool(re.search(rf"\b{words}\b[^\n]{{0,60}}\d", "\n".join(case.template.texts()), re.I))
