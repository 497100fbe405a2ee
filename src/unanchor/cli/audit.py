import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from unanchor.audit.options import AuditOptions
from unanchor.cli.commands import AsJson, DryRun, command_for
from unanchor.cli.output import EXIT_CODES, UNFINISHED
from unanchor.errors import UnanchorError
from unanchor.files import check_outputs, replacing

JunitFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")]
MarkdownFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a Markdown summary.")
]


@command_for(AuditOptions)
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
    inputs = (
        str(given).partition(".py:") for given in (options.prompt, options.cases, options.model)
    )
    files = [Path(name + suffix.rstrip(":")) for name, suffix, _ in inputs]
    check_outputs({"--junit": junit, "--markdown": markdown}, files)
    if dry_run:
        with redirect_stdout(sys.stderr):  # the user's own code may print
            preview = preview_audit(options)
        show_preview(preview, as_json)
        return
    with redirect_stdout(sys.stderr):
        results = audit_prompt(**vars(options))
    show_results(results, as_json)
    for path, render in ((junit, junit_xml), (markdown, markdown_summary)):
        if path:
            with replacing(path) as file:
                file.write(render(results))
    ungated = 0 if results.complete else UNFINISHED
    raise typer.Exit(EXIT_CODES[results.verdict] if results.verdict else ungated)
