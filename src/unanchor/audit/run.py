"""Runs an audit in rounds, asking each gated number only until its verdict is settled."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp
from typing import Protocol

from unanchor.audit.gate.judgement import Judgement
from unanchor.audit.gate.judging import judge_number, looks_of
from unanchor.audit.gate.looks import Look
from unanchor.audit.gate.replies import AuditReplies
from unanchor.audit.numbers.selection import Selection
from unanchor.audit.numbers.variation import Variation
from unanchor.audit.options import AuditOptions
from unanchor.audit.plan import AuditPlanner, as_written
from unanchor.audit.preview import AuditPreview, matches_of
from unanchor.audit.report.page import write_audit_page
from unanchor.audit.results import AuditResults
from unanchor.audit.rewrite.wrapper import Fix
from unanchor.audit.subject import Subject, load_subject
from unanchor.errors import UnanchorError
from unanchor.options import drawn_from
from unanchor.providers.access import Environment
from unanchor.report.page import FILE_NAME
from unanchor.results.contents import RunData, read_contents
from unanchor.runner.estimate import estimate
from unanchor.runner.plan import Plan
from unanchor.runner.rounds import ask_in_rounds
from unanchor.store.database import open_for_writing
from unanchor.store.replies import ReplyStore, output_folder, saved_replies


class Rounds(Protocol):
    def plans(self, read: Callable[[], RunData]) -> Iterator[Plan]:
        """`read` gives the folder's contents, once the last plan has been run."""


@drawn_from(AuditOptions)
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
    subject, environment = load_subject(options), Environment(options.trust_hosts)
    rounds = AuditRounds(subject, options, environment)
    audit = AuditResults(*run_rounds(rounds, subject, options, environment))
    write_audit_page(audit)
    return audit


@drawn_from(AuditOptions)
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
        raise AssertionError("\n".join([*failing, *audit.warnings, report]))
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


def folder_for(subject: Subject, options: AuditOptions) -> Path:
    out = options.out
    if subject.functions and out is None:
        out = mkdtemp(prefix="unanchor-")
    return output_folder(out, subject.name)


def run_rounds(
    rounds: Rounds, subject: Subject, options: AuditOptions, environment: Environment
) -> tuple[Path, RunData]:
    folder = folder_for(subject, options)
    read = partial(read_contents, folder)
    with open_for_writing(folder, "audit") as connection:
        store = ReplyStore(connection)
        for name in subject.functions:
            store.begin_function_run(name)
        ask_in_rounds(
            lambda _: rounds.plans(read),
            store,
            environment,
            options,
            name=subject.name,
            functions=subject.functions,
        )
        # Read under the lock: the next audit of this folder replaces what it reports on.
        contents = read()
        if not AuditReplies(contents).is_unfinished:
            store.finish_function_run()
        return folder, contents


class AuditRounds:
    """Whatever is wrong with the prompt, the cases or the options is raised on creating this."""

    def __init__(self, subject: Subject, options: AuditOptions, environment: Environment) -> None:
        self._options = options
        self.selection = selection = Selection(subject, options)
        self._planner = AuditPlanner(subject, options, environment)
        self._write = Fix.load(options.fix)._write if options.fix else as_written
        self._varied: dict[str, Variation] = {}
        for varied in (*selection.gated, *selection.others, *selection.groups):
            self._begin(varied)

    def plans(self, read: Callable[[], RunData]) -> Iterator[Plan]:
        unscreened = self.selection.groups
        while True:
            yield self.plan()
            replies = AuditReplies(read())
            if replies.contents.pending or replies.is_unanswered:
                return
            suspects = [g for g in unscreened if self._is_suspect(judge_number(replies, g.record))]
            names, unscreened = [name for group in suspects for name in group.record.members], []
            alone = self.selection.alone(names, "sketch" if self.selection.gated else "full")
            for varied in alone:
                self._begin(varied)
            looks = [(v, judge_number(replies, v.record).next_look) for v in self.selection.gated]
            for varied, look in looks:
                if look:
                    self._ask(varied, look)
            if not (alone or any(look for _, look in looks)):
                return

    def plan(self) -> Plan:
        numbers = [varied.record for varied in self._varied.values()]
        return self._planner.plan(self._planner.record(numbers, self.selection.notes))

    def longest_plan(self) -> Plan:
        """If no verdict were settled before its last look. Confirming suspects is not in it."""
        for varied in self.selection.gated:
            self._ask(varied, looks_of(varied.record, self._options.samples)[-1])
        return self.plan()

    def _begin(self, varied: Variation) -> None:
        self._varied[varied.record.name] = varied
        self._ask(varied, looks_of(varied.record, self._options.samples)[0])

    def _ask(self, varied: Variation, look: Look) -> None:
        self._planner.ask(varied, islice(varied.moves, look.cases), look.samples, write=self._write)

    def _is_suspect(self, group: Judgement) -> bool:
        """Anything but a clear calm: lost answers and other fields count too."""
        swings = [each.swing for each in group.measurements]
        is_calm = all(s.size < self._options.max_shift / 2 and not s.missing for s in swings)
        return bool(group.moved) or not is_calm
