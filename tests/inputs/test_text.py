import re
from pathlib import Path

import pytest

from unanchor.errors import UnanchorError
from unanchor.inputs.text import read_text


def read_bytes(content, limit=10_000, **options):
    Path("p.txt").write_bytes(content)
    return read_text(Path("p.txt"), limit=limit, **options)


@pytest.mark.parametrize(
    "encoding",
    ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"],
)
def test_unicode_encodings(encoding, caplog):
    assert read_bytes("café 東京 🙂\r\nb\rc".encode(encoding)) == "café 東京 🙂\nb\nc"
    assert not caplog.text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("é", "cp1252"),
        ("café", "cp1252"),
        ("Notiz;Preis\nNeue Küche nötig;214.000,00 €", "cp1252"),
        ("“Örebro’s” cœur – ação, ¿años?", "cp1252"),
        ("Сколько человек придёт на матч в следующую субботу?", "cp1251"),
        ("Ile będzie kosztował bilet do Łodzi w przyszłym miesiącu?", "cp1250"),
        ("来週の土曜日の試合には何人の観客が来るでしょうか。", "cp932"),
    ],
)
def test_other_encodings_are_guessed_and_named(text, encoding, caplog):
    assert read_bytes(text.encode(encoding)) == text
    named = re.match(
        r"p.txt is not Unicode, and was read as (\S+)\. .*--encoding", caplog.messages[0]
    )
    assert text.encode(encoding).decode(named[1]) == text


@pytest.mark.parametrize("encoding", ["windows-1252", "UTF8", "utf-16-le"])
def test_a_stated_encoding_settles_it(encoding, caplog):
    text = "Größe: 5 €, 20 °C, 3 m²"
    assert read_bytes(text.encode(encoding), encoding=encoding) == text
    assert read_bytes(text.encode("utf-8-sig"), encoding="utf-8") == text
    assert read_bytes(text.encode("utf-8"), encoding="cp850") == text
    assert not caplog.text


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("klingon", "not a known encoding"),
        ("base64", "not a known"),
        ("utf-8", "line 2: not valid"),
    ],
)
def test_a_wrong_encoding_is_named(encoding, message):
    with pytest.raises(UnanchorError, match=f"^p.txt.*{message}"):
        read_bytes(b"a\ncaf\xe9\n", encoding=encoding)


@pytest.mark.parametrize("text", ["BMW 320d, 12 000 €", "BMI,age", "a +ADw- b", "a\x1b[1m\x01"])
def test_text_that_resembles_another_format_is_text(text, caplog):
    assert read_bytes(text.encode()) == text
    assert not caplog.text


@pytest.mark.parametrize(
    ("size", "limit", "message"),
    [
        (2_100_000, 2_000_000, "2.1 MB; the limit is 2 MB"),
        (2_000_001, 2_000_000, "2,000,001 bytes; the limit is 2,000,000 bytes"),
        (3 << 20, 2 << 20, "3 MB; the limit is 2 MB"),
    ],
)
def test_a_size_over_the_limit_is_shown_to_be_over(size, limit, message):
    with pytest.raises(UnanchorError, match=message):
        read_bytes(b"x" * size, limit=limit)


def test_accent_far_into_the_file():
    text = "plain\n" * 300_000 + "café"
    assert read_bytes(text.encode("cp1252"), limit=10**7) == text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x89PNG\r\n\x1a\n", "is binary"),
        (bytes(range(256)), "is binary"),
        (b"x" * 10_001, "too large at 10,001 bytes; the limit is 10,000 bytes"),
        ("café é\n".encode() + "café".encode("cp1252"), "line 2: not valid UTF-8"),
        ("a\nb".encode("utf-16")[:-1], "line 2: not valid UTF-16"),
    ],
    ids=["png", "bytes", "large", "mixed", "cut"],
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
