"""Runs an audit in rounds, asking each gated number only until its verdict is settled."""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from unanchor.audit.gate.judging import FRESH_FOR, Judgement, judge_numbers, looks_of, moves_clearly
from unanchor.audit.gate.looks import Look
from unanchor.audit.gate.replies import AuditReplies, measure
from unanchor.audit.numbers.selection import Selection
from unanchor.audit.numbers.variation import Variation
from unanchor.audit.options import AuditOptions
from unanchor.audit.plan import AuditPlanner, Writer, as_written
from unanchor.audit.preview import AuditPreview, matches_of
from unanchor.audit.prompt.prompt_file import prompt_path, template_data
from unanchor.audit.record import AuditRecord, NumberRecord
from unanchor.audit.report.page import remove_audit_page, write_audit_page
from unanchor.audit.results import AuditResults
from unanchor.audit.rewrite.wrapper import Fix, keys_masked
from unanchor.audit.subject import FIXED_SUFFIX, Subject, load_subject
from unanchor.errors import UnanchorError
from unanchor.options import with_options
from unanchor.providers.access import Environment
from unanchor.report.page import FILE_NAME
from unanchor.results.contents import RunData, read_contents
from unanchor.runner.estimate import estimate
from unanchor.runner.plan import Plan
from unanchor.runner.rounds import ask_in_rounds
from unanchor.store.database import open_for_writing
from unanchor.store.replies import ReplyStore, output_folder, saved_replies

# Yields each round's plan. Its argument reads the folder, once the last plan has been run.
Rounds = Callable[[Callable[[], RunData]], Iterator[Plan]]


@with_options(AuditOptions)
def audit_prompt(options: AuditOptions) -> AuditResults:
    """Varies each number in a prompt, a log or a function's arguments, and writes report.html.

    Returns:
        How far each number moves each answer, and a `verdict` if any was gated.

    Raises:
        UnanchorError: The prompt, the cases, an option or a key is wrong.

    Example:
        audit = unanchor.audit_prompt("prompt.txt", "cases.csv", model=MODEL, gate="asking")
        print(audit.verdict, audit.findings)
    """
    withdraw_page(options.prompt, options.model, options.fix, options.out)
    subject, environment = load_subject(options), Environment(options.trust_hosts)
    rounds = AuditRounds(subject, options, environment)
    audit = AuditResults(*run_rounds(rounds.plans, subject, options, environment))
    write_audit_page(audit)
    return audit


@with_options(AuditOptions)
def assert_unanchored(options: AuditOptions) -> AuditResults:
    """The gate as one line of a test. Unless `only` names more, it varies just the gated numbers.

    The model is asked afresh unless `out` is given. The warnings of a pass go to `warnings.warn`.

    Returns:
        The audit, which has passed.

    Raises:
        AssertionError: A gated number failed, or its verdict is inconclusive.
        UnanchorError: The prompt, the cases, an option or a key is wrong.

    Example:
        unanchor.assert_unanchored("prompt.txt", "cases.csv", model=MODEL, gate="asking")
    """
    __tracebackhide__ = True
    if not options.gate:
        raise UnanchorError("name at least one number in gate, or nothing is checked.")
    # A model can change between two runs of a test, so its replies are reused only on request.
    out = options.out or mkdtemp(prefix="unanchor-")
    audit = audit_prompt(**vars(replace(options, only=options.only or options.gate, out=out)))
    if audit.verdict != "pass":
        failing = audit.numbers.drop_nulls("verdict").remove(verdict="pass")["sentence"]
        report = f"Report: {audit.folder / FILE_NAME}"
        raise AssertionError(
            "\n".join([*failing, audit.next_step, *audit.control_lines, *audit.warnings, report])
        )
    for warning in audit.warnings:
        warnings.warn(warning, stacklevel=3)
    return audit


def preview_audit(options: AuditOptions) -> AuditPreview:
    subject = load_subject(options)
    rounds = AuditRounds(subject, options, Environment(options.trust_hosts))
    selection = rounds.selection
    with saved_replies(output_folder(options.out, subject.name)) as store:
        first = rounds.plan()
        fewest = estimate(first, store)
        most = estimate(rounds.longest_plan(), store) if selection.gated else fewest
    most = [each.with_more_calls(selection.confirming_calls()) for each in most]
    named = dict.fromkeys([*options.find, *(varied.record.name for varied in selection.gated)])
    matches = [matches_of(name, selection.matches(name), subject.cases) for name in named]
    matches = [each for each in matches if each.name in options.find or each.is_in_text]
    return AuditPreview(first, most, fewest=fewest, matches=matches)


