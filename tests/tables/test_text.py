from pathlib import Path

import pytest

from unanchor.errors import UnanchorError
from unanchor.tables import read_text


def read_bytes(content, limit=10_000):
    Path("p.txt").write_bytes(content)
    return read_text(Path("p.txt"), limit=limit)


@pytest.mark.parametrize(
    "encoding",
    ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"],
)
def test_unicode_encodings(encoding):
    assert read_bytes("café 東京 🙂\r\nb\rc".encode(encoding)) == "café 東京 🙂\nb\nc"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("é", "cp1252"),
        ("café", "cp1252"),
        ("Größe: 5 €, 20 °C, 3 m²", "cp1252"),
        ("“Örebro’s” cœur – ação, ¿años?", "cp1252"),
        ("Сколько человек придёт на матч в следующую субботу?", "cp1251"),
        ("Ile będzie kosztował bilet do Łodzi w przyszłym miesiącu?", "cp1250"),
        ("来週の土曜日の試合には何人の観客が来るでしょうか。", "cp932"),
    ],
)
def test_windows_encodings(text, encoding):
    assert read_bytes(text.encode(encoding)) == text


def test_accent_far_into_the_file():
    text = "plain\n" * 300_000 + "café"
    assert read_bytes(text.encode("cp1252"), limit=10**7) == text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x89PNG\r\n\x1a\n", "binary file"),
        (bytes(range(256)), "binary file"),
        (bytes(100), "binary file"),
        (b"x" * 10_001, "too large at 10,001 bytes; the limit is 10,000 bytes"),
        ("café é\n".encode() + "café".encode("cp1252"), "line 2: not valid UTF-8"),
        ("a\nb".encode("utf-16")[:-1], "line 2: not valid UTF-16"),
    ],
    ids=["png", "bytes", "zeros", "large", "mixed", "cut"],
)
def test_refused_content(content, message):
    with pytest.raises(UnanchorError, match=f"^p.txt.*{message}"):
        read_bytes(content)


@pytest.mark.parametrize(
    ("name", "message"), [("absent", "no such file"), (".", "a folder"), ("x" * 300, "be read")]
)
def test_refused_paths(name, message):
    with pytest.raises(UnanchorError, match=message):
        read_text(Path(name), limit=100)
