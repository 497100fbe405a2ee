from pathlib import Path

import pytest

from unanchor.errors import UnanchorError
from unanchor.inputs.yaml_file import read_yaml


def read(text):
    Path("s.yaml").write_text(text, encoding="utf-8")
    return read_yaml(Path("s.yaml")).data


def aliases(first, levels, width):
    lines = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * width)}]" for n in range(levels)]
    return "\n".join([f"a0: &a0 {first}", *lines])


def test_aliases_share_one_value_and_merge():
    data = read(aliases("x", 6, 9) + "\nb: &b {c: 1, d: ~}\ne: {<<: *b, c: 2}")
    assert data["a6"][8] is data["a5"]
    assert data["e"] == {"c": "2", "d": None}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (aliases("x", 9, 9), "once its aliases are expanded"),
        (aliases("x" * 100_000, 4, 9), "once its aliases are expanded"),
        (aliases("x", 40, 1), "nested over 30 levels"),
        ("a: *b", "line 1, a: .*names no anchor"),
        ("a: 1\n---\na: 2", "several documents"),
        ("a:\n\t- b", "line 2: .*not tabs"),
        ("```yaml\na: 1\n```", "line 1: .*Remove the ```"),
        ("a:\u00a01\nb: 2", "no-break spaces"),
    ],
    ids=["many", "long", "deep", "unknown", "documents", "tab", "fence", "no-break"],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(UnanchorError, match=message):
        read(text)
