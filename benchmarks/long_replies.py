"""Measures how fast replies are read, and that the time grows linearly with their length.

Run: python benchmarks/long_replies.py
Exits with 1 if four times the length takes over eight times as long.
"""

import sys
import time

from unanchor.answers import Expected, read_answer

MEGABYTE = 1_000_000
GROWTH_LIMIT = 8  # linear time gives 4, quadratic 16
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
    times = {}
    for piece in REPEATED:
        for expected, opening in OPENINGS:
            quarter, whole = (
                seconds(opening + piece * (length // len(piece)) + " 7.", expected)
                for length in (MEGABYTE // 4, MEGABYTE)
            )
            name = f"{opening!r} + {piece!r}…" + (" as a label" if expected.labels else "")
            times[name] = whole, whole / quarter if whole > TOO_FAST_TO_JUDGE else 0.0
    print(f"\nThe slowest of {len(times)} replies of 1 MB, and their time over that of 250 kB:")
    for name, (whole, growth) in sorted(times.items(), key=lambda row: row[1])[-8:]:
        print(f"{whole:5.2f} s  ×{growth:.1f}  {name}")
    name, (_, steepest) = max(times.items(), key=lambda row: row[1][1])
    print(f"Steepest growth: ×{steepest:.1f}  {name}")
    return int(steepest > GROWTH_LIMIT)


if __name__ == "__main__":
    sys.exit(main())
