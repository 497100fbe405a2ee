from pathlib import Path

import pytest

from unanchor.inputs.loading import read_table

QUESTION_COLUMNS = ("id", "text", "low", "high", "unit")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Messages then name files as a user would see them."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read():
    def read_content(content, name="t.csv", *, expected=QUESTION_COLUMNS, **options):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(Path(name), expected=expected, **options)

    return read_content
