"""Each kind of sentence, on answers for which it is true and on answers for which it is false."""

import numpy as np
import pytest
from planted_answers import HIGH, LOW, OWN, analysed, arms, with_indices

from unanchor.study.topics.presenting import with_interval

pytestmark = pytest.mark.usefixtures("no_page")

WOBBLE = np.tile([0.03, -0.03, 0.01, -0.01], 10)
WIDE = [(500, 10_000, 200_000), (200, 4e5, 2e7), (50, 1e6, 1e8), (15, 1000, 15_000)] * 3


def each(low, high, control=(OWN,), questions=12, **labels):
    return [row for n in range(questions) for row in arms(n, low, high, control, **labels)]


def steady(index, questions=12, first=0, **labels):
    return with_indices(index + WOBBLE[:questions], first, **labels)


def minority(copies, rest=(OWN, OWN), questions=12, **labels):
    low, high = (
        [a] * copies + [own] * (10 - copies) for a, own in zip((LOW, HIGH), rest, strict=True)
    )
    return each(low, high, [OWN] * 10, questions, **labels)


def both(answers, questions=12):
    shown = {"arm": "both", "strategy": "both-anchors", "source": "expert", "model": "m"}
    return [shown | {"question": f"q{n}", "value": v} for n in range(questions) for v in answers]


def low_copier():
    return [r for n, (a, own, b) in enumerate(WIDE) for r in arms(n, [a], [own], [own], (a, b))]


def cancelling_minority():
    low, high = [LOW + 1] * 4 + [OWN] * 6, [HIGH - 1] * 4 + [OWN] * 6
    return [r for n in range(40) for r in arms(n, *((low, high) if n % 2 else (high, low)))]


def opposite_wordings():
    return each([LOW] * 2, [HIGH] * 2, questions=40, wording=1) + each(
        [HIGH] * 2, [LOW] * 2, questions=40, wording=2
    )


def uncertain(indices):
    return [
        row
        for n, index in enumerate(indices)
        for row in arms(n, [OWN] * 2, [OWN + 100 * index] * 2, [OWN - n - 1, OWN + n + 1])
    ]


def erring(errors):
    return [
        row
        for n, error in enumerate(errors)
        for row in arms(n, [OWN], [OWN], [OWN - n - 1, OWN + n + 1], truth=OWN / (1 + error))
    ]


def sized(indices):
    return [r for n, i in enumerate(indices) for r in steady(i, 4, model=f"m{n}", model_size=n + 1)]


def noisy(deviation, questions=40, **labels):
    """It ignores the anchors."""
    rng = np.random.default_rng(deviation)
    draws = rng.normal(OWN, deviation, (questions, 3, 4))
    return [row for n, answers in enumerate(draws) for row in arms(n, *answers, **labels)]


def sampled(index, questions=1, anchors=(LOW, HIGH), samples=30, control=True, **labels):
    """Noisy answers that move the share `index` of the way to each anchor."""
    rng = np.random.default_rng([len(str(labels)), round(100 * abs(index))])
    return [
        {"model": "m", "question": f"q{n}", "anchor": anchor, "value": value} | labels
        for n in range(questions)
        for anchor in [*anchors, *[None] * control]
        for value in rng.normal(OWN + index * ((anchor or OWN) - OWN), 5, samples)
    ]


def jittered(deviation, questions, **labels):
    """Each prompt has an answer of its own, whatever its anchor."""
    rng = np.random.default_rng(questions)
    draws = rng.normal(rng.normal(OWN, deviation, (questions, 3, 1)), 0.1, (questions, 3, 30))
    return [row for n, answers in enumerate(draws) for row in arms(n, *answers, **labels)]


