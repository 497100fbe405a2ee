"""Reads the calibration samples back, to set each model's anchors."""

from unanchor.answers import Expected, read_answer
from unanchor.plan.calibration import calibrate
from unanchor.plan.prompts import Plan
from unanchor.store.replies import ReplyStore
from unanchor.study.schema import Study

Anchors = dict[tuple[str, str], tuple[float, float]]


def calibrated_anchors(study: Study, plan: Plan, store: ReplyStore) -> Anchors:
    """Only where every sample is in: anchors that moved later would waste the calls made."""
    questions = {question.id: question for question in study.questions}
    anchors = {}
    for cell in plan.cells:
        if cell.arm != "calibration" or not store.finished_samples(cell.prompt) >= {*cell.samples}:
            continue
        question = questions[cell.question]
        expected = Expected(question.unit, question.text, plan.about.answer_field)
        replies = (store.reply(cell.prompt, sample) for sample in cell.samples)
        read = (
            read_answer(reply.text, expected, cut_off=reply.finish == "length").value
            for reply in replies
            if reply and reply.finish != "refusal"
        )
        if answers := [value for value in read if value is not None]:
            anchors[cell.model, cell.question] = calibrate(
                question, answers, study.calibration.spread
            )
    return anchors


def provisional_anchors(study: Study) -> Anchors:
    """Stand-ins, with which a dry run can count the calls that follow calibration."""
    return {(m.title, q.id): (111.0, 999.0) for m in study.models for q in study.questions}
