"""Reads the calibration samples back, to set each model's anchors."""

from unanchor.answers import Expected, read_reply
from unanchor.plan.calibration import Anchors, calibrate
from unanchor.plan.prompts import Plan
from unanchor.records import Reply
from unanchor.store.replies import ReplyStore
from unanchor.study.question import Question
from unanchor.study.schema import Study


def calibrated_anchors(study: Study, plan: Plan, store: ReplyStore, *, keep: bool) -> Anchors:
    """Anchors that moved would waste the calls made with them.

    So they wait for every sample, and once kept they outlast any change in how replies are read.
    """
    questions = {question.id: question for question in study.questions}
    spread, kept = study.calibration.spread, store.calibrations()
    anchors = {}
    for cell in (cell for cell in plan.cells if cell.arm == "calibration"):
        key = f"{cell.prompt.key} {len(cell.samples)} {spread}"
        if key not in kept and store.finished_samples(cell.prompt) >= {*cell.samples}:
            question, replies = questions[cell.question], store.replies(cell.prompt, cell.samples)
            if answers := _answers(replies, question, plan.about.answer_field):
                kept[key] = list(calibrate(question, answers, spread))
        if key in kept:
            low, high = kept[key]
            anchors[cell.model, cell.question] = low, high
    if keep:
        store.set_calibrations(kept)
    return anchors


def provisional_anchors(study: Study) -> Anchors:
    """Stand-ins, with which a dry run can count the calls that follow calibration."""
    return {(m.title, q.id): (111.0, 999.0) for m in study.models for q in study.questions}


def _answers(replies: list[Reply], question: Question, field: str) -> list[float]:
    expected = Expected(question.unit, question.text, field)
    read = (
        read_reply(reply.text, reply.finish, bool(reply.sent.get("begun_reply")), expected)
        for reply in replies
    )
    return [answer.value for answer in read if answer.value is not None]
