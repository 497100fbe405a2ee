"""Every name by which the cases' numbers can be asked for."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from unanchor.audit.numbers.finder import spans_of, touches
from unanchor.audit.numbers.learning import NEARLY_ALWAYS
from unanchor.audit.numbers.sites import lead_of
from unanchor.audit.prompt.case import Case, Site, SitesByCase
from unanchor.errors import UnanchorError, suggest
from unanchor.inputs.values import column_key
from unanchor.json_path import ANY, first_step, parse_path
from unanchor.numerals import cell_numeral

_ORDER = re.compile(r"_\d+$")


def label_of(site: Site) -> str:
    """Returns its name, without the count that tells repeats of a literal's label apart."""
    return _ORDER.sub("", site.name) if isinstance(site.holder, int) else site.name


class Catalogue(dict[str, SitesByCase]):
    """A text or an object stands for all the quantities in it, and a pattern for its matches."""

    def __init__(self, cases: Sequence[Case], patterns: Mapping[str, str]) -> None:
        self._cases, self._patterns = cases, patterns
        self._written = {c.id: [s for s in c.sites if s.numeral.kind != "words"] for c in cases}
        self._short_names = _short_names(cases)
        for case, sites in self._written.items():
            for site in sites:
                around = site.within if site.numeral.kind == "quantity" else ()
                for name in (self._name_of(site), *around):
                    self.setdefault(name, {}).setdefault(case, []).append(site)
        for name, pattern in patterns.items():
            found = {c.id: sites for c in cases if (sites := _matches(pattern, c, name))}
            if not found:
                raise UnanchorError(
                    f"--find {name}: the pattern finds no number in any case. Put the digits in "
                    r"its first group, as in 'demand=\$([\d,]+)', in single quotes for the shell."
                )
            self[name] = _without_fixed_text(found, len(cases))

    def lookup(self, asked: str) -> str | None:
        """Finds a number by its name, its own text, its JSON path or the words before it."""
        if (name := self._short_names.get(asked, asked)) in self:
            return name
        if by_name := [name for name in self if column_key(name) == column_key(asked)]:
            return by_name[0]
        by_text = [
            name
            for name, own in self.items()
            if all(
                s.numeral.text == asked and name not in s.within for ss in own.values() for s in ss
            )
        ]
        if by_text:
            return by_text[0] if len(by_text) == 1 else None
        is_column = column_key(asked) in self._cases[0].cells
        for is_named in (_is_on_path, _is_under_key, *([] if is_column else [_is_led_up_to])):
            sites = {c: [s for s in own if is_named(asked, s)] for c, own in self._written.items()}
            if found := {case: own for case, own in sites.items() if own}:
                self[asked] = found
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

    def with_namesakes(self, name: str) -> SitesByCase:
        """Returns a name's sites, and the later ones of their unit after the same words."""
        if name in self._patterns:
            return self[name]
        found = {}
        for case, sites in self._written.items():
            if own := self[name].get(case):
                units = {"", *(site.numeral.unit for site in own)}
                later = (site for site in sites if label_of(site) == name)
                alike = (site for site in later if site.numeral.unit in units or len(units) == 1)
                found[case] = list(dict.fromkeys([*own, *alike]))
        return _without_fixed_text(found, len(self._cases))

    def discovered(self, claimed: Collection[Site], *, all_numbers: bool) -> dict[str, SitesByCase]:
        """Returns the numbers that an audit varies unasked, apart from the `claimed` sites.

        One that few cases share belongs to their content, and is varied with the text around it.
        """
        rows: dict[str, SitesByCase] = {}
        for case, sites in self._written.items():
            for site in (site for site in sites if site not in claimed):
                name = self._name_of(site)
                is_in_cell_text = site.in_prose and isinstance(site.holder, str)
                if is_in_cell_text or not all_numbers:
                    if site.numeral.kind != "quantity":
                        continue
                    shares = {name: NEARLY_ALWAYS if is_in_cell_text else 0.5}
                    names, cases = [name, *site.within], len(self._cases)
                    usual = (n for n in names if len(self[n]) >= shares.get(n, 0.5) * cases)
                    name = next(usual, names[-1])
                rows.setdefault(name, {}).setdefault(case, []).append(site)
        return rows

    def _name_of(self, site: Site) -> str:
        return self._short_names.get(site.name, site.name)


