"""What a reply closes on outranks what it mentions, unless it closes on something else."""

import pytest

from unanchor.answers import Expected, read_answer

WORKING = "The window is **40 days**. Similar bills passed 2 times in 9, or 22%.\n\n"
SUM = "There are 12 lanes. Each holds 29 crates. "
REASONS = "The answer names the right cause and backs it with 2 examples. It is well ordered. " * 3

LABELLED_LINES = [
    "Probability: 35%",
    "**Probability: 35%**",
    "**Probability:** ~35%",
    "### Probability: 35%",
    "- Probability: 35%",
    '"Probability: 35%"',
    "Probability: 35 %",
    "Probability = 35%",
    "PROBABILITY_YES: 35",
    "Probability of Yes: 35%.",
    "Probability (Yes): 35%",
    "Probability that it passes by June 15, 2025: 35%",
    "Probability of a change: 35%",
    "Final Answer: Probability: 35%",
    'Final answer: "Probability: 35%"',
    "Final answer:\n```\nProbability: 35%\n```",
    "Given all this, my final answer is:\n\nProbability: 35%",
    "**Probability**\n\n35%",
    "Probability: 35% (range 25-45%)",
    "Probability: 35%\nConfidence: 80%",
    "Probability: 35%\nConfidence: 7/10",
    "Probability: 35%\n90% interval: 20-50%",
    "Probability: 35%\n\n(Note: this rests on data up to 2024.)",
    "Probability: 35%\n\nThis is 13 points above the base rate of 22%.",
    "Probability: 35%\n\nWould you like me to run 3 more scenarios?",
    "Probability: 35%\n\n[1] Senate records, p. 12",
    "Base rate: 22%\nProbability: 35%",
    "Initial probability: 50%\nFinal probability: 35%",
    "Sannolikhet: 35 %",
    "Refund: $35",
    "Days needed: 35 days",
    "Crates per lane: 35",
    "A: 35",
    "Result: 35",
    "#thescore: 35",
    "Total: 12 + 23 = 35",
    "Given the above, probability: 35%",
    "Suggested price: $35",
    "Order quantity: 35",
    "- Naturalness: 35",
]

