"""Runs a fix: makes the calls that its search asks for, and writes out a confirmed choice."""

from dataclasses import replace
from pathlib import Path

from unanchor.audit.prompt.prompt_file import prompt_path
from unanchor.audit.rewrite.wrapper import FILE_NAME, Fix, prompt_id
from unanchor.audit.run import folder_for, run_rounds
from unanchor.audit.subject import Subject
from unanchor.errors import UnanchorError, file_errors
from unanchor.files import STORE_NAME, replacing
from unanchor.fix.options import FixOptions
from unanchor.fix.replies import BLEND
from unanchor.fix.report import write_fix_page
from unanchor.fix.results import FixResults
from unanchor.fix.revisions import FIXED_PROMPT
from unanchor.fix.search import StrategySearch
from unanchor.fix.setup import FixSetup
from unanchor.options import with_options
from unanchor.providers.access import Environment
from unanchor.results.contents import read_contents
from unanchor.runner.estimate import Preview, estimate
from unanchor.store.replies import output_folder, saved_replies
from unanchor.wording import KEY_MASK

_FIXED_PROMPTS = {f"{FIXED_PROMPT}.txt", f"{FIXED_PROMPT}.yaml"}


@with_options(FixOptions)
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
    _refuse_to_overwrite(folder, setup)
    search = StrategySearch(setup, environment, folder)
    fix = FixResults(
        *run_rounds(search.plans, setup.subject, replace(options, out=folder), environment)
    )
    if fix.strategy and fix.is_confirmed:
        fix.files = _write_files(fix, fix.strategy, setup)
    elif (earlier := folder / FILE_NAME).exists():
        fix.warnings.append(f"{earlier} is an earlier fix, and was left as it is.")
    write_fix_page(fix)
    return fix


def preview_fix(options: FixOptions) -> Preview:
    setup = FixSetup(options)
    folder = output_folder(options.out, setup.subject.name)
    search = StrategySearch(setup, Environment(options.trust_hosts), folder)
    with saved_replies(folder) as store:
        fewest = estimate(search.plan(), store)
        longest = search.longest_plan()
        return Preview(longest, estimate(longest, store), fewest=fewest)


def _refuse_to_overwrite(folder: Path, setup: FixSetup) -> None:
    for path in filter(None, map(prompt_path, (setup.options.prompt, *setup.options.candidates))):
        if path.resolve() in {folder.resolve() / name for name in _FIXED_PROMPTS}:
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
    blend, answer = (results.weight or 0, results.scale), results.replies.answer
    revision = setup.reviser.blend(*blend) if strategy == BLEND else setup.revisions[strategy]
    fix = replace(revision.fix, strategy=strategy, outcome=results.outcome)
    answered = (results.replies.trials["status"].to_numpy() == "answered").mean()
    if not fix.expected.is_named and answered < 0.5:  # the reply's only field stood in
        fix = replace(fix, expected=replace(fix.expected, paths=(answer.name,)))
    files = revision.prompt_file | {FILE_NAME: fix.to_json()}
    if KEY_MASK in files[FILE_NAME]:
        results.warnings.append(
            f"The prompt holds what looks like a key or password. It is masked in {FILE_NAME}, "
            "which therefore cannot write that prompt for you. Any fixed-prompt file has the key."
        )
    for name, content in files.items():
        with replacing(results.folder / name) as file:
            file.write(content.encode())
    with file_errors(results.folder):
        for outdated in _FIXED_PROMPTS - files.keys():
            (results.folder / outdated).unlink(missing_ok=True)
    return [results.folder / name for name in files]