def _short_names(cases: Sequence[Case]) -> dict[str, str]:
    """A number in a cell's text goes by its label alone, unless another number has that name."""
    sites = [site for case in cases for site in case.sites]
    in_texts = (s for s in sites if isinstance(s.holder, str) and s.within and not s.path)
    labels = {site.name: site.name.rpartition(".")[2] for site in in_texts}
    uses = Counter([*labels.values(), *{site.name for site in sites}, *cases[0].cells, "number"])
    return {name: label for name, label in labels.items() if uses[label] == 1}


def _without_fixed_text(found: SitesByCase, cases: int) -> SitesByCase:
    """Leaves out a number of the instructions, such as an example, beside the cases' own."""

    def literals(sites: list[Site]) -> set[tuple[str, str]]:
        return {(s.name, s.numeral.text) for s in sites if isinstance(s.holder, int)}

    times = Counter(literal for sites in found.values() for literal in literals(sites))
    fixed = {literal for literal in times if times[literal] >= NEARLY_ALWAYS * cases}
    varying = {c: [s for s in sites if not literals([s]) & fixed] for c, sites in found.items()}
    varying = {case: sites for case, sites in varying.items() if sites}
    is_beside = any(len(sites) < len(found[case]) for case, sites in varying.items())
    return varying if is_beside else found


def _steps(path: str) -> list[str]:
    """Returns `["order", "0", "unitprice"]` for `order[0].unit_price`, however that is spelled."""
    return [re.sub(r"[\W_]", "", str(step).lower()) for step in parse_path(path) if step != ANY]


def _is_on_path(asked: str, site: Site) -> bool:
    """Whether it is the value at a path, or a quantity within it. Indices may be left out."""
    wanted, steps = _steps(asked), _steps(site.path)
    if not any(map(str.isdigit, wanted)):
        steps = [step for step in steps if not step.isdigit()]
    if site.numeral.kind != "quantity":
        return steps[-len(wanted) :] == wanted and site.name == site.path
    return any(wanted == steps[n : n + len(wanted)] for n in range(len(steps)) if wanted)


def _is_under_key(asked: str, site: Site) -> bool:
    """JSON within other text has keys but no paths, and a tool's name may lead a path."""
    return bool(site.key) and site.name != site.path and _steps(site.key) == _steps(asked)[-1:]


def _is_led_up_to(asked: str, site: Site) -> bool:
    """Whether these words lead up to a quantity, with at most two others between."""
    words = lead_of(asked) if re.fullmatch(r"[^\W\d_][\w ]*", asked) else ()
    leads = (site.lead[: len(site.lead) - between] for between in range(3) if words)
    return site.numeral.kind == "quantity" and any(lead[-len(words) :] == words for lead in leads)


def _matches(pattern: str, case: Case, name: str) -> list[Site]:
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
        in_cells = (
            s for s in case.sites if isinstance(s.holder, str) and s.numeral.kind != "words"
        )
        others = [site for site in in_cells if site not in found]
        for site in [s for s in others if s.numeral.value in unexplained] or others:
            if matched(case.edited({site: site.write(2 * site.value or 1)})) != values:
                found.append(site)
    return found


def _sites_at(case: Case, holder: int | str, start: int, end: int) -> list[Site]:
    """Returns the whole numbers that a span touches, so that `412` of `412.50` moves the cents."""
    held = (s for s in case.sites if s.holder == holder and s.numeral.kind != "words")
    touched = [site for site in held if touches(site, start, end)]
    numeral = cell_numeral(case.text(holder)[start:end]) if isinstance(holder, str) else None
    if touched or numeral is None:
        return touched
    moved = replace(numeral, start=start + numeral.start, end=start + numeral.end)
    return [Site(holder, moved, "")]
