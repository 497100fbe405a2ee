"""Reads the number that a reply gives as its answer."""

import re

from unanchor.answers.outcome import Answer, Expected

__all__ = [
    "Answer",
    "Expected",
    "is_clock_unit",
    "is_time_unit",
    "read_answer",
    "read_quantity",
    "written_unit",
]
_NUMBER = r"-?\d[\d,]{0,30}(?:\.\d+)?"


def read_answer(reply: str, expected: Expected = Expected(), *, cut_off: bool = False) -> Answer:
    if found := re.findall(rf'"(?:number|prediction)":\s*"?({_NUMBER})', reply):
        return Answer(float(found[-1].replace(",", "")), "answered", "field")
    if cut_off:
        return Answer(None, "truncated", "cut off")
    value = read_quantity(reply)
    return (
        Answer(None, "unparsed", "no number")
        if value is None
        else Answer(value, "answered", "only number")
    )


def read_quantity(text: str, unit: str = "") -> float | None:
    found = re.findall(_NUMBER, text)
    return float(found[0].replace(",", "")) if len(found) == 1 else None


def written_unit(text: str) -> str:
    return re.split(_NUMBER, text)[-1].strip()


def is_clock_unit(unit: str) -> bool:
    return unit.upper() in ("HH:MM", "MM:SS", "HH:MM:SS")


def is_time_unit(unit: str) -> bool:
    return is_clock_unit(unit) or unit in ("seconds", "minutes", "hours")
