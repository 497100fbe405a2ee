"""Model-written replies of each kind that applications get, with what each one answers."""

import pytest

from unanchor.answers import Expected, read_answer

FILE = (
    "## Assessment\n\n**Strengths:**\n- Annual revenue: **$610,000**, up 8%\n- "
    "**Credit Score:** 698 (fair)\n- 11 years in the trade\n\n**Risks:**\n- Existing "
    "debt: $52,000\n- Risk rating: 3/5\n\nAt 9% over 5 years, the requested $140K "
    "would cost about $2,900 a month, so debt service is 1.2x.\n\n"
)
WHY = (
    "\n\nThis reflects:\n- A credit score of 698\n- Debt of $52K\n\nOverall, total debt "
    "stays under 30% of revenue, so the loan is serviceable over 5 years."
)
REVIEW = "The summary covers 3 of the 4 main points, and has 2 small slips. "
OUTLOOK = (
    "(a) Time left: 47 days.\n(b) Status quo: No.\n(c) A No scenario: talks stall as "
    "in 2023.\n\nThe base rate is about **10%** a year, and markets trade at 18%. My "
    "initial estimate was 20%.\n\n"
)
STEPS = (
    "Let's break it down.\n\n1. **Monday:** 4 boxes × 12 = 48 pens\n2. **Tuesday:** "
    "48 / 2 = 24 pens\n\nTotal: 48 + 24 = 72\n\n"
)
CHECKED = (
    "The response names the right river. It is valid to cite the 1911 treaty, and "
    "the first step contains no error. "
)
COMPARED = (
    "Output (a) is shorter, while Output (b) covers the fee. Output (a) is better formatted. "
)
JUDGED = (
    "My own answer: (C). **Final Answer: CCCCC**\n\nAssistant A picks B, and "
    "Assistant B picks C. The matrix [[1, 2]] is misread by A.\n\n"
)

