"""When the gate looks at the answers so far, and how much evidence a pass takes."""

import math
from dataclasses import dataclass

ERROR = 0.05  # how often a number under the limit may fail, over all the looks
_ERROR_OF_A_LOOK = 0.0025
_EARLY_CASES = (10, 20, 40)
_SAMPLES = (2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
_FEWEST_REPLIES = 8  # to each probe; fewer are not worth a look
_MOST_REPLIES = 32  # to each probe, in multiples of the cases that a pass takes
_SAMPLES_FOR_NOISE = 8  # it may take this many to tell a case's own swing from noise


@dataclass(frozen=True)
class Look:
    """The first `cases` of a fixed shuffled order, with `samples` of each probe."""

    cases: int
    samples: int
    error: float = ERROR  # how often this look may fail a number that is under the limit
    samples_to_come: int = 0  # how many more the last look has
    unaltered_only: bool = False


def cases_for_a_pass(limit: float) -> int:
    """Fewer would miss a flip in the limit's share of all cases more than 1 time in 20."""
    return math.ceil(round(3 / limit, 6))


def replies_for_a_pass(limit: float) -> int:
    """To each probe. It is the same rule as for cases, but a reply can count for 150%."""
    return math.ceil(round(4.5 / limit, 6))


def plan_looks(cases: int, limit: float, these_cases: bool) -> list[Look]:
    """The looks in order. Each asks for more than the last, and the last has all the cases."""
    needed = cases_for_a_pass(limit)
    counted = cases if these_cases else max(cases, needed)
    most = max(_SAMPLES_FOR_NOISE, _MOST_REPLIES * needed / counted)
    samples = [n for n in _SAMPLES if cases * n >= _FEWEST_REPLIES and n <= most]
    # Until a pass is possible, the samples double.
    samples = [n for n in samples if cases * n >= replies_for_a_pass(limit) or n.bit_count() == 1]
    sizes = [(count, 2) for count in _EARLY_CASES if count < cases]
    sizes += [(cases, 1)] if cases >= replies_for_a_pass(limit) else []
    sizes += [(cases, n) for n in samples]
    errors = dict.fromkeys(sizes, _ERROR_OF_A_LOOK)
    # A steady model is settled once every case is in, so that look takes what the others leave.
    errors[cases, samples[0]] += ERROR - sum(errors.values())
    return [Look(*size, errors[size], samples[-1] - size[1]) for size in sizes]