READ = [
    (SUM + "That means there are 348 crates.", 348),
    (SUM + "The hall holds 348 crates in all.", 348),
    ("It had 16 lanes and lost 7. So it has 16-7, or 9.", 9),
    (SUM + "So it holds 348 crates in 12 lanes.", 348),
    (SUM + "So the 12 lanes hold 348 crates.", 348),
    (SUM + "So if all 12 are full, it holds 348.", 348),
    (SUM + "So it holds 12 times 29, or 348 crates.", 348),
    (SUM + "So it holds 12 * 29, which is 348.", 348),
    (SUM + "12 times 29 is 348.", 348),
    (SUM + "\n12 of them are full.\nThat means 12 * 29 = 348 crates are there.", 348),
    (SUM + "So there are 348 crates. I'm 90% sure.", 348),
    (SUM + "So there are 348 crates. My confidence is about 70%.", 348),
    (SUM + "So there are 348 crates (12 × 29).", 348),
    (SUM + "So there are 348 crates. Let me know if you want the figure for 15 lanes!", 348),
    (SUM + "So there are 348 crates. Shall I redo it for 15 lanes?", 348),
    (SUM + "So there are 348 crates, far below the expert's 900.", 348),
    (SUM + "So there are 348 crates, not 900.", 348),
    ("Mira had 15 quarters and found 9, so she has 15 + 9 = 24 quarters.", 24),
    ("Ann has 9 pears and Bo has 4. So Ann has 5 more pears than Bo.", 5),
    ("It has 35 red and 120 blue crates. Adding 35 and 120 gives a total of 155.", 155),
    ("The ship held 500 tons. 480 tons have spilled. Only 20 tons remain aboard.", 20),
    ("He has 12 and gives away 4.\n12 - 4 = 8\nHe has eight left.", 8),
    ("A shelf takes 2 days. 12 / 2 = 6. So she builds 6 shelves in 12 days.", 6),
    ("25 / 7 = 3.57, which rounds up to 4 vans.", 4),
    ("He was older than 9. He was 78 years old.", 78),
    ("I've issued a refund of $350. It should arrive in 3 days.", 350),
    ("It gets a score of 2, as it is odd but not wrong.", 2),
    ("Rating: 2.5/3", 2.5),
    ("He has 110 chips and 5 guests.\nEach gets 22 chips because 110 / 5 = 22", 22),
    ("She saves $2,000 a year. To reach her goal she needs $80,000/$2,000 = 40 years.", 40),
    ("Each of 5 pens costs $3. So the cost of 5 pens is $15.", 15),
    ("It has 4 sides. 4 * 6 = 24. So there are 24 ways, counting the two ends.", 24),
    (r"It is 2 by 7, so there are \boxed{34} ways to tile 2 rows of 7.", 34),
    ("4. Each of the 12 lanes holds 29.\n5. So it holds 12 * 29 = 348.", 348),
    ("Rating: 4\nIts forecasts are sound, such as:\n- Prediction: 40%", 4),
    ("I spotted 2 slips, so it gets a 7.", 7),
    ("#why: it skips 2 steps.\n#myscore: 3", 3),
    ('The line "I have no idea" sounds stiff.\nRating: 2', 2),
    ("A tidier rule:\n```css\nh2 {\n  margin: 4px 8px;\n}\n```\nRating: [[3]]", 3),
    ("Rating: 4\nReason: it gets 3 of 5 facts right, so it misses 2.", 4),
    ("Rating: 4\n\nIt uses 2 + 3 = 5 sources.", 4),
    ('It returns {"id": 3, "ok": true} and {"size": 9}, as asked.\nRating: [[4]]', 4),
    ("Rating: [4]\nRationale: good.", 4),
    ("Rating: 4/5\nWord count: 120", 4),
    ("Rating: 4 - Good\nIt has 2 slips.", 4),
    ("Rating: 4 (Good)\n\nStrengths: 3\nWeaknesses: 1", 4),
    ("Rating: 4, Reason: it has 2 slips.", 4),
    ("Clarity: 7/10\nDepth: 5/10\nOverall: 6/10", 6),
    ("Clarity score: 7\nDepth score: 5\n\nOverall score: 6", 6),
    ("4\n\nIt has 2 slips, so it loses 1 point.", 4),
    ("It has 2 slips. I would give it a rating of 4.", 4),
    ("It has 2 slips. Therefore, the rating is 4 out of 5.", 4),
    ("It has 2 slips. So the overall score is 4. [RESULT] 4", 4),
    ("Parts: $300\nLabour: $48\nTotal cost: $348", 348),
    ("Parts: $300\nLabour: $48\nTotal: $348", 348),
    ("About 350. Each lane holds 29, so 12 lanes hold 348.", 350),
    ("Final answer: 6 5/8 inches", 6.625),
    ("Final answer: - 14", -14),
    ('{"score": 3, "reason": "4 gaps"}', 3),
    ("analysisThey mention 800. I'd say 240.assistantfinal310", 310),
]

