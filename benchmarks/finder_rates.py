"""Measures what a `blind` fix does with requests that are not worded as its cases were.

Run: python benchmarks/finder_rates.py [FILE]
FILE is laid out like rewordings.yaml, the default. Exits with 1 if a number leaked, or if over
5% of the requests were refused.
"""

import random
import re
import sys
from collections import Counter
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import measuring  # noqa: F401  (it puts the tests' helpers on the path)
import yaml
from blinding import as_log, blind_fix

from unanchor import Fix

CASES = 60
MOST_REFUSED = 0.05
MARKED = re.compile(r"⟦(.*?)⟧")
FULL_MARK = re.compile(r"(?:/|out of )(?:5|10|100)\b")  # goes with a line that only labels a score
WITH_NUMBER = ("withheld", "withheld, with another", "refused", "leaked")
WITHOUT = ("sent as it was", "sent, with another withheld", "refused, with no number")


def cases_of(columns: dict) -> list[dict]:
    """A column is drawn from a range of whole numbers, or from wordings that use earlier ones."""
    rng, cases = random.Random(0), [{} for _ in range(CASES)]
    for case in cases:
        for name, given in columns.items():
            is_range = isinstance(given[0], int)
            case[name] = rng.randrange(*given) if is_range else rng.choice(given).format(**case)
    return cases


def as_messages(turns: list[dict], fill=lambda text: text) -> list[dict]:
    """A tool's result gets the call that it answers."""
    messages = []
    for role, text in (pair for turn in turns for pair in turn.items()):
        if role == "tool":
            call = {"id": "a", "type": "function", "function": {"name": "get", "arguments": "{}"}}
            messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": role, "content": fill(text)})
    return messages


def fix_of(application: dict) -> Fix:
    prompt, cases = application["prompt"], cases_of(application["columns"])
    if not application.get("as_log"):
        return blind_fix(as_messages(prompt), cases, **application["options"])

    def filled(case: dict) -> list[dict]:
        return as_messages(
            prompt, lambda text: re.sub(r"{{(\w+)}}", lambda m: str(case[m[1]]), text)
        )

    return blind_fix(as_log(map(filled, cases)), **application["options"])


def outcome(fix: Fix, turns: list[dict]) -> str:
    """Compares runs of digits, so that the product's own reading of numbers plays no part."""

    def digits(messages: list[dict]) -> Counter:
        text = FULL_MARK.sub("", " ".join(each["content"] for each in messages))
        return Counter(re.findall(r"\d+", text))

    rewritten = fix.rewrite(as_messages(turns, lambda text: MARKED.sub(r"\1", text)))
    sent = digits(rewritten.messages)
    wanted = digits(as_messages(turns, lambda text: MARKED.sub(" ", text)))
    names = WITH_NUMBER if MARKED.search(str(turns)) else WITHOUT
    if rewritten.unaccounted:
        return names[2]
    return "leaked" if sent - wanted else names[bool(wanted - sent)]


def measured(application: dict) -> Counter:
    """A rewording takes the place of `<>` in the request, or is a whole conversation."""
    fix, counts = fix_of(application), Counter()
    for rewording in application["rewordings"]:
        turns = rewording
        if isinstance(rewording, str):
            pairs = (pair for turn in application["request"] for pair in turn.items())
            turns = [{role: text.replace("<>", rewording)} for role, text in pairs]
        counts[result := outcome(fix, turns)] += 1
        if result not in (WITH_NUMBER[0], WITHOUT[0]):
            print(f"{result}: {rewording!r}", file=sys.stderr)
    return counts


def main() -> int:
    path = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("rewordings.yaml")
    applications = yaml.safe_load(path.read_text(encoding="utf-8"))
    with TemporaryDirectory() as folder, chdir(folder):
        rows = {name: measured(application) for name, application in applications.items()}
    total = rows["all"] = sum(rows.values(), Counter())
    for names in (WITH_NUMBER, WITHOUT):
        print(f"\n| application | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
        for application, counts in rows.items():
            print(f"| {application} | {' | '.join(str(counts[name]) for name in names)} |")
    requests = sum(total[name] for name in WITH_NUMBER)
    return int(total["leaked"] > 0 or total["refused"] > MOST_REFUSED * requests)


if __name__ == "__main__":
    sys.exit(main())
