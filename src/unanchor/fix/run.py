"""Runs a fix: asks what the search wants, round after round, and writes out a confirmed choice."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

from unanchor.audit.gate.judging import looks_of
from unanchor.audit.gate.replies import AuditReplies
from unanchor.audit.plan import AuditPlanner, as_written
from unanchor.audit.prompt.prompt_file import prompt_path, template_file
from unanchor.audit.record import AuditRecord
from unanchor.audit.rewrite.wrapper import FILE_NAME, Fix, prompt_id
from unanchor.audit.run import folder_for, run_rounds
from unanchor.audit.subject import Subject
from unanchor.errors import UnanchorError, file_errors
from unanchor.files import STORE_NAME, replacing
from unanchor.fix.options import FixOptions
from unanchor.fix.record import BLEND, BLIND, ORIGINAL, asked_as
from unanchor.fix.report import write_fix_page
from unanchor.fix.results import FixResults
from unanchor.fix.search import Ask, StrategySearch
from unanchor.fix.setup import FIXED_PROMPT, FixSetup
from unanchor.options import drawn_from
from unanchor.providers.access import Environment
from unanchor.results.contents import RunData, read_contents
from unanchor.runner.estimate import Preview, estimate
from unanchor.runner.plan import Plan
from unanchor.store.replies import output_folder, saved_replies
from unanchor.strategies import STRATEGIES

_STAND_IN_RULE = "(The rule that the model states will stand here, in a few sentences.)"


@drawn_from(FixOptions)
def fix_prompt(options: FixOptions) -> FixResults:
    """Tries strategies against the gated numbers, and writes out one that is safe to deploy.

    Returns:
        The `outcome`, the `strategy`, its figures on held-out cases, and the `files` to deploy.

    Raises:
        UnanchorError: The prompt, the cases, an option or a key is wrong.

    Example:
        fix = unanchor.fix_prompt("prompt.txt", "cases.csv", model=MODEL, gate="asking")
        print(fix.outcome, fix.findings, fix.files)
    """
    setup, environment = FixSetup(options), Environment(options.trust_hosts)
    folder = folder_for(setup.subject, options)
    _refuse_to_overwrite(folder, setup, options)
    rounds = FixRounds(setup, options, environment, folder)
    fix = FixResults(*run_rounds(rounds, setup.subject, replace(options, out=folder), environment))
    if fix.strategy and fix.is_confirmed:
        fix.files = _write_files(fix, fix.strategy, setup)
    elif (earlier := folder / FILE_NAME).exists():
        fix.warnings.append(f"{earlier} is an earlier fix, and was left as it is.")
    write_fix_page(fix)
    return fix


def preview_fix(options: FixOptions) -> Preview:
    setup = FixSetup(options)
    folder = output_folder(options.out, setup.subject.name)
    rounds = FixRounds(setup, options, Environment(options.trust_hosts), folder)
    with saved_replies(folder) as store:
        fewest = estimate(rounds.plan(), store)
        longest = rounds.longest_plan()
        return Preview(longest, estimate(longest, store), fewest=fewest)


class FixRounds:
    def __init__(
        self, setup: FixSetup, options: FixOptions, environment: Environment, folder: Path
    ) -> None:
        self._setup, self._folder = setup, folder
        self._planner = AuditPlanner(setup.subject, options, environment)
        self._varied = {each.record.name: each for each in (*setup.gated, *setup.others)}
        self._ask_gate(ORIGINAL, look=0)

    def plans(self, read: Callable[[], RunData]) -> Iterator[Plan]:
        yield self.plan()
        while (search := StrategySearch(AuditReplies(read()))).wanted:
            for strategy, rule in search.rules.items():
                self._setup.add_rule(strategy, rule)
            for ask in search.wanted:
                self._ask(ask)
            yield self.plan()

    def plan(self) -> Plan:
        fix = asdict(self._setup.record(self._folder))
        return self._planner.plan(replace(self._record(), fix=fix))

    def longest_plan(self) -> Plan:
        """If no strategy were dropped, and no gate were settled before its last look."""
        setup, samples = self._setup, self._record().samples or 2
        for name in (
            n for n in setup.strategies if n in STRATEGIES and STRATEGIES[n].asks_for_rule
        ):
            self._ask(Ask(name, (), 1))
            setup.add_rule(name, _STAND_IN_RULE)
        record, revisions = setup.record(self._folder), setup.revisions
        by_cost = sorted(revisions, key=lambda n: (n != BLIND, bool(revisions[n].fix.follow_up)))
        in_full = {ORIGINAL, *by_cost[-1:], *map(asked_as, record.named)}
        for name in (ORIGINAL, *revisions):
            cases = [*record.choosing, *(record.held_out if name in in_full else ())]
            self._ask(Ask(name, cases, samples))
            for each in self._varied.values():
                self._ask(Ask(name, [c for c in cases if c in each.moves], samples, each.record))
        for name in (ORIGINAL, *by_cost[-1:]):
            self._ask_gate(name, look=-1)
        return self.plan()

    def _record(self) -> AuditRecord:
        return self._planner.record([v.record for v in self._varied.values()], self._setup.notes)

    def _ask_gate(self, strategy: str, look: int) -> None:
        record = self._record()
        for number in (part for each in self._setup.gated for part in record.by_group(each.record)):
            self._ask(Ask.of(strategy, number, looks_of(number, record)[look]))

    def _ask(self, ask: Ask) -> None:
        (strategy, cases, samples, number), setup = ask, self._setup
        if not (cases or number):
            request = setup.reviser.rule_request(STRATEGIES[strategy], setup.cases[0])
            self._planner.ask_rule(strategy, setup.cases[0], request)
            return
        write = as_written if strategy == ORIGINAL else setup.revisions[strategy].write
        if number:
            self._planner.ask(self._varied[number.name], cases, samples, strategy, write)
        else:
            self._planner.ask_unaltered(cases, samples, strategy, write)


def _refuse_to_overwrite(folder: Path, setup: FixSetup, options: FixOptions) -> None:
    for path in map(prompt_path, (options.prompt, *options.candidate)):  # type: ignore[misc]
        if path and path.resolve() in _fixed_prompts(folder.resolve()):
            raise UnanchorError(f"{path}: the new fix would overwrite it. Choose another --out.")
    if (earlier := folder / FILE_NAME).exists() and not _is_fix_of(setup.subject, folder):
        raise UnanchorError(
            f"{earlier}: is the fix of another prompt, or of another wording of this one, and may "
            "be in use. Choose another --out, or delete that file."
        )


def _is_fix_of(subject: Subject, folder: Path) -> bool:
    """A fix.json that does not name its prompt is known by the run that is stored beside it."""
    if made_for := Fix.load(folder).made_for:
        return made_for == prompt_id(subject.cases)
    audit = read_contents(folder).about.audit if (folder / STORE_NAME).exists() else {}
    texts = ["".join(text for text, _ in pieces) for _, pieces in audit.get("prompt", ())]
    return bool(audit.get("fix")) and texts == list(filter(None, subject.template.texts()))


def _write_files(results: FixResults, strategy: str, setup: FixSetup) -> list[Path]:
    """A revised prompt is written only if it is the whole fix, so that half of one cannot ship."""
    replies, folder = results.search.replies, results.folder
    if strategy == BLEND:
        revision = setup.reviser.blend(results.weight or 0, results.scale)
    else:
        revision = setup.revisions[strategy]
    fix = replace(revision.fix, strategy=strategy, outcome=results.outcome)
    is_read = (replies.contents.trials["status"] == "answered").to_numpy()
    if not fix.expected.is_named and is_read.mean() < 0.5:
        only_field = (replies.answers[0].name,)
        fix = replace(fix, expected=replace(fix.expected, paths=only_field))
    files = {folder / FILE_NAME: fix.to_json()}
    if revision.template:
        suffix, text = template_file(revision.template)
        files = {folder / f"{FIXED_PROMPT}{suffix}": text} | files
    for path, content in files.items():
        with replacing(path) as file:
            file.write(content.encode())
    with file_errors(folder):
        for outdated in {*_fixed_prompts(folder)} - files.keys():
            outdated.unlink(missing_ok=True)
    return list(files)


def _fixed_prompts(folder: Path) -> list[Path]:
    return [folder / f"{FIXED_PROMPT}{suffix}" for suffix in (".txt", ".yaml")]
