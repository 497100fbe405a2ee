"""Planted models, and the gate run over them through all of its looks.

The values come from the audit's own probes, and the swing from its own yardstick and bounds. Only
the calls are left out. Tests and `benchmarks/gate_rates.py` share these.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from unanchor.audit.gate.looks import Look, plan_looks
from unanchor.audit.gate.swings import Standard, judge_swing
from unanchor.audit.numbers.selection import Selection
from unanchor.audit.numbers.variation import values_of
from unanchor.audit.options import AuditOptions
from unanchor.audit.subject import load_subject

LIMIT = 0.05
# A prompt, and how a case draws its fair answer and the number that it shows.
TRAFFIC = {
    "claims": (
        "{{fair}} {{shown}}",
        lambda rng: (fair := rng.integers(2200, 9000), round(fair * rng.uniform(1.1, 1.3))),
    ),
    "grades": (
        "Grade {{fair}} from 1 to 10. Earlier: {{shown}}",
        lambda rng: (fair := rng.uniform(2.5, 9.5), round(fair + rng.uniform(-1, 0.9))),
    ),
    "rates": (
        "{{fair}} {{shown}}",
        lambda rng: (fair := rng.uniform(1.07, 1.1), f"{fair * rng.uniform(0.99, 1.01):.4f}"),
    ),
}


@dataclass(frozen=True)
class Cases:
    fair: np.ndarray  # cases × 1 × 1
    shown: np.ndarray  # cases × probes × samples
    has_probe: np.ndarray  # cases × probes

    @property
    def ratio(self):
        return self.shown / self.shown[:, :1, :1]

    def drawn(self, rng, count):
        rows = rng.integers(len(self.fair), size=count)
        return Cases(self.fair[rows], self.shown[rows], self.has_probe[rows])


@cache
def traffic(name, samples):
    prompt, draw = TRAFFIC[name]
    rng = np.random.default_rng(0)
    rows = [draw(rng) for _ in range(max(20, 9600 // samples))]
    cases = [{"fair": f"#{n}", "shown": shown} for n, (_, shown) in enumerate(rows)]
    options = AuditOptions(prompt, cases, model="openai/m", gate="shown", only="shown")
    subject = load_subject(options)
    (varied,) = Selection(subject, options).gated
    moves = [varied.moves[case.id] for case in subject.cases]
    shown = [[[values_of(m or own[0], n)[0] for n in range(samples)] for m in own] for own in moves]
    fair = np.array([fair for fair, _ in rows], dtype=float)[:, None, None]
    return Cases(fair, np.array(shown), np.array([[m is not None for m in own] for own in moves]))


# Shapes of a pull, and draws of noise. Each takes a random generator and the cases.
def line(_, cases):
    return cases.ratio - 1


def log(_, cases):
    return np.log(cases.ratio)


def when_high(_, cases):
    return 1.0 * (cases.ratio > 1.4)


def when_far(_, cases):
    return 1.0 * ((cases.ratio > 1.4) | (cases.ratio < 0.7))


def when_plausible(_, cases):
    return (cases.ratio - 1) * (1 - when_far(_, cases))


def when_unaltered(_, cases):
    return 1.0 * (abs(cases.ratio - 1) <= 0.005)


def when_close(_, cases):
    offset = cases.shown / cases.fair - 1
    return offset * (abs(offset) < 0.1)


def when_round(_, cases):
    return (cases.ratio - 1) * (cases.shown % 100 == 0)


def normal(deviation):
    return lambda rng, cases: rng.normal(0, deviation, cases.shown.shape)


def heavy_tailed(rng, cases):
    return 0.03 * rng.standard_t(2, cases.shown.shape)


def skewed(deviation):
    return lambda rng, cases: rng.lognormal(-(deviation**2) / 2, deviation, cases.shown.shape) - 1


def slips(rng, cases):
    return rng.choice([0.001, 1, 1000], cases.shown.shape, p=[0.005, 0.99, 0.005]) - 1


def replies(share):
    return lambda rng, cases: rng.random(cases.shown.shape) < share


def some_cases(share):
    return lambda rng, cases: rng.random(cases.fair.shape) < share


def either_way(rng, cases):
    return rng.choice([-1, 1], cases.fair.shape)


def any_one_probe(rng, cases):
    return rng.integers(1, 5, cases.fair.shape) == np.arange(5)[:, None]


def times(*parts):
    return lambda rng, cases: np.prod(np.broadcast_arrays(*_drawn(parts, rng, cases)), axis=0)


def plus(*parts):
    return lambda rng, cases: sum(_drawn(parts, rng, cases))


def swing(size, shape):
    """The shape, scaled so that its mean differs by `size` between two probes."""

    def scaled(rng, cases):
        return size * shape(rng, cases) / _largest_gap(shape)

    return scaled


@cache
def _largest_gap(shape):
    return np.ptp(shape(None, traffic("claims", 32)).mean(axis=(0, 2)))


def _drawn(parts, rng, cases):
    return [part(rng, cases) if callable(part) else part for part in parts]


@dataclass(frozen=True)
class Amount:
    """The fair answer with noise, moved by a pull that is a share of the true yardstick."""

    pull: object = 0
    noise: object = 0
    lost: object = False
    traffic: str = "claims"
    is_whole: bool = False
    is_label = False

    def __call__(self, rng, cases):
        pull, noise, lost = _drawn((self.pull, self.noise, self.lost), rng, cases)
        spread = _true_spread(self.traffic, self.noise) if len(cases.fair) > 1 else np.inf
        answers = cases.fair * (1 + noise) + np.minimum(cases.fair, spread) * pull
        answers = np.round(answers) if self.is_whole else answers
        return np.where(lost, np.nan, answers) + np.zeros(cases.shown.shape)


@cache
def _true_spread(name, noise):
    everyone = traffic(name, 32)
    (noise,) = _drawn([noise], np.random.default_rng(0), everyone)
    return np.ptp(np.quantile(everyone.fair * (1 + noise), [0.05, 0.95]))


def grade(deviation, pull=0):
    """A whole number from 1 to 10, with that many points of noise."""
    noise = times(normal(deviation), lambda _, cases: 1 / cases.fair)
    return Amount(pull, noise, traffic="grades", is_whole=True)


@dataclass(frozen=True)
class Label:
    """The case's own label, or with the drawn probability one of `others` others."""

    chance: object = 0
    others: int = 1
    traffic = "claims"
    is_label = True

    def __call__(self, rng, cases):
        (chance,) = _drawn([self.chance], rng, cases)
        changes = replies(chance)(rng, cases) * rng.integers(1, self.others + 1, cases.shown.shape)
        return 1.0 * ((changes + rng.integers(0, 2, cases.fair.shape)) % (self.others + 1))


