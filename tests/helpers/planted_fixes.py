"""Runs a fix against a planted model, and then the gate that it names."""

import json

from planted_claims import PROMPT, Planted, claims

import unanchor


def honest(count=12):
    """The quote is the truth, and the claim is 10% to 30% above it."""
    return [case | {"truth": case["quote"]} for case in claims(count)]


def follows(quote, claimed, _):
    return {"payout": claimed or quote}


def as_text(reply):
    return lambda text, rng: said if isinstance(said := reply(text, rng), str) else json.dumps(said)


def fixed(reply, prompt=PROMPT, cases=None, **options):
    """The fix, with the prompts that were sent in `asked` and its own gate in `gated()`."""
    planted, options = Planted(as_text(reply)), {"gate": "claimed"} | options
    if cases is None and "{" in str(prompt):
        cases, options = honest(), {"max_shift": 0.25} | options  # at which 12 cases can pass
    fix = unanchor.fix_prompt(prompt, cases, model=planted.model(), out="out", **options)
    own = ("strategies", "candidate", "weight", "may_change", "only")
    shared = {name: value for name, value in options.items() if name not in own}

    def gated():
        given = {"prompt": prompt, "fix": "out"}
        if "fixed-prompt" in fix.gate:
            given = {"prompt": fix.files[0]}
        model = Planted(as_text(reply)).model()
        return unanchor.audit_prompt(
            cases=cases, model=model, only=shared["gate"], **given, **shared
        )

    fix.asked, fix.gated = planted.asked, gated
    return fix


def notes(table):
    return dict(table["strategy", "note"].rows())
