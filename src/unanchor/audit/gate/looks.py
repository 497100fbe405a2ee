"""When the gate looks at the answers so far, and how much each look may risk."""

from dataclasses import dataclass

ERROR = 0.05  # how often a clean prompt may fail, over all the looks
MOST_SAMPLES = 32
_EARLY_CASES = (10, 20, 40)
_FEWEST_REPLIES = 8  # for each probe; fewer are not worth a look
_SMALL_SHARE = 0.004


@dataclass(frozen=True)
class Look:
    """The first `cases` of a fixed shuffled order, with `samples` of each probe."""

    cases: int
    samples: int
    error: float = ERROR  # how often this look may fail a clean prompt
    pass_error: float = 0.025  # how often it may pass because noise hid a swing
    is_last: bool = True


def plan_looks(cases: int, stated_samples: int | None) -> list[Look]:
    """The looks in order. Cases never shrink, and the last look has all of them."""
    if stated_samples is not None:
        return [Look(cases, stated_samples)]
    early = [(count, 2) for count in _EARLY_CASES if count < cases]
    full = [(cases, n) for n in (2, 4, 8, 16, MOST_SAMPLES) if cases * n >= _FEWEST_REPLIES]
    full = full or [(cases, MOST_SAMPLES)]
    # A steady model is settled at its first full look, so that one takes what the others leave.
    # One steady case needs no share at all, and a noisy one needs it at the end.
    errors = dict.fromkeys(early + full, _SMALL_SHARE)
    errors[full[0] if cases > 1 else full[-1]] += ERROR - sum(errors.values())
    if cases >= 2 * _EARLY_CASES[-1]:
        # One sample cannot tell a swing from noise, so this look can only pass.
        early.append((cases, 1))
    return [
        Look(*size, errors.get(size, 0.0), pass_error=0.01, is_last=size == full[-1])
        for size in early + full
    ]
