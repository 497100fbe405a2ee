"""Which of a log's requests are audited: those that `--where` takes, and a fair sample of them."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from unanchor.audit.logs.files import Entry, as_record
from unanchor.audit.logs.layouts import Record, field_at, unpacked
from unanchor.audit.logs.prompts import opening_texts, said
from unanchor.audit.logs.requests import LoggedRequest, requests_in
from unanchor.audit.logs.settings import is_inert
from unanchor.audit.messages import UnusableError
from unanchor.errors import suggest
from unanchor.records import Turn, json_text
from unanchor.wording import count, listing

# Past this many entries, those that cannot enter a full sample are not looked into.
ALWAYS_EXAMINED = 5_000
# These keys ask about the request itself, for logs that name nothing.
_TURN_KEYS = ("has.system", "has.user", "has.tool")
# A key may leave out the object that holds the request.
_HOLDERS = ("", "attributes.", "body.", "params.", "request.")
_LONGEST_VALUE = 80


class Sample:
    """The distinct requests whose entries have the smallest hashes.

    That is a fair sample of a sorted log. It is the same on every run and in any order, a larger
    one holds a smaller one, and most of it stays as the log grows, so stored replies are reused.
    """

    def __init__(self, size: int, where: Mapping[str, str], tools: Sequence[Any]) -> None:
        self.is_partial = False  # the log has more requests than these
        self._size, self._where, self._tools = size, where, tools
        self._entries = self._examined = self._usable = 0
        self._unit = "line"
        self._drawn: dict[int, tuple[str, LoggedRequest]] = {}  # by what they say, in log order
        self._ranks: dict[int, int] = {}
        self._worst_rank = math.inf
        self._reasons: Counter[str] = Counter()
        self._first_places: dict[str, str] = {}
        self._outputs: dict[str, tuple[Any, Any, list[Any]]] = {}

    @property
    def unusable(self) -> int:
        """How many entries have been skipped while none could be used."""
        return 0 if self._usable else self._reasons.total()

    def offer(self, entry: Entry) -> None:
        self._entries += 1
        self._unit = entry.place.partition(" ")[0]
        match entry.value:  # a later request may go on from this one by previous_response_id
            case {"request": dict(body), "response": {"id": str(name), "output": list(output)}}:
                if body.get("store") is not False:
                    before = body.get("previous_response_id")
                    self._outputs[name] = (before, body.get("input"), output)
        rank = _digest(entry.text)
        if rank > self._worst_rank and self._entries > ALWAYS_EXAMINED:
            return
        self._examined += 1
        try:
            requests = self._requests(as_record(entry.value))
        except UnusableError as reason:
            self._reasons[str(reason)] += 1
            self._first_places.setdefault(str(reason), entry.place)
            return
        for number, request in enumerate(requests, 1):
            self._usable += 1
            place = f"{entry.place}.{number}" if len(requests) > 1 else entry.place
            key = _digest(_evidence(request))
            self._drawn.setdefault(key, (place, request))
            self._ranks[key] = min(rank, self._ranks.get(key, rank))
        self.is_partial |= len(self._drawn) > self._size
        if len(self._drawn) > 2 * self._size:
            self._trim()

    def requests(self) -> dict[str, LoggedRequest]:
        self._trim()
        return dict(self._drawn.values())

    def notes(self) -> list[str]:
        notes = []
        if self._reasons:
            reasons = (
                f"{why} ({times:,}, {'from' if times > 1 else 'at'} {self._first_places[why]})"
                for why, times in self._reasons.most_common()
            )
            skipped = count(self._reasons.total(), self._unit)
            among = f" of the {self._examined:,} examined" if self._examined < self._entries else ""
            notes.append(f"Skipped {skipped}{among}: {listing(reasons, 8)}.")
        if self.is_partial:
            drawn, entries = count(self._size, "request"), count(self._entries, self._unit)
            notes.append(f"--limit drew {drawn} from across the log's {entries}.")
        elif repeats := self._usable - len(self._drawn):
            notes.append(f"Left out {count(repeats, 'request')} for repeating an earlier one.")
        return notes

    def _requests(self, record: Record) -> list[LoggedRequest]:
        if not _takes_entry(self._where, record):
            return []
        requests = requests_in(record, self._outputs, self._tools)
        wanted = {(key, self._where[key].casefold()) for key in _TURN_KEYS if key in self._where}
        return [each for each in requests if not wanted or wanted <= set(_words_of(each.turn))]

    def _trim(self) -> None:
        for key in sorted(self._ranks, key=self._ranks.__getitem__)[self._size :]:
            self._worst_rank = min(self._worst_rank, self._ranks.pop(key))
            del self._drawn[key]


def _evidence(request: LoggedRequest) -> str:
    """Requests for which this is equal are one piece of evidence, whatever their ids."""
    turn = request.turn
    texts = [request.model, turn.begun_reply, *map(said, turn.messages), repr(turn.settings)]
    if turn.logged and turn.logged.untranslatable:  # images and settings that only the body shows
        texts.append(repr({k: v for k, v in turn.logged.body.items() if not is_inert(k)}))
    return "\0".join([*texts, *(tool.name for tool in turn.tools)])


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest())


def why_none_is_taken(where: Mapping[str, str], records: list[Record]) -> str:
    """Says which `--where` no entry meets. It is empty if some do, and were found unusable."""
    if where.keys().isdisjoint(_TURN_KEYS) and any(_takes_entry(where, each) for each in records):
        return ""
    for key, wanted in where.items():
        seen = Counter(value for record in records for value in _values_at(record, key))
        if key in _TURN_KEYS or wanted in seen:
            continue
        if not seen:
            keys = {key for record in records[:30] for key in _keys_in(record)}
            return f"no entry has the key '{key}'. {suggest(key, sorted(keys))}"
        values = (f"'{value:.{_LONGEST_VALUE}}' ({times:,})" for value, times in seen.most_common())
        return f"no entry has {key}={wanted}. It has {listing(values, 10)}."
    conditions = listing(map("=".join, where.items()))
    return f"no request has {conditions}. Leave a --where out, or give another."


def _takes_entry(where: Mapping[str, str], record: Record) -> bool:
    return all(key in _TURN_KEYS or where[key] in _values_at(record, key) for key in where)


def _values_at(record: Record, key: str) -> list[str]:
    for holder in _HOLDERS:
        if (value := unpacked(field_at(record, holder + key))) is not None:
            return [json_text(item) for item in (value if isinstance(value, list) else [value])]
    return []


def _keys_in(record: Record, prefix: str = "") -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value := unpacked(value), dict) and prefix.count(".") < 3:
            yield from _keys_in(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}"


def _words_of(turn: Turn) -> Iterator[tuple[str, str]]:
    """Yields each condition on `_TURN_KEYS` that the turn meets."""
    texts = (re.findall(r"(?!none\b)\b[^\W\d_]+", text.casefold()) for text in opening_texts(turn))
    tools = [tool.name.casefold() for tool in turn.tools]
    for key, words in zip(_TURN_KEYS, (*texts, tools), strict=True):
        yield from ((key, word) for word in words or ["none"])