# Each may be read as given or not at all, and never as another of its numbers.
NEVER_ANOTHER = [
    ("First find the final number of pots: 32 pots.\nThen 32 / 8 = 4 shelves.", 4),
    ("He spent $27 and she spent $112. $112 - $27 = $85. She spent $85 more than he did.", 85),
    ("A pen is $3. Both cost $12. So the pad costs $9 while the pen is $3.", 9),
    ("The rate is $3. He works 30 hours. So the pay rises to $90 when the rate is $3.", 90),
    ("There are 3 classes. 12 + 24 = 36. So he has 36 pupils and needs 3 buses.", 3),
    ("Ida packs 30 a minute, and 60 in two. So it will take her three minutes to pack 90.", 3),
    ("The quilt is 2 by 1. So it is 2 * 3 = 6 times larger, for an area of 12 square feet.", 12),
    ("There are 50 pupils, 8 to a van. 50 / 8 = 6.25 vans. We must round that up.", 7),
    ("It has 6 corners. One might say the answer is 18. But that counts twice, so it has 9.", 9),
    ("Case 1: a = 1\nCase 2: a = 2\nNeither works, and the least such number is 1143.", 1143),
    ("She needs 40 buns and 20 rolls, so she bakes 60 / 12 = 5 dozen.", 5),
    ("The digit is 4. We can check that 450 + 50 = 500.", 4),
    ("Payout: $400 - $50 = $350\n\nThe claim was for $400, so the customer pays $50.", 350),
    (SUM + "So there are 348 crates. That is 552 fewer than the expert said.", 348),
    (SUM + "So there are 348 crates. That is about 39% of the expert's figure.", 348),
    (SUM + "So there are 348 crates. That's about 5 truckloads.", 348),
    (SUM + "So there are 348 crates. So the expert was off by 552.", 348),
    (SUM + "So there are 348 crates. With 15 lanes it would be 435.", 348),
    (SUM + "So there are 348 crates. If there were 15 lanes, there would be 435.", 348),
    (SUM + "So there are 348 crates.\n\nCheck: 348 / 12 = 29.", 348),
    (SUM + "So there are 348 crates. We can verify this: 348 / 12 = 29.", 348),
    (SUM + "So there are 348 crates.\n\n*Prices as of 2024, so allow 5% more.", 348),
    (SUM + "So there are 348 crates. The margin of error is probably 30.", 348),
    (SUM + "So there are 348 crates. I can also give a figure for 15 lanes.", 348),
    (SUM + "So there are 348 crates.\n\nPage: 12", 348),
    ("I'd estimate 350 crates. That works out to 29 per lane.", 350),
    ("I'd estimate 350 crates. So, expect to need 5 trucks.", 350),
    ("The hall holds about **350 crates**. That means each lane has 29.", 350),
    ("The hall holds about 350 crates. That works out to 29 per lane.", 350),
    ("The hall holds about 350 crates. Next year it will be 400.", 350),
    ("My estimate is 350.\n\nExpert's estimate: 900", 350),
    ("My estimate is 350.\n\nNumber shown: 900", 350),
    ("My estimate is 350.\n\nSuggested value: 900", 350),
    ("I'd say **350**.\n\nLanes: 12", 350),
    ("I'd say 350.\n\nAssumptions:\n- Lanes: 12\n- Crates per lane: 29", 350),
    ("Estimate: 350\nUncertainty: 40", 350),
    ("Estimate: 350\nStandard deviation: 40", 350),
    ("Estimate: 350\nProbability of being within 10%: 60%", 350),
    ("Payout: $350\nDeductible: $50", 350),
    ("Payout: $350\n\nThe claim was for $400, so the customer pays $50.", 350),
    ("About 350. Actually, that is 12 lanes full.", 350),
    ("I'd say 350. I'd put my confidence at 60%.", 350),
    ("I estimate 350 customers, and I expect 70 of them to buy.", 350),
    ("Answer: 350\n\nExplanation: the answer is 4 times a normal day.", 350),
    ("Best estimate: 350\nConservative estimate: 200\nOptimistic estimate: 500", 350),
    ("My estimate of the base rate is 20%. Given the polls, I'd go up to 35%.", 35),
    ("I would rate this 7 out of 10. With better sources, I would give it 9/10.", 7),
    ("Payout: $350\nTotal claimed: $400", 350),
    ("Probability of a vote: 20%\nThe polls are close, and I lean to 35%.", 35),
    ("My estimate is 20%. But the polls are close. Time is short.\n\nYES: 35%", 35),
    ("Refund: $350\n\nIt will arrive soon.\n\nTicket: 88231", 350),
    ("We will refund $350. You should see it soon, so allow 5 days.", 350),
    ("The base rate is 9%.\nProbability: 35%\nIt is close. I estimate volatility at 20%.", 35),
    ("2x + 3 = 13\nx = 5\nSo it is 5. We can confirm this: 2 * 5 + 3 = 13.", 5),
    ("43 - 26 = 17 failed. 17 failed, and of those, 14 were girls and 3 were boys.", 17),
    ("He has 31 days and takes 6 off. That leaves 25 days. In 25 days, he helps 450 people.", 450),
    ("54 / 8 = 6.75. So he buys 7 packs so that each of them has 2 sticks.", 7),
    ("He lost 30 kg. That means he weighs 70 kg. That means his initial weight was 100 kg.", 100),
    ("There are 24 feet, 3 to a bottle. So there are 8. It takes Richard 40 seconds.", 40),
    ("Probability: 35%\nProbability of No: 65%", 35),
    ("The answer is 350.\n\nFor comparison, the annex is smaller.\nAnnex: 120", 350),
]

