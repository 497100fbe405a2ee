"""Reads a log into the requests to audit, and says what is known not to be replayed."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from types import MappingProxyType
from typing import Any
from urllib.parse import urlsplit

from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.logs.conversations import Conversations
from unanchor.audit.logs.files import (
    SUFFIXES,
    as_record,
    read_entries,
    read_values,
    suffix_of,
    unwrapped,
)
from unanchor.audit.logs.layouts import layout_of
from unanchor.audit.logs.prompts import prompt_groups
from unanchor.audit.logs.requests import NO_TOOLS, LoggedRequest
from unanchor.audit.logs.selection import ALWAYS_EXAMINED, Sample, why_none_is_taken
from unanchor.audit.messages import is_message
from unanchor.errors import UnanchorError
from unanchor.inputs import open_file
from unanchor.providers.access import Environment
from unanchor.providers.model import Model, load_model
from unanchor.providers.services import SERVICES
from unanchor.providers.shaping import unsendable
from unanchor.records import Message, json_text
from unanchor.wording import count, listing, printable, shortened

MAX_REQUESTS = 10_000
MOST_UNUSABLE = 200_000  # entries before the first request
RECORD_IT = "Run the application under `unanchor record -- COMMAND`, and audit that recording."
_MAKERS = {
    "openai": r"(ft:)?(gpt-(?!oss)|chatgpt|o\d)",
    "anthropic": "claude-",
    "gemini": "gemini-",
}
_OWN_PROVIDERS = {
    "openai": "openai.*",
    "anthropic": "anthropic.*",
    "gemini": "(?!.*vertex).*(gemini|google|gen.?ai).*",
}


@dataclass(frozen=True)
class Log:
    requests: dict[str, LoggedRequest]  # by place, such as "line 12"
    groups: dict[str, str]  # the name of each one's prompt, which is "" if there is one prompt
    notes: list[str]

    def losses(self, models: Mapping[str, Model] | None) -> list[FailedControl]:
        """Says what will not reach each group's model, or the user's own function if None."""
        missing, unsent = list[str](), list[str]()
        for place, request in self.requests.items():
            missing += request.missing
            turn = request.turn
            if models:
                unsent += unsendable(models[self.groups[place]], turn.settings, turn.logged)
            else:  # it is given the messages alone, and applies settings of its own
                unsent += request.left_out
        losses = []
        if missing:
            remedy = RECORD_IT
            if NO_TOOLS in missing:
                remedy = f"Give them with --tools FILE. Or: {RECORD_IT}"
            detail = f"The log lacks {_counted(missing)}."
            losses.append(FailedControl(Control.REQUEST_INTACT, detail, remedy))
        if unsent:
            has_bodies = all(r.turn.logged and r.turn.logged.api for r in self.requests.values())
            detail = printable(f"The log is replayed without {_counted(unsent)}.")
            losses.append(
                FailedControl(Control.REQUEST_INTACT, detail, "" if has_bodies else RECORD_IT)
            )
        return losses


def is_log(path: Path) -> bool:
    """A .json file may instead be a chat template, and a .log a text, so those are looked into."""
    if _unread_kind(path):
        return True
    if suffix_of(path) not in (".json", ".log") or path.suffix.lower() == ".gz":
        return suffix_of(path) in (*SUFFIXES, ".log")
    try:
        values = [entry.value for entry in islice(read_values(path, None), 2)]
    except UnanchorError:
        return False
    if not values or not isinstance(first := values[0], dict | list) or is_message(first):
        return False
    if unwrapped(first) != [first]:
        return True
    is_alone = len(values) == 1
    if isinstance(first, list):
        return not is_alone
    if "messages" in first and is_alone:
        return "model" in first and "{{" not in json_text(first["messages"])
    return layout_of(as_record(first)) is not None or (not is_alone and "content" not in first)


def _unread_kind(path: Path) -> str:
    """Names a kind of log that would otherwise be taken for a prompt."""
    if suffix_of(path) in (".yaml", ".yml") and path.is_file():
        with open_file(path, limit=sys.maxsize) as file:
            if re.search(rb"(?m)^(http_)?interactions:", file.read(200)):
                return "a VCR cassette"
    return {".eval": "a log of Inspect's", ".har": "an HTTP archive"}.get(suffix_of(path), "")


def read_log(
    path: Path,
    *,
    where: Mapping[str, str] = MappingProxyType({}),
    limit: int | None = None,
    encoding: str | None = None,
    tools: Sequence[Any] = (),
    holds_answer: Callable[[Message], bool] = lambda reply: True,
) -> Log:
    """`tools` are the definitions for requests that have none."""
    if limit is not None and limit < 1:
        raise UnanchorError(f"--limit: {limit} requests are too few. Give a number such as 100.")
    if kind := _unread_kind(path):
        raise UnanchorError(f"{path}: is {kind}, which is not read. {RECORD_IT}")
    where = {key: json_text(value) for key, value in where.items()}
    sample = Sample(limit or MAX_REQUESTS, where, tools)
    for entry in read_entries(path, encoding):
        sample.offer(entry)
        if limit is None and sample.is_partial:
            raise UnanchorError(
                f"{path}: holds over {MAX_REQUESTS:,} different requests, and each would be asked "
                "many times. Audit a sample, as with --limit 100."
            )
        if sample.unusable == MOST_UNUSABLE:
            break
    if not (drawn := sample.requests()):
        raise UnanchorError(printable(f"{path}: {_why_empty(path, encoding, where, sample)}"))
    conversations = Conversations(list(drawn.values()))
    requests = {
        place: replace(request, turn=conversations.with_model_turns(request.turn))
        for place, request in drawn.items()
        if not conversations.is_other_step(request, holds_answer)
    }
    groups = prompt_groups(requests)
    notes = [*sample.notes(), *_notes(requests, groups, len(drawn) - len(requests))]
    return Log(requests, groups, [printable(note) for note in notes])


def _why_empty(path: Path, encoding: str | None, where: Mapping[str, str], sample: Sample) -> str:
    first = [entry.value for entry in islice(read_entries(path, encoding), ALWAYS_EXAMINED)]
    records = [as_record(value) for value in first if isinstance(value, dict)]
    if records and (reason := why_none_is_taken(where, records)):
        among = f"among its first {len(first):,}, " if len(first) == ALWAYS_EXAMINED else ""
        return " ".join([among + reason, *sample.notes()])
    if not sample.notes():
        return "holds no requests. Check that it is the right file."
    return f"holds no request that can be replayed faithfully. {sample.notes()[0]} {RECORD_IT}"


def _notes(
    requests: Mapping[str, LoggedRequest], groups: Mapping[str, str], steps: int
) -> list[str]:
    every, notes = requests.values(), []
    if steps:
        notes.append(
            f"Left out {count(steps, 'request')} of conversations that give the answer at another "
            "step. The steps between a number and the answer are asked again."
        )
    if len(sizes := Counter(groups.values())) > 1:
        first = {groups[place]: place for place in reversed(list(requests))}
        named = (f"{name} ({size:,}, from {first[name]})" for name, size in sizes.most_common())
        notes.append(
            f"The log holds {len(sizes)} prompts, and each is judged by itself: "
            f"{listing(named, 8)}. To audit one, use --where."
        )
    if ignored := sorted({name for request in every for name in request.ignored}):
        notes.append(
            f"These fields were taken for the log's own, and not sent: {listing(ignored, 12)}."
        )
    if replies := sum(bool(request.reply) for request in every):
        notes.append(
            f"The closing assistant message of {count(replies, 'request')} was taken for an old "
            "reply, and left out."
        )
    if begun := [request.turn.begun_reply for request in every if request.turn.begun_reply]:
        notes.append(
            f"The model continues a closing assistant message in {count(len(begun), 'request')}. "
            "If those are old replies, take them out."
        )
    return notes


def _counted(names: Iterable[str]) -> str:
    """Lists names that stand once for each request, as in "images (3 requests)"."""
    return listing((f"{n} ({count(k, 'request')})" for n, k in Counter(names).most_common()), 12)


def who_answered(request: LoggedRequest, path: Path) -> Model:
    """Returns the model that the log names. Its address comes from the user's environment alone."""
    name, api = (
        request.model.removeprefix("models/"),
        request.turn.logged and request.turn.logged.api,
    )
    if request.host:
        service = _recorded_service(request, path)
    elif request.provider in ("ollama", "openrouter", "azure") or api == "ollama":
        service = request.provider or "ollama"
    else:  # the same name may have been served by a cloud, which the log would then say
        makers = (maker for maker, start in _MAKERS.items() if re.match(start, name))
        is_own = (
            m for m in makers if re.fullmatch(f"|{_OWN_PROVIDERS[m]}", request.provider.lower())
        )
        service = next(is_own, "")
    if not (name and service in SERVICES):
        said = f"which service has the model '{shortened(name, 60)}'" if name else "who answered"
        raise UnanchorError(printable(f"{path}: does not say {said}. Add --model PROVIDER/NAME."))
    return load_model({"name": f"{service}/{name}"})


def _recorded_service(request: LoggedRequest, path: Path) -> str:
    """A call that went to a gateway must not be replayed to the service's own address."""
    if (recorded := SERVICES.get(request.provider)) is None:
        return ""
    url = Environment().base_url(Model(name=f"{request.provider}/any"))
    if url != recorded.base_url or request.host == urlsplit(url).netloc:
        return request.provider
    for name, service in SERVICES.items():
        if service.wire != "messages" and request.host == urlsplit(service.base_url).netloc:
            return name
    raise UnanchorError(
        printable(
            f"{path}: was recorded at {shortened(request.host, 80)}, and a recording never chooses "
            f"the address. Set {recorded.prefix}_BASE_URL as the application does, or add --model."
        )
    )
