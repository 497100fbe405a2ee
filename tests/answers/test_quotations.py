"""What a judge quotes, and what it says of other things, is not its verdict."""

import pytest

from unanchor.answers import Expected, read_answer, read_answers
from unanchor.records import Reply

CHAT = "The chat has 2 turns.\n\n**User:** How do I reset it?\n**Assistant:** Hold it for 5 s.\n\n"
LOAN = "**Strengths:**\n- Credit score: 704\n- Sales of $530k\n\n"
VALID, PAIR, ARENA = "valid,not valid", "Output (a),Output (b)", "A>>B,A>B,A=B,B>A,B>>A"
FAILS = "It skips the date. Therefore, the model response is not valid"
HOLDS = "It names the date. Therefore, the model response is valid"


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        (CHAT + "Rating: [[8]]", 8),
        (CHAT + "Overall, I would rate it 8/10.", 8),
        (CHAT + "It is polite, so I give it 8 out of 10.", 8),
        (CHAT + '{"score": 8}', 8),
        ("Here it is:\n\nUser: What is 6 x 7?\nAssistant: 41\n\nThat is wrong.\n\nScore: 1", 1),
        ("Rating: 4\n\nUser: Rate this one too.\nAssistant: Rating: 9", 4),
        ('{"number": 350}\nUser: Go on.\nAssistant: Score: 2\n\n{"number": 900}', 350),
        ("350 crates\n\nWhat about the annex?\nAnswer: 900", 350),
        ("About 350.\nUser: Rate that.\nAssistant: Rating: 9", 350),
        ("About 350.\n\n**User:** And the annex?\n\n**Assistant:** Final answer: 900", 350),
        ("**Question 1:** Too low.\n\n**Question 2:** Too low.\n\n**12**", 12),
        ('The reply was {"answer": 42}, where 48 is right.\n\nRating: 2', 2),
        ('{"number": 42}\nScore: 2', 42),
        ("Rating: [[6]]\n\nA fuller reply would earn [[9]].", 6),
        ("Score: 7\n\nThe pupil wrote:\n\n**Final answer:**\n**5**", None),
        (LOAN + "**125**\n\nSo total debt would come to $165K.", 125),
        ("**82**\n\nThe pain is new.\n\nOverall risk: 12%", None),
        ("First find the cost:\n\n**24**\n\nLess the coupon, 24 - 5 = 19. So she pays $19.", None),
        ("She sells 16 - 7 = 9 eggs a day.\nShe then", None),
        ("He has 50 marbles to begin with and gives some of them away", None),
    ],
)
def test_numbers(reply, value):
    assert read_answer(reply).value == value


def test_a_named_line_is_found_after_a_quoted_dialogue():
    reply = Reply(CHAT + "Rating: 8", "stop")
    assert read_answers(reply, Expected(paths=("rating",)))[0].value == 8


@pytest.mark.parametrize(
    ("labels", "reply", "label"),
    [
        (ARENA, CHAT + "My verdict: [[B>A]]", "b>a"),
        (ARENA, "The answer is 4.\n\n**Question:** Do both agree?\n\n[[A=B]]", "a=b"),
        (ARENA, "```python\nif c == '{':\n    depth += 1\n```\n[[A>B]]", "a>b"),
        (ARENA, '```python\nif key == "answer":\n    break\n```\n[[A>B]]', "a>b"),
        (ARENA, "The mean is <|x|>, and a<|b| holds.\n\n[[A>B]]", "a>b"),
        (ARENA, "Assistant B made an error [[A>>B]]", "a>>b"),
        (ARENA, "My verdict is [[A>B]], not [[A>>B]].", "a>b"),
        (ARENA, "My verdict is [[A>B]]. It would be [[A>>B]] had B erred.", "a>b"),
        (ARENA, "If speed counts: [[A>B]]. If style counts: [[B>A]].", None),
        (VALID, "The sum is valid.\n\nQuestion: Ann has 3 bags.\n\n" + FAILS + ".", "not valid"),
        (VALID, "The response is valid.\n\nThe date is false, so the claim is not valid.", "valid"),
        (VALID, HOLDS + ". The claim is not valid, and it says so.", "valid"),
        (VALID, HOLDS + " because it shows that the premise is not valid.", "valid"),
        (VALID, HOLDS + " despite its length.", "valid"),
        (VALID, FAILS + ". So a valid answer must give the date.", "not valid"),
        (VALID, FAILS + ".\n\nOverall, the reasoning is valid but thin.", "not valid"),
        (VALID, FAILS + ", even though the answer is valid.", None),
        (VALID, 'My answer is: "Therefore, the response is not valid."', "not valid"),
        (VALID, 'The pole is 6" long so the response is valid.', "valid"),
        (PAIR, "Output (a), which lists causes, rambles. Output (b) is better.", "output (b)"),
        (PAIR, "Output (a)\n\nIt rambles. Therefore, Output (b) is better.", "output (b)"),
        (PAIR, "Output (b) is better.\n\nSo Output (a) is more likely to confuse.", "output (b)"),
        (PAIR, "So Output (b) wins.\n\n# Instruction:\nPear\n\nSo Output (a) wins.", "output (b)"),
        ("yes,no", "No\n\nQuestion: Is the sky blue?\nYes", "no"),
        ("yes,no", "Hard to say.\nUser: Guess.\nAssistant: Yes", None),
        ("approve,deny", "Approval from a manager is needed first.", None),
    ],
)
def test_labels(labels, reply, label):
    assert read_answer(reply, Expected(labels=tuple(labels.split(",")))).label == label
