"""Finding a fix for a prompt, and writing it out."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

from unanchor.audit.gate.judging import looks_of
from unanchor.audit.gate.replies import AuditReplies
from unanchor.audit.numbers.variation import Variation
from unanchor.audit.plan import AuditPlanner, as_written
from unanchor.audit.prompt.prompt_file import prompt_path, template_file
from unanchor.audit.rewrite.wrapper import FILE_NAME
from unanchor.audit.run import folder_for, run_rounds
from unanchor.errors import UnanchorError, file_errors
from unanchor.files import replacing
from unanchor.fix.entrants import Entrants
from unanchor.fix.gating import FIXED_PROMPT
from unanchor.fix.options import FixOptions
from unanchor.fix.race import HEAT_SAMPLES, RULE, Ask, Race
from unanchor.fix.report import write_fix_page
from unanchor.fix.results import FixResults
from unanchor.fix.scores import BLEND, BLIND, ORIGINAL, asked_as
from unanchor.options import drawn_from
from unanchor.providers.access import Environment
from unanchor.results.contents import RunData
from unanchor.runner.estimate import Preview, estimate
from unanchor.runner.plan import Plan
from unanchor.store.replies import output_folder, saved_replies
from unanchor.strategies import STRATEGIES


@drawn_from(FixOptions)
def fix_prompt(options: FixOptions) -> FixResults:
    """Races strategies against the gated numbers, and writes out the one that it chooses.

    Returns:
        The `outcome`, the `strategy`, its figures on held-out cases, and the `files` to deploy.

    Raises:
        UnanchorError: The prompt, the cases, an option or a key is wrong.

    Example:
        fix = unanchor.fix_prompt("prompt.txt", "cases.csv", model=MODEL, gate="asking")
        print(fix.outcome, fix.findings, fix.files)
    """
    entrants, environment = Entrants(options), Environment(options.trust_hosts)
    folder = folder_for(entrants.subject, options)
    for path in map(prompt_path, (options.prompt, *options.candidate)):  # type: ignore[misc]
        if path and path.resolve() in _fixed_prompts(folder.resolve()):
            raise UnanchorError(f"{path}: the new fix would overwrite it. Choose another --out.")
    rounds = FixRounds(entrants, options, environment, folder)
    fix = FixResults(
        *run_rounds(rounds, entrants.subject, replace(options, out=folder), environment)
    )
    if fix.strategy:
        fix.files = _write_files(fix, fix.strategy, entrants)
    elif (earlier := folder / FILE_NAME).exists():
        fix.warnings.append(f"{earlier} is an earlier fix, and was left as it is.")
    write_fix_page(fix)
    return fix


def preview_fix(options: FixOptions) -> Preview:
    entrants = Entrants(options)
    folder = output_folder(options.out, entrants.subject.name)
    rounds = FixRounds(entrants, options, Environment(options.trust_hosts), folder)
    with saved_replies(folder) as store:
        fewest = estimate(rounds.plan(), store)
        longest = rounds.longest_plan()
        return Preview(longest, estimate(longest, store), fewest=fewest)


def _write_files(results: FixResults, strategy: str, entrants: Entrants) -> list[Path]:
    """A revised prompt is written only if it is the whole fix, so that half of one cannot ship."""
    replies, folder = results._race.replies, results.folder
    if strategy == BLEND:
        revision = entrants.reviser.blend(results.weight or 0, results.scale)
    else:
        revision = entrants.revisions[strategy]
    fix = replace(revision.fix, strategy=strategy)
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


_STAND_IN_RULE = "(The rule that the model states will stand here, in a few sentences.)"


class FixRounds:
    def __init__(
        self, entrants: Entrants, options: FixOptions, environment: Environment, folder: Path
    ) -> None:
        self._entrants, self._options, self._folder = entrants, options, folder
        self._planner = AuditPlanner(entrants.subject, options, environment)
        self._varied = {each.record.name: each for each in (*entrants.gated, *entrants.others)}
        for varied in entrants.gated:
            self._ask_look(ORIGINAL, varied, 0)

    def plans(self, read: Callable[[], RunData]) -> Iterator[Plan]:
        while True:
            yield self.plan()
            race = Race(AuditReplies(read()))
            if not race.wanted:
                return
            if race.rule and RULE not in self._entrants.revisions:
                self._entrants.add_rule(race.rule)
            for ask in race.wanted:
                self._ask(ask)

    def plan(self) -> Plan:
        entrants = self._entrants
        record = self._planner.record([v.record for v in self._varied.values()], entrants.notes)
        return self._planner.plan(replace(record, fix=asdict(entrants.record(self._folder))))

    def longest_plan(self) -> Plan:
        """If no strategy were dropped, and no gate were settled before its last look."""
        entrants, samples = self._entrants, self._options.samples or HEAT_SAMPLES
        if RULE in entrants.strategies:
            self._ask(Ask(RULE, (), 1))
            entrants.add_rule(_STAND_IN_RULE)
        record, revisions = entrants.record(self._folder), entrants.revisions
        dearest = max(
            revisions, key=lambda name: (name != BLIND, bool(revisions[name].fix.follow_up))
        )
        in_full = {ORIGINAL, dearest, *map(asked_as, record.named)}
        for name in (ORIGINAL, *revisions):
            cases = [*record.choosing, *(record.held_out if name in in_full else ())]
            self._ask(Ask(name, cases, samples))
            for varied in self._varied.values():
                self._ask(
                    Ask(name, [c for c in cases if c in varied.moves], samples, varied.record)
                )
        for varied in entrants.gated:
            for name in (ORIGINAL, dearest):
                self._ask_look(name, varied, -1)
        return self.plan()

    def _ask_look(self, strategy: str, varied: Variation, position: int) -> None:
        look = looks_of(varied.record, self._planner.record([], []))[position]
        self._ask(Ask(strategy, list(varied.moves)[: look.cases], look.samples, varied.record))

    def _ask(self, ask: Ask) -> None:
        entrants = self._entrants
        if ask.strategy == RULE and not ask.cases and not ask.number:
            case = entrants.cases[0]
            self._planner.ask_rule(
                RULE, case, entrants.reviser.rule_request(STRATEGIES[RULE], case)
            )
            return
        unaltered = Variation(entrants.gated[0].record, {case: [()] for case in ask.cases})
        varied = self._varied[ask.number.name] if ask.number else unaltered
        write = as_written if ask.strategy == ORIGINAL else entrants.revisions[ask.strategy].write
        self._planner.ask(varied, ask.cases, ask.samples, ask.strategy, write)
