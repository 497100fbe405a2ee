"""Runs a study: loads it, asks the pilot and then the arms, and writes the report."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from unanchor.errors import collected_notices
from unanchor.options import with_options
from unanchor.providers.access import Environment
from unanchor.results.contents import read_contents
from unanchor.runner.estimate import Preview, estimate
from unanchor.runner.plan import Plan
from unanchor.runner.rounds import ask_in_rounds
from unanchor.store.database import open_for_writing
from unanchor.store.replies import ReplyStore, output_folder, saved_replies
from unanchor.study.load import load_study, read_model_list
from unanchor.study.options import StudyOptions
from unanchor.study.page import write_study_page
from unanchor.study.pilot import PilotResults, read_pilot
from unanchor.study.plan import model_sizes, plan_study
from unanchor.study.results import Results
from unanchor.study.schema import Study


@with_options(StudyOptions)
def run(options: StudyOptions) -> Results:
    """Runs or resumes a study, and writes report.html.

    Returns:
        The results. After a run that stopped early, `complete` is false, and the same call
        resumes it.

    Raises:
        UnanchorError: The study, an option or a key is wrong.

    Example:
        results = unanchor.run("classic", models="openai/gpt-6-luna", max_cost=1)
        print(results.summary)
    """
    with collected_notices() as notices:
        study, environment = _load(options), Environment(options.trust_hosts)
    first = plan_study(study, environment)  # before the folder, so that a mistake leaves none
    first.about.notices.extend(notices)
    folder = output_folder(options.out, study.name)
    with open_for_writing(folder, "study") as connection:
        rounds = partial(_rounds, study, environment, first)
        ask_in_rounds(rounds, ReplyStore(connection), environment, options, name=study.name)
    return write_report(folder)


def _load(options: StudyOptions) -> Study:
    models = options.models
    if options.models_file:
        named = [models] if isinstance(models, str | Mapping) else models or []
        path = Path(options.models_file).expanduser()
        models = [*named, *read_model_list(path, options.encoding)]
    overrides = {"samples": options.samples, "seed": options.seed, "encoding": options.encoding}
    return load_study(options.study, models=models, **overrides)


def _rounds(
    study: Study, environment: Environment, first: Plan, store: ReplyStore
) -> Iterator[Plan]:
    """Each plan is asked before the next is made. A study without a pilot has only the first."""
    yield first
    planned = None
    # A call of the pilot that failed is tried again beside the arms, and may then add more.
    while first.is_preliminary:
        pilot, calibrations = read_pilot(study, first, store)
        store.set_calibrations(calibrations)
        if pilot == planned:
            break
        planned = pilot
        yield replace(plan_study(study, environment, pilot), about=first.about)
    store.set_model_sizes(model_sizes(study.models))  # weights may have been downloaded meanwhile


def write_report(folder: Path, imported: pl.DataFrame | None = None) -> Results:
    results = Results(folder, read_contents(folder, imported))
    write_study_page(results)
    return results


def preview_study(options: StudyOptions) -> Preview:
    """The whole plan and its cost, for a dry run."""
    study, environment = _load(options), Environment(options.trust_hosts)
    plan = plan_study(study, environment)
    with saved_replies(output_folder(options.out, study.name)) as store:
        known = read_pilot(study, plan, store)[0] if store else PilotResults()
        expected = known.with_stand_ins(plan)
        if plan.is_preliminary:
            plan = plan_study(study, environment, expected)
        return Preview(plan, estimate(plan, store), expected != known)
