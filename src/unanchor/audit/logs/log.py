"""A log's requests, the settings that they share, and what the replay leaves out."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from types import MappingProxyType

from unanchor.audit.logs.entries import SUFFIXES, read_entries, read_values, suffix_of
from unanchor.audit.logs.envelopes import as_record, unwrapped
from unanchor.audit.logs.layouts import layout_of
from unanchor.audit.logs.messages import is_message
from unanchor.audit.logs.mixtures import mixture_notes
from unanchor.audit.logs.requests import LoggedRequest
from unanchor.audit.logs.sample import ALWAYS_EXAMINED, Sample
from unanchor.audit.logs.values import Record, json_text
from unanchor.audit.logs.where import why_none_is_taken
from unanchor.errors import UnanchorError
from unanchor.inputs.fields import validate
from unanchor.providers.families import family_of
from unanchor.providers.model import Model
from unanchor.providers.services import service_of
from unanchor.records import Turn
from unanchor.wording import count, listing, printable, shortened

MAX_REQUESTS = 10_000
DEFAULT_TEMPERATURE = 1.0  # of OpenAI, Anthropic and Gemini alike
_MODEL_SETTINGS = ("max_tokens", "reasoning_effort")  # the rest go into the body as they are
logger = logging.getLogger("unanchor")


@dataclass(frozen=True)
class Log:
    path: Path
    requests: dict[str, Turn]  # by place, such as "line 12"
    temperature: float
    settings: Record  # the others that every request has alike
    notes: list[str]

    def replayed_on(self, model: Model, max_tokens: int | None) -> Model:
        """The model with the log's settings, where it takes them and has none of its own."""
        for note in self.notes_on(model):
            logger.warning("%s", note)
        logged = {name: value for name, value in self.settings.items() if _takes(model, name)}
        body = {name: logged.pop(name) for name in list(logged) if name not in _MODEL_SETTINGS}
        if max_tokens:
            logged.pop("max_tokens", None)
        own = model.model_dump(exclude_defaults=True)
        settings = logged | own | {"extra_body": body | model.extra_body}
        return validate(Model, settings, lambda at: f"{self.path}, {'.'.join(map(str, at))}")

    def notes_on(self, model: Model) -> list[str]:
        """What the replay leaves out on this model, beyond `notes`."""
        unsent = listing(sorted(name for name in self.settings if not _takes(model, name)), 12)
        return [f"The log is replayed on {model.title} without {unsent}."] if unsent else []


def _takes(model: Model, setting: str) -> bool:
    if model.is_local:
        return setting == "max_tokens"
    if setting == "reasoning_effort":
        return family_of(model.served_name).reasons is not False
    return setting != "thinking" or service_of(model).wire == "messages"


def is_log(path: Path) -> bool:
    """A .json file may instead be a chat template, and a .log a text, so those are looked into."""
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


def read_log(
    path: Path,
    *,
    where: Mapping[str, str] = MappingProxyType({}),
    limit: int | None = None,
    encoding: str | None = None,
) -> Log:
    if limit is not None and limit < 1:
        raise UnanchorError(f"--limit: {limit} requests are too few. Give a number such as 100.")
    where = {key: json_text(value) for key, value in where.items()}
    sample = Sample(limit or MAX_REQUESTS, where)
    for entry in read_entries(path, encoding):
        sample.offer(entry)
        if limit is None and sample.is_partial:
            raise UnanchorError(
                f"{path}: holds over {MAX_REQUESTS:,} different requests, and each would be asked "
                "many times. Audit a sample, as with --limit 100."
            )
    if not (requests := sample.requests()):
        raise UnanchorError(printable(f"{path}: {_why_empty(path, encoding, where, sample)}"))
    chosen = list(requests.values())
    temperature, temperature_notes = _temperature(chosen)
    settings, differing = _shared_settings(chosen)
    notes = [
        *sample.notes(),
        *mixture_notes(chosen),
        *_replay_notes(chosen, differing),
        *temperature_notes,
    ]
    turns = {place: request.turn for place, request in requests.items()}
    return Log(path, turns, temperature, settings, [printable(note) for note in notes])


def _why_empty(path: Path, encoding: str | None, where: Mapping[str, str], sample: Sample) -> str:
    first = [entry.value for entry in islice(read_entries(path, encoding), ALWAYS_EXAMINED)]
    records = [as_record(value) for value in first if isinstance(value, dict)]
    if records and (reason := why_none_is_taken(where, records)):
        among = f"among its first {len(first):,}, " if len(first) == ALWAYS_EXAMINED else ""
        return " ".join([among + reason, *sample.notes()])
    if not sample.notes():
        return "holds no requests. Check that it is the right file."
    return (
        f"holds no request that can be replayed. {sample.notes()[0]} An entry needs "
        'the messages that were sent, as in {"messages": [{"role": …, "content": …}]}.'
    )


def _temperature(chosen: list[LoggedRequest]) -> tuple[float, list[str]]:
    logged = [each.settings.get("temperature") for each in chosen]
    used = Counter(DEFAULT_TEMPERATURE if value is None else float(value) for value in logged)
    commonest, times = used.most_common(1)[0]
    if len(used) > 1:
        share = f"{times:,} of {count(len(logged), 'request')}"
        cause = f"The log's temperatures differ, and {commonest:g} is the commonest ({share})"
    elif all(value is None for value in logged):
        cause = f"The log states no temperature, and the providers' default is {commonest:g}"
    else:
        return commonest, []
    return commonest, [f"{cause}. That is used unless --temperature sets another."]


def _shared_settings(chosen: list[LoggedRequest]) -> tuple[Record, list[str]]:
    """Those that every request has alike, and the names of the others."""
    every = [each.settings for each in chosen]
    names = {name for settings in every for name in settings} - {"temperature"}
    differing = {name for name in names if any(s.get(name) != every[0].get(name) for s in every)}
    return {name: every[0][name] for name in sorted(names - differing)}, sorted(differing)


def _replay_notes(requests: list[LoggedRequest], differing: list[str]) -> list[str]:
    notes = []
    if left_out := Counter(name for request in requests for name in sorted(request.left_out)):
        named = (f"{name} ({count(times, 'request')})" for name, times in left_out.most_common())
        notes.append(f"The log is replayed without {listing(named, 12)}.")
    if differing:
        notes.append(
            f"The log is replayed without {listing(differing, 12)}. Its requests differ in that, "
            "and an audit asks them all alike: choose some with --where, or use --max-tokens or "
            "extra_body in a model file."
        )
    turns = [request.turn for request in requests]
    if undefined := sum(not t.tools and any(m.calls for m in t.messages) for t in turns):
        notes.append(
            f"The log has tool calls but no tool definitions in {count(undefined, 'request')}, "
            "so only the tools that were called are declared, without their parameters."
        )
    if begun := [turn.begun_reply for turn in turns if turn.begun_reply]:
        notes.append(
            f"The model continues a closing assistant message in {count(len(begun), 'request')}, "
            f"such as '{shortened(begun[0], 40)}'. If those are old replies, take them out."
        )
    return notes
