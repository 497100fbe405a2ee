"""Reads a log into the requests to audit, and says what is known not to be replayed."""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.logs.conversations import Conversations, Held
from unanchor.audit.logs.files import RECORD_IT, Entry, as_record, read_entries
from unanchor.audit.logs.layouts import Fields, NotARequestError, Record, paths_in, unpacked
from unanchor.audit.logs.prompts import opening_texts, prompt_groups, said
from unanchor.audit.logs.requests import NO_TOOLS, LoggedRequest, requests_in
from unanchor.audit.logs.settings import is_inert
from unanchor.audit.messages import Conversation, UnusableError
from unanchor.audit.options import AuditOptions
from unanchor.errors import UnanchorError, suggest
from unanchor.inputs.yaml_file import read_yaml
from unanchor.providers.access import Environment
from unanchor.providers.model import Model, load_model
from unanchor.providers.shaping import unsendable
from unanchor.records import Turn, json_text
from unanchor.wording import count, listing, percent, printable, shortened

_MOST_SKIPPED = 200_000  # entries before the first request
_MAX_REQUESTS = 10_000  # different ones, without a limit
_MOST_WHOLE = 2_000  # with one: past this many, the log is only sampled
_EXAMPLES = 30  # entries whose keys are offered for one that is mistyped
# These keys ask about the request itself, for logs that name nothing.
_TURN_KEYS = ("has.system", "has.user", "has.tool")
# A key may leave out the object that holds the request.
_HOLDERS = ("", "attributes.", "body.", "params.", "request.")


@dataclass(frozen=True)
class Log:
    """The requests that are audited."""

    requests: dict[str, LoggedRequest]  # by place, such as "line 12"
    groups: dict[str, str]  # the name of each one's prompt, which is "" if there is one prompt
    notes: list[str]
    unusable_share: float  # of the log's chat requests

    def models(self, path: Path) -> dict[str, Model]:
        """Returns the model that answered each group. Its address comes from the environment."""
        hosts = defaultdict[str, set[str]](set)
        for each in self.requests.values():
            hosts[each.answerer[0]] |= {each.fact("host")} - {""}
        groups = {self.groups[place]: each for place, each in self.requests.items()}
        return {g: _model_of(each, hosts[each.answerer[0]], path) for g, each in groups.items()}

    def losses(self, models: Mapping[str, Model] | None, limit: float) -> Iterator[FailedControl]:
        """Says what will not reach each group's model, or the user's own function if None."""
        missing, unsent, remedy = list[str](), list[str](), ""
        for place, request in self.requests.items():
            missing += request.missing
            turns = [request.turn, *filter(None, (m.asked_with for m in request.turn.messages))]
            # A function is given the messages alone, and applies settings of its own.
            model = models and models[self.groups[place]]
            lost = (unsendable(model, t.settings, t.logged) for t in turns) if model else ()
            unsent += sorted(set().union(*lost) if model else request.left_out)
            remedy = remedy if all(t.logged and t.logged.api for t in turns) else RECORD_IT
        if missing:
            tools = "Give the definitions with --tools FILE. Or: " if NO_TOOLS in missing else ""
            yield _loss(f"The log lacks {_counted(missing)}.", tools + RECORD_IT)
        if unsent:
            yield _loss(f"The log is replayed without {_counted(unsent)}.", remedy)
        if models and (unknown := _possible_settings(self.requests.values(), limit)):
            detail = f"The log is replayed without {listing(unknown)}, which may be a setting."
            yield _loss(detail, f"Take out what is the log's own. Or: {RECORD_IT}")
        if self.unusable_share > limit:
            detail = f"{percent(self.unusable_share)} of the log's requests cannot be replayed."
            yield _loss(detail, f"Choose the entries that can with --where. Or: {RECORD_IT}")


def _loss(detail: str, remedy: str) -> FailedControl:
    return FailedControl(Control.REQUEST_INTACT, printable(detail), remedy)


