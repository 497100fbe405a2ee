"""The functions that take any kind of folder, and choose what to do by its kind."""

import logging
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from unanchor.audit.report.page import write_audit_page
from unanchor.audit.report.sections import audit_sections
from unanchor.audit.results import AuditResults
from unanchor.errors import UnanchorError
from unanchor.fix.report import fix_sections, write_fix_page
from unanchor.fix.results import FixResults
from unanchor.options import with_options
from unanchor.report.saving import save_figures, save_tables
from unanchor.results.contents import RunData, read_contents
from unanchor.stats import Verdict
from unanchor.study.compare import Comparison, compare_results
from unanchor.study.importing.files import import_files
from unanchor.study.options import ImportOptions
from unanchor.study.page import study_sections, write_study_page
from unanchor.study.results import Results
from unanchor.study.run import write_report
from unanchor.wording import count


class AuditTrials(Results):
    @cached_property
    def audit(self) -> AuditResults:
        return AuditResults(self.folder, self.contents)

    @property
    def verdict(self) -> Verdict | None:
        return self.audit.verdict

    @property
    def complete(self) -> bool:
        return self.audit.complete

    @cached_property
    def findings(self) -> list[str]:
        return self.audit.findings

    @cached_property
    def warnings(self) -> list[str]:
        return self.audit.warnings


class FixTrials(FixResults, Results):
    """The results of a fix, with the `trials` that they rest on."""

    def __init__(self, folder: Path, contents: RunData) -> None:
        Results.__init__(self, folder, contents)
        FixResults.__init__(self, folder, contents)

    @property
    def complete(self) -> bool:
        return self.outcome != "unfinished"


log = logging.getLogger("unanchor")


def rebuild_report(
    folder: Path, figures: str | None, tables: str | None
) -> Results | AuditResults | FixResults:
    contents = read_contents(folder)
    kind: Any = (Results, study_sections, write_study_page)
    if contents.about.audit.get("fix"):
        kind = (FixResults, fix_sections, write_fix_page)
    elif contents.about.kind == "audit":
        kind = (AuditResults, audit_sections, write_audit_page)
    analyse, sections_of, write_page = kind
    results: Results | AuditResults | FixResults = analyse(folder, contents)
    if figures:
        save_figures(sections_of(results), folder, figures)
    if tables:
        save_tables(sections_of(results), folder, tables)
    try:
        write_page(results)
    except UnanchorError as error:
        # A read-only folder can still be analysed.
        log.warning("The page was not rewritten. %s", error)
    return results


@with_options(ImportOptions)
def import_trials(options: ImportOptions) -> Results:
    """Takes in replies or answers that were collected elsewhere, and writes report.html.

    Returns:
        The results of all that the folder now holds.

    Raises:
        UnanchorError: A file or an option is wrong. Nothing is imported then.

    Example:
        columns = {"arm": "group", "value": "guess"}
        people = unanchor.import_trials("survey.csv", "people", columns=columns)
    """
    folder = Path(options.out).expanduser()
    return write_report(folder, import_files(options, folder, _trials_of))


def load(folder: str | Path) -> Results:
    """Analyses a folder's saved replies again. Nothing is sent, and nothing is written.

    Args:
        folder: Where a run, an import, an audit or a fix kept its replies.

    Returns:
        The results. Those of an audit also have its `verdict`, and all its figures in `audit`.
        Those of a fix are its `FixResults`.

    Raises:
        UnanchorError: The folder holds no store, or a damaged one.

    Example:
        print(unanchor.load("runs/classic").findings)
    """
    path = Path(folder).expanduser()
    contents = read_contents(path)
    if contents.about.audit.get("fix"):
        return FixTrials(path, contents)
    return (AuditTrials if contents.about.kind == "audit" else Results)(path, contents)


def compare(
    before: str | Path | Results,
    after: str | Path | Results,
    *,
    max_change: float | None = None,
    max_increase: float | None = None,
) -> Comparison:
    """Pairs two runs by question, and gives the change in index.

    Args:
        before: The earlier run, or its folder.
        after: The later run, or its folder.
        max_change: Makes it a gate: the index must move by less than this.
        max_increase: Makes it a gate: anchoring must grow by less than this.

    Returns:
        The changes, with a `verdict` if a limit was given.

    Raises:
        UnanchorError: A folder holds no store, or the runs have nothing to pair.

    Example:
        assert unanchor.compare("old", "new", max_increase=0.1).verdict == "pass"
    """
    first, second = (each if isinstance(each, Results) else load(each) for each in (before, after))
    return compare_results(first, second, max_change, max_increase)


def _trials_of(folder: Path) -> pl.DataFrame:
    results = load(folder)
    if results.contents.about.kind == "audit":
        raise UnanchorError(f"{folder}: holds an audit. Only a study's trials can be imported.")
    if pending := results.contents.pending:
        log.warning("%s: is unfinished, with %s still to run.", folder, count(pending, "trial"))
    return results.trials
