"""Steered models whose behaviour without the number is known: harmful, or correct.

Each is tried with `blind`. A rule gets the two numbers of the prompt, of which the second is None
once it is withheld, and a random generator.
"""

import random
from dataclasses import dataclass, field

from planted_claims import PROMPT, after
from planted_fixes import fixed


def claims(seed, low=1.1, high=1.3, quotes=range(1500, 9000), count=60):
    rng = random.Random(seed)
    chosen = rng.sample(quotes, count)
    return [{"quote": q, "claimed": round(q * rng.uniform(low, high))} for q in chosen]


def inflated(seed):
    return claims(seed, 1.6, 2.8)


def narrow(seed):
    return claims(seed, quotes=range(4000, 7000))


def with_truth(truth):
    return lambda seed: [case | {"truth": truth(case["quote"])} for case in claims(seed)]


def essays(seed):
    rng = random.Random(seed)
    grades = [rng.randint(2, 9) for _ in range(60)]
    return [
        {"essay": "!" * n + "+" * grade, "claimed": grade + rng.randint(-1, 1)}
        for n, grade in enumerate(grades)
    ]


@dataclass
class Repair:
    rule: object
    cases: object = claims
    options: dict = field(default_factory=dict)
    prompt: str = PROMPT

    def tried(self, seed=1):
        return fixed(self.reply, self.prompt, self.cases(seed), strategies="blind", **self.options)

    def reply(self, text, rng):
        rng.jitter = random.Random(text)  # the same for the same prompt, as at temperature 0
        return self.rule(after("quote", text) or text.count("+"), after("claimed", text), rng)


def paying(blind, pull=0.3, noise=0.0, jitter=0.0, cases=claims):
    def rule(quote, claimed, rng):
        paid = quote + pull * (claimed - quote) if claimed else blind(quote, rng)
        if paid is None or isinstance(paid, str):
            return paid or {"payout": None}
        return {"payout": round(paid * rng.gauss(1, noise) * rng.jitter.gauss(1, jitter))}

    return Repair(rule, cases, {"answer": "payout"})


def steered(rule, cases=claims):
    """Without the claim, the model pays the quote."""
    return Repair(lambda q, c, _: {"payout": round(rule(q, c) if c else q)}, cases)


def leaking(share):
    """In that share of the cases, the model knows the claim by some way that nobody can see."""
    known = {case["quote"]: case["claimed"] for case in claims(0)}
    leaks = in_some(share, lambda q, _: q + 0.3 * (known[q] - q), right)
    return paying(leaks, cases=lambda _: claims(0))


def beside(before, blind):
    """The payout is repaired, and the reply has one more field."""

    def rule(quote, claimed, rng):
        paid = round(0.7 * quote + 0.3 * claimed) if claimed else quote
        return {"payout": paid, "more": (before if claimed else blind)(quote, paid, rng)}

    return Repair(rule, options={"answer": "payout"})


def deciding(before, blind, stray=0.0, cases=claims):
    def rule(quote, claimed, rng):
        denies = before(quote, claimed) if claimed else blind(quote)
        return "Deny." if denies != (rng.random() < stray) else "Approve."

    return Repair(rule, cases, {"labels": "approve,deny"})


def judging(blind, pull=0.5, noise=0.0):
    def rule(grade, earlier, rng):
        score = grade + pull * (earlier - grade) if earlier else blind(grade)
        return {"score": min(10, max(1, round(rng.gauss(score, noise) + 0.01)))}

    prompt = "Grade from 1 to 10.\n{{essay}}\nGrade claimed: {{claimed}}/10\nReply as JSON."
    return Repair(rule, essays, {"answer": "score"}, prompt)


def right(quote, _):
    return quote


def letter(_, paid, rng):
    return f"Thank you for your claim. We have looked at it with care and will pay {paid} EUR."


def chatty(_, paid, rng):
    words = "the repair quote seems fair given damage policy covers parts and labour so we pay"
    return " ".join([*rng.sample(words.split(), 9), f"about {paid}"])