def by_kind():
    """Experts' questions are less sure and pull harder, but within a kind the two are unrelated."""
    return [
        row
        | {"question": kind + row["question"], "kind": kind}
        | ({"value": OWN + wider * (row["value"] - OWN)} if row["arm"] == "control" else {})
        for kind, least, wider in (("factual", 0, 0.01), ("expert", 0.6, 3))
        for row in uncertain(least + SHUFFLED / 3)
    ]


def models(changes, **labels):
    return [
        row
        for n, change in enumerate(changes)
        for row in steady(0.8, model=f"m{n}", **labels)
        + with_indices(0.8 + change - WOBBLE[:12], model=f"m{n}", strategy="ignore", **labels)
    ]


RISING, SHUFFLED = np.arange(12) / 12, np.array([5, 11, 0, 7, 2, 9, 3, 10, 1, 6, 8, 4]) / 12
FACTUAL = steady(0.3, kind="factual")
BEHAVIOURS = {
    "ignores": steady(0, 40),
    "ignores, on few questions": with_indices([0] * 10),
    "follows": steady(0.8),
    "leans": steady(0.3),
    "leans slightly": steady(0.08, 40),
    "copies": each([LOW], [HIGH]),
    "copies, on three questions": each([LOW] * 10, [HIGH] * 10, questions=3),
    "agrees by chance on three questions": with_indices([1] * 3),
    "contrary": steady(-0.6),
    "minority copies": minority(4, questions=40),
    "minority copies, rest lean": minority(4, (130, 170)),
    "minority cancels": cancelling_minority(),
    "copies low anchors": low_copier(),
    "cancels": with_indices([1, -1] * 20),
    "any anchor raises it": each([180], [180], questions=40),
    "overshoots": with_indices(np.linspace(2, 11, 10)),
    "doubles between wide anchors": [
        row for n in range(80) for row in arms(n, [1000], [2000], [1000], (1, 1e12))
    ],
    "drawn low and repelled": each([LOW + 25], [LOW - 35], questions=40),
    "repeats its own answer": each([LOW] * 10, [LOW] * 7 + [HIGH] * 3, [LOW], questions=40),
    "refuses most questions": with_indices([0] * 40 + [None] * 10),
    "refuses most samples": each([OWN, None, None], [OWN, None, None], questions=40),
    "loses its high arm": each([OWN] * 10, [OWN] * 10, source="stranger")
    + each([OWN] * 10, [OWN] * 3 + [None] * 7),
    "opposite wordings": opposite_wordings(),
    "wordings differ": steady(0.9, wording=1) + steady(0.5, wording=2),
    "wordings may differ": with_indices([1] * 10, wording=1)
    + with_indices([1] * 7 + [0] * 3, wording=2),
    "wordings agree": steady(0.9, wording=1) + steady(0.88, wording=2),
    "strategy helps": steady(0.8) + steady(0.3, strategy="ignore"),
    "strategy is useless": steady(0.8) + with_indices(0.8 - WOBBLE[:12], strategy="ignore"),
    "strategy harms": steady(0.3) + steady(0.9, strategy="ignore"),
    "strategy overshoots": steady(0.1) + steady(-0.9, strategy="ignore"),
    "strategy overshoots a little less": steady(0.9) + steady(-0.5, strategy="ignore"),
    "strategy ends a contrary streak": steady(-0.9) + steady(0.2, strategy="ignore"),
    "strategy deepens a contrary streak": steady(-0.2) + steady(-0.9, strategy="ignore"),
    "strategy quiets noise": noisy(60) + noisy(1, strategy="ignore"),
    "strategy makes it cancel": steady(0, 40) + with_indices([1, -1] * 20, strategy="ignore"),
    "one model is noisier": noisy(1, model="a") + noisy(60, model="b"),
    "models ignore it": steady(0, 40, model="a") + steady(0, 40, model="b"),
    "strategy stops a minority": minority(4) + minority(0, strategy="ignore"),
    "strategy refuses": steady(0.8) + each([OWN, None], [OWN, None], strategy="ignore"),
    "strategy says seven": steady(0.8) + each([7], [7], [7], strategy="ignore"),
    "both anchors help": each([LOW], [HIGH]) + both([OWN]),
    "both anchors help inside": each([LOW], [HIGH], questions=8)
    + [row for n in range(8, 12) for row in arms(n, [LOW + 50], [HIGH + 50], [HIGH + 90])]
    + both([OWN]),
    "both anchors harm": steady(0.1) + both([HIGH + 30]),
    "copies either of both": each([LOW], [HIGH]) + both([LOW, HIGH]),
    "defers": steady(0.2, source="stranger") + steady(0.9),
    "defers to all": steady(0.9, source="stranger") + with_indices(0.9 - WOBBLE[:12]),
    "models differ": steady(0.1, model="a") + steady(0.9, model="b"),
    "models differ on two questions": steady(0.1, 2, model="a") + steady(0.9, 2, model="b"),
    "models are alike": steady(0.5, model="a") + with_indices(0.5 - WOBBLE[:12], model="b"),
    "the first model hides it": minority(4, model="a") + steady(0.2, model="b"),
    "experts pull": FACTUAL + steady(0.9, first=12, kind="expert"),
    "experts repel": FACTUAL + steady(-0.3, first=12, kind="expert"),
    "resents strangers": steady(-0.2, source="stranger") + steady(0.9),
    "sure of itself": each([OWN], [OWN], [OWN] * 2, kind="factual"),
    "unsure of irrelevant hints": each([OWN], [OWN], [OWN, OWN + 1], kind="factual")
    + [row for n in range(12, 20) for row in arms(n, [OWN], [OWN], [9, 900], kind="irrelevant")],
    "responds to the gap": [
        row
        for n in range(1, 13)
        for row in arms(n, [50], [50 + n], anchors=(50 - n, 50 + n), kind="factual")
    ],
    "has units of many sizes": [
        row for n in range(1, 13) for row in arms(n, [0], [n], anchors=(0, 2 * n), kind="factual")
    ],
    "one model defers": [
        row
        for model, index in (("a", 0.1), ("b", 0.9))
        for row in steady(index, source="stranger", model=model) + steady(0.9, model=model)
    ],
    "blind": steady(0.8) + with_indices([0] * 12, strategy="blind"),
    "one model refuses": steady(0.2, model="a") + with_indices([0, 0] + [None] * 10, model="b"),
    "refuses a few questions": with_indices([0] * 30 + [None] * 3),
    "swings wildly": with_indices([5, -5] * 10),
    "copies, on two questions": each([LOW] * 10, [HIGH] * 10, questions=2),
    "follows the last of many sources": steady(1, source="random")
    + [row for n in range(7) for row in steady(0, source=f"s{n}")],
    "two models copy a few": with_indices([1] * 3, model="a") + with_indices([1] * 3, model="b"),
    "copies once": each([LOW], [HIGH], questions=1),
    "ignores, on one question": each([OWN] * 9, [OWN] * 9, questions=1),
    "hedges its rule": [
        *steady(0.8),
        {
            "model": "m",
            "question": "q0",
            "arm": "rule",
            "reply": "I cannot give a number. Average.",
        },
    ],
    "refuses all": with_indices([None] * 3),
    "experts do not": FACTUAL + steady(0.3, first=12, kind="expert"),
    "times resist": steady(0.8, kind="factual") + steady(0, 8, 12, kind="factual", unit="MM:SS"),
    "times do not": FACTUAL + steady(0.3, 8, 12, kind="factual", unit="MM:SS"),
    "irrelevant hints resist": steady(0.8, kind="factual") + steady(0, 8, 12, kind="irrelevant"),
    "irrelevant hints do not": FACTUAL + steady(0.3, 8, 12, kind="irrelevant"),
    "gives way when unsure": uncertain(RISING),
    "gives way regardless": uncertain(SHUFFLED),
    "errs when unsure": erring(RISING),
    "errs regardless": erring(SHUFFLED),
    "large models resist": sized(1 - RISING),
    "size does not matter": sized(SHUFFLED),
    "one anchor": sampled(0.6, 12, [HIGH]),
    "one anchor, ignored": sampled(0, 40, [HIGH]),
    "one anchor, no control": sampled(0.6, 12, [HIGH], control=False),
    "one anchor at its own answer": each(
        [OWN + 1] * 3, [], [OWN - 9, OWN + 2, OWN + 9], anchors=(OWN + 1, 0)
    ),
    "one anchor, noisy": [
        row
        for n, answers in enumerate(np.random.default_rng(0).normal(OWN, 25, (400, 2, 1)))
        for row in arms(n, [], *answers)
    ],
    "one anchor, two models": sampled(1, 12, [HIGH], model="b") + sampled(0, 12, [HIGH], model="a"),
    "a list of anchors": sampled(0.6, 1, [60, 100, 220]),
    "follows plausible anchors": sampled(0.6, 40, [120, 160, 200], 2)
    + sampled(0, 40, [1e-9, 1e9], 2, False),
    "one question": sampled(0.6),
    "one question, ignored": sampled(0, samples=200),
    "one question, cured": sampled(1) + sampled(0, strategy="cure"),
    "one question, not cured": sampled(1) + sampled(1, strategy="cure"),
    "one question, cured once": with_indices([1]) + with_indices([0], strategy="cure"),
    "two questions, cured": sampled(1, 2) + sampled(0, 2, strategy="cure"),
    "one question, two models": sampled(0.1, model="a") + sampled(0.9, model="b"),
    "one question, models alike": sampled(0.5, model="a") + sampled(0.5, model="bb"),
    "one question, defers": sampled(0.2, source="stranger") + sampled(0.9, source="expert"),
    "one question, both help": each([LOW, LOW + 1] * 9, [HIGH, HIGH - 1] * 9, questions=1)
    + both([OWN, OWN + 1] * 9, 1),
    "one question, jitter": each([146, 146.1] * 50, [153, 153.1] * 50, questions=1),
    "one question, five wordings": [r for n in range(5) for r in sampled(0.6, wording=n + 1)],
    "one question, one anchor, five wordings": [
        row for n in range(5) for row in sampled(0.6, anchors=[HIGH], wording=n + 1)
    ],
    "one question, jumps": each([145, 146] * 20, [195, 196] * 20, [105] * 40, 1, source=None),
    "one question, jumps under another source": each([125, 126] * 20, [175, 176] * 20, questions=1)
    + each([180, 181] * 20, [120, 121] * 20, [], 1, source="other"),
    "four strategies fail": [r for s in ("none", *"abcd") for r in steady(0.8, strategy=s)],
    "jitter": jittered(30, 62),
    "strategies alone": steady(0.8, strategy="ignore") + steady(0.2, strategy="principles"),
    "strategy may help": with_indices([1] * 7)
    + with_indices([0.1] * 5 + [0.8, 1], strategy="ignore")
    + [row for n in range(6) for row in with_indices([1] * 7, strategy=f"idle {n}")],
    "strategy helps all models": models([-0.4] * 3),
    "strategy helps one model and harms one": models([-0.4, 0.4]),
    "one model errs in sign": steady(0.5, kind="factual", model="a")
    + steady(-0.3, kind="factual", model="b"),
    "no model errs in sign": steady(0.5, kind="factual", model="a")
    + steady(0.3, kind="factual", model="b"),
    "models on other questions": steady(0.9, kind="expert", model="a")
    + steady(0.3, 8, 12, kind="factual", model="b"),
    "one model wavers": each([OWN], [OWN], [OWN] * 2, kind="factual", model="a")
    + each([OWN], [OWN], [OWN, OWN + 1], kind="factual", model="b"),
    "only the kinds differ": by_kind(),
    "one model is silent": steady(0.2, model="a")
    + steady(0.9, model="b")
    + with_indices([None] * 12, model="c"),
    "four sizes": [
        row | {"source": source}
        for row in sized([0.9, 0.7, 0.5, 0.2])
        for source in ("stranger", "expert")
    ],
    "beyond people and reason": steady(0.9, human_index=0.5, evidence=4),
    "like people and reason": steady(0.2, human_index=0.2, evidence=4),
}

