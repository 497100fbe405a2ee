"""A study's page: its findings, its sections, and each question's answers."""

from itertools import groupby
from pathlib import Path

from unanchor import wording
from unanchor.report.page import FILE_NAME, write_page
from unanchor.report.parts import Section
from unanchor.study.analysis.provenance import collection_dates
from unanchor.study.report import published, sections
from unanchor.study.report.strips import question_cards
from unanchor.study.results import Results

SECTIONS = (
    sections.indices,
    sections.curve,
    sections.wordings,
    sections.strategies,
    sections.both_anchors,
    published.kinds,
    published.sources,
    published.models,
    sections.channels,
    sections.bias_or_evidence,
    sections.ladder,
    sections.people,
    published.questions,
    published.published,
    published.spread,
    published.tests,
    sections.views,
    sections.missing_answers,
    sections.conditions,
)


def study_sections(results: Results) -> list[Section]:
    """Results first, and then the folded ones, which hold detail."""
    built = (section for build in SECTIONS if (section := build(results)))
    return sorted(built, key=lambda section: section.folded)


def write_study_page(results: Results) -> Path:
    contents = results.contents
    cards, card_count = question_cards(contents)
    order = {model: n for n, model in enumerate(dict.fromkeys(card.model for card in cards))}
    cards.sort(key=lambda card: order[card.model])
    return write_page(
        results.folder / FILE_NAME,
        "study.html",
        results=results,
        about=contents.about,
        trials=contents.trials.height,
        models=wording.short_names(contents.cells["model"].unique(maintain_order=True)),
        known=[n for n in ("model", "source") if contents.cells[n].drop_nulls().n_unique() == 1],
        questions=contents.questions.height,
        sections=study_sections(results),
        collected=collection_dates(results.provenance),
        cards=[(model, list(own)) for model, own in groupby(cards, lambda card: card.model)],
        cards_shown=len(cards),
        card_count=card_count,
    )
