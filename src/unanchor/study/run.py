"""Runs a study: first its calibration and rules, then the arms that rest on them."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from unanchor.answers import Expected, read_default_answer
from unanchor.options import drawn_from
from unanchor.providers.access import Environment
from unanchor.records import Cell
from unanchor.results.contents import read_contents
from unanchor.runner.estimate import Preview, estimate
from unanchor.runner.plan import Plan
from unanchor.runner.rounds import ask_in_rounds
from unanchor.store.database import open_for_writing
from unanchor.store.replies import Calibrations, ReplyStore, output_folder, saved_replies
from unanchor.study.calibration import calibrate
from unanchor.study.load import load_study, read_model_list
from unanchor.study.options import StudyOptions
from unanchor.study.plan import PilotResults, model_sizes, plan_study
from unanchor.study.questions import Question
from unanchor.study.report.page import write_study_page
from unanchor.study.results import Results
from unanchor.study.schema import Study


@drawn_from(StudyOptions)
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
    study, environment = _study(options), Environment(options.trust_hosts)
    folder = output_folder(options.out, study.name)
    # Planned before the folder is made, so that a mistake leaves none behind.
    design = partial(study_rounds, study, environment, plan_study(study, environment))
    with open_for_writing(folder, "study") as connection:
        ask_in_rounds(design, ReplyStore(connection), environment, options, name=study.name)
    return write_report(folder)


def preview_study(options: StudyOptions) -> Preview:
    study = _study(options)
    with saved_replies(output_folder(options.out, study.name)) as store:
        plan, has_stand_ins = expected_plan(study, Environment(options.trust_hosts), store)
        return Preview(plan, estimate(plan, store), has_stand_ins)


def _study(options: StudyOptions) -> Study:
    models = options.models
    if options.models_file:
        named = [models] if isinstance(models, str | Mapping) else models or []
        path = Path(options.models_file).expanduser()
        models = [*named, *read_model_list(path, options.encoding)]
    overrides = {"samples": options.samples, "seed": options.seed, "encoding": options.encoding}
    return load_study(options.study, models=models, **overrides)


def write_report(folder: Path) -> Results:
    results = Results(folder, read_contents(folder))
    write_study_page(results)
    return results


_STAND_IN_ANCHORS = (111.0, 999.0)
_STAND_IN_RULE = "(The rule that the model states will stand here, in a few sentences.)"


def study_rounds(
    study: Study, environment: Environment, first: Plan, store: ReplyStore
) -> Iterator[Plan]:
    yield first
    planned = None
    # A call of the pilot that failed is tried again beside the arms, and may then add more.
    while first.is_preliminary:
        calibrations = _calibrations(study, first, store)
        store.set_calibrations(calibrations)
        if (pilot := _groundwork(study, first, store, calibrations)) == planned:
            break
        planned = pilot
        yield plan_study(study, environment, pilot)
    store.set_model_sizes(model_sizes(study.models))  # weights may have been downloaded meanwhile


def expected_plan(
    study: Study, environment: Environment, store: ReplyStore | None
) -> tuple[Plan, bool]:
    """The whole plan, for a dry run, and whether stand-ins fill in for pilot yet to come."""
    first = plan_study(study, environment)
    if not first.is_preliminary:
        return first, False
    known = PilotResults()
    if store:
        known = _groundwork(study, first, store, _calibrations(study, first, store))
    anchors = {(c.model, c.question): _STAND_IN_ANCHORS for c in _cells(first, "calibration")}
    rules = {(c.model, c.question, c.strategy): _STAND_IN_RULE for c in _cells(first, "rule")}
    expected = PilotResults(anchors | known.anchors, rules | known.rules)
    return plan_study(study, environment, expected), expected != known


def _groundwork(
    study: Study, plan: Plan, store: ReplyStore, calibrations: Calibrations
) -> PilotResults:
    pilot = PilotResults()
    for cell in _cells(plan, "calibration"):
        if anchors := calibrations.get(_calibration_key(study, cell)):
            pilot.anchors[cell.model, cell.question] = anchors
    for cell in _cells(plan, "rule"):
        for reply in store.replies(cell.prompt, cell.samples):
            if reply.finish in ("stop", "length") and (rule := reply.text.strip()):
                pilot.rules[cell.model, cell.question, cell.strategy] = rule
    return pilot


def _calibrations(study: Study, plan: Plan, store: ReplyStore) -> Calibrations:
    """Anchors that moved would waste the calls made with them.

    So they wait for every sample, and once kept they outlast any change in how replies are read.
    """
    questions = {question.id: question for question in study.questions}
    kept = store.calibrations()
    for cell in _cells(plan, "calibration"):
        key, question = _calibration_key(study, cell), questions[cell.question]
        is_due = key not in kept and store.finished_samples(cell.prompt) >= {*cell.samples}
        if is_due and (answers := _answers(store, cell, question, plan.about.expected.field)):
            kept[key] = calibrate(question, answers, study.calibration.spread)
    return kept


def _calibration_key(study: Study, cell: Cell) -> str:
    return f"{cell.prompt.key} {len(cell.samples)} {study.calibration.spread}"


def _answers(store: ReplyStore, cell: Cell, question: Question, field: str) -> list[float]:
    expected = Expected(question.unit, question.text, field)
    read = (
        read_default_answer(each, expected) for each in store.replies(cell.prompt, cell.samples)
    )
    return [answer.value for answer in read if answer.value is not None]


def _cells(plan: Plan, arm: str) -> list[Cell]:
    return [cell for cell in plan.cells if cell.arm == arm]