def _possible_settings(requests: Collection[LoggedRequest], limit: float) -> list[str]:
    """Names the unknown fields that hold one value, and no text, in over `limit` of requests."""
    values = defaultdict(list)
    for name, value in (field for request in requests for field in request.ignored.items()):
        values[name].append(value)
    most = limit * len(requests)
    fixed = (name for name, own in values.items() if most < len(own) == own.count(own[0]))
    return sorted(f"`{name:.80}`" for name in fixed if not isinstance(values[name][0], str))


def _counted(names: Iterable[str]) -> str:
    """Lists names that stand once for each request, as in "images (3 requests)"."""
    return listing((f"{n} ({count(k, 'request')})" for n, k in Counter(names).most_common()), 12)


class _Sample:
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


def read_log(path: Path, options: AuditOptions) -> Log:
    """Returns the requests that give an answer, with how to ask their earlier turns again."""
    sample = _sample_of(path, options)
    conversations = Conversations(held := list(sample.held.values()))
    one_each = bool(options.gate) and not options.these_cases
    steps = conversations.answering_steps(options.expected, one_each=one_each)
    requests = {
        place: replace(request, turn=conversations.with_model_turns(request.turn))
        for _, place, request in sample.drawn(each for each in held if each.place in steps)
    }
    groups, notes = prompt_groups(requests, options.one_prompt), list(sample.notes())
    if others := len(held) - len(steps):
        notes.append(f"Left out {count(others, 'step')} of conversations audited at another step.")
    if sample.is_partial or len(requests) < len(steps):
        drawn = count(len(requests), "request")
        notes.append(f"--limit drew {drawn} from across the log's {sample.entries:,} entries.")
    share = sample.unusable / (sample.unusable + sample.usable)
    return Log(requests, groups, list(map(printable, (*notes, *_notes(requests, groups)))), share)


def _sample_of(path: Path, options: AuditOptions) -> _Sample:
    sample = _Sample(options)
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


def _notes(requests: Mapping[str, LoggedRequest], groups: Mapping[str, str]) -> Iterator[str]:
    every = requests.values()
    if len(sizes := Counter(groups.values())) > 1:
        labels = {p: f"{p}, {r.fact('name'):.40}".rstrip(", ") for p, r in requests.items()}
        first = {groups[place]: label for place, label in reversed(labels.items())}
        named = (f"{name} ({size:,}, from {first[name]})" for name, size in sizes.most_common())
        yield (
            f"The log holds {len(sizes)} prompts, and each is judged by itself: "
            f"{listing(named, 8)}. To audit one, use --where. If they are one template with "
            "passages filled in, add --one-prompt."
        )
    if ignored := sorted({name for request in every for name in request.ignored}):
        yield f"These fields were taken for the log's own, and not sent: {listing(ignored, 12)}."
    if replies := sum(bool(request.reply) for request in every):
        closing = f"The closing assistant message of {count(replies, 'request')}"
        yield f"{closing} was taken for an old reply, and left out."
    if rebuilt := sum(each.found.is_trace or "prompt" in each.found.own for each in every):
        what = f"Rebuilt {count(rebuilt, 'request')} from what was logged"
        yield f"{what}, which may not be all that was sent. `unanchor record` keeps it all."


def _model_of(request: LoggedRequest, hosts: set[str], path: Path) -> Model:
    """Calls that went to a gateway must not be replayed to the service itself, or to another."""
    if not request.is_served:
        name = printable(shortened(request.answerer[1], 60))
        what = f"which service has the model '{name}'" if name else "who answered"
        raise UnanchorError(f"{path}: does not say {what}. Add --model PROVIDER/NAME.")
    model = load_model({"name": "/".join(request.answerer)})
    url, service = Environment().base_url(model), model.service
    if len(hosts) > 1:
        remedy = "Audit one address at a time, with --where host=HOST"
    elif url == service.base_url and hosts - {urlsplit(url).netloc}:
        remedy = f"Set {service.prefix}_BASE_URL as the application does"
    else:
        return model
    raise UnanchorError(
        f"{path}: was recorded at {printable(shortened(listing(sorted(hosts)), 160))}, and a "
        f"recording never chooses the address. {remedy}, or add --model."
    )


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
