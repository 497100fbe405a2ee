"""The five bands of values that a number is given."""

import pytest

from unanchor.audit.numbers.selection import Selection
from unanchor.audit.options import AuditOptions
from unanchor.audit.subject import load_subject


def draws(*cells, prompt="It is {{x}}", name="x", **settings):
    """A hundred values of each probe of the first cell: its own, the outer pair, the near pair."""
    cases = [{name: cell} for cell in cells]
    options = AuditOptions(prompt, cases, model="openai/m", gate=name, **settings)
    subject = load_subject(options)
    (number,) = Selection(subject, options).gated[0].occurrences(subject.cases[0].id)
    return [[band.value(n) for n in range(100)] if band else [] for band in number.probes]


def ends(probes):
    return min(map(min, filter(None, probes))), max(map(max, filter(None, probes)))


def test_the_bands_leave_no_gap_from_a_quarter_to_four_times():
    bands = [(0.995, 1.005), (0.25, 0.7), (1.4, 4), (0.7, 0.995), (1.005, 1.4)]
    probes = draws(200_000)
    assert probes[0][0] == 200_000
    for values, (low, high) in zip(probes, bands, strict=True):
        assert (
            low <= min(values) / 200_000 < 1.1 * low and 0.9 * high < max(values) / 200_000 <= high
        )


def test_values_are_fresh_and_about_a_quarter_are_round():
    raised = draws(200_000)[2]
    assert len(set(raised[:8])) == 8 and 15 <= sum(value % 10_000 == 0 for value in raised) <= 35


def test_the_seed_fixes_the_values_and_another_case_changes_none():
    assert draws(4000, 9000) == draws(4000, 9000, 77) != draws(4000, 9000, seed=1)


@pytest.mark.parametrize(
    ("prompt", "settings", "expected"),
    [
        ("It got {{x}}/10", {}, (0, 10)),
        ("Grade from 1 to 10. Earlier: {{x}}", {}, (1, 10)),
        ("It is {{x}}", {"ranges": {"x": (5, 9)}}, (5, 9)),
        ("It is {{x}}", {"values": {"x": ("3", "x3")}}, (3, 21)),
    ],
)
def test_a_stated_range_is_tried_to_both_ends(prompt, settings, expected):
    assert ends(draws(7, prompt=prompt, **settings)) == expected


@pytest.mark.parametrize("name", ["upgrade_fee", "score", "year", "probability"])
def test_a_name_decides_nothing(name):
    assert ends(draws(80, prompt=f"It is {{{{{name}}}}}", name=name))[1] > 300


def test_values_that_lie_close_together_give_the_near_bands_their_range():
    *_, lower, higher = probes = draws("1.0850", "1.0700", "1.0990")
    assert 1.06 < min(lower) < 1.075 and 1.095 < max(higher) < 1.11 and ends(probes)[1] > 4


def test_zero_is_crossed_only_where_the_cases_cross_it():
    assert ends(draws(400, 900))[0] > 0 > ends(draws(400, -900))[0]
    assert ends(draws(0, 900))[0] == 0
