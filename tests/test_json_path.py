import pytest

from unanchor.json_path import leaves, matches, parse_path, path_text, value_at, with_value

ORDER = {"lines": [{"amount": 4}, {"amount": 0}], "by_year": {"2020": 7}}


@pytest.mark.parametrize("path", ["a", "a.b[0].c", "[2].c", "a.*.c"])
def test_a_path_is_written_as_it_was_read(path):
    assert path_text(parse_path(path)) == path


@pytest.mark.parametrize(
    ("pattern", "is_match"),
    [("lines[*].amount", True), ("lines.*.amount", True), ("lines.1.amount", True),
     ("lines[0].amount", False), ("lines[*]", False)],
)  # fmt: skip
def test_wildcards_and_indices_match(pattern, is_match):
    assert matches(parse_path(pattern), ("lines", 1, "amount")) is is_match


@pytest.mark.parametrize(
    ("path", "value"),
    [("lines[1].amount", 0), ("lines.0.amount", 4), ("by_year[2020]", 7),
     ("lines[2].amount", "none"), ("lines.amount", "none"), ("by_year.2020.x", "none")],
)  # fmt: skip
def test_a_value_is_found_or_the_default_is_returned(path, value):
    assert value_at(ORDER, path, "none") == value


def test_setting_a_value_leaves_the_original_alone():
    changed = with_value(ORDER, ("lines", 0, "amount"), 9)
    assert [value for _, value in leaves(changed)] == [9, 0, 7]
    assert next(leaves(ORDER)) == (("lines", 0, "amount"), 4)