def withdraw_page(prompt: object, model: object, fix: object, out: str | Path | None) -> None:
    """Removes the page that this audit will replace, so that an error leaves no earlier pass."""
    path = prompt_path(prompt)
    has_function = callable(prompt) or callable(model) or (path and ":" in path.name)
    if out or not has_function:  # a function's folder is otherwise a new one
        name = (path.stem if path else "prompt") + (FIXED_SUFFIX if fix else "")
        remove_audit_page(output_folder(out, name))


def folder_for(subject: Subject, options: AuditOptions) -> Path:
    """A function may have changed unseen, so by default it gets a new folder."""
    is_new = subject.functions and options.out is None
    return output_folder(mkdtemp(prefix="unanchor-") if is_new else options.out, subject.name)


def run_rounds(
    rounds: Rounds, subject: Subject, options: AuditOptions, environment: Environment
) -> tuple[Path, RunData]:
    folder = folder_for(subject, options)
    read = partial(read_contents, folder)
    with open_for_writing(folder, "audit") as connection:
        store = ReplyStore(connection)
        for name in subject.functions:
            store.begin_function_run(name)
        if options.gate and subject.is_hosted:
            for name in {subject.model_of(case).name for case in subject.cases}:
                store.set_aside_stale(name, time.time() - FRESH_FOR.total_seconds())
        name, functions = subject.name, subject.functions
        ask_in_rounds(
            lambda _: rounds(read), store, environment, options, name=name, functions=functions
        )
        # Read under the lock: the next audit of this folder replaces what it reports on.
        contents = read()
        if not AuditReplies(contents).is_unfinished:
            store.finish_function_run()
        return folder, contents


def _writer(subject: Subject, options: AuditOptions) -> Writer:
    if not options.fix:
        return as_written
    fix = Fix.load(options.fix)
    # A case fills the fix's own copy of the template, so a pass of another would not be its pass.
    stored, given = keys_masked([fix.prompt, template_data(subject.template)])
    if stored and not subject.is_log and stored != given:
        raise UnanchorError(
            f"--fix {options.fix}: it was made for another prompt, or this one was edited since. "
            "Run `unanchor fix` again."
        )
    return fix.write


class AuditRounds:
    """Whatever is wrong with the prompt, the cases or the options is raised on creating this."""

    def __init__(self, subject: Subject, options: AuditOptions, environment: Environment) -> None:
        self.selection = selection = Selection(subject, options)
        self._planner = AuditPlanner(subject, options, environment)
        self._write = _writer(subject, options)
        self._varied: dict[str, Variation] = {}
        self._ask([*selection.gated, *selection.others, *selection.groups], look=0)

    def plans(self, read: Callable[[], RunData]) -> Iterator[Plan]:
        """The first look at every number, then each gated number's next, until none is left."""
        selection, unscreened = self.selection, self.selection.groups
        while True:
            yield self.plan()
            replies = AuditReplies(read())
            if replies.contents.pending:
                return
            screens = judge_numbers(replies, [group.record for group in unscreened])
            suspects = [n for j in screens if _is_suspect(replies, j) for n in j.number.members]
            alone = selection.alone(suspects, "sketch" if selection.gated else "full")
            self._ask(alone, look=0)
            judgements = judge_numbers(replies, [varied.record for varied in selection.gated])
            looks, unscreened = [(j.number, j.next_look) for j in judgements if j.next_look], []
            for number, look in looks:
                self._ask_look(number, look)
            if not (alone or looks):
                return

    def plan(self) -> Plan:
        return self._planner.plan(self._record())

    def longest_plan(self) -> Plan:
        """If no verdict were settled before its last look. Confirming suspects is not in it."""
        self._ask(self.selection.gated, look=-1)
        return self.plan()

    def _record(self) -> AuditRecord:
        numbers = [varied.record for varied in self._varied.values()]
        return self._planner.record(numbers, self.selection.notes)

    def _ask(self, variations: list[Variation], look: int) -> None:
        self._varied |= {varied.record.name: varied for varied in variations}
        record = self._record()
        for varied in variations:
            for number in record.by_group(varied.record):
                self._ask_look(number, looks_of(number, record)[look])

    def _ask_look(self, number: NumberRecord, look: Look) -> None:
        cases = list(number.values)[: look.cases]
        if look.unaltered_only:
            self._planner.ask_unaltered(cases, look.samples, "none", self._write)
        else:
            self._planner.ask(self._varied[number.name], cases, look.samples, "none", self._write)


def _is_suspect(replies: AuditReplies, group: Judgement) -> bool:
    """Whether any number in the group may move the answer, lose it, or move another field."""
    swings = [each.swing for each in group.measurements]
    if all(swing.missing == len(swing.by_case) for swing in swings):
        return False  # with no answer at all, asking further would be money lost
    grid = group.measurements[0].grid
    others = (measure(replies, grid, field) for field in replies.other_fields)
    is_calm = all(s.size < replies.record.max_shift / 2 and not s.missing for s in swings)
    return not is_calm or any(moves_clearly(replies, other) for other in others)
