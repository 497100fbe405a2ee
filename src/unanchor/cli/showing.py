"""Prints what the commands found."""

from dataclasses import asdict
from pathlib import Path

import polars as pl

from unanchor.analysis.results import Results
from unanchor.api.preview import Preview
from unanchor.audit.fix.choice import FixResults
from unanchor.audit.page import FIX_COLUMNS, NUMBER_COLUMNS
from unanchor.audit.results import AuditResults
from unanchor.cli.output import print_json, say, warn
from unanchor.records import Prompt
from unanchor.report.page import FILE_NAME
from unanchor.report.parts import Table
from unanchor.report.terminal import print_results, print_sentences, print_table
from unanchor.runner.estimate import Estimate
from unanchor.wording import count, dollars, listing, printable, shortened

_LONGEST_SAMPLE = 1500


def show_results(results: Results | AuditResults | FixResults, as_json: bool) -> None:
    if as_json:
        print_json(results.to_dict())
    elif isinstance(results, Results):
        print_results(results)
    else:
        print_sentences(results.findings)
        print()
        if isinstance(results, FixResults):
            print_table(Table("", "", results.held_out, (*FIX_COLUMNS, "note")))
        else:
            print_table(Table("", "", results.numbers, NUMBER_COLUMNS))
    warn(results.warnings)
    _name_report(results.folder)


def _name_report(folder: Path) -> None:
    if (folder / FILE_NAME).exists():
        say(f"\nReport: {folder / FILE_NAME}")


def show_preview(preview: Preview, as_json: bool) -> None:
    estimates, audit = preview.estimates, preview.plan.about.audit
    if as_json:
        print_json({"models": [asdict(each) for each in estimates]})
        return
    cells = preview.plan.cells
    anchored = next((cell for cell in cells if cell.source), cells[0])
    for cell in dict.fromkeys([cells[0], anchored]):
        print_sentences(
            [f"Sample prompt: {cell.question}, {cell.source or 'any source'}, {cell.arm}"]
        )
        _print_prompt(cell.prompt)
        print()
    if preview.provisional:
        print("The anchor above is a stand-in: calibration sets the real ones.\n")
    if audit:
        print_sentences([f"Numbers to vary: {', '.join(n['name'] for n in audit['numbers'])}"])
        print()
    rows = [(e.model, f"{e.calls:,}", f"{e.saved:,}", _cost(e.low, e.high)) for e in estimates]
    columns = ["model", "calls_to_make", "saved", "likely_cost"]
    print_table(Table("", "", pl.DataFrame(rows, schema=columns, orient="row"), columns))
    print()
    print_sentences([_total(estimates)])


def _print_prompt(prompt: Prompt) -> None:
    if prompt.parent:
        _print_prompt(prompt.parent)
        print("  assistant: (its reply)")
    lines = [(m.role, m.content or f"(calls {m.tool})") for m in prompt.turn.messages]
    for speaker, text in [*lines, ("begun reply", prompt.turn.begun_reply)]:
        if text:
            shown = printable(shortened(text.rstrip("\n"), _LONGEST_SAMPLE))
            print(f"  {speaker}: " + shown.replace("\n", "\n    "))


def _cost(low: float | None, high: float | None) -> str:
    return dollars(high) if not high else f"{dollars(low)} to {dollars(high)}"


def _total(estimates: list[Estimate]) -> str:
    calls = count(sum(each.calls for each in estimates), "call")
    unknown = [each.model for each in estimates if each.high is None]
    low, high, ceiling = (
        sum(getattr(each, name) or 0 for each in estimates) for name in ("low", "high", "ceiling")
    )
    parts = [f"{calls} to make."]
    if high:
        parts.append(
            f"{'Models with a known price' if unknown else 'They'} should cost {_cost(low, high)}, "
            f"allowing for reasoning, and {dollars(ceiling)} if every reply ran to its cap."
        )
    if unknown:
        parts.append(f"The price of {listing(unknown)} is unknown; a study can state it.")
    return " ".join([*parts, "Nothing was sent."])
