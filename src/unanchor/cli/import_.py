from unanchor.cli.commands import AsJson, command_for
from unanchor.study.options import ImportOptions


@command_for(ImportOptions)
def import_(options: ImportOptions, as_json: AsJson = False) -> None:
    """Take in replies or answers collected elsewhere."""
    from unanchor.api import import_trials
    from unanchor.cli.showing import show_results

    show_results(import_trials(**vars(options)), as_json)
