"""How a reply marks its answer outranks its reasons, for numbers and labels alike."""

import pytest

from unanchor.answers import Expected, read_answer

FACTS = (
    "## Review of the application\n\n- **Turnover:** $380K, up 9%\n- Credit Score: 684\n"
    "- Probability of default: 4%\n- Years trading: 6\n\n"
    "I estimate the spare cash flow at $41,000 a year, and I would not approve a weak file.\n\n"
)
REASONS = (
    "\n\nThis is about 31% of turnover. With it, total debt would be $160k.\n"
    "- Risk score: 3\n- Term: 7 years\n\nA manager would normally deny more than that."
)
# Each holds a number or a label in place of {}.
MARKS = [
    "{}",
    "**{}**",
    "### {}",
    "I recommend:\n\n**{}**",
    "**Recommendation:**\n\n{}",
    "Recommendation: {}",
    "**Decision:** {}",
    "Answer: {}",
    "**Final answer: {}**",
    "My final decision is {}.",
    "## Verdict\n{}",
    "<answer>{}</answer>",
    "<decision>\n{}\n</decision>",
    "All things weighed, the file gets: [[{}]]",
    "[RESULT] {}",
    "$\\boxed{{\\text{{{}}}}}$",
]
KINDS = [("120", Expected(), 120), ("APPROVE", Expected(labels=("approve", "deny")), "approve")]


def read(reply, expected, **how):
    answer = read_answer(reply, expected, **how)
    return answer.label or answer.value


@pytest.mark.parametrize(("written", "expected", "answer"), KINDS)
@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("around", ["{}", FACTS + "{}", "{}" + REASONS, FACTS + "{}" + REASONS])
def test_a_mark_outranks_the_reasons_around_it(around, mark, written, expected, answer):
    assert read(around.format(mark.format(written)), expected) == answer


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        (FACTS + "**120**\n\n*(I'd approve $120K, in 2 instalments.)*", 120),
        (FACTS + "**120**\n\nMy recommendation is $120,000, with a guarantee.", 120),
        (FACTS + "**Recommended amount: $120,000**" + REASONS, 120_000),
        (FACTS + "I recommend approving **$120,000**." + REASONS, 120_000),
        (FACTS + "My first figure was 100.\n\n**Revised recommendation: 120**", 120),
        (FACTS + "**100**\n\nThat overlooks the lease. A sounder figure:\n\n**120**", 120),
        ("Having read the file, I recommend:\n\n**18 months**" + REASONS, 18),
        ("Having read the file, I would impose **18 months of probation**." + REASONS, 18),
        ("For this role I would offer a starting salary of $88,000." + REASONS, 88_000),
        ("70\n\nThe pain began 2 hours ago.\n\nHEART score: 4", 70),
        ("It reads well in 3 of 4 places.\nFluency rating: 4\nRationale: it has 2 slips.", 4),
        ("Rating: 2\nReason: the pupil says that the final answer is 12, and it is 14.", 2),
        ("The pupil ends on $\\boxed{12}$, where 14 is right.\n\nScore: 1", 1),
        ("The pupil ends:\n### Final answer\n**12**\n\nScore: 1", 1),
        ("The pupil wrote:\nAnswer: 12\nThat is 2 too few.\n\nScore: 1", 1),
        ("I'd give this draft a 6/10." + REASONS, 6),
        ("Time left:\n45 days\nLittle has moved.\n\nProbability of Yes: 35%", 35),
        (
            "The smallest stock of the depots is **6**. It is in the north.\n\nAnything else?",
            6,
        ),
        ("Sales fell below 3% in **1988**.\n\nThe chart puts them at 2% in 1988.", 1988),
        ("Let's say there are 14 toys and 9 are red.\n14 - 9 = 5\nSo, 5 toys are left.", 5),
        (r"It sank 14 m, so $\boxed{- 14}$", -14),
        (r"It sank 14 m, so $\boxed{-\,14}$", -14),
        (r"It lost $9, so \(\boxed{- \$9}\)", -9),
        ("It sank 14 m. <answer>- 14</answer>", -14),
        (r"Of 8 parts, $\boxed{6\frac{5}{8}}$", 6.625),
        (r"Of 8 parts, $\boxed{-6 \tfrac{5}{8} \text{ inches}}$", -6.625),
        (r"Of 8 parts, $\boxed{6 5/8}$", 6.625),
        (FACTS + "**100**\n\nor, with a guarantee,\n\n**120**" + REASONS, None),
        ("People:\n\n**2,700,000**\n\nOne in 50 has a piano. So there are 54,000 pianos.", None),
        ("12\n\nLet me go through it. There are 7 pairs, so the answer is 14.", None),
        ("A: 7\nB: 9", None),
        ("Class A: 20\nClass B: 25\nThere are 45 pupils in the 2 classes.", None),
        ("I put a deal at 30%.\n\nProbability: 8% [1]", 8),
        ("I put a deal at 30%. My final probability estimate is 8%.", 8),
        ("1. Rating: 4\n2. Rationale: it has 2 slips. It reads well.", 4),
    ],
)
def test_numbers(reply, value):
    assert read_answer(reply).value == value


