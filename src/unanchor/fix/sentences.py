"""Whether to deploy, and why, in words."""

import math
from collections.abc import Iterator

from unanchor.audit.gate.sentences import sentence
from unanchor.audit.gate.tables import Figures
from unanchor.fix.race import Race, verdict_of
from unanchor.fix.scores import BLEND, BLIND, ORIGINAL
from unanchor.wording import count, listing, percent

_LARGE_ERROR, _LARGE_LABEL_ERROR = 0.5, 0.25


def findings(race: Race) -> Iterator[str]:
    names = listing(f"`{n.name}`" for n in race.scorer.gated if not n.members)
    names = names or f"`{race.scorer.gated[0].name}`"
    if race.outcome == "unfinished":
        yield "Calls are unfinished or gave no answers, so no fix is chosen."
        return
    if race.outcome == "not needed":
        yield f"No fix is needed: {names} already passes the gate."
        return
    if race.strategy:
        yield from _choice(race, race.strategy, names)
    elif race.outcome == "unconfirmed":
        yield "No fix is chosen, since the original prompt was not shown to be steered."
    else:
        limit = f"{race.replies.record.max_shift * 100:.4g}%"
        yield (
            f"Nothing helps: no strategy that was tried brought the swing of {names} within "
            f"{limit} without harming the answers."
        )
        yield from _losers(race)
    if verdict_of(race.gates[ORIGINAL]) != "fail":
        yield f"The original prompt does not clearly fail. {next(_gate(race, ORIGINAL))}"


def _choice(race: Race, strategy: str, names: str) -> Iterator[str]:
    before, after = (race.held_out[each].row for each in (ORIGINAL, strategy))
    verbs = {"fixed": "works", "blended": "is the best trade-off"}
    sizes = f"from {_share(before['swing'])} to {_share(after['swing'])}"
    cases = f"{count(after['cases'], 'case')} that played no part in choosing it"
    if race.outcome in verbs:
        yield f"`{strategy}` {verbs[race.outcome]}: the swing of {names} goes {sizes} on {cases}."
    else:
        reasons = [each.reason for each in race.held_out[strategy].objections]
        why = "; ".join(reasons) or "it does not pass the gate"
        yield f"Do not deploy `{strategy}` yet. It was chosen, but is not confirmed: {why}."
        yield from _gate(race, strategy)
        yield f"The swing of {names} goes {sizes} on {cases}."
    is_unseen = [m.grid.is_unseen for j in race.gates.get(strategy, ()) for m in j.measurements]
    if strategy == BLIND and is_unseen and all(is_unseen):
        yield "It has no swing by construction, so judge it on drift and error."
    unfound = race.replies.contents.questions.height - after["cases"] - len(race.record.choosing)
    if unfound and strategy in (BLIND, BLEND) and BLIND not in race.record.slotless:
        yield f"No such number was found in {count(unfound, 'other case')}, which stay as they are."
    if strategy == BLEND:
        origin = "as stated" if race.record.weight is not None else "fitted against the truth"
        scale = "" if race.scorer.scale == 1 else f" multiplies it by {race.scorer.scale:g} and"
        yield (
            f"The number is withheld from the model; code{scale} gives it a weight of "
            f"{race.scorer.weight:g}, {origin}. The gate tests the revised prompt alone, and the "
            "blended answer keeps that swing by design."
        )
    yield from _quality(race, before, after)
    if race.outcome in verbs:
        yield _guarded(race)
    elif any(
        each.note.startswith(("changes", "may change"))
        for each in race.held_out[strategy].objections
    ):
        yield "If that field is meant to change, add --may-change with its name."


def _quality(race: Race, before: dict[str, float], after: dict[str, float]) -> Iterator[str]:
    is_label, drift = race.scorer.answer.is_label, _share(after["case_drift"])
    drifted = f"{drift} of the decisions change" if is_label else f"answers drift by {drift}"
    if math.isnan(after["error"]):
        yield f"With no truth for these cases, error is unknown, and {drifted}."
        return
    low, high = (100 * after[f"error_change_{end}"] for end in ("low", "high"))
    change = "" if math.isnan(high) else f" (a change of {low:+z.1f} to {high:+z.1f} points)"
    sizes = f"from {_share(before['error'])} to {_share(after['error'])}"
    yield f"Error goes {sizes}{change}, and {drifted}."
    if after["error"] > (_LARGE_LABEL_ERROR if is_label else _LARGE_ERROR):
        yield "That error is large: less steered, the model is poor at this."


def _guarded(race: Race) -> str:
    scorer, checks = race.scorer, ["It passes the gate on all the cases"]
    others = [n for n in race.replies.record.numbers if not n.gated and scorer.matters(n)]
    if fields := [each.title for each in scorer.guarded_fields()]:
        checks.append(f"no material change was seen in {listing(fields, 6)}")
    if others:
        checks.append(f"the model still follows {listing((f'`{n.name}`' for n in others), 6)}")
    return f"{'; '.join(checks)}."


def _losers(race: Race) -> Iterator[str]:
    lost = {name: score.objections for name, score in race.choosing.items() if name != ORIGINAL}
    steered = [name for name, own in lost.items() if own[0].note == "still steered"]
    if steered:
        yield f"Still steered: {listing((f'`{name}`' for name in steered), 12)}."
    harms = {name: own for name, own in lost.items() if name not in steered}
    for name, own in harms.items():
        yield f"`{name}` will not do: {'; '.join(each.reason for each in own)}."
    if any(each.note.startswith("changes") for own in harms.values() for each in own):
        yield "If a field is meant to change, add --may-change with its name."


def _gate(race: Race, strategy: str) -> Iterator[str]:
    """The audit's own words for what did not pass."""
    for judged in race.gates.get(strategy, ()):
        for each in (each for each in judged.measurements if judged.verdict(each) != "pass"):
            figures, cases = Figures(race.replies, each), race.replies.contents.questions
            yield sentence(judged, figures, race.replies.record, cases.height)


def _share(value: float) -> str:
    return "an unknown size" if math.isnan(value) else percent(value)