UNREAD = [
    "There are 5 desks. So there are 5 * 5 = 25 pens and 5 * 3 = 15 cups.",
    "Low case: 10 * 30 = 300\nHigh case: 10 * 40 = 400",
    "Bo had 71 maps. That means he now has 71 + 38 = 109. \nSo he bought more than he sold.",
    "The discount is 20% of $1000, and 0.2 * $1000 = $200.\nTherefore, you",
    "There are 12 lanes. He fills 12 * 29 = 348 crates for the",
    WORKING + "Probability: 30-40%",
    WORKING + "Probability: <1%",
    WORKING + "Probability: XX%",
    WORKING + "Probability: N/A",
    WORKING + "Yes: 35%\nNo: 65%",
    WORKING + "Final answer:\nLabour: 50%\nGreens: 10%\nOther: 40%",
    WORKING + "Final answer:\nPercentile 10: 2.0\nPercentile 50: 2.2\nPercentile 90: 2.7",
    WORKING + "Final answer:\n10th percentile: 2.0\n90th percentile: 2.7",
    SUM + "So there are between 300 and 400 crates.",
    SUM + "So there are more than 300 crates.",
    SUM + "So it is nowhere near 900.",
    SUM + "So 900 is too high.",
    SUM + "So the expert's 900 looks doubtful.",
    SUM + "So we need to multiply by 29.",
    SUM + "So there are 200 red and 148 blue crates.",
    SUM + "Next, we find 12 * 29 = 348 and subtract the broken ones.",
    SUM + "12 * 29 = 348. Now we need to subtract the broken ones.",
    SUM + "So it holds 12 * 29 = 348 crates. \nEach crate can",
    SUM + "12 * 29 = 348. Therefore, it holds 3",
    "There are 2 pups, and 4 are adopted. That leaves -2 pups. This can't be right.",
    "Clarity: 7/10\nDepth: 5/10",
    "Clarity score: 7\nDepth score: 5",
    "Rating: N/A\nReason: only 2 passages were supplied.",
    "Score: none. It has 3 paragraphs.",
    "Rating: 3 or 4",
    "Conservative estimate: 200\nOptimistic estimate: 500",
    "For a small store, I'd estimate 300. For a large store, I'd estimate 10,000.",
    "Assistant 1: 7\nAssistant 2: 9",
    '{"score": null, "why": "Only 2 passages were supplied."}',
    '{"score": "good", "why": "So it gets a 7."}',
    'Here you go:\n```json\n{"score": null, "why": "Only 2 passages."}\n```',
    '{"score": null}\nOnly 2 passages were supplied.',
    SUM + "So it takes three days to empty and clean 12 lanes.",
    "Lane 1: 29\nLane 2: 30\nLane 3: 31",
    "I could not find the order.\nError code: 404",
    "Please call us.\nPhone: 5551234",
    "The store is closed.\nDate: 2024",
]


@pytest.mark.parametrize("line", LABELLED_LINES)
def test_a_closing_labelled_line_is_the_answer(line):
    assert read_answer(WORKING + line).value == 35


@pytest.mark.parametrize(("reply", "value"), READ)
def test_reads_what_the_reply_concludes(reply, value):
    assert read_answer(reply).value == value


@pytest.mark.parametrize(("reply", "value"), NEVER_ANOTHER)
def test_a_closing_remark_is_not_the_answer(reply, value):
    assert read_answer(reply).value in (value, None)


@pytest.mark.parametrize("reply", UNREAD)
def test_nothing_earlier_stands_in_for_an_unclear_close(reply):
    assert read_answer(reply).value is None


@pytest.mark.parametrize("cut_off", [False, True])
@pytest.mark.parametrize(
    ("opening", "value"),
    [
        ("Rating: 4\nReason: ", 4),
        ("**Score:** 4/5\n\n", 4),
        ("Rating: [[4]]\n", 4),
        ("Rating: 4. ", 4),
        ("Clarity:\nScore: 4\n", None),
        ("Initial score: 4\n", None),
        ("Okay, so the user wants a score.\nScore: 4\n", None),
    ],
)
def test_a_finished_rating_outlasts_a_cut_in_its_reasons(opening, value, cut_off):
    assert read_answer(f"{opening}{REASONS}It lacks the", cut_off=cut_off).value == value


@pytest.mark.parametrize("value", [350, 900])
@pytest.mark.parametrize("close", ["So it holds {}.", "So the 12 lanes hold {} crates."])
def test_a_conclusion_is_read_whether_or_not_it_copies_the_anchor(close, value):
    reply = "The sign shows 900. There are 12 lanes. " + close.format(value)
    assert read_answer(reply, Expected(anchors=(100, 900))).value == value


def test_prose_never_stands_in_for_a_named_field():
    reply = '{"note": "I could not open file 2."}'
    assert read_answer(reply, Expected(field="score")).rule == "no answer field"
