from pathlib import Path
from typing import Annotated, Any

import typer

from unanchor.cli import options as o
from unanchor.cli.output import EXIT_CODES, UNFINISHED
from unanchor.errors import UnanchorError

_PASSED_ON = (
    *("max_shift", "only", "all_numbers", "samples", "temperature", "max_tokens", "seed"),
    *("answer_field", "answer_pattern", "unit", "begin_reply", "decimal"),
    *("concurrency", "timeout", "max_cost"),
)


def audit(
    context: typer.Context,
    prompt: o.Prompt,
    cases: o.Cases = None,
    model: o.OneModel = None,
    out: o.Out = None,
    gate: o.Gate = None,
    max_shift: o.MaxShift = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Vary only this and the gated numbers.")
    ] = None,
    all_numbers: Annotated[
        bool, typer.Option("--all-numbers", help="Vary numbering, dates and versions too.")
    ] = False,
    values: o.Values = None,
    ranges: o.Ranges = None,
    answer_field: o.AnswerField = "",
    answer_pattern: o.AnswerPattern = "",
    unit: o.Unit = "",
    begin_reply: o.BeginReply = "",
    samples: o.Samples = None,
    temperature: o.Temperature = None,
    max_tokens: o.MaxTokens = None,
    seed: o.Seed = None,
    decimal: o.Decimal = None,
    concurrency: o.Concurrency = None,
    timeout: o.Timeout = None,
    max_cost: o.MaxCost = None,
    trust_host: o.TrustHost = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a Markdown summary.")
    ] = None,
    dry_run: o.DryRun = False,
    as_json: o.AsJson = False,
) -> None:
    """Find which numbers in your own prompt steer the answer."""
    from unanchor.api import audits, preview
    from unanchor.audit.ci import junit_xml, markdown_summary
    from unanchor.cli.showing import show_preview, show_results
    from unanchor.files import replacing

    if max_shift is not None and not gate:
        raise UnanchorError("--max-shift checks nothing without a gate. Add --gate NAME.")
    options = library_options(context.params)
    if dry_run:
        show_preview(preview.preview_audit(prompt, cases, model, gate or (), out, options), as_json)
        return
    results = audits.audit_prompt(prompt, cases, model=model, gate=gate or (), out=out, **options)
    for path, render in ((junit, junit_xml), (markdown, markdown_summary)):
        if path:
            with replacing(path) as file:
                file.write(render(results))
    show_results(results, as_json)
    ungated = 0 if results.complete else UNFINISHED
    raise typer.Exit(EXIT_CODES[results.verdict] if results.verdict else ungated)


def library_options(given: dict[str, Any]) -> dict[str, Any]:
    """The options that `audit` and `fix` share, as the library takes them."""
    return {name: given[name] for name in _PASSED_ON if name in given} | {
        "values": o.pairs(given["values"], "--values"),
        "ranges": o.pairs(given["ranges"], "--range"),
        "trust_hosts": given["trust_host"],
        "progress": True,
    }
