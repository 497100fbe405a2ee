"""The report's sections. Each is left out when the data have nothing for it."""

from unanchor.report.parts import Section
from unanchor.study.report import published
from unanchor.study.report import results as own
from unanchor.study.results import Results

SECTIONS = (
    own.indices,
    own.wordings,
    own.strategies,
    own.both_anchors,
    published.kinds,
    published.sources,
    published.models,
    own.channels,
    own.bias_or_evidence,
    own.ladder,
    own.people,
    published.questions,
    published.published,
    published.spread,
    published.tests,
    own.views,
    own.missing_answers,
    own.conditions,
)


def study_sections(results: Results) -> list[Section]:
    """Results first, and then the folded ones, which hold detail."""
    sections = (section for build in SECTIONS if (section := build(results)))
    return sorted(sections, key=lambda section: section.folded)
