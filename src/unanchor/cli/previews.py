"""Prints a dry run."""

from dataclasses import asdict

import polars as pl

from unanchor.audit.preview import AuditPreview, Matches
from unanchor.audit.record import AuditRecord
from unanchor.cli.output import print_json, warn
from unanchor.records import Prompt
from unanchor.report.parts import Table
from unanchor.report.terminal import print_sentences, print_table
from unanchor.report.transcripts import spoken
from unanchor.runner.estimate import Estimate, Preview
from unanchor.wording import count, dollars, listing, printable, shortened

_LONGEST_SAMPLE = 1500
_MOST_NAMES = 60


def show_preview(preview: Preview, as_json: bool) -> None:
    audit = preview.plan.about.audit
    record = AuditRecord.from_json(audit) if audit else None
    matches = preview.matches if isinstance(preview, AuditPreview) else []
    ranges = list(zip(preview.fewest or preview.estimates, preview.estimates, strict=True))
    if as_json:
        models = [asdict(m) | {"fewest_calls": f.calls, "most_calls": m.calls} for f, m in ranges]
        cases = {"cases": len(preview.plan.questions)} if audit else {}
        print_json({"models": models, **cases, "matches": list(map(asdict, matches))})
    else:
        _print_samples(preview)
        if record:
            _print_numbers(record, matches)
        rows = [
            (m.model, _calls(f.calls, m.calls), f"{m.saved:,}", _cost(f.low, m.high))
            for f, m in ranges
        ]
        columns = ["model", "calls_to_make", "saved", "likely_cost"]
        print_table(Table("", "", pl.DataFrame(rows, schema=columns, orient="row"), columns))
        print()
        print_sentences([_total(preview.fewest or preview.estimates, preview.estimates)])
    if record:
        doubts = (
            f"`{number.name}` cannot pass. {failed.detail} {failed.remedy}"
            for number in record.numbers
            if number.gated
            for failed in (*record.failed_controls, *number.failed_controls)
        )
        warn([*doubts, *record.notes])


def _print_samples(preview: Preview) -> None:
    cells = preview.plan.cells
    anchored = next((cell for cell in cells if cell.source), cells[0])
    blind = (cell for cell in cells if cell.strategy == "blind" and preview.plan.about.audit)
    for cell in dict.fromkeys([cells[0], anchored, next(blind, anchored)]):
        arm = cell.arm if cell.strategy == "none" else f"{cell.arm}, {cell.strategy}"
        print_sentences([f"Sample prompt: {cell.question}, {cell.source or 'any source'}, {arm}"])
        _print_prompt(cell.prompt)
        print()
    if preview.provisional and any(cell.arm == "calibration" for cell in cells):
        print("The anchor above is a stand-in: calibration sets the real ones.\n")


def _print_prompt(prompt: Prompt) -> None:
    if prompt.parent:
        _print_prompt(prompt.parent)
        print("  assistant: (its reply)")
    for speaker, text in spoken(prompt.turn.as_json()):
        shown = shortened(text.rstrip("\n"), _LONGEST_SAMPLE)
        print(f"  {speaker}: " + shown.replace("\n", "\n    "))


def _print_numbers(record: AuditRecord, found: list[Matches]) -> None:
    for matches in found:
        print_sentences([f"`{matches.name}` is found in {count(matches.cases_with, 'case')}:"])
        for case, text in matches.examples:
            print(printable(f"  {' '.join(case.split())}: {text}"))
        if without := matches.cases_without:
            print_sentences([f"{count(len(without), 'case')} without it: {listing(without)}."])
        print()
    alone = [number for number in record.numbers if number.depth != "screen"]
    screened = [name for n in record.numbers if n.depth == "screen" for name in n.members]
    lines = [f"Numbers to vary: {listing((n.name for n in alone), _MOST_NAMES)}"] if alone else []
    lines += [f"Moved with `{n.name}`: {listing(n.copies, _MOST_NAMES)}" for n in alone if n.copies]
    if screened:
        lines.append(f"{len(screened):,} to screen in groups: {listing(screened, _MOST_NAMES)}")
    print_sentences(lines)
    print()


def _calls(fewest: int, most: int) -> str:
    return f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"


def _cost(low: float | None, high: float | None) -> str:
    return dollars(high) if not high else f"{dollars(low)} to {dollars(high)}"


def _total(fewest: list[Estimate], most: list[Estimate]) -> str:
    least_calls, most_calls = (sum(each.calls for each in end) for end in (fewest, most))
    unknown = [each.model for each in most if each.high is None]
    low = sum(each.low or 0 for each in fewest)
    high, ceiling = sum(each.high or 0 for each in most), sum(each.ceiling or 0 for each in most)
    parts = [f"{count(most_calls, 'call')} to make."]
    if least_calls != most_calls:
        parts = [f"{_calls(least_calls, most_calls)} calls to make: it stops once it has settled."]
    if high:
        parts.append(
            f"{'Models with a known price' if unknown else 'They'} should cost {_cost(low, high)}, "
            f"allowing for reasoning, and {dollars(ceiling)} if every reply ran to its cap."
        )
    if unknown:
        parts.append(f"The price of {listing(unknown)} is unknown; a study can state it.")
    return " ".join([*parts, "Nothing was sent."])
