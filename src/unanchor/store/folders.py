"""Where a command keeps its replies."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unanchor.files import STORE_NAME
from unanchor.store.database import open_for_reading
from unanchor.store.replies import ReplyStore


def output_folder(out: str | Path | None, name: str) -> Path:
    # A study's name may come from a stranger, and must not lead out of the folder.
    safe = re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "study"
    return Path("runs", safe) if out is None else Path(out).expanduser()


@contextmanager
def saved_replies(folder: Path) -> Iterator[ReplyStore | None]:
    """For a dry run, which creates nothing."""
    if (folder / STORE_NAME).is_file():
        with open_for_reading(folder) as connection:
            yield ReplyStore(connection)
    else:
        yield None
