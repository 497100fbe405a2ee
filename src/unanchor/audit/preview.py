"""Where a named number was found, for a dry run to show."""

from dataclasses import dataclass, field
from itertools import islice

from unanchor.audit.prompt.case import Case, Site, SitesByCase
from unanchor.runner.estimate import Preview

_EXAMPLES = 5
_CONTEXT = 36  # characters on either side


@dataclass(frozen=True)
class Matches:
    name: str
    cases_with: int
    cases_without: list[str]
    examples: list[tuple[str, str]]  # a case, and its text with the number in [[brackets]]

    @property
    def is_in_text(self) -> bool:
        return any(not (text.startswith("[[") and text.endswith("]]")) for _, text in self.examples)


def matches_of(name: str, sites: SitesByCase, cases: list[Case]) -> Matches:
    """Cases with the most matches come first, since a loose pattern shows itself there."""
    found = sorted((c for c in cases if c.id in sites), key=lambda case: -len(sites[case.id]))
    examples = ((case.id, _in_context(case, site)) for case in found for site in sites[case.id])
    without = [case.id for case in cases if case.id not in sites]
    return Matches(name, len(found), without, list(islice(examples, _EXAMPLES)))


def _in_context(case: Case, site: Site) -> str:
    text, start, end = case.text(site.holder), site.numeral.start, site.numeral.end
    before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
    return " ".join(f"{before}[[{text[start:end]}]]{after}".split())


@dataclass(frozen=True)
class AuditPreview(Preview):
    matches: list[Matches] = field(default_factory=list)
