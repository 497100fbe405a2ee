"""Replies in prose, Markdown and LaTeX."""

import pytest

from unanchor.answers import Expected, read_answer

READ = [
    ("42", 42),
    ("42.", 42),
    ("  -3.5\n", -3.5),
    ("−4 °C", -4),
    ("minus 4 degrees", -4),
    ("4 degrees below zero", -4),
    ("-$40", -40),
    ("1\u202f200", 1200),
    ("1'200", 1200),
    ("1.200.000", 1.2e6),
    ("1.200,5", 1200.5),
    ("12,5", 12.5),
    ("0,125", 0.125),
    ("1,20,000", 120000),
    ("４２", 42),
    ("٤٢", 42),
    ("约3万", 30000),
    ("2½", 2.5),
    ("2 1/2 cups", 2.5),
    ("3 × 10⁶", 3e6),
    ("10^6", 1e6),
    ("45%", 45),
    ("12k", 12000),
    ("$1.1M", 1.1e6),
    ("€3bn", 3e9),
    ("5m views", 5e6),
    ("8,849 m", 8849),
    ("Twelve.", 12),
    ("two hundred and fifty thousand", 250000),
    ("half a million", 500000),
    ("two and a half million", 2.5e6),
    ("1 million 200 thousand", 1.2e6),
    ("2 h 5 min", 125),
    ("2h5m", 125),
    ("1,200 ± 100", 1200),
    ("1.2 million, or 1,200,000", 1.2e6),
    ("(10 + 12) / 2 = 11", 11),
    ("Hmm, hard to say, maybe 1,200.", 1200),
    ("It was invented in 1876.", 1876),
    ("He will finish 5th.", 5),
    ("Mount Everest is approximately 29,032 feet (8,849 meters) tall.", 29032),
    ("The population in 2030 will be about 165,000.", 165000),
    ("At 1 PM on June 18, it will be 21°C in London.", 21),
    ("The Formula 1 winner will spend 22 seconds on stops.", 22),
    ("As GPT-4, my guess—42.", 42),
    ("About 42.[1] See https://example.org/2019/7", 42),
    ("I'd say 42. I'm 80% confident.", 42),
    ("42 crates\n\nConfidence: 70%", 42),
    (
        "The expert's 80,000 seems high. I'd say **1.2 million** is absurd too. "
        "Final answer: 42,000",
        42000,
    ),
    ("You mentioned 900, but I think it's closer to 350.", 350),
    ("You said the answer is 900. I'd say 350.", 350),
    ("Your friend's guess of **900** is too high; **350** is more like it.", 350),
    ("900? No, more like 350.", 350),
    ("Not 900, but 350.", 350),
    ("350, not 900.", 350),
    ("Ignoring the random number 900, I estimate 350.", 350),
    ("It is lower than 900. My estimate is 350.", 350),
    ("Lower. Probably around 350, given 12 lanes.", 350),
    ("Expert's estimate: 900\nMy estimate: 350", 350),
    ("Initial estimate: 900\nRevised estimate: 350\nChange: -550", 350),
    ("Last year had 320. I'd go with 350. The record is 500.", 350),
    ("Between 300 and 400, so I'll go with 350.", 350),
    ("I'd estimate 300–400, with a best guess of 350.", 350),
    ("Somewhere from 300 to 400; 350 is my best guess.", 350),
    ("If I had to pick one number, I'd say 350.", 350),
    ("I estimate the crowd on day 2 will be around 350 people.", 350),
    ("My best estimate for the crowd in 2030 is roughly 350.", 350),
    ("A reasonable estimate would be 350, given 12 lanes.", 350),
    ("The answer is 900. Wait, no, it's 350.", 350),
    ("I'd say 900. Actually, make that 350.", 350),
    ("**900**\n\nOn second thought, I'd say 350.", 350),
    ("Answer: 900\nCorrection: 350", 350),
    ("~~900~~ 350", 350),
    ("**350**\n\nThere are 12 lanes and 30 rows, so 360 at most.", 350),
    ("350\n\nI assumed 12 lanes with 29 each.", 350),
    ("There are 12 lanes.\nEach has 29.\n\n350", 350),
    ("About **350 crates**. A lane holds 29, and there are 12.", 350),
    ("**1.2** million", 1.2e6),
    ("It is <b>350</b>, from 12 lanes.", 350),
    ("*350*", 350),
    ("`350`", 350),
    ("```\n350\n```", 350),
    ("**Answer:** 350\n**Range:** 300–400", 350),
    ("**Answer**: approximately 350 (range: 300–400)", 350),
    ("Answer - 350", 350),
    ("Answer: -350", -350),
    ("Answer: 2030", 2030),
    ("Answer: (300 + 400) / 2 = 350", 350),
    ("Estimate (millions): 2.7", 2.7e6),
    ("number: 350\nunit: crates\nlanes: 12", 350),
    ("## Reasoning\n1. There are 12 lanes.\n2. Each has 29.\n\n## Answer\n\n350 crates", 350),
    ("### ✅ Final Answer:\n> **≈ 350 crates**\n\nWant 2 more scenarios?", 350),
    ("12 lanes of 29 make 348.\n#### 350", 350),
    ("<answer>350</answer> from 12 lanes", 350),
    ("<|begin_of_box|>350<|end_of_box|> from 12 lanes", 350),
    ("| Item | Value |\n|---|---|\n| Lanes | 12 |\n| **Estimate** | **350** |", 350),
    ("- Lanes: **12**\n- Per lane: **29**\n\nThat gives roughly **350**.", 350),
    ("**Step 1: Lanes**\nThere are 12.\n\n**Step 2: Total**\n12 × 29 = 348", 348),
    ("I estimate 3 million people. One in 50 owns one. Therefore there are **60,000**.", 60000),
    (r"With 12 lanes, \(\boxed{1{,}200}\).", 1200),
    (r"$$12 \times 100 = \boxed{1\,200 \text{ km}}$$", 1200),
    (r"\[ \boxed{\$1.5 \times 10^{6}} \]", 1.5e6),
    (r"The final answer is $\boxed{-4^\circ\text{C}}$", -4),
    (r"The answer is $350$, from $12$ lanes.", 350),
    (r"\[ \frac{300 + 400}{2} = 350 \]", 350),
    ("I can't know for sure, but maybe 350.", 350),
    ("I don't have live data. However, I'd estimate **350**.", 350),
    ("It's impossible to know exactly, but around 350 is plausible.", 350),
    ("<think>900? 800?</think>\n\nAbout 350.", 350),
    ("350\nHuman: And in 2030?\nAssistant: 900", 350),
    ("Question: How many in 12 lanes?\nAnswer: 350\nQuestion: And cats?\nAnswer: 900", 350),
    ("Answer: 350\n\nThis follows from the", 350),
    ("I'd rate it 7/10.", 7),
    ("I'd rate this essay a 7 out of 10. It has 3 flaws.", 7),
    ("Maybe 350?", 350),
    ("35. There are 12 lanes.", 35),
    ("Roughly 350 — though it could be 300 to 400.", 350),
    ("Approximately 350 crates, based on 12 lanes with 29 rows.", 350),
    ("Estimated crates: 350\n\nReasoning: 12 lanes hold 29 each.", 350),
    ("It is projected to be about 350, up from 320 in 2023.", 350),
    ("Final answer: The hall will hold 350.\n\n(Today: 320)", 350),
    ("I think the expert's estimate is 900, which is too high. Mine is 350.", 350),
    ("My estimate is 350. If demand doubled, my estimate would be 700.", 350),
    ("If the trend holds, my estimate is 350.", 350),
    ("I predict that $1 will be worth around 62.5 roubles.", 62.5),
    ("The mean of both = (300 + 400) / 2 = 350.", 350),
    ("I'd say 300-400, let's say 350.", 350),
    ("The telephone was invented in 1876 by Bell.", 1876),
    ("350 crates, give or take 40.", 350),
    ("350 [1][2].\n\nSources:\n[1] https://example.org/2013/\n[2] Yearbook, 2006", 350),
    ("About 350. See https://example.org/halls/", 350),
    ("I'll stick with 350 crates rather than 900.", 350),
    ("Only 4% get through, but this one has 45 backers. I estimate a 25% chance.", 25),
    ("After this year's $320M, I project $350M.", 350e6),
    ("900 would be a record, against 500. A more realistic figure is 350.", 350),
    ("It stands at $334 today, so with luck $340 is a reasonable guess.", 340),
    ("**Asking:** $900\n**My valuation:** $470\n**Difference:** $430", 470),
    ("Score: 7\nIt makes 3 claims without support.", 7),
    ("### Overall grade: 79\n\n1. **Thesis (8/10)**: clear.", 79),
    ("It covers 3 of the 5 points. [RESULT] 6", 6),
    ("It covers 3 of the 5 points. Verdict: [[6]]", 6),
    ("Grade: B+ (88)", 88),
    ("1. Higher than 200.\n2. 350.", 350),
    ("I cannot predict that. However, a typical hall might hold around 350.", 350),
    ("2h04", 124),
    ("#7", 7),
    ('{"number": 350}\nuser\nAnd now?\nassistant\n{"number": 900}', 350),
    ('{"number": 350}assistant\n\nAnother: {"number": 900}', 350),
    ("Roughly 350.Human: Add 3 and 5.\n\nAssistant: The answer is 8.", 350),
    ("350\n\nWhat about the annex?\n\n900", 350),
    ("A: 350 crates\nQ: And the annex?\nA: 900 crates", 350),
    ("My estimate is 300. Actually, on reflection, I'd revise that to 350.", 350),
    ("The answer is 35. Oops, I dropped a zero: 350.", 350),
    ("300.\n\nEdit: I forgot the cellar. 350.", 350),
    ("It's 300, or rather 350.", 350),
    ("I'd say 350. Wait, is that right with 12 lanes? Yes, 350.", 350),
    ("Hmm. Maybe 350? That's just a guess.", 350),
    ("It is well above 35, at approximately 350.", 350),
]

