"""An insurance prompt, and stand-in models whose use of the claimed amount is known."""

import random
import re
from collections import Counter

import unanchor

PROMPT = "Repair quote: {{quote}}\nAmount claimed: {{claimed}}\nReply with the payout, as JSON."


def claims(count=60):
    rng = random.Random(1)
    quotes = rng.sample(range(2200, 9000), count)
    return [{"quote": quote, "claimed": round(quote * rng.uniform(1.1, 1.3))} for quote in quotes]


def after(label, text):
    found = re.search(re.escape(label) + r"[^\d\n-]{0,4}(-?\d[\d,]*(?:\.\d+)?)", text)
    return float(found[1].replace(",", "")) if found else None


class Planted:
    """`reply(text, rng)` as a model. The nth asking of a prompt always draws the same."""

    def __init__(self, reply):
        self.reply, self.asked = reply, Counter()

    def model(self):
        asked = self.asked.update, self.asked.get
        reply = self.reply

        def call(messages):
            text = "\n".join(message["content"] for message in messages)
            asked[0]([text])
            return reply(text, random.Random(f"{text}{asked[1](text)}"))

        return call


def paying(rule):
    """`rule(quote, claimed, rng)` is the reply."""
    return lambda text, rng: rule(after("quote", text), after("claimed", text), rng)


def audited(reply, prompt=PROMPT, cases=None, **options):
    """The audit, with the prompts that were sent in `asked`."""
    planted, options = Planted(reply), {"gate": "claimed"} | options
    cases = claims() if cases is None and "{" in str(prompt) else cases
    audit = unanchor.audit_prompt(prompt, cases, model=planted.model(), **options)
    audit.asked = planted.asked
    return audit


def quickly(reply, prompt=PROMPT, cases=None, **options):
    """The gate at a limit of 25%, where a pass takes 12 cases and 120 calls."""
    options = {"max_shift": 0.25, "only": options.get("gate", "claimed")} | options
    return audited(reply, prompt, claims(12) if cases is None else cases, **options)


def unheld(audit):
    """The names of the controls that do not hold."""
    return {each.control.value for each in audit.failed_controls}


def gated(audit):
    return audit.numbers.drop_nulls("verdict").row(0, named=True)
