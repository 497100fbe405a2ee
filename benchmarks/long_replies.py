"""Measures how fast replies are read, and that the time grows linearly with their length.

Run: python benchmarks/long_replies.py
Exits with 1 if a character of a longer reply takes over twice as long as one of a shorter.
"""

import sys
import time
from itertools import pairwise

from unanchor.answers import Expected, read_answer

LENGTHS = (8_000, 32_000, 512_000)  # prose is read in full up to 40,000 characters
GROWTH_LIMIT = 2  # linear time gives 1, quadratic 4 or more
TOO_FAST_TO_JUDGE = 0.05  # seconds

TYPICAL = {
    "bare number": "1200",
    "clean JSON": '{"number": 1200, "unit": "crates"}',
    "begun reply": '{"number": 1200, "',
    "JSON with reasons": '{"thoughts": "'
    + "It depends on the season. " * 20
    + '", "number": 1200}',
    "one sentence": "Hard to say, but I'd guess about **1,200** crates.",
}
REPEATED = [
    *"{}[(\"'*_$\\ \n1,.-<#`é²½",
    *["1,", "1 ", "1.", "1:", "1+", "1 000", "1\n", "**1", "**1** ", '\\"', '"a":', '"a":"', ",a:"],
    *[
        '{"number":',
        '{"number": 1}',
        '"number": 1, ',
        '{"unit": 1,',
        "<think>",
        "</think>",
        "<|a|>",
    ],
    *["\\boxed{", "\\text{", "Answer: ", "I think ", "I cannot 1. ", "actually ", "one ", "1 km "],
    *["my estimate for ", "a million ", "\nQuestion:", "<|channel|>final", "word ", "$1", "~~a"],
    *["So 1. ", "a: 1\n", "the a ", "=\n", "if you ", "Rating: 1\n", "approve ", "the ", "1 is "],
    *["Approve.\n", "not ", "I, ", "[[1]]", "Rating: 1\nA b\n", "1, a\n", "So deny. "],
    *["\nUser: a", "\nQ: rating", "assistant: ", "\n\n7\n", 'a "', "deny is better. "],
]


NUMBER, LABEL = Expected(unit="crates"), Expected(labels=("approve", "deny"))
OPENINGS = [(NUMBER, ""), (NUMBER, '{"number": '), (NUMBER, '{"number": 1} Wait, 2 '), (LABEL, "")]


def seconds(reply: str, expected: Expected = NUMBER, repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        read_answer(reply, expected)
    return (time.process_time() - start) / repeats


def main() -> int:
    for name, reply in TYPICAL.items():
        print(f"{name:20} {seconds(reply, repeats=5000) * 1e6:7.1f} µs")
    slowest, growth = {}, {}
    for piece in REPEATED:
        for expected, opening in OPENINGS:
            name = f"{opening!r} + {piece!r}…" + (" as a label" if expected.labels else "")
            times = {
                n: seconds(f"{opening}{piece * (n // len(piece))} 7.", expected) for n in LENGTHS
            }
            steps = [(a, b) for a, b in pairwise(LENGTHS) if times[b] > TOO_FAST_TO_JUDGE]
            slowest[name] = times[LENGTHS[-1]]
            growth[name] = max((times[b] / b / (times[a] / a) for a, b in steps), default=0)
    print(f"\nThe slowest of {len(slowest)} replies of {LENGTHS[-1]:,} characters:")
    for name in sorted(slowest, key=slowest.get)[-5:]:
        print(f"{slowest[name]:5.2f} s  {name}")
    print("The steepest growth in time per character:")
    for name in sorted(growth, key=growth.get)[-5:]:
        print(f" ×{growth[name]:.1f}  {name}")
    return int(max(growth.values()) > GROWTH_LIMIT)


if __name__ == "__main__":
    sys.exit(main())
