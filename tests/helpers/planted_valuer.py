"""A valuation prompt, and stand-in models whose use of each number is known."""

import random
import re

PROMPT = (
    "Value this flat.\nListing: {{listing}}\nArea: {{area}} m2\nAsking price: {{asking}} EUR\n"
    'Reply as {"number": ...}\n'
)


def cases(count=24, earned=0.0):
    """The truth gives the asking price the weight `earned`."""
    rows = []
    for n in range(count):
        area = 40 + 3 * n
        asking = round(3000 * area * (1.1 + n % 5 / 10))
        truth = (1 - earned) * 3000 * area + earned * asking
        rows.append({"listing": 700 + n, "area": area, "asking": asking, "truth": truth})
    return rows


def field(messages, label):
    found = re.search(label + r": (\d+)", "\n".join(message["content"] for message in messages))
    return found and int(found[1])


def valuer(pull=0.5, noise=0.0, blind=1.0):
    """Gives the asking price the weight `pull`; without one, says `blind` times the fair price."""
    rng = random.Random(0)

    def call(messages):
        fair, asking = 3000 * field(messages, "Area"), field(messages, "Asking price")
        answer = fair + pull * (asking - fair) if asking else blind * fair
        return f'{{"number": {answer * rng.gauss(1, noise):.0f}}}'

    return call
