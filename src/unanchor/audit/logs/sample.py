"""Keeps the different requests among a log's entries, or a fair sample if they are too many."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from unanchor.audit.logs.conversations import Held
from unanchor.audit.logs.files import RECORD_IT, Entry, as_record, read_entries
from unanchor.audit.logs.layouts import Fields, NotARequestError, Record, paths_in, unpacked
from unanchor.audit.logs.prompts import opening_texts, said
from unanchor.audit.logs.requests import LoggedRequest, requests_in
from unanchor.audit.logs.settings import is_inert
from unanchor.audit.messages import Conversation, UnusableError
from unanchor.audit.options import AuditOptions
from unanchor.errors import UnanchorError, suggest
from unanchor.inputs.yaml_file import read_yaml
from unanchor.records import Turn, json_text
from unanchor.wording import count, listing, printable

_MOST_SKIPPED = 200_000  # entries before the first request
_MAX_REQUESTS = 10_000  # different ones, without a limit
_MOST_WHOLE = 2_000  # with one: past this many, the log is only sampled
_EXAMPLES = 30  # entries whose keys are offered for one that is mistyped
# These keys ask about the request itself, for logs that name nothing.
_TURN_KEYS = ("has.system", "has.user", "has.tool")
# A key may leave out the object that holds the request.
_HOLDERS = ("", "attributes.", "body.", "params.", "request.")


class Sample:
    """A log's different requests or, where they are too many, those of the smallest ranks.

    That is a fair sample of a sorted log. It is the same on every run and in any order, a larger
    one holds a smaller one, and most of it stays as the log grows, so stored replies are reused.
    """

    def __init__(self, options: AuditOptions) -> None:
        where = {key: json_text(value) for key, value in options.where.items()}
        self.held: dict[int, Held] = {}  # by a hash of what each says, in the log's order
        self.entries = self.usable = self.unusable = 0  # the last two count only chat requests
        self.is_partial = False  # the log has more different requests than are held
        self.skipped: Counter[str] = Counter()  # by reason
        self._size, self._where, self._tools = options.limit, where, _tool_definitions(options)
        self._cutoff = math.inf  # an entry of a higher rank cannot enter, and is not looked into
        self._first_places: dict[str, str] = {}
        # Until an entry meets `where`: the values that its keys had, and the paths that there are.
        self._seen: dict[str, Counter[str]] = {k: Counter() for k in where if k not in _TURN_KEYS}
        self._paths: set[str] = set()
        self._outputs: dict[str, tuple[Record, list[Any]]] = {}

    def offer(self, entry: Entry) -> None:
        self.entries += 1
        match entry.value:  # a later request may go on from this one by previous_response_id
            case {"request": dict(body), "response": {"id": str(name), "output": list(output)}}:
                if body.get("store") is not False:
                    self._outputs[name] = (body, output)
        if (rank := _digest(entry.text)) > self._cutoff:
            return
        try:
            requests = self._requests(as_record(entry.value))
        except UnusableError as reason:
            self.unusable += not isinstance(reason, NotARequestError)
            self.skipped[str(reason)] += 1
            self._first_places.setdefault(str(reason), entry.place)
            return
        for number, request in enumerate(requests, 1):
            self.usable += 1
            place = f"{entry.place}.{number}" if len(requests) > 1 else entry.place
            first = self.held.setdefault(key := _evidence(request), Held(rank, place, request))
            self.held[key] = first._replace(rank=min(rank, first.rank))
        whole = 0 if self.is_partial else _MOST_WHOLE
        if len(self.held) > (max(whole, 2 * self._size) if self._size else _MAX_REQUESTS):
            self.is_partial = True
            self._cutoff = max(each.rank for each in self.drawn(self.held.values()))
            self.held = {key: each for key, each in self.held.items() if each.rank <= self._cutoff}

    def drawn(self, among: Iterable[Held]) -> list[Held]:
        """Returns as many of these as are wanted, in their own order."""
        listed = list(among)
        kept = {each.place for each in sorted(listed, key=lambda each: each.rank)[: self._size]}
        return [each for each in listed if each.place in kept]

    def notes(self) -> Iterator[str]:
        """Yields what was skipped, and then what was left out as a repeat."""
        if self.skipped:
            reasons = (
                f"{why} ({times:,}, {'from' if times > 1 else 'at'} {self._first_places[why]})"
                for why, times in self.skipped.most_common()
            )
            unit = next(iter(self._first_places.values())).partition(" ")[0]
            among = " of those examined" if self.is_partial else ""
            yield f"Skipped {count(self.skipped.total(), unit)}{among}: {listing(reasons, 8)}."
        if not self.is_partial and (repeats := self.usable - len(self.held)):
            yield f"Left out {count(repeats, 'request')} for repeating an earlier one."

    def why_empty(self) -> str:
        """Says why no request is held, and what to do."""
        for key, seen in self._seen.items():
            if not seen:
                return f"no entry has the key '{key}'. {suggest(key, sorted(self._paths))}"
            if self._where[key] not in seen:
                values = (f"'{value:.80}' ({times:,})" for value, times in seen.most_common())
                return f"no entry has {key}={self._where[key]}. It has {listing(values, 10)}."
        if self._where and not self.skipped:
            return f"no request has {listing(map('='.join, self._where.items()))}. Drop a --where."
        return " ".join(["holds no request that can be replayed.", *self.notes(), RECORD_IT])

    def _requests(self, record: Record) -> list[LoggedRequest]:
        values = {key: _values_at(record, key) for key in self._seen}
        for key in () if self.held else values:
            self._seen[key].update(values[key])
            self._paths.update(paths_in(record) if self.entries < _EXAMPLES else ())
        if not all(self._where[key] in values[key] for key in values):
            return []
        requests = requests_in(record, self._outputs, self._tools)
        wanted = {(key, self._where[key].casefold()) for key in _TURN_KEYS if key in self._where}
        return [each for each in requests if not wanted or wanted <= set(_words_of(each.turn))]


def sample_of(path: Path, options: AuditOptions) -> Sample:
    sample = Sample(options)
    for entry in read_entries(path, options.encoding):
        sample.offer(entry)
        if sample.is_partial and not options.limit:
            raise UnanchorError(
                f"{path}: holds over {_MAX_REQUESTS:,} different requests, and each would be asked "
                "many times. Audit a sample, as with --limit 100."
            )
        if not sample.held and sample.skipped.total() >= _MOST_SKIPPED:
            break
    if not sample.held:
        raise UnanchorError(printable(f"{path}: {sample.why_empty()}"))
    return sample


def _tool_definitions(options: AuditOptions) -> Sequence[object]:
    if not isinstance(given := options.tools or (), str | Path):
        return given
    data = read_yaml(Path(given), encoding=options.encoding).data
    tools = data.get("tools") if isinstance(data, dict) else data
    read, tools = Conversation(), tools if isinstance(tools, list) else []
    for tool in tools:
        read.add_tool(tool)
    if read.left_out or not read.tools:
        raise UnanchorError(f"{given}: is not a list of tools. Give each a name and parameters.")
    return tools


def _evidence(request: LoggedRequest) -> int:
    """Requests for which this is equal are one piece of evidence, whatever their ids."""
    turn = request.turn
    texts = [*request.answerer, turn.begun_reply, *map(said, turn.messages), repr(turn.settings)]
    if turn.logged and turn.logged.untranslatable:  # images and settings that only the body shows
        texts.append(repr({k: v for k, v in turn.logged.body.items() if not is_inert(k)}))
    return _digest("\0".join([*texts, *(tool.name for tool in turn.tools)]))


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest())


def _values_at(record: Record, key: str) -> list[str]:
    value = unpacked(Fields(record).first(*(holder + key for holder in _HOLDERS)))
    return [json_text(v) for v in (value if isinstance(value, list) else [value]) if v is not None]


def _words_of(turn: Turn) -> Iterator[tuple[str, str]]:
    """Yields each condition on `_TURN_KEYS` that the turn meets."""
    texts = (re.findall(r"(?!none\b)\b[^\W\d_]+", text.casefold()) for text in opening_texts(turn))
    tools = [tool.name.casefold() for tool in turn.tools]
    for key, words in zip(_TURN_KEYS, (*texts, tools), strict=True):
        yield from ((key, word) for word in words or ["none"])