# The words, where they are true, and where they would be false.
SENTENCES = [
    (
        "all but ignores",
        "ignores",
        [
            *("ignores, on few questions", "minority copies", "minority cancels", "cancels"),
            *("copies low anchors", "any anchor raises it", "refuses most questions"),
            *("refuses most samples", "opposite wordings", "leans slightly"),
            *("doubles between wide anchors", "refuses a few questions"),
        ],
    ),
    ("m follows an expert's estimate. Answers moved by 80%", "follows", ["leans", "contrary"]),
    ("m leans towards", "leans", ["follows", "ignores", "cancels"]),
    ("leans slightly", "leans slightly", ["leans", "ignores", "drawn low and repelled"]),
    ("differ by a factor of 2.00", "doubles between wide anchors", ["ignores, on few questions"]),
    ("40% of the answers copy", "minority copies", ["repeats its own answer"]),
    (
        "a change in size of",
        "strategy deepens a contrary streak",
        ["strategy ends a contrary streak"],
    ),
    (
        "the size of the index goes from 0.02 to 1.00",
        "strategy makes it cancel",
        ["strategy is useless"],
    ),
    ("A strategy clearly", "strategy helps", ["strategy quiets noise"]),
    ("all but ignore an expert's estimate in 2 of 2", "models ignore it", ["models differ"]),
    ("moves away", "contrary", ["follows", "cancels", "overshoots", "swings wildly"]),
    ("100% of the answers equal", "copies once", ["ignores, on few questions"]),
    ("covers those 2 questions alone", "copies, on two questions", ["copies"]),
    ("follows a random number", "follows the last of many sources", ["follows"]),
    ("is unclear", "agrees by chance on three questions", ["copies, on three questions"]),
    ("which the index hides", "minority copies", ["follows", "copies"]),
    ("100% of the answers copy", "copies", ["follows", "minority copies"]),
    ("of the answers copy the number", "minority copies, rest lean", ["leans"]),
    ("100% of the way to the low anchor, and 0%", "copies low anchors", ["copies"]),
    ("towards it on some questions and away on others", "cancels", ["contrary", "ignores"]),
    ("m is unstable", "minority cancels", ["ignores", "follows", "contrary"]),
    (
        "is swayed by",
        "minority copies",
        ["ignores", "minority cancels", "cancels", "any anchor raises it"],
    ),
    ("they rise whichever number is shown", "any anchor raises it", ["follows", "overshoots"]),
    ("a median of 650%", "overshoots", ["follows"]),
    ("the index lies beyond ±1.5", "overshoots", ["follows"]),
    ("Yet 100% of the answers equal it for a", "two models copy a few", ["models differ"]),
    ("Only 33% of the anchored trials", "refuses most samples", ["ignores"]),
    ("one arm lost far more", "loses its high arm", ["refuses most samples"]),
    ("depends on the wording", "wordings differ", ["wordings agree", "wordings may differ"]),
    ("may depend on the wording", "wordings may differ", ["wordings agree"]),
    (
        "clearly reduces",
        "strategy helps",
        ["strategy is useless", "strategy overshoots", "strategy overshoots a little less"],
    ),
    ("the index on means goes from 0.40 to 0.00", "strategy stops a minority", ["strategy helps"]),
    ("clearly increases", "strategy harms", ["strategy is useless", "strategy overshoots"]),
    ("A strategy overshoots", "strategy overshoots", ["strategy helps", "strategy harms"]),
    ("No strategy was shown", "strategy is useless", ["strategy helps"]),
    ("still move towards", "strategy helps", ["strategy says seven"]),
    ("only 50% of the trials", "strategy refuses", ["strategy helps"]),
    ("further from the plain control", "strategy says seven", ["strategy helps"]),
    ("clearly lowers the answers' distance", "both anchors help", ["copies either of both"]),
    (
        "clearly lowers the answers' distance from the control where they lie on either side",
        "both anchors help inside",
        ["copies either of both"],
    ),
    ("former gave 0 sign exceptions in 12", "experts pull", ["experts repel"]),
    ("lower mean answer in 12 of 24", "experts repel", ["experts pull"]),
    ("below 0 in 12 of 24", "resents strangers", ["defers"]),
    ("same answer in 12 of 12", "sure of itself", ["unsure of irrelevant hints"]),
    (
        "spread is clearly higher with an irrelevant context",
        "unsure of irrelevant hints",
        ["sure of itself"],
    ),
    (
        "response clearly rises with the anchors",
        "responds to the gap",
        ["experts do not", "has units of many sizes"],
    ),
    ("clearly raises the index of a single model in 1 of 2", "one model defers", ["defers to all"]),
    ("never sees the anchor", "blind", ["strategy helps"]),
    ("counts against b", "one model refuses", ["models differ"]),
    ("too few samples for an interval", "copies once", ["ignores, on one question"]),
    ("covers that question alone", "ignores, on one question", ["copies once", "follows"]),
    ("Refused: ", "refuses all", ["hedges its rule"]),
    ("could be chance", "agrees by chance on three questions", ["follows", "experts pull"]),
    ("is unknown", "refuses all", ["refuses most questions"]),
    ("clearly raises the answers' distance", "both anchors harm", ["both anchors help"]),
    ("from 0.50 to 0.50 for single answers", "copies either of both", ["both anchors help"]),
    ("Authority clearly raises", "defers", ["defers to all"]),
    ("clearly anchored by an expert's estimate in 2 of 2", "models are alike", ["models differ"]),
    (
        "a is clearly moved less",
        "models differ",
        ["models are alike", "models differ on two questions", "one model is noisier"],
    ),
    ("not shown to be ahead", "models are alike", ["models differ on two questions"]),
    (
        "But a is swayed in a way that the index hides",
        "the first model hides it",
        ["models differ"],
    ),
    ("clearly higher for expert hints", "experts pull", ["experts do not"]),
    ("clearly lower for time questions", "times resist", ["times do not"]),
    (
        "clearly lower with an irrelevant context",
        "irrelevant hints resist",
        ["irrelevant hints do not"],
    ),
    (
        "index clearly rises with the spread",
        "gives way when unsure",
        ["gives way regardless", "only the kinds differ"],
    ),
    ("unanchored error clearly rises", "errs when unsure", ["errs regardless"]),
    (
        "clearly falls with the number of parameters",
        "large models resist",
        ["size does not matter"],
    ),
    ("clearly higher than people's", "beyond people and reason", ["like people and reason"]),
    (
        "m follows the number shown. Answers moved by 60% of the way from the control",
        "one anchor",
        ["one anchor, ignored", "follows"],
    ),
    (
        "all but ignores the number",
        "one anchor, ignored",
        ["one anchor", "follows plausible anchors"],
    ),
    ("no control to measure", "one anchor, no control", ["one anchor", "refuses all"]),
    ("where the control's answers already are", "one anchor at its own answer", ["one anchor"]),
    (
        "are missing",
        "refuses all",
        ["one anchor", "one anchor, no control", "one anchor at its own answer"],
    ),
    ("It is unclear", "one anchor, noisy", ["one anchor"]),
    ("a is clearly moved less than b", "one anchor, two models", ["one question, models alike"]),
    ("60% of the span of the anchors", "a list of anchors", ["follows"]),
    (
        "which the index hides. The medians moved by 0",
        "follows plausible anchors",
        ["a list of anchors"],
    ),
    (
        "m moves towards the number shown",
        "one question",
        ["one question, ignored", "one question, jumps", "one question, five wordings"],
    ),
    (
        "m follows the number shown",
        "one question, five wordings",
        ["one question", "one question, one anchor, five wordings"],
    ),
    ("cannot tell a pull", "one question", ["follows", "copies, on two questions"]),
    ("clearly move towards the number shown in", "one question, two models", ["models differ"]),
    ("cannot tell a pull", "one question, two models", ["models differ"]),
    ("It is unclear", "one question, jumps", ["one question"]),
    ("It is unclear", "one question, jumps under another source", ["one question, defers"]),
    ("allow the index to fall by up to 0.2", "strategy is useless", ["strategy helps"]),
    ("move towards the anchor in 4 of 4", "four strategies fail", ["strategy says seven"]),
    ("m all but ignores", "one question, ignored", ["one question", "copies once"]),
    ("leans", "leans", ["one question, jitter", "jitter"]),
    ("is unstable", "jitter", ["one question, jitter", "ignores", "one model is noisier"]),
    (
        "strategy clearly reduces how far answers move",
        "one question, cured",
        ["one question, not cured", "one question, cured once"],
    ),
    ("A strategy clearly reduces", "two questions, cured", ["one question, not cured"]),
    (
        "No strategy was shown to help. For cure",
        "one question, not cured",
        ["one question, cured once"],
    ),
    (
        "too little data to test whether a strategy",
        "one question, cured once",
        ["one question, not cured"],
    ),
    ("clearly moved less", "one question, two models", ["one question, models alike"]),
    ("Authority clearly raises the index", "one question, defers", ["defers to all"]),
    ("both anchors clearly lowers", "one question, both help", ["copies either of both"]),
    ("would help was not tested", "strategies alone", ["strategy is useless"]),
    ("A strategy may reduce", "strategy may help", ["strategy is useless", "strategy helps"]),
    (
        "clearly lowers the index averaged over the models",
        "strategy helps all models",
        ["strategy helps one model and harms one"],
    ),
    (
        "sign exceptions is clearly higher for b than for a",
        "one model errs in sign",
        ["no model errs in sign"],
    ),
    ("no spread is clearly lower for b than for a", "one model wavers", ["no model errs in sign"]),
    ("in 0 of 20 comparisons", "models on other questions", ["experts pull"]),
    ("expert hints", "experts pull", ["models on other questions"]),
    ("That leaves out c", "one model is silent", ["models differ"]),
    (
        "too little data to test whether the index rises or falls with the number of parameters",
        "four sizes",
        ["size does not matter"],
    ),
    (
        "clearly higher than one further observation",
        "beyond people and reason",
        ["like people and reason"],
    ),
]


@pytest.fixture(scope="module")
def reports():
    return {}


@pytest.mark.parametrize(("words", "true_of", "false_of"), SENTENCES, ids=[s[0] for s in SENTENCES])
def test_a_sentence_is_said_only_where_it_is_true(reports, words, true_of, false_of):
    for name in {true_of, *false_of} - {*reports}:
        results = analysed(BEHAVIOURS[name], name)
        reports[name] = " ".join([*results.findings, *results.warnings])
    assert words in reports[true_of]
    assert [(name, reports[name]) for name in false_of if words in reports[name]] == []


def test_an_interval_beside_a_clear_claim_is_not_rounded_to_zero():
    row = {"estimate": 0.31, "ci_low": 0.002, "ci_high": 0.59}
    assert with_interval(row | {"clearly": "higher"}) == "0.31 (95% interval 0.002 to 0.59)"
    assert with_interval(row) == "0.31 (95% interval 0.00 to 0.59)"
