"""The result in plain sentences. "Clearly" appears only in a claim that `claims.judge` allowed."""

from unanchor.study.findings import published, readings, strategies
from unanchor.study.findings.phrases import Finding, Tables

__all__ = ["Finding", "find"]


def find(tables: Tables) -> list[Finding]:
    """`tables` holds the summary, the effects and every further table, empty or not."""
    return [
        finding for topic in (readings, strategies, published) for finding in topic.findings(tables)
    ]
