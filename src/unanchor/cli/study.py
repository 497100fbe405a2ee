"""The commands that run, import, compare and copy studies."""

from pathlib import Path
from typing import Annotated

import typer

from unanchor.cli.commands import AsJson, DryRun, command_for
from unanchor.cli.output import EXIT_CODES, UNFINISHED, print_json, say, warn
from unanchor.study.options import ImportOptions, StudyOptions
from unanchor.wording import count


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


def studies() -> None:
    """List the bundled studies."""
    import textwrap

    from unanchor.study.load import bundled_studies, load_study
    from unanchor.wording import count

    for name in bundled_studies():
        study = load_study(name)
        sizes = f"{count(len(study.questions), 'question')}, {count(study.samples, 'sample')}"
        line = f"{name:<12} {study.description} ({sizes})"
        print(textwrap.fill(line, 80, subsequent_indent=" " * 13))
    print("\nRun one with `unanchor run NAME --model M`; copy one with `unanchor init NAME`.")


def init(
    study: Annotated[
        str, typer.Argument(metavar="STUDY", help="A bundled study, or an example to audit.")
    ] = "demo",
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="[default: STUDY.yaml, or a folder STUDY]")
    ] = None,
) -> None:
    """Write an editable copy of a bundled study or audit example."""
    from unanchor.study.copies import write_copy

    written = write_copy(study, out)
    say(f"Wrote {', '.join(map(str, written))}")


@command_for(ImportOptions)
def import_(options: ImportOptions, as_json: AsJson = False) -> None:
    """Take in replies or answers collected elsewhere."""
    from unanchor.api import import_trials
    from unanchor.cli.showing import show_results

    show_results(import_trials(**vars(options)), as_json)


def compare(
    before: Annotated[Path, typer.Argument(metavar="A", help="The earlier run's folder.")],
    after: Annotated[Path, typer.Argument(metavar="B", help="The later run's folder.")],
    max_change: Annotated[
        float | None,
        typer.Option(metavar="X", help="Gate: no view of anchoring moves by this much."),
    ] = None,
    max_increase: Annotated[
        float | None,
        typer.Option(metavar="X", help="Gate: no view of anchoring grows by this much."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Pair two runs by question, and give the change in index."""
    from unanchor import api
    from unanchor.report.terminal import print_sentences
    from unanchor.study.page import print_by_condition

    result = api.compare(before, after, max_change=max_change, max_increase=max_increase)
    if as_json:
        print_json(result.to_dict())
    else:
        print_sentences(result.findings)
        print_by_condition(result.changes, ["before", "after", "change", "interval", "verdict"])
        if more := result.changes["more_questions"].drop_nulls().to_list():
            needed = count(max(more), "more question")
            print_sentences([f"If these figures hold, about {needed} would settle it."])
    warn(result.warnings)
    if result.verdict:
        raise typer.Exit(EXIT_CODES[result.verdict])
    if result.changes["change"].has_nulls():
        raise typer.Exit(UNFINISHED)