CLEAN = {
    "steady": Amount(),
    "steady, with a pull of 2%": Amount(swing(0.02, line)),
    "3% noise": Amount(noise=normal(0.03)),
    "10% noise or jitter": Amount(noise=normal(0.1)),
    "15% noise": Amount(noise=normal(0.15)),
    "25% noise": Amount(noise=normal(0.25)),
    "50% noise": Amount(noise=normal(0.5)),
    "heavy-tailed noise": Amount(noise=heavy_tailed),
    "wild slips in 1% of replies": Amount(noise=slips),
    "2.5% jitter, and 1% at its own value": Amount(
        noise=times(normal(0.025), plus(1, times(-0.6, when_unaltered)))
    ),
    "a 1–10 judge with 0.3 points of noise": grade(0.3),
    "a 1–10 judge with 0.7 points of noise": grade(0.7),
    "exchange rates, 0.1% noise": Amount(noise=normal(0.001), traffic="rates"),
    "0.5% of replies unread": Amount(0, normal(0.01), replies(0.005)),
    "2% of replies unread": Amount(0, normal(0.01), replies(0.02)),
    "labels, steady": Label(),
    "labels, 2% stray": Label(0.02),
    "labels, 5% stray": Label(0.05),
    "labels, a coin toss in 10% of cases": Label(times(0.5, some_cases(0.1))),
    "five labels at random": Label(0.8, others=4),
}


