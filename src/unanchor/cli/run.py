import typer

from unanchor.cli.commands import AsJson, DryRun, command_for
from unanchor.cli.output import UNFINISHED
from unanchor.study.options import StudyOptions


@command_for(StudyOptions)
def run(options: StudyOptions, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Run or resume a study, and write its report."""
    from unanchor.cli.previews import show_preview
    from unanchor.cli.showing import show_results
    from unanchor.study.run import preview_study
    from unanchor.study.run import run as run_study

    if dry_run:
        show_preview(preview_study(options), as_json)
        return
    results = run_study(**vars(options))
    show_results(results, as_json)
    raise typer.Exit(0 if results.complete else UNFINISHED)
