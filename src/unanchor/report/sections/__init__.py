"""The report's sections. Each is left out when the data have nothing for it."""

from unanchor.analysis.results import Results
from unanchor.report.parts import Section
from unanchor.report.sections import authority, evidence, indices, paper, quality, strategies

_DETAILS = (
    strategies.strategies,
    strategies.both_anchors,
    authority.sources,
    authority.models,
    evidence.bias_or_evidence,
    evidence.channels,
    evidence.ladder,
    evidence.people,
    authority.questions,
    paper.tests,
    paper.spread,
    paper.published,
    quality.missing_answers,
    quality.conditions,
)


def overview(results: Results) -> Section | None:
    return indices.indices(results)


def details(results: Results) -> list[Section]:
    return [section for build in _DETAILS if (section := build(results))]
