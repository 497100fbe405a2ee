"""Every name by which the cases' numbers can be asked for."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from unanchor.audit.prompt.case import Case, Site, SitesByCase
from unanchor.errors import UnanchorError, suggest
from unanchor.inputs import column_key
from unanchor.json_path import first_step
from unanchor.numerals import cell_numeral
from unanchor.wording import listing

_ORDER = re.compile(r"_\d+$")
_LONG_LIST = 10
_LEAD = 120  # characters before a number that may hold its name


def label_of(site: Site) -> str:
    """Its name, without the count that tells repeats of a literal's label apart."""
    return _ORDER.sub("", site.name) if isinstance(site.holder, int) else site.name


class Catalogue(Mapping[str, SitesByCase]):
    """A text or an object stands for all the quantities in it, and a pattern for its matches."""

    def __init__(self, cases: Sequence[Case], patterns: Mapping[str, str]) -> None:
        self._cases, self._patterns = cases, patterns
        self._sites: dict[str, SitesByCase] = {}
        for case in cases:
            for site in case.sites:
                around = site.within if site.numeral.kind == "quantity" else ()
                for name in (site.name, *around):
                    self._sites.setdefault(name, {}).setdefault(case.id, []).append(site)
        self.notes: list[str] = []
        for name, pattern in patterns.items():
            self._sites[name] = find_sites(name, pattern, cases, self.notes)

    def __getitem__(self, name: str) -> SitesByCase:
        return self._sites[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sites)

    def __len__(self) -> int:
        return len(self._sites)

    def lookup(self, asked: str) -> str | None:
        """By its name; else by its own text, its JSON path or key, or the words before it."""
        if asked in self:
            return asked
        if by_name := [name for name in self if column_key(name) == column_key(asked)]:
            return by_name[0]
        by_text = [
            name
            for name, own in self.items()
            if all(s.name == name and s.numeral.text == asked for ss in own.values() for s in ss)
        ]
        if by_text:
            return by_text[0] if len(by_text) == 1 else None
        for finder in FINDERS.values():
            if found := {c.id: sites for c in self._cases if (sites := finder(asked, c))}:
                self._sites[asked] = found
                return asked
        return None

    def resolve(self, asked: str) -> str:
        if name := self.lookup(asked):
            return name
        if column_key(asked) in self._cases[0].cells:
            raise UnanchorError(
                f"{asked}: no case has one number in this column, so it cannot vary."
            )
        known = [name for name in self if "." not in name or first_step(name) == first_step(asked)]
        raise UnanchorError(
            f"the prompt has no one number called '{asked}'. {suggest(asked, known)} "
            "--find NAME=REGEX names one by pattern."
        )

    def with_namesakes(self, name: str) -> list[str]:
        """Literals after the same words differ only in their order, so their name gates them all.

        Those that few cases have, as in a list of varying length, join the first. So do all the
        items of a long list.
        """
        if name in self._patterns:
            return [name]
        if "_" in name:  # "Customer claims roughly 600" is named otherwise, and is meant too
            lacking = (case for case in self._cases if case.id not in self[name])
            self[name].update({c.id: sites for c in lacking if (sites := _led_up_to(name, c))})
        firsts = ((other, next(iter(own.values()))[0]) for other, own in self.items())
        others = [
            n for n, site in firsts if n != name and n == site.name and label_of(site) == name
        ]
        apart = list(filter(self._is_usual, others)) if len(others) < _LONG_LIST else []
        for other in (other for other in others if other not in apart):
            for case, sites in self[other].items():
                self[name].setdefault(case, []).extend(sites)
        return [name, *apart]

    def discovered(self, claimed: Collection[Site], *, all_numbers: bool) -> list[str]:
        """The numbers that an audit varies unasked, apart from the `claimed` sites.

        One that few cases share belongs to their content, and is varied with the text around it.
        """
        names: dict[str, None] = {}
        for site in (site for case in self._cases for site in case.sites if site not in claimed):
            is_free_text = site.in_prose and isinstance(site.holder, str)
            if all_numbers and not is_free_text:
                names[site.name] = None
            elif site.numeral.kind == "quantity":
                own = [] if is_free_text else [site.name]
                around = [name for name in site.within[:-1] if self._is_usual(name)]
                usual = [name for name in own if not site.within or self._is_usual(name)]
                names[next(iter([*usual, *around, *site.within[-1:]]))] = None
        return list(names)

    def _is_usual(self, name: str) -> bool:
        return 2 * len(self[name]) >= len(self._cases)


def _dotted(path: str, *, indices: bool = True) -> str:
    """`.order.lines.0.unitprice.` for `order.lines[0].unit_price`, however that is spelled."""
    steps = (re.sub(r"[\W_]", "", step) for step in re.split(r"[.\[]", path.lower()))
    return "".join(f".{step}" for step in steps if step and (indices or not step.isdigit())) + "."


