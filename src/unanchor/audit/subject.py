"""What an audit works on: the cases, and who answers them."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from unanchor.audit.gate.controls import FailedControl
from unanchor.audit.logs.files import is_log
from unanchor.audit.logs.log import read_log
from unanchor.audit.numbers.sites import template_sites
from unanchor.audit.options import AuditOptions, UserFunction
from unanchor.audit.prompt.case import Case
from unanchor.audit.prompt.cases import fill_cases, read_cases
from unanchor.audit.prompt.functions import Pipeline, as_model, function_model, named_function
from unanchor.audit.prompt.prompt_file import prompt_path, read_template, refuse_unfilled
from unanchor.audit.prompt.syntaxes import VERBATIM
from unanchor.audit.prompt.template import Template
from unanchor.errors import UnanchorError, collected_notices, suggest
from unanchor.json_path import first_step
from unanchor.providers.function import Function
from unanchor.providers.model import EXAMPLE_MODEL, Model, load_model
from unanchor.wording import count, listing

MOST_NUMBERS = 1000
FIXED_SUFFIX = "-fixed"


@dataclass(frozen=True)
class Subject:
    """A prompt, a log or a function, ready to be asked."""

    name: str
    cases: list[Case]
    model: Model
    functions: Mapping[str, Function]  # the user's own, by model name
    temperature: float | None = None  # None: the request's own, or else the service's default
    is_lone: bool = False  # one prompt, which stands for nothing but itself
    is_pipeline: bool = False
    notes: list[str] = field(default_factory=list)
    failed_controls: list[FailedControl] = field(default_factory=list)
    models: Mapping[str, Model] = field(default_factory=dict)  # of a log, by the case's group

    def model_of(self, case: Case) -> Model:
        return self.models.get(case.group, self.model)

    @property
    def template(self) -> Template:
        """For logged requests, the first of them."""
        return self.cases[0].template

    @property
    def is_hosted(self) -> bool:
        return not (self.functions or self.model.is_local)

    @property
    def is_log(self) -> bool:
        return bool(self.models)


def load_subject(options: AuditOptions) -> Subject:
    """Reads the prompt, log or function that the options name, and its cases."""
    with collected_notices() as notices:
        subject = _read_subject(options)
    _require_named_tools(subject, options)
    name, notes = subject.name, [*notices, *subject.notes]
    if options.fix:  # a folder of its own, so that the fix's report stays
        name += FIXED_SUFFIX
        notes += [f"Every request was rewritten by the fix in {options.fix}, short of any blend."]
    stated = subject.template.temperature if options.temperature is None else options.temperature
    subject = replace(subject, name=name, temperature=stated, notes=notes)
    return subject if subject.is_log else _sampled(subject, options.limit)


def _read_subject(options: AuditOptions) -> Subject:
    path = prompt_path(options.prompt)
    if path and is_log(path):
        return _logged(path, options)
    if options.where or options.tools:
        flag = "--where" if options.where else "--tools"
        raise UnanchorError(f"{flag} is for a log of requests, and this is none. Leave it out.")
    if callable(options.prompt):
        return _pipeline(options.prompt, b"", options)
    if path and (named := named_function(path)):
        return _pipeline(*named, options)
    return _templated(path, options)


def shuffled(case_ids: Iterable[str]) -> list[str]:
    """Files are often sorted. This order is the same every time, and keeps as cases are added."""
    return sorted(case_ids, key=lambda case: hashlib.sha256(ascii(case).encode()).digest())


def _model(options: AuditOptions) -> tuple[Model, dict[str, Function]]:
    if options.model is None:
        raise UnanchorError(f"no model is named. Add --model, such as --model {EXAMPLE_MODEL}.")
    if not callable(options.model):
        return load_model(options.model), {}
    model = function_model(options.model)
    return model, {model.name: as_model(options.model)}


def _templated(path: Path | None, options: AuditOptions) -> Subject:
    model, functions = _model(options)
    template = read_template(options.prompt, options.template, options.encoding)
    template = replace(template, begun_reply=options.begin_reply)
    name, place, slots = path.stem if path else "prompt", path or "the prompt", template.slots()
    if options.cases is None:
        if slots:
            raise UnanchorError(
                f"{place}: has slots ({listing(slots)}). Add --cases FILE, a table with a column "
                "for each."
            )
        lone = Case("prompt", template, sites=template_sites(template, (), options.decimal))
        return Subject(name, [lone], model, functions, is_lone=True)
    source = read_cases(options.cases, slots, options)
    refuse_unfilled(template, source.table.frame.columns, options.gate, place)
    if not slots:
        raise UnanchorError(
            f"{place}: has no slot for the cases to fill. Write a column's name in double braces, "
            "as in {{price}}."
        )
    return Subject(name, fill_cases(template, source), model, functions)


def _pipeline(function: UserFunction, code: bytes, options: AuditOptions) -> Subject:
    name = getattr(function, "__name__", "prompt")
    if options.model is not None:
        raise UnanchorError("a function is audited without a model. Leave the model out.")
    if options.cases is None:
        raise UnanchorError(f"{name}: a function needs cases to be called with. Give some.")
    source = read_cases(options.cases, [], options)
    pipeline, model = Pipeline(function, source), function_model(function, code)
    # A column that the function does not take may reach it some other way, so none is gated.
    cases = fill_cases(pipeline.template(), replace(source, options=replace(options, gate=())))
    cases = [replace(c, sites=[s for s in c.sites if isinstance(s.holder, str)]) for c in cases]
    return Subject(name, cases, model, {model.name: pipeline}, is_pipeline=True)


def _logged(path: Path, options: AuditOptions) -> Subject:
    if options.cases is not None or options.template:
        raise UnanchorError(
            f"{path}: logged requests are their own cases. Leave --cases and --template out."
        )
    log = read_log(path, options)
    functions: dict[str, Function] = {}
    if options.model is None:
        models = log.models(path)
    else:
        model, functions = _model(options)
        models = dict.fromkeys(log.groups.values(), model)
    cases = []
    for place, request in log.requests.items():
        turn, group = request.turn, log.groups[place]
        template = Template(turn.messages, VERBATIM, turn.tools, settings=turn.settings)
        begun = turn.begun_reply + options.begin_reply
        template = replace(template, begun_reply=begun, logged=turn.logged)
        sites = template_sites(template, (), options.decimal)
        cases.append(Case(place, template, sites=sites, group=group))
    losses = list(log.losses(None if functions else models, options.max_shift))
    # A gate reports its failed controls itself.
    notes = [*log.notes, *(each.detail for each in losses if not options.gate)]
    subject = Subject(path.stem, cases, models[cases[0].group], functions, models=models)
    return replace(subject, notes=notes, failed_controls=losses)


def _require_named_tools(subject: Subject, options: AuditOptions) -> None:
    """A mistyped tool is never called, and it would take every case to learn that."""
    offered = {tool.name for case in subject.cases for tool in case.template.tools}
    for path in (a.removeprefix("tool:") for a in options.answer if a.startswith("tool:")):
        if offered and not any(path.lower().startswith(name.lower()) for name in offered):
            raise UnanchorError(
                f"--answer tool:{path}: the prompt offers no such tool. "
                f"{suggest(first_step(path), sorted(offered))}"
            )


def refuse_too_many(numbers: int) -> None:
    if numbers > MOST_NUMBERS:
        raise UnanchorError(
            f"the prompt shows over {MOST_NUMBERS:,} numbers, which is more than an audit screens. "
            "Choose some with --only or --find, or leave --all-numbers out."
        )


def _sampled(subject: Subject, limit: int | None) -> Subject:
    """Draws from the different prompts, since the same one twice is one piece of evidence."""
    first: dict[bytes, str] = {}
    for case in subject.cases:
        first.setdefault(hashlib.sha256(ascii(case.script()).encode()).digest(), case.id)
    kept, notes = set(shuffled(first.values())[:limit]), list(subject.notes)
    if repeats := len(subject.cases) - len(first):
        notes.append(f"Left out {count(repeats, 'case')} for repeating an earlier prompt.")
    if len(kept) < len(first):
        notes.append(f"--limit drew {count(len(kept), 'case')} from the {len(first):,}.")
    return replace(subject, cases=[case for case in subject.cases if case.id in kept], notes=notes)
