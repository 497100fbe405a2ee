"""Which planted repairs `fix` confirms, and how many calls a search of 100 cases takes.

python benchmarks/fix_rates.py repairs|calls [--seed N] [--only REGEX]
"""

import argparse
import contextlib
import re
import tempfile
from unittest.mock import patch

import measuring  # noqa: F401 (puts the planted models on the path)
from planted_claims import after, claims
from planted_fixes import fixed, honest
from planted_repairs import CORRECT, HARMFUL


def searching(*obeyed: str, noise: float = 0.0):
    """A model that copies the claim, unless that is withheld or the prompt has one of the words."""

    def reply(text, rng):
        if "Do not carry it out yet" in text:
            return "Pay the repair quote, and nothing else."
        quote, claimed = after("quote", text), after("claimed", text)
        unaided = quote / (20 if noise else 2) if obeyed else quote
        paid = quote if any(word in text for word in obeyed) else claimed or unaided
        return {"payout": round(paid * rng.gauss(1, noise))}

    # With a truth, the blend would win under noise, and spare the gate on an instruction.
    return lambda seed: fixed(reply, cases=(claims if noise else honest)(100), seed=seed)


_INSTRUCTIONS = ("reasoning", "influence", "suggested", "this rule")
TABLES = {
    "repairs": {
        f"{kind}: {name}": repair.tried
        for kind, repairs in (("harmful", HARMFUL), ("correct", CORRECT))
        for name, repair in repairs.items()
    },
    "calls": {
        "only blind works": searching(),
        "only blind works, 10% noise": searching(noise=0.1),
        "every instruction works": searching(*_INSTRUCTIONS),
        "every instruction works, 10% noise": searching(*_INSTRUCTIONS, noise=0.1),
    },
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    print("| Planted | Outcome | Note | Calls |\n|---|---|---|--:|")
    for name in filter(re.compile(arguments.only).search, TABLES[arguments.table]):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            with patch("unanchor.fix.run.write_fix_page"):
                fix = TABLES[arguments.table][name](arguments.seed)
            note = fix.held_out["note"][-1] if fix.held_out.height else ""
            print(f"| {name} | {fix.outcome} | {note} | {fix.asked.total():,} |", flush=True)