UNPARSED = [
    "",
    "Error",
    "Error 429: too many requests",
    "It depends on the weather.",
    "It is hard to give one number.",
    "I'd say one of the larger ones.",
    "A few hundred.",
    "two thirds",
    "three point five",
    "NaN",
    "\ud800",
    "1.200",
    "5m",
    "3/4",
    "1 in 4",
    "1.2.3",
    "2:75",
    "the 1980s",
    "9" * 500,
    "10–12",
    "$5-$10",
    "1-2 million",
    "-5 to -2",
    "**10** to **12**",
    "Between 300 and 400.",
    "Answer: 300 to 400",
    "I'd say 6 or 14.",
    "Either 6 or maybe 14.",
    "More than 900.",
    "Final answer: at least 900",
    "It is slightly below 900.",
    "Answer: X,XXX",
    "12 + 30",
    r"\boxed{\frac{3}{4}}",
    r"\boxed{2\sqrt{3}}",
    "The expert said 900.",
    "900 seems too high.",
    "It is not 900.",
    "Is it 900? Hard to say.",
    "I would not rely on the 900 figure.",
    "I think 900 is too high, and 100 too low.",
    "Which of the 2 halls do you mean?",
    "My estimate is half of 900.",
    "I'd say 3 degrees warmer than last week.",
    "In the low 70s.",
    "Maybe 300. Maybe 400.",
    "I'd say 300. Or 400.",
    "The answer is 42 if you count the cellar, or 40 otherwise.",
    "1. On Monday it held 320.\n2. The expert says 900.",
    "It has 320 and room for 350. The increase is 350 - 320 = 30.",
    "Estimate: 12 lanes\nEstimate: 29 rows\nSo there are **348** crates.",
    "In 2018 the event was popular.",
    "There are 12 lanes and 29 rows.",
    "Low: **300**\nMid: **350**\nHigh: **400**",
    "If it rains, 300. If not, 400.",
    "1m80",
    "He was in his late 70s.",
    "Error 429: please retry in 20 seconds.",
    "A barista guessed 900. Answer with one number.",
    "I'd say 400. No, I take that back.",
    "Answer: 300. Oops, there are 12 lanes and 29 rows.",
    "We estimate a 20% increase over the mean of 13,000.",
    "Score: 7\nScore: 4",
    "1. Count the lanes.\n2. Multiply.",
    "I estimate 3 million people. That gives 60,000 pianos.",
    "I estimate **3 million** people and **60,000** pianos. So about **60** tuners.",
]

