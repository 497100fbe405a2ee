"""An audit as a study: each case is a question, and each number a source."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

from unanchor.audit.cases import Case
from unanchor.audit.settings import AuditSettings
from unanchor.audit.subject import Subject
from unanchor.audit.template import Template, text_of
from unanchor.plan.prompts import ModelPlan, Plan, refuse_oversized
from unanchor.providers.access import Environment
from unanchor.providers.identity import model_identity
from unanchor.records import About, Arm, Cell, QuestionFacts
from unanchor.study.model import Model


def plan_audit(
    subject: Subject,
    revisions: Mapping[str, Template],
    model: Model,
    settings: AuditSettings,
    environment: Environment,
) -> Plan:
    """`revisions` are further strategies to try, beside the prompt as it stands."""
    arms = len(subject.cases) + 2 * sum(len(number.values) for number in subject.numbers)
    refuse_oversized(subject.name, arms * (1 + len(revisions)), settings.samples)
    is_function = model.provider == "function"
    identity = (
        {"name": model.name} if is_function else model_identity(model, environment, settings.seed)
    )
    model_plan = ModelPlan(model, identity, subject.temperature, settings.max_tokens)
    recorded = {
        "numbers": [asdict(number) for number in subject.numbers],
        "max_shift": settings.max_shift,
        "samples": settings.samples,
        "has_cases": subject.has_cases,
        "prompt": [
            [each.message.role, [[text_of(p, {}), getattr(p, "name", None)] for p in each.pieces]]
            for each in subject.template.passages
        ],
    }
    about = About(
        subject.name,
        "audit",
        answer_field=settings.answer_field,
        answer_pattern=settings.answer_pattern,
        decimal_comma=settings.decimal == "comma",
        audit=recorded,
    )
    questions = [QuestionFacts(c.id, unit=settings.unit, truth=c.truth) for c in subject.cases]
    plan = Plan(about, questions, [model_plan])
    samples = range(settings.samples)
    for case in subject.cases:
        revised = {strategy: each.filled(case.cells) for strategy, each in revisions.items()}
        for strategy, prompt in ({"none": case.prompt} | revised).items():
            for source, arm, anchor, changes in _arms(subject, case):
                last = model_plan.add(case.id, prompt.script(changes), samples)
                labels = (model.title, case.id, source, strategy, "prompt")
                plan.cells.append(Cell(*labels, arm, anchor, None, last, samples))
    return plan


def _arms(
    subject: Subject, case: Case
) -> Iterator[tuple[str | None, Arm, float | None, dict[str, str]]]:
    yield None, "control", None, {}
    spots = case.prompt.spots()
    for number in subject.numbers:
        if number.sent and case.id in number.values:
            _, low, high = number.values[case.id]
            yield number.name, "low", low, {number.name: spots[number.name].write(low)}
            yield number.name, "high", high, {number.name: spots[number.name].write(high)}
