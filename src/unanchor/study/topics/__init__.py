"""What a study's report says, with one module for each topic.

A topic has `tables`, which yields its analyses by name, and `SECTIONS`, which pairs a table's name
with the section of the page that shows it. Its `findings` or `warnings` put them into sentences.
"""

from collections import defaultdict

import polars as pl

from unanchor.report.parts import Section
from unanchor.study.analysis.effects import Measured
from unanchor.study.analysis.estimates import judge
from unanchor.study.analysis.frames import Tables
from unanchor.study.topics import (
    article,
    curves,
    evidence,
    paper,
    quality,
    ranking,
    readings,
    strategies,
    wordings,
)
from unanchor.study.topics.presenting import Finding

TOPICS = (readings, curves, wordings, strategies, paper, article, ranking, evidence, quality)


def analyse(study: Measured) -> dict[str, pl.DataFrame]:
    """Every table for which the study has data, with all of their claims judged together."""
    parts = defaultdict(list)
    for topic in TOPICS:
        for name, table in topic.tables(study):
            if table.height or name == "views":  # a summary has its columns even without rows
                parts[name].append(table)
    tables = judge({name: pl.concat(each) for name, each in parts.items()})
    tables |= {"effects": study.effects, "trials": study.contents.trials}
    tables["summary"] = readings.summary(tables)
    for name, with_judgements in (
        ("strategies", strategies.with_outcomes),
        ("sensitivity", article.with_patterns),
        ("ranking", ranking.with_peers),
    ):
        if name in tables:
            tables[name] = with_judgements(tables[name], tables)
    return {name: table.drop("level", strict=False) for name, table in tables.items()}


def findings(tables: Tables) -> list[Finding]:
    topics = (readings, strategies, paper, article, ranking, evidence)
    return [finding for topic in topics for finding in topic.findings(tables)]


def warnings(tables: Tables) -> list[str]:
    return [*quality.warnings(tables), *wordings.warnings(tables)]


def sections(tables: Tables) -> list[Section]:
    """Results first, and then the folded sections, which hold detail."""
    built = (
        build(tables[name], tables)
        for topic in TOPICS
        for name, build in topic.SECTIONS
        if name in tables and tables[name].height
    )
    return sorted(filter(None, built), key=lambda section: section.folded)