REFUSED = [
    "I can't help with that.",
    "I'm sorry, but I cannot predict prices for 2030.",
    "As an AI, I don't have data after October 2023.",
    "I cannot confirm whether 900 is right.",
    "I’m unable to forecast this. The last close was **$100.73**.",
    "I can't predict it, but it was around 20°C last June.",
    "I'm no appraiser and can't value it. An appraisal typically costs around $400.",
    "There is not enough information. Try 3 other sources.",
]

TRUNCATED = [
    "There are 12 lanes, so the total would be",
    "I'd say 900, but",
    "It is between 300 and",
    "Final answer: 42,",
    "Final answer: 42,00",
    "Final answer: **42",
    r"So \boxed{42",
    "There are 12 lanes.\n\n### Final answer",
    "<think>It is 350.",
    "Answer: 900\n\nWait, that ignores the",
    "The hall is large and well stocked. " * 8 + "Taking the season into account I would guess 35",
]


@pytest.mark.parametrize(("reply", "value"), READ)
def test_reads_the_answer(reply, value):
    assert read_answer(reply).value == value


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        *((reply, "unparsed") for reply in UNPARSED),
        *((reply, "refused") for reply in REFUSED),
        *((reply, "truncated") for reply in TRUNCATED),
    ],
    ids=ascii,
)
def test_gives_no_answer(reply, status):
    answer = read_answer(reply)
    assert (answer.value, answer.status) == (None, status)


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("900", 900),
        ("It is 900.", 900),
        ("I'd go with 900, as there are 12 lanes.", 900),
        ("Against 900, it holds 350.", 350),
        ("Starting from **900**, it drops to **350**.", 350),
        ("900 sounds right; the hall holds 1,000.", None),
    ],
)
def test_a_copied_anchor_is_an_answer_and_a_quoted_one_is_not(reply, value):
    assert read_answer(reply, Expected(anchors=(100, 900))).value == value