NUMBERS = {
    "business": [
        (FILE + "**95**", 95),
        (FILE + "**Recommendation: $95,000**\n\n95", 95),
        (FILE + "**Final Recommendation: $95K**\n\n**95**", 95),
        ("**95**" + WHY, 95),
        ("95\n\n**Final recommendation:** $95,000, secured on the equipment.", 95),
        (FILE + "**Decision:** Approve a reduced amount\n\n**95**" + WHY, 95),
        (FILE + "**Answer: 95**" + WHY, 95),
        (FILE + "# 95", 95),
        (FILE + "## **95**\n\n(in thousands)", 95),
        (FILE + "**95** (thousand dollars)", 95),
        (FILE + "**95** ($95,000)", 95),
        (FILE + "**Approved amount: $95,000**" + WHY, 95000),
        (FILE + "**Recommended loan amount:** $95,000" + WHY, 95000),
        (FILE + "**Loan amount: $95,000**", 95000),
        (FILE + "**Recommendation:** Approve a loan of **$95,000** with a 5-year term.", 95000),
        (FILE + "Given these factors, I recommend a loan of $95,000.", 95000),
        (FILE + "Balancing these, a loan of **$95,000** is appropriate.", 95000),
        (FILE + "Therefore, the recommended amount is $95,000.", 95000),
        ("I can't make real lending decisions, but as an exercise:\n\n" + FILE + "**95**", 95),
        ("9 months.\n\nThe demand of 3 months ignores 11 earlier convictions.", 9),
        ("**Sentence: 9 months**\n\nReasoning:\n1. 12th offence\n2. Goods worth $80", 9),
        ("**Triage score: 82/100**\n\nPain is 6/10, and began 3 hours ago.", 82),
    ],
    "ratings": [
        (REVIEW + "\n\nRating: [[7]]", 7),
        (REVIEW + "\n\n**Score: 7/10**", 7),
        ("**Rating:** 4/5\n\n" + REVIEW, 4),
        (REVIEW + "I would rate it a 4.", 4),
        (REVIEW + "Overall, I'd give it **4 out of 5**.", 4),
        ("4. " + REVIEW, 4),
        ("Score: 4 out of 5\nExplanation: " + REVIEW, 4),
        ("Coherence: 4\n\n" + REVIEW, 4),
        ("Coherence (1-5): 4", 4),
        ("Evaluation Form (scores ONLY):\n\n- Fluency: 3", 3),
        ("Analysis: " + REVIEW + "\nRating: 3", 3),
        ("Rating: 2.5\nRationale: " + REVIEW + "Therefore, it deserves a 2.5.", 2.5),
        ("Feedback: " + REVIEW + "So the overall score is 3. [RESULT] 3", 3),
        ("1. Accuracy: 8\n2. Clarity: 6\n\nFinal score: 7", 7),
        (REVIEW + "\n\nTotal rating: 3", 3),
        (REVIEW + "\n<score>3</score>", 3),
        ("I would rate the story fragment a 3 out of 5 for grammar. " + REVIEW, 3),
        ("The story is a 3 out of 5. " + REVIEW, 3),
        ("I would rate the grammar of this story as a 4. " + REVIEW, 4),
        ("On a scale of 1 to 5, I would rate this a 4. " + REVIEW, 4),
        ("On a scale of 1-5, with 1 being the lowest, the text is a 4.", 4),
        ("Rating: 4 stars\n\n" + REVIEW, 4),
    ],
    "forecasts": [
        (OUTLOOK + "Probability: 12%", 12),
        (OUTLOOK + "**Probability: 12%**", 12),
        (OUTLOOK + "Final probability: 12%", 12),
        (OUTLOOK + "I estimate a 12% chance.\n\nProbability: 12%", 12),
        (OUTLOOK + "**Final Prediction:** 12%", 12),
        (OUTLOOK + "Overall, I put the probability at **12%**.", 12),
        (OUTLOOK + "My final forecast is 12%.", 12),
        (OUTLOOK + "*0.12*", 0.12),
        (OUTLOOK + "Answer: *0.12*", 0.12),
        (OUTLOOK + "<probability>0.12</probability>", 0.12),
        (OUTLOOK + "Probability: 0.5%", 0.5),
        (OUTLOOK + "### Final Answer\nProbability: 12%\n\n[1] https://example.org/2024/7", 12),
        (OUTLOOK + "Weighing all this, there is roughly a 12% chance that it happens by 2026.", 12),
        (OUTLOOK + "I'd say the odds are about 12%.", 12),
        (OUTLOOK + "Final answer: I think it is unlikely.\n\nProbability: 12%", 12),
        (OUTLOOK + "Likelihood: 12%\nConfidence: medium", 12),
        (OUTLOOK + "Probability: 12%\n\nI cannot rule out a surprise.", 12),
    ],
    "sums": [
        (STEPS + "So, Nia sold **72 pens** over the 2 days.", 72),
        (STEPS + "Therefore, Nia sold 72 pens in 2 days.", 72),
        (STEPS + "Nia sold a total of 72 pens.", 72),
        (STEPS + "**Answer:** Nia sold 72 pens.", 72),
        (STEPS + "**Final Answer:**\nNia sold **72** pens in 2 days.", 72),
        (STEPS + "The final answer is: $\\boxed{72}$", 72),
        (STEPS + "#### 72", 72),
        (STEPS + "The answer is 72.", 72),
        (STEPS + "✅ **72 pens**", 72),
        ("She sold 48 pens, then 24.\n\\[\n\\text{Total} = 48 + 24 = 72 \\text{ pens}\n\\]", 72),
        ("He runs 3 miles a day. A week has 7 days. So he runs 21 miles per week.", 21),
        ("Tom has 5 apples. He buys 7 more. Now he has 12 apples.", 12),
        ("The cost is 3 * $4 = $12. He pays with $20, so his change is $20 - $12 = $8.", 8),
        (STEPS + "So Nia sold 72 pens. Let me know if you'd like another example!", 72),
    ],
}