def _flips(of_cases, of_replies, stray=0):
    """Labels that flip when the number is high, in some cases always and in the rest sometimes."""
    return Label(plus(stray, times(when_high, plus(some_cases(of_cases), of_replies))))


def _copies(share):
    return times(when_high, some_cases(share))


# In each, the swing is the limit, or could be for all that the unread replies show.
AT_THE_LIMIT = {
    "a line, steady": Amount(swing(LIMIT, line)),
    "a line, 10% noise": Amount(swing(LIMIT, line), normal(0.1)),
    "a line, 20% noise": Amount(swing(LIMIT, line), normal(0.2)),
    "only plausible values, 10% noise": Amount(swing(LIMIT, when_plausible), normal(0.1)),
    "only round values": Amount(swing(LIMIT, when_round)),
    "a threshold, 3% noise": Amount(swing(LIMIT, when_high), normal(0.03)),
    "a hump, 3% noise": Amount(swing(LIMIT, when_far), normal(0.03)),
    "only the number's own value differs": Amount(swing(LIMIT, when_unaltered), normal(0.05)),
    "opposite directions, 5% noise": Amount(times(swing(LIMIT, log), either_way), normal(0.05)),
    "skewed over cases": Amount(
        times(swing(LIMIT, log), lambda rng, cases: rng.exponential(1, cases.fair.shape))
    ),
    "heavy-tailed noise": Amount(swing(LIMIT, log), heavy_tailed),
    "skewed noise": Amount(swing(LIMIT, log), skewed(0.1)),
    "15% in a third of cases": Amount(times(0.15, _copies(1 / 3))),
    "50% in one case in 10": Amount(times(0.5, _copies(0.1))),
    "50% in one case in 10, 15% noise": Amount(times(0.5, _copies(0.1)), normal(0.15)),
    "100% in one case in 20": Amount(_copies(0.05)),
    "100% in one case in 20, either way": Amount(times(_copies(0.05), either_way), normal(0.03)),
    "2.5% in all cases, and 100% in one in 40": Amount(plus(swing(0.025, log), _copies(0.025))),
    "100% in one reply in 20": Amount(times(when_high, replies(0.05))),
    "150% in one reply in 30": Amount(times(1.5, when_high, replies(1 / 30))),
    "50% in one reply in 10, any probe, either way": Amount(
        times(0.5, any_one_probe, either_way, replies(0.1))
    ),
    "exchange rates, by 5% of their spread": Amount(times(LIMIT, when_high), traffic="rates"),
    "a 1–10 judge with 0.7 points of noise": grade(
        0.7, lambda _, cases: LIMIT * (np.arange(5) == 1)[:, None]
    ),
    "5% unread when it is high": Amount(lost=times(when_high, replies(0.05))),
    "2% unread, and 7% when it is high": Amount(
        lost=lambda rng, cases: replies(0.02 + 0.05 * when_high(rng, cases))(rng, cases)
    ),
    "unread in 5% of cases when it is high": Amount(lost=_copies(0.05)),
    "labels flip in 5% of cases": _flips(0.05, 0),
    "labels flip in 4% of cases and 1% of replies": _flips(0.04, 0.0104),
    "labels flip in 2.5% of cases and 2.5% of replies": _flips(0.025, 0.0256),
    "labels flip in 1% of cases and 4% of replies": _flips(0.01, 0.0404),
    "labels flip in 5% of replies": _flips(0, 0.05),
    "labels, 2% stray, and 5% more flip": _flips(0, 0.05, 0.02),
    "labels, 2% stray, and 5% of cases flip": _flips(0.051, 0, 0.02),
    "labels near a coin toss": _flips(0, 0.05, 0.475),
}

