"""The command that finds a fix."""

import typer

from unanchor.cli.commands import AsJson, DryRun, command_for
from unanchor.cli.output import UNFINISHED, say
from unanchor.fix.options import FixOptions

_EXIT_CODES = {"fixed": 0, "blended": 0, "not needed": 0, "nothing helps": 1}


@command_for(FixOptions)
def fix(options: FixOptions, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Try strategies on your prompt, and write out one that works."""
    from unanchor.cli.previews import show_preview
    from unanchor.cli.showing import show_results
    from unanchor.fix.run import fix_prompt, preview_fix

    if dry_run:
        show_preview(preview_fix(options), as_json)
        return
    results = fix_prompt(**vars(options))
    show_results(results, as_json)
    for path in results.files:
        label = "For Fix.load" if path.suffix == ".json" else "Revised prompt"
        say(f"{label}: {path}")
    if results.files:
        say(f"Its gate: {results.gate}")
    raise typer.Exit(_EXIT_CODES.get(results.outcome, UNFINISHED))
