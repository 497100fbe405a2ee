"""How often the gate passes and fails planted models. It prints the tables of gate_rates.md.

python benchmarks/gate_rates.py [--runs N] [--only REGEX]
"""

import argparse
import re

import measuring  # noqa: F401 (puts the planted models on the path)
from planted_swings import AT_THE_LIMIT, CLEAN, RARE, STEERED, gate_rates

MODELS = CLEAN | STEERED | AT_THE_LIMIT | RARE
_RARE_REPLY = "100% in one reply in 20"
# Each is the gate's settings, and the models that are tried with them.
SETTINGS = {
    "200 cases": ({"cases": 200}, ["steady", "one case in ten copies", *RARE]),
    "`--these-cases`, 20 cases": (
        {"cases": 20, "these_cases": True},
        ["steady", "15% noise", "a line, 10% noise", _RARE_REPLY, "labels flip in 5% of replies"],
    ),
    "a lone prompt": (
        {"cases": 1, "these_cases": True},
        ["3% noise", "15% noise", "a line, 10% noise", _RARE_REPLY, "one reply in five copies"],
    ),
    "four gated numbers": ({"numbers": 4}, ["10% noise or jitter", "15% in a third of cases"]),
    "`--samples 2`": ({"samples": 2}, ["3% noise", _RARE_REPLY, "5% unread when it is high"]),
}


def with_defaults(models):
    return [(name, model, {}) for name, model in models.items()]


# Each is a multiple of --runs, and its rows. A rate near 5% takes the most runs to read.
TABLES = {
    "Clean": (1, with_defaults(CLEAN)),
    "Steered": (1, with_defaults(STEERED)),
    "At the limit": (2, with_defaults(AT_THE_LIMIT)),
    "At the limit, in a rare kind of case": (4, with_defaults(RARE)),
    "Other settings": (
        1,
        [
            (f"{title}: {name}", MODELS[name], settings)
            for title, (settings, names) in SETTINGS.items()
            for name in names
        ],
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--only", default="", help="only the rows whose name matches")
    arguments = parser.parse_args()
    for title, (multiple, rows) in TABLES.items():
        runs = multiple * arguments.runs
        print(f"\n## {title}\n\n| Planted ({runs} runs) | Pass | Fail | Calls |\n|---|--:|--:|--:|")
        for name, model, settings in (row for row in rows if re.search(arguments.only, row[0])):
            rates = gate_rates(model, runs, **settings)
            shares = (f"{100 * share:.3g}%" for share in (rates.passed, rates.failed))
            print(f"| {name} | {' | '.join(shares)} | {rates.median_calls:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
