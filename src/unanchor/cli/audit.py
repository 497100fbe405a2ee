"""The command that audits and gates a prompt."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from unanchor.audit.options import AuditOptions
from unanchor.cli.commands import AsJson, DryRun, command_for
from unanchor.cli.output import EXIT_CODES, UNFINISHED
from unanchor.errors import UnanchorError
from unanchor.files import check_outputs, is_stream, replacing

JunitFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")]
MarkdownFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a Markdown summary.")
]


def _withdraw_earlier_verdict(**given: Any) -> None:
    """Leaves no verdict in the page or the files for CI, until this run has reached one.

    That also finds a path that cannot be written, before any call is paid for.
    """
    from unanchor.audit.report.ci import UNFINISHED_JUNIT, UNFINISHED_MARKDOWN
    from unanchor.audit.run import withdraw_page

    inputs = (str(given[name]).partition(".py:") for name in ("prompt", "cases", "model"))
    files = [Path(name + suffix.rstrip(":")) for name, suffix, _ in inputs]
    junit, markdown = given["junit"], given["markdown"]
    check_outputs({"--junit": junit, "--markdown": markdown}, files)
    if given["dry_run"]:
        return
    withdraw_page(given["prompt"], given["model"], given["fix"], given["out"])
    for path, content in ((junit, UNFINISHED_JUNIT), (markdown, UNFINISHED_MARKDOWN)):
        if path and not is_stream(path):
            with replacing(path) as file:
                file.write(content)


@command_for(AuditOptions, _withdraw_earlier_verdict)
def audit(
    options: AuditOptions,
    context: typer.Context,
    junit: JunitFile = None,
    markdown: MarkdownFile = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Find which numbers in your own prompt steer the answer."""
    from unanchor.audit.report.ci import junit_xml, markdown_summary
    from unanchor.audit.run import audit_prompt, preview_audit
    from unanchor.cli.previews import show_preview
    from unanchor.cli.showing import show_results

    source = context.get_parameter_source("max_shift")
    if source and source.name == "COMMANDLINE" and not options.gate:
        raise UnanchorError("--max-shift checks nothing without a gate. Add --gate NAME.")
    if dry_run:
        with redirect_stdout(sys.stderr):  # the user's own code may print
            preview = preview_audit(options)
        show_preview(preview, as_json)
        return
    with redirect_stdout(sys.stderr):
        results = audit_prompt(**vars(options))
    for path, render in ((junit, junit_xml), (markdown, markdown_summary)):
        if path:
            with replacing(path) as file:
                file.write(render(results))
    show_results(results, as_json)
    ungated = 0 if results.complete else UNFINISHED
    raise typer.Exit(EXIT_CODES[results.verdict] if results.verdict else ungated)
