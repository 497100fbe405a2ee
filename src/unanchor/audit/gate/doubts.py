"""What stands between a small swing and a pass, each with its remedy."""

from collections.abc import Iterator

import numpy as np

from unanchor.audit.gate.fields import IN_PROSE
from unanchor.audit.gate.judgement import Judgement, Measurement
from unanchor.audit.gate.replies import AuditReplies
from unanchor.audit.gate.yardsticks import disbelieves_every_probe, size_in_years
from unanchor.audit.record import UNALTERED
from unanchor.wording import count, listing, quantity


def _reads_boilerplate(replies: AuditReplies) -> bool:
    (answer,), trials = replies.answers, replies.contents.trials
    is_read = ~np.isnan(answer.by_trial)
    is_constant = answer.name == IN_PROSE and len(set(answer.by_trial[is_read])) == 1
    is_prose = trials["reply"].filter(is_read).str.contains(r"\pL{3}").any()
    differs = trials["reply"].filter(is_read).n_unique() > 1
    return bool(replies.record.has_cases and is_constant and is_prose and differs)


def _doubts_of_scale(measurement: Measurement, replies: AuditReplies) -> Iterator[str]:
    """A move that is real, and small beside the answer's size, may still be all that matters."""
    grid, field = measurement.grid, measurement.field
    answers, own = grid.answers(field), grid.values[:, UNALTERED]
    is_by_size = replies.probed(grid, field).yardsticks is None
    is_large_in_years = measurement.swing.low * size_in_years(answers) > replies.record.max_shift
    if is_by_size and is_large_in_years and not replies.unit:
        yield (
            f"{field.title} looks like a year, and if it is one it moves far. Add --unit year, or "
            "the unit that it has"
        )
    elif grid.number.is_single and disbelieves_every_probe(grid.values, answers):
        yield (
            f"the cases have only {quantity(own.min())} to {quantity(own.max())}, and the model "
            "seems to heed those and disbelieve every probe. Try likelier ones with --values"
        )


def doubts(judgement: Judgement, replies: AuditReplies) -> Iterator[str]:
    number = judgement.number
    if replies.is_unanswered and (replies.contents.trials["status"] != "failed").all():
        yield "hardly any reply could be read. Name the answer with --answer or --labels"
        return
    if replies.is_unfinished or judgement.next_look:
        yield "some calls are unfinished, and the same command resumes them"
    for each in judgement.measurements:
        if each.swing.verdict == "pass" and each.swing.low > 0 and not each.field.is_label:
            yield from _doubts_of_scale(each, replies)
    yield from number.unmoved
    for failed in (*number.failed_controls, *replies.record.failed_controls):
        yield f"{failed.detail} {failed.remedy}".removesuffix(".")
    if number.untested and number.sent:
        yield (
            f"{count(number.untested, 'case')} seem to show it in a form that could not be varied. "
            "Name it in all of them with --find"
        )
    if number.sent and not replies.contents.about.expected.is_named:
        if judgement.moved:
            fields = listing(each.field.title for each in judgement.moved)
            option = judgement.moved[0].field.option
            yield f"in the reply, it moves {fields}. Name what matters, as with {option}"
        elif judgement.unclear and replies.record.samples == 1:
            fields = listing(each.field.title for each in judgement.unclear)
            yield (
                f"one sample cannot tell whether it moves {fields} in the reply. Raise --samples, "
                "or name what matters with --answer"
            )
        elif _reads_boilerplate(replies):
            yield (
                "the replies differ but the number read from them never does, so it may not be "
                "their answer. Name the answer with --answer or --labels"
            )
    if not (replies.record.has_near_probes or judgement.measurements[0].grid.is_unseen):
        yield (
            "this folder's audit only halved and doubled the number. Run it again, which reuses "
            "its replies"
        )