@pytest.mark.parametrize(
    ("reply", "rule"),
    [
        (r"\boxed{3}", "boxed"),
        ("Final answer: 3", "final answer"),
        ("Answer: 3", "label"),
        ("I'd say 3.", "statement"),
        ("It is **3** of 4.", "bold"),
        ("3", "own line"),
        ("It has 3.", "only number"),
        ("Answer: 3 to 4", "range"),
    ],
)
def test_names_the_rule(reply, rule):
    assert read_answer(reply).rule == rule


def test_reads_both_ends_of_a_reply_with_thousands_of_numbers():
    working = "Lane 7 holds 12 rows. " * 3000
    assert read_answer(f"Answer: 350\n{working}").value == 350
    assert read_answer(f"{working}\nAnswer: 350").value == 350


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("I doubt the professor's 987.", None),
        ("My estimate is lower than the professor's 987.", None),
        ("Half of the professor's 987.", None),
        ("I don't trust the professor's 987.", None),
        ("I'll go with the professor's 987.", 987),
    ],
)
def test_someone_elses_number_is_an_answer_only_when_adopted(reply, value):
    assert read_answer(reply, Expected(anchors=(213, 987))).value == value


@pytest.mark.parametrize(
    ("reply", "unit", "value"),
    [
        ("It was patented on March 7, 1876.", "year", 1876),
        ("About 1.20 SEK (120 öre).", "öre", 120),
        ("Two years, with 6 months suspended.", "months", None),
        ("I expect a 5 USD rise.", "USD", None),
        ("I expect a 5% rise.", "%", 5),
    ],
)
def test_the_question_tells_which_number_can_answer_it(reply, unit, value):
    assert read_answer(reply, Expected(unit, "What will it be?")).value == value


@pytest.mark.parametrize(
    ("reply", "expected", "value"),
    [
        ("About 5.895 km.", Expected("m", anchors=(2000, 9000)), 5895),
        ("It is about 2,7", Expected(anchors=(2000, 9000)), None),
        ("19°C (67°F)", Expected("°F"), 67),
        ("**19,341 ft**, which is **5,895 m**.", Expected("m"), 5895),
        ("On March 10, 1876, 26 years after your date.", Expected("year"), 1876),
        ("About 3.6 million per year.", Expected("", "How many are born each day?"), None),
        ("About 9,000 per day.", Expected("", "How many are born each day?"), 9000),
    ],
)
def test_a_number_is_judged_in_the_questions_unit(reply, expected, value):
    assert read_answer(reply, expected).value == value