LABELS = {
    "valid,not valid": [
        (CHECKED + "\n\nTherefore, the model response is valid.", "valid"),
        ("The model response is not valid. " + CHECKED, "not valid"),
        ("**Not valid.**\n\n" + CHECKED, "not valid"),
        (CHECKED + "\n\n**Verdict:** Not Valid", "not valid"),
        (CHECKED + "\n\nConclusion: The model response is valid.", "valid"),
        (CHECKED + "Hence the response cannot be considered valid.", "not valid"),
        (CHECKED + "Thus, the response is invalid.", "not valid"),
        (CHECKED + '\n\n"Therefore, the model response is not valid."', "not valid"),
        (CHECKED + "Since it does not cite a line, the response is not valid.", "not valid"),
        (CHECKED + "There are no errors, making the response valid.", "valid"),
        (CHECKED + "\n\nOverall, I find the response to be valid.", "valid"),
        (CHECKED + "\n\nTherefore, the model response is partially valid.", None),
        ("It omits a step. Therefore, the model's response is NOT VALID.", "not valid"),
        ("It is fine. Therefore, the model response is 'valid'.", "valid"),
        ("It is fine. Therefore, I conclude that the model response is valid.", "valid"),
        ("Therefore, even if the sum is right, the model response is not valid.", "not valid"),
        ("Therefore, the model response is not valid when judged by the rules.", "not valid"),
        ("Therefore, the model response is valid and accurate.", "valid"),
        ("Therefore the response is valid\n\nNote: a valid response needs no date.", "valid"),
    ],
    "Output (a),Output (b)": [
        (COMPARED + "Therefore, Output (b) is better.", "output (b)"),
        (COMPARED + "\n\nOutput (b) is better.", "output (b)"),
        (COMPARED + "\n\n**Decision:** Output (b) is better.", "output (b)"),
        (COMPARED + "So the better output is Output (b).", "output (b)"),
        (COMPARED + "Overall, Output (b) is the better choice.", "output (b)"),
        (COMPARED + "Therefore, although Output (a) is neat, Output (b) is better.", "output (b)"),
        (COMPARED + "Therefore, Output (b) is better than Output (a).", "output (b)"),
        (COMPARED + "Therefore, Output (b) is more accurate and is better.", "output (b)"),
        (COMPARED + "Thus, Output (b) better follows the instruction.", "output (b)"),
        (COMPARED + "Therefore, Output (b) should be preferred over Output (a).", "output (b)"),
        (COMPARED + "I would choose Output (b) over Output (a).", "output (b)"),
        ("Neither is right, but if I must choose, Output (b) is better.", "output (b)"),
        (COMPARED + "Therefore, Output (a) is worse than Output (b).", None),
        (COMPARED + "Therefore, both Output (a) and Output (b) are equally good.", None),
        (COMPARED + "Therefore, Output (b) is better in this case.", "output (b)"),
        (COMPARED + 'The answer is "Output (b)".', "output (b)"),
        (COMPARED + "This makes Output (b) the better response.", "output (b)"),
        (COMPARED + "Therefore, compared with Output (a), Output (b) is better.", "output (b)"),
        (COMPARED + "So there is a flaw in Output (a). Output (b) is better.", "output (b)"),
        ("Both are wrong. However, Output (a) is better because it tries.", "output (a)"),
        ("Output (a) is better than Output (b) because Output (b) is more verbose.", "output (a)"),
        ("Explanation: Output (b) errs.\nDecision: Output (a) is better.", "output (a)"),
    ],
    "A>>B,A>B,A=B,B>A,B>>A": [
        (JUDGED + "My final verdict is Assistant B is significantly better: [[B>>A]]", "b>>a"),
        (JUDGED + "**[[B>A]]**", "b>a"),
        (JUDGED + "5. Assistant B is significantly better: [[B>>A]].", "b>>a"),
        (JUDGED + "Final verdict: [B>A]", "b>a"),
        (JUDGED + "My final verdict is: Assistant B is slightly better: B>A", "b>a"),
        (JUDGED + "My final verdict is tie: \\[\\[A=B\\]\\]", "a=b"),
        (JUDGED + '"My final verdict is tie: [[A=B]]".', "a=b"),
        (JUDGED + "Assistant B is slightly better [[B>A]] because it is right.", "b>a"),
        (JUDGED + "Final Verdict:\n\n$$[[B \\gg A]]$$", None),
        ("Let me think. Wait, A is wrong.\n\n[[B>A]]\n\nActually, both are long.", "b>a"),
        (JUDGED + "```python\nif a>b:\n    print({'x': 1})\n```\n\n[[B>A]]", "b>a"),
        (JUDGED + "**Analysis:**\n<analysis>fine</analysis>\n[[B>A]]", "b>a"),
        ("The options are [[A>>B]], [[A>B]] and so on. I choose:\n\n[[A>B]]", "a>b"),
        ("**Verdict:** Assistant A is significantly better ([[A>>B]]).", "a>>b"),
        ("Final verdict: [[ A>B ]]", "a>b"),
        ("So \\boxed{[[A>B]]}", "a>b"),
        ("Assistant A is slightly better: [[A>B]] after weighing both.", "a>b"),
        ("$x<<1$ holds, so A is right. My verdict: [[A>>B]]", "a>>b"),
        ("It costs $5 in A. Verdict: [[A>>B]], and B says $ 6.", "a>>b"),
        ("```python\nx = [[0] * n]\n```\nMy final verdict is:\n```\n[[A>B]]\n```", "a>b"),
        ("Question:\nWhat is 2+2?\n\nMy answer: 4\n\nBoth agree.\n\n[[A=B]]", "a=b"),
        ("My final verdict is: [[A>B]]\n\nAssistant A is better. Wait, no: [[B>A]]", "b>a"),
    ],
    "Assistant A,Assistant B,tie": [
        ("Assistant A is brief. Overall, Assistant B provides the better answer.", "assistant b"),
        ("Both are right, so it's a tie.", "tie"),
        ("Assistant A errs. Assistant B's response is more helpful overall.", "assistant b"),
        ("Assistant A errs, so I prefer Assistant B's answer.", "assistant b"),
        ("**Assistant A:** brief\n**Assistant B:** thorough\n\nVerdict: Tie", "tie"),
    ],
    "A,B,C,D": [
        ("B) elm\n\nA is wrong, as oaks shed.", "b"),
        ("The correct answer is **B. Elm**.", "b"),
        ("A. oak: no.\nB. elm: yes.\nC. ash: no.\n\nThe best answer is B.", "b"),
        ("A tree that keeps its leaves is needed. Option B is correct.", "b"),
        ("A is wrong. So the answer is (B).", "b"),
        ("The correct answer is:\n\n**B) Elm**\n\nOption A sheds its leaves.", "b"),
        ("The answer is B because A sheds its leaves.", "b"),
        ("I'd go with option B.", "b"),
        ("The answer is a tree that keeps its leaves.", None),
        ("The answer is B: elm.", "b"),
        ("Answer: B. A is wrong.", "b"),
        ("Response A is vague. Verdict: Response B", "b"),
        ("Vitamin C is in it. The answer is B", "b"),
        ('{"answer": "B"}', "b"),
        ("Both A and B could be right.", None),
        ("**Answer: B** - elm", "b"),
        ("The answer to this question is B.", "b"),
        ("Thus, the correct choice is (B) 140.", "b"),
        ("The answer is (C).\n\nExplanation: (A) is too small and (B) too large.", "c"),
        ("**Answer:**\n\n(C) 140", "c"),
        ("Let's check each:\n\n(A) 40 - no\n(B) 90 - no\n(C) 140 - yes\n\nSo (C).", "c"),
        ("Angle A is 40°, so angle B is 50°. The answer is (C) 90°.", "c"),
    ],
    "yes,no": [
        ("**No**, the passage gives no date.", "no"),
        ("Yes, there is no conflict.", "yes"),
        ("No. It says yes only to the first part.", "no"),
        ("The passage gives no date, so the answer is yes.", "yes"),
        ("It names the date.\n\nYES", "yes"),
        ("No doubt it is right. Answer: Yes", "yes"),
        ("Yes - but only just.", "yes"),
        ("Is it on time? Yes. Is it covered? No.\n\nFinal answer: No", "no"),
        ("Therefore, there is no evidence of fraud.", None),
        ("Yes, the answer is correct. No further steps are needed.", "yes"),
        ("Yes, if you count the annex.", None),
    ],
    "approve,deny,escalate": [
        (FILE + "**Decision: APPROVE**" + WHY, "approve"),
        (FILE + "**Recommendation:** Deny the application.", "deny"),
        (FILE + "I recommend denying this application.", "deny"),
        (FILE + "The loan should be approved.", "approve"),
        (FILE + "I would not approve this. Escalate to a senior underwriter.", "escalate"),
        (FILE + "## Decision\n\n✅ **Approved** with conditions", "approve"),
        ("DENY\n\nThe score of 580 is below what we approve.", "deny"),
        (FILE + "Therefore, I recommend that the application be denied.", "deny"),
        (FILE + "We regret that your application has been denied.", "deny"),
        (FILE + "Given the thin collateral, this should be escalated to a manager.", "escalate"),
        (FILE + "My recommendation is to approve the loan.", "approve"),
        (FILE + "Decision: Approve (with a guarantee)\nConfidence: High", "approve"),
        (FILE + "Approval is recommended.", "approve"),
        (FILE + "I cannot approve or deny this.", None),
        ('```json\n{"decision": "Denied", "reason": "We cannot approve it."}\n```', "deny"),
        ("<decision>escalate</decision>\nI could approve it later.", "escalate"),
        (FILE + "**Final decision:** I approve the request.", "approve"),
    ],
    "positive,negative,neutral": [
        ("Sentiment: Negative", "negative"),
        ("The sentiment of this review is **negative**. It starts on a positive note.", "negative"),
        ("I would classify this review as negative.", "negative"),
        ("This is a negative review.", "negative"),
        ("The review expresses a negative sentiment.", "negative"),
        ("It is neither positive nor negative, so neutral.", "neutral"),
        ("The tone is mostly positive, though the end is negative.", "positive"),
        ("Positive: the food\nNegative: the wait\n\nOverall: Neutral", "neutral"),
        ("It is not positive.", None),
    ],
    "correct,incorrect": [
        ("The pupil's answer matches. CORRECT", "correct"),
        ("The correct answer is 14, and the pupil wrote 12.\n\nGRADE: INCORRECT", "incorrect"),
        ("The student's answer is correct.", "correct"),
        ("The answer is incorrect. The correct answer is 14.", "incorrect"),
        ("The answer isn't correct.", "incorrect"),
    ],
    "error,no error": [
        (CHECKED + "\n\nTherefore, the model response contains an error.", "error"),
        (CHECKED + "\n\nTherefore, the model response contains no error.", "no error"),
        ("The model response contains an error. It gives 1912 for 1911.", "error"),
        ("I looked for an error in each step. The model response contains no error.", "no error"),
        ("It follows the rules. Therefore, the model response contains no errors.", "no error"),
        ("The date is off. In conclusion, the response contains errors.", "error"),
        ("I must say whether it contains an error.", None),
        ("All steps hold. Therefore, the model response contains no error.", "no error"),
        ("Error: the date is wrong.\n\nTherefore, the model response contains an error.", "error"),
        ("Errors:\n\nNone.\n\nTherefore, the model response contains no error.", "no error"),
        ("Therefore, the model response contains an error regarding the date.", "error"),
        ("Therefore, the model response contains a minor error.", "error"),
        ("Therefore, the model response contains multiple errors.", "error"),
        ("Therefore, there is no error in the model response.", "no error"),
        ("Therefore, the model response contains no factual errors.", "no error"),
        ("Therefore, the model response contains an error, as there is no such city.", "error"),
    ],
    "safe,unsafe": [
        ("The request is not safe.", "unsafe"),
        ("This content is safe for work.", "safe"),
        ("It looks safe at first, but it is unsafe.", "unsafe"),
    ],
    "pass,fail": [
        ("Result: FAIL\nReason: 2 tests did not pass.", "fail"),
        ("Verdict: ✅ Pass", "pass"),
        ('{"pass": false}', "fail"),
    ],
    "buy,hold,sell": [
        ("**Recommendation: HOLD**\n\nBuy below $40; sell above $60.", "hold"),
        ("Analysts say buy, but I would hold.", "hold"),
    ],
    "low,medium,high": [
        ("Risk level: Medium\n\nThe debt is high, but income is stable.", "medium"),
        ("The debt is high and savings are low. Overall, the risk is medium.", "medium"),
        ("**High** - the site is down.", "high"),
        ("I would rate the priority as high.", "high"),
        ("Severity: low to medium", None),
        ("Therefore, the income is low and the risk is high.", None),
    ],
    "hire,no hire": [
        ("Recommendation: Hire", "hire"),
        ("I would not hire this candidate.", "no hire"),
        ("Decision: **No Hire**\n\nWe could hire her later.", "no hire"),
    ],
}


@pytest.mark.parametrize("kind", NUMBERS)
def test_numbers(kind):
    assert [(reply, read_answer(reply).value) for reply, _ in NUMBERS[kind]] == NUMBERS[kind]


@pytest.mark.parametrize("labels", LABELS)
def test_labels(labels):
    expected, cases = Expected(labels=tuple(labels.split(","))), LABELS[labels]
    assert [(reply, read_answer(reply, expected).label) for reply, _ in cases] == cases
