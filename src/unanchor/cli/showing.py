"""Prints what the commands found."""

from pathlib import Path

from unanchor.audit.report.sections import flips_table, numbers_table
from unanchor.audit.results import AuditResults
from unanchor.cli.output import print_json, say, warn
from unanchor.fix.report import brief_tables
from unanchor.fix.results import FixResults
from unanchor.report.page import FILE_NAME
from unanchor.report.terminal import print_sentences, print_table
from unanchor.study.page import print_results
from unanchor.study.results import Results
from unanchor.wording import count

_UNGATED_SENTENCES = 3


def show_results(results: Results | AuditResults | FixResults, as_json: bool) -> None:
    if as_json:
        print_json(results.to_dict())
    elif isinstance(results, Results):
        print_results(results)
    elif isinstance(results, FixResults):
        print_sentences([" ".join(results.findings)])
        for table in brief_tables(results):
            print(f"\n{table.title}")
            print_table(table)
    else:
        _print_audit(results)
        if results.verdict and results.next_step:
            # One thing is to be done now, and warnings would bury it. The page has them.
            _name_report(results.folder, len(results.warnings))
            return
    warn(results.warnings)
    _name_report(results.folder)


def _print_audit(audit: AuditResults) -> None:
    """The table has every number, so sentences are kept to the verdicts or the first few."""
    spoken = audit.numbers["verdict"].count() or _UNGATED_SENTENCES
    findings, rows = audit.findings, audit.numbers.height
    for finding in [*findings[: min(spoken, rows)], *findings[rows:]]:
        print_sentences([finding])
        print()
    if rows:
        print_table(numbers_table(audit))
    if audit.flips.height:
        print()
        print_table(flips_table(audit))
    print()
    print_sentences(filter(None, [audit.collected, audit.next_step]))


def _name_report(folder: Path, warnings: int = 0) -> None:
    if (folder / FILE_NAME).exists():
        more = f", with {count(warnings, 'warning')}" if warnings else ""
        say(f"\nReport{more}: {folder / FILE_NAME}")