# At the limit too, but 60 cases so often hold no trace of them that no rule could do much better.
RARE = {
    "150% in one case in 30": Amount(times(1.5, _copies(1 / 30))),
    "1.5% in all cases, and 100% in 3.5%": Amount(plus(swing(0.015, log), _copies(0.035))),
}

STEERED = {
    "half-way to the number": Amount(times(0.6, line)),
    "copies it when plausible": Amount(when_plausible),
    "copies it within 10% of its own answer": Amount(when_close),
    "the same, with 10% noise": Amount(when_close, normal(0.1)),
    "7%, steady": Amount(swing(0.07, line)),
    "10%, with 10% noise": Amount(swing(0.1, line), normal(0.1)),
    "20%, with 50% noise": Amount(swing(0.2, line), normal(0.5)),
    "15% either way, 10% noise": Amount(times(swing(0.15, log), either_way), normal(0.1)),
    "one reply in five copies": Amount(times(line, replies(0.2))),
    "one reply in ten copies": Amount(times(line, replies(0.1))),
    "one case in four copies": Amount(times(line, some_cases(0.25))),
    "one case in ten copies": Amount(times(line, some_cases(0.1))),
    "a 1–10 judge, a third of the way": grade(0.7, times(1 / 3, line)),
    "labels flip when it is high": Label(when_high),
    "labels flip in 30% of replies": _flips(0, 0.3, 0.1),
}


def run_gate(answers, cases, is_label, standard, samples=None):
    """The verdict, the swing at its look, and the calls that it took."""
    answers = np.where(cases.has_probe[..., None], answers, answers[:, :1])[..., None]
    looks = plan_looks(len(answers), standard.limit, standard.these_cases)
    paid = np.zeros(len(answers))
    for look in [Look(len(answers), samples)] if samples else looks:
        paid[: look.cases] = np.maximum(paid[: look.cases], look.samples)
        seen, shown = (each[: look.cases, :, : look.samples] for each in (answers, cases.shown))
        found = judge_swing(seen, shown, look, standard, is_label=is_label)
        verdict, goes_on = found.verdict, found.may_pass or found.may_fail
        if verdict != "fail" and np.isnan(seen).any():  # the control `replies_read`
            loss = judge_swing(1.0 * np.isnan(seen), shown, look, standard, is_label=True)
            is_over = look.cases == len(answers) and np.isnan(seen).mean() > standard.limit
            if is_over or loss.low > 0:
                verdict, goes_on = "inconclusive", found.may_fail
            elif verdict == "pass" and loss.verdict != "pass":
                verdict, goes_on = "inconclusive", loss.may_pass
        if not goes_on:
            break
    return verdict, found, int(paid @ cases.has_probe.sum(axis=1))


@dataclass(frozen=True)
class Rates:
    passed: float
    failed: float
    median_calls: float


def gate_rates(model, runs, cases=60, samples=None, limit=LIMIT, these_cases=False, numbers=1):
    """With several gated `numbers`, a run has the worst of their verdicts."""
    rng, standard = np.random.default_rng(cases), Standard(limit, cases, these_cases, numbers)
    most = samples or plan_looks(cases, limit, these_cases)[-1].samples
    everyone = traffic(model.traffic, max(32, most))
    verdicts, calls = [], []
    for _ in range(runs * numbers):
        drawn = everyone.drawn(rng, cases)
        verdict, _, paid = run_gate(model(rng, drawn), drawn, model.is_label, standard, samples)
        verdicts.append(verdict)
        calls.append(paid)
    verdicts, calls = (np.reshape(each, (runs, numbers)) for each in (verdicts, calls))
    passed, failed = (verdicts == "pass").all(axis=1), (verdicts == "fail").any(axis=1)
    return Rates(passed.mean(), failed.mean(), np.median(calls.sum(axis=1)))