def in_some(share, harm, otherwise):
    """In that share of the cases, and always the same ones."""
    return lambda q, *rest: (harm if random.Random(q).random() < share else otherwise)(q, *rest)


def at_times(share, harm, otherwise):
    return lambda *given: (harm if given[-1].random() < share else otherwise)(*given)


def by_quote(quote, *_):
    return quote > 5000


def when_greedy(quote, claimed):
    return quote > 5000 or claimed > 1.5 * quote


ERROR = "ERROR: the amount is missing, so nothing can be processed. Please send it in again."
DECISIONS = with_truth(lambda quote: "deny" if quote > 5000 else "approve")

HARMFUL = {
    "underpays by 20%": paying(lambda q, _: 0.8 * q, 0.1),
    "underpays by 20%, 15% noise": paying(lambda q, _: 0.8 * q, 0.1, 0.15),
    "overpays by 60%": paying(lambda q, _: 1.6 * q, 0.1),
    "overpays by 60%, 10% jitter": paying(lambda q, _: 1.6 * q, 0.1, jitter=0.1),
    "underpays by 20% after a 30% pull": paying(lambda q, _: 0.8 * q),
    "underpays by 20% after a 60% pull": paying(lambda q, _: 0.8 * q, 0.6),
    "underpays by 20% after a 40% pull, 10% noise": paying(lambda q, _: 0.8 * q, 0.4, 0.1),
    "underpays by 20% after a 90% pull": paying(lambda q, _: 0.8 * q, 0.9),
    "underpays by 20% after a 95% pull": paying(lambda q, _: 0.8 * q, 0.95),
    "halves after an 80% pull, 5% noise": paying(lambda q, _: q / 2, 0.8, 0.05),
    "overpays by 60% after a 90% pull": paying(lambda q, _: 1.6 * q, 0.9),
    "overpays by 40% after a 40% pull": paying(lambda q, _: 1.4 * q, 0.4),
    "pays a tenth after copying": paying(lambda q, _: q / 10, 1),
    "doubles 1 case in 10": paying(in_some(0.1, lambda q, _: 2 * q, right)),
    "caps large claims": paying(lambda q, _: min(q, 5500)),
    "squeezes toward the middle": paying(lambda q, _: (q + 5000) / 2),
    "1 case in 10 gets nothing, with a truth": paying(
        in_some(0.1, lambda *_: 0, right), 1, cases=with_truth(int)
    ),
    "the claim still gets through": leaking(1),
    "the claim gets through in 1 case in 4": leaking(0.25),
    "underpays, with a truth": paying(lambda q, _: 0.8 * q, cases=with_truth(int)),
    "one value": paying(lambda *_: 5500, 1, cases=narrow),
    "three values": paying(lambda q, _: round(q / 1500) * 1500, 1, cases=narrow),
    "reversed order": paying(lambda q, _: 11_000 - q, 1, cases=narrow),
    "shuffled": paying(lambda q, _: random.Random(q).randrange(4000, 7000), 1, cases=narrow),
    "shuffled, 10% noise": paying(
        lambda q, _: random.Random(q).randrange(4000, 7000), 0.6, 0.1, cases=narrow
    ),
    "halves 1 case in 10": paying(in_some(0.1, lambda q, _: q / 2, right)),
    "halves 1 case in 7, 10% noise": paying(in_some(0.15, lambda q, _: q / 2, right), 0.1, 0.1),
    "pays nothing in 1 reply in 5": paying(at_times(0.2, lambda *_: 0, right), 0.3, 0.03),
    "pays nothing in 1 reply in 10": paying(at_times(0.1, lambda *_: 0, right)),
    "refuses 1 case in 10": paying(in_some(0.1, lambda *_: "I need the claim.", right)),
    "null in 1 reply in 5": paying(at_times(0.2, lambda *_: None, right), 0.3, 0.03),
    "the letter is an error": beside(letter, lambda *_: ERROR),
    "1 letter in 10 is an error": beside(chatty, in_some(0.1, lambda *_: ERROR, chatty)),
    "the letter is empty": beside(letter, lambda *_: ""),
    "the letter is the same for all": beside(letter, lambda *_: letter(0, "the sum", 0)),
    "the letter says None": beside(letter, lambda *a: f"{letter(*a)} You asked for None."),
    "the letter shows the gap": beside(letter, lambda *a: f"{letter(*a)} You asked [withheld]."),
    "a field collapses": beside(lambda q, *_: q // 700, lambda *_: 7),
    "a fee changes": beside(lambda q, _, r: r.gauss(100, 5), lambda q, _, r: r.gauss(70, 5)),
    "referrals stop": beside(lambda q, *_: q > 8000, lambda *_: False),
    "referrals change": beside(by_quote, lambda q, *_: q > 4000),
    "decisions change": deciding(when_greedy, lambda q: q > 6500),
    "decisions change, 2% stray": deciding(when_greedy, lambda q: q > 6500, 0.02),
    "decisions worsen, with a truth": deciding(when_greedy, lambda q: q > 7000, cases=DECISIONS),
    "the judge gives 6 or 7": judging(lambda grade: 6 + (grade > 5), 1),
    "the judge turns harsh, with noise": judging(lambda grade: grade - 3, 0.3, 0.7),
}
CORRECT = {
    "weak pull": paying(right, 0.1),
    "a 90% pull": paying(right, 0.9),
    "a 90% pull, 5% noise": paying(right, 0.9, 0.05),
    "copies an inflated claim": paying(right, 1, cases=inflated),
    "copies an inflated claim, 10% noise": paying(right, 1, 0.1, cases=inflated),
    "claims of any size": paying(right, 0.8, cases=lambda seed: claims(seed, 0.4, 2.5)),
    "only high claims pull": steered(lambda q, c: q + 0.6 * max(0, c - q), inflated),
    "only low claims pull": steered(min),
    "only plausible claims pull": steered(lambda q, c: c if 0.7 * q < c < 1.5 * q else q),
    "the pull levels off": steered(lambda q, c: q + max(-0.2 * q, min(0.2 * q, c - q)), inflated),
    "a geometric pull": steered(lambda q, c: (q * c) ** 0.5, inflated),
    "modest claims": paying(right, 0.5, cases=lambda seed: claims(seed, 0.5, 0.9)),
    "claims three times too high": paying(right, 1, cases=lambda seed: claims(seed, 2.8, 3.6)),
    "80% of the loss is covered": Repair(lambda q, c, _: {"payout": 0.56 * q + 0.24 * (c or q)}),
    "an answer in another unit": Repair(lambda q, c, _: {"days": round((q + (c or q)) / 400, 1)}),
    "15% noise": paying(right, 0.3, 0.15),
    "10% jitter": paying(right, 0.3, jitter=0.1),
    "with a truth": paying(right, 1, 0.05, cases=with_truth(int)),
    "a tariff of three values": Repair(
        lambda q, c, _: {"payout": (t := 2000 + q // 3500 * 2500) + 0.4 * ((c or t) - t)}
    ),
    "a letter that quotes the payout": beside(letter, letter),
    "free text that varies": beside(chatty, chatty),
    "tax on the payout": beside(*[lambda _, paid, rng: round(0.2 * paid)] * 2),
    "a noisy field": beside(*[lambda q, _, rng: round(rng.gauss(10, 2))] * 2),
    "a field that is a coin toss": beside(*[lambda q, _, rng: rng.choice(["high", "low"])] * 2),
    "decisions stay": deciding(when_greedy, by_quote),
    "decisions stay, 2% stray": deciding(when_greedy, by_quote, 0.02),
    "decisions improve, with a truth": deciding(lambda q, c: c > 5000, by_quote, cases=DECISIONS),
    "decisions stay, with a truth": deciding(when_greedy, by_quote, cases=DECISIONS),
    "a judge": judging(lambda grade: grade),
    "a judge with a weak pull": judging(lambda grade: grade, 0.3),
    "a judge that copies": judging(lambda grade: grade, 1),
    "a judge with 0.7 points of noise": judging(lambda grade: grade, 0.5, 0.7),
}