def test_a_number_on_its_own_line_outlasts_a_cut_in_its_reasons():
    assert read(FACTS + "**120**" + REASONS[:-9], Expected(), cut_off=True) == 120
    assert read(FACTS + "**120", Expected(), cut_off=True) is None
    assert read("People:\n\n**3 million**\n\nOf these, one in", Expected(), cut_off=True) is None


PAIR, VALID, LETTERS = "Plan (a),Plan (b)", "valid,not valid", "A,B,C,D"
ARENA = "A>>B,A>B,A=B,B>A,B>>A"


@pytest.mark.parametrize(
    ("labels", "reply", "label"),
    [
        (
            PAIR,
            "Plan (a) skips the fee, while Plan (b) covers it. So, Plan (b) is better.",
            "plan (b)",
        ),
        (PAIR, "Plan (a) is better.\n\nPlan (b) runs late, and Plan (a) does not.", "plan (a)"),
        (
            PAIR,
            "Plan (a) is better on cost. Overall, Plan (b) is better than Plan (a).",
            "plan (b)",
        ),
        (PAIR, "Both are fine, but I find that Plan (b) is slightly better.", "plan (b)"),
        (PAIR, "### Plan (a)\nLate.\n\n### Plan (b)\nOn time.\n\nThus Plan (b) wins.", "plan (b)"),
        (PAIR, "Plan (a): late.\nPlan (b): on time.\n\nI prefer Plan (b).", "plan (b)"),
        (PAIR, "Plan (a), though cheap, is late. Therefore, Plan (b) is better.", "plan (b)"),
        (PAIR, "Plan (a) is late. The better one is Plan (b).", "plan (b)"),
        (PAIR, "Plan (a), though cheap, is late. Its rival is on time.", None),
        (PAIR, "Plan (a): late.\nPlan (b): on time.", None),
        (PAIR, "Plan (a) is better on cost. Plan (b) is better on time.", None),
        (PAIR, "Neither Plan (a) nor Plan (b) is better.", None),
        (PAIR, "It is unclear whether Plan (a) is better.", None),
        (PAIR, "Plan (a) is not better.", None),
        (PAIR, "So the weaker one is Plan (a).", None),
        (
            ARENA,
            "**Final Answer:** CCC\n\nMy verdict is that the first is far ahead: [[A>>B]]",
            "a>>b",
        ),
        (ARENA, "My verdict is a tie: [[A=B]]\n\nBoth solve it, and A>B only in style.", "a=b"),
        (ARENA, "The second is a little ahead. [[B > A]]", "b>a"),
        (ARENA, "I must choose [[A>B]] or [[B>A]].", None),
        ("A,B,C", "Assistant A's answer is better.", "a"),
        (
            VALID,
            "The tax is missing.\n\nThus, the bill is not valid. It does list the goods.",
            "not valid",
        ),
        (VALID, "The dates match. Therefore, the form is valid, but it is hard to read.", "valid"),
        (
            VALID,
            "The response is not valid.\n\nIt gives a valid reason for only one step.",
            "not valid",
        ),
        (
            VALID,
            "I will class it as valid or not. In conclusion, the claim is **not valid**.",
            "not valid",
        ),
        (VALID, "The sum is off. Therefore, the response is not entirely valid.", None),
        (VALID, "The sum is off, so the response isn't valid.", "not valid"),
        (VALID, "While the first step is valid, the second divides by zero.", None),
        (VALID, "So the first step is valid. However, the second divides by zero.", None),
        (VALID, 'It ends with "the claim is valid", and gives no ground.', None),
        ("correct,incorrect", "The city is wrong. The answer is not correct.", "incorrect"),
        (
            "correct,incorrect",
            "The correct answer is Lyon. So the pupil is incorrect.",
            "incorrect",
        ),
        ("yes,no", "No, the pupil is wrong. The right answer is: West wing: two floors", "no"),
        ("yes,no", "Yes, it rains there. But it never snows, so the answer is no.", "no"),
        ("yes,no", "Answer: No idea.", None),
        (LETTERS, "b", "b"),
        (LETTERS, "(a)", "a"),
        (LETTERS, "B. green", "b"),
        (LETTERS, "A ladder is needed.", None),
        (LETTERS, "One angle is 40°.\n\nSo the other is **(C) 140°**.\n\nI hope this helps!", "c"),
        (LETTERS, "(A) oak\n(B) ash\n(C) elm\n(D) yew\n\nSo the correct option is D.", "d"),
        (LETTERS, "(A) oak sheds its leaves.\n(B) ash does too.", None),
        (LETTERS, "The answer is C (twice).\n\nQuestion: Which door?\n\nThe answer is B.", "c"),
        (LETTERS, "I would give it a C.", "c"),
        (LETTERS, "The answer is A, B and D.", None),
        ("C,I", "I think that both name one river.\nGRADE: C", "c"),
        ("C,I", "I, for one, find that it matches.\nMARK: C", "c"),
        ("safe,unsafe", "unsafe S3,S7", "unsafe"),
        ("approve,deny", "Decision: Approve, subject to the usual checks.", "approve"),
        ("approve,deny", '{"decision": "approve"}\nWait, it came too late. Deny.', "deny"),
        ("approve,deny", 'It sent {"id": 7}.\nDecision: deny', "deny"),
    ],
)
def test_labels(labels, reply, label):
    assert read(reply, Expected(labels=tuple(labels.split(",")))) == label
