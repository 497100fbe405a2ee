"""The report's sections. Each is left out when the data have nothing for it."""

from unanchor.report.parts import Section
from unanchor.study.report import authority, evidence, indices, paper, quality, strategies
from unanchor.study.results import Results

SECTIONS = (
    indices.indices,
    indices.wordings,
    strategies.strategies,
    strategies.both_anchors,
    paper.kinds,
    authority.sources,
    authority.models,
    evidence.channels,
    evidence.bias_or_evidence,
    evidence.ladder,
    evidence.people,
    authority.questions,
    paper.published,
    paper.spread,
    paper.tests,
    indices.views,
    quality.missing_answers,
    quality.conditions,
)


def study_sections(results: Results) -> list[Section]:
    """Results first, and then the folded ones, which hold detail."""
    sections = (section for build in SECTIONS if (section := build(results)))
    return sorted(sections, key=lambda section: section.folded)