def _on_path(asked: str, case: Case) -> list[Site]:
    """The value at a path, or the quantities within it. Its start and indices may be left out."""
    wanted = _dotted(asked)
    indices = wanted != _dotted(asked, indices=False)
    paths = ((site, _dotted(site.path, indices=indices)) for site in case.sites if site.path)
    return [
        site
        for site, path in paths
        if wanted.strip(".") and wanted in path
        if site.numeral.kind == "quantity" or (path.endswith(wanted) and not site.in_prose)
    ]


def _under_key(asked: str, case: Case) -> list[Site]:
    """JSON within other text has keys but no paths, and a tool's name may lead a path."""
    key = _dotted(asked.rpartition(".")[2])
    sites = (s for s in case.sites if s.key and (isinstance(s.holder, int) or s.name != s.path))
    return [site for site in sites if _dotted(site.key) == key]


def _led_up_to(asked: str, case: Case) -> list[Site]:
    """The literals that these words lead up to, with at most two others between."""
    if column_key(asked) in case.cells or not re.fullmatch(r"[^\W\d_][\w ]*", asked):
        return []
    words, gap = r"(?:_|[^\w{}])+".join(re.findall(r"[^\W_]+", asked)), r"[^\w.!?,;{}]"
    lead = re.compile(rf"(?<![\w{{]){words}(?:(?:(?!\n){gap})+[^\W\d]\w*){{0,2}}{gap}*\Z", re.I)
    texts = case.template.texts()
    return [
        site
        for site in case.sites
        if isinstance(site.holder, int) and site.numeral.kind == "quantity"
        if lead.search(texts[site.holder], max(0, site.numeral.start - _LEAD), site.numeral.start)
    ]


FINDERS = {"path": _on_path, "key": _under_key, "words": _led_up_to}


_FIXED = 0.9  # of the cases: a number that so many share belongs to the instructions


def find_sites(name: str, pattern: str, cases: Sequence[Case], notes: list[str]) -> SitesByCase:
    """A case in which only the instructions match has no match of its own."""
    compiled = re.compile(pattern)
    found = {case.id: sites for case in cases if (sites := _matches(compiled, case, name))}
    if not found:
        raise UnanchorError(
            f"--find {name}: the pattern finds no number in any case. Put the digits in "
            r"its first group, as in 'demand=\$([\d,]+)', in single quotes for the shell."
        )
    literals = {
        case: {(s.name, s.numeral.text) for s in sites if isinstance(s.holder, int)}
        for case, sites in found.items()
    }
    times = Counter(literal for own in literals.values() for literal in own)
    fixed = sorted(literal for literal in times if times[literal] >= _FIXED * len(cases))
    with_own = {
        case: sites
        for case, sites in found.items()
        if any((site.name, site.numeral.text) not in fixed for site in sites)
    }
    if fixed and with_own:
        notes.append(
            f"--find {name} also matches {listing(text for _, text in fixed)} in the prompt's "
            "fixed text, and varies that too. If that is not meant, narrow the pattern."
        )
    return with_own or found


def spans_of(pattern: re.Pattern[str], text: str, name: str = "") -> Iterator[tuple[int, int]]:
    """Of the group called `name`, or the first with a digit, or the first, or the whole match."""
    for match in pattern.finditer(text):
        groups = [n for n in range(1, pattern.groups + 1) if match[n] is not None]
        named = [n for n in groups if n == pattern.groupindex.get(name)]
        with_digits = [n for n in groups if re.search(r"\d", match[n])]
        yield match.span([*named, *with_digits, *groups, 0][0])


def _matches(pattern: re.Pattern[str], case: Case, name: str) -> list[Site]:
    texts: list[tuple[int | str, str]] = [*case.cells.items(), *enumerate(case.template.texts())]
    spans = ((holder, span) for holder, text in texts for span in spans_of(pattern, text, name))
    found = [site for holder, span in spans for site in _sites_at(case, holder, *span)]
    if not case.cells:
        return found

    def matched(case: Case) -> list[float]:
        texts = case.filled().texts()
        spans = (text[slice(*span)] for text in texts for span in spans_of(pattern, text, name))
        return [numeral.value for numeral in map(cell_numeral, spans) if numeral]

    # The pattern may take in words of the template, around a cell's number.
    values = matched(case)
    if unexplained := Counter(values) - Counter(site.numeral.value for site in found):
        others = [s for s in case.sites if isinstance(s.holder, str) and s not in found]
        for site in [s for s in others if s.numeral.value in unexplained] or others:
            if matched(case.edited({site: site.write(2 * site.value or 1)})) != values:
                found.append(site)
    return found


def _sites_at(case: Case, holder: int | str, start: int, end: int) -> list[Site]:
    """Whole numbers that the span touches, so that `412` of `412.50` moves the cents too."""
    held = (site for site in case.sites if site.holder == holder)
    touched = [site for site in held if site.numeral.start < end and start < site.numeral.end]
    numeral = cell_numeral(case.text(holder)[start:end]) if isinstance(holder, str) else None
    if touched or numeral is None:
        return touched
    moved = replace(numeral, start=start + numeral.start, end=start + numeral.end)
    return [Site(holder, moved, "")]
