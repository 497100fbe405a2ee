"""Reads a log into the requests to audit, and says what is known not to be replayed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.logs.conversations import Conversations
from unanchor.audit.logs.files import RECORD_IT, read_entries
from unanchor.audit.logs.prompts import prompt_groups
from unanchor.audit.logs.requests import NO_TOOLS, LoggedRequest
from unanchor.audit.logs.selection import MAX_REQUESTS, Sample
from unanchor.audit.messages import Conversation
from unanchor.audit.options import AuditOptions
from unanchor.errors import UnanchorError
from unanchor.inputs.yaml_file import read_yaml
from unanchor.providers.access import Environment
from unanchor.providers.model import Model, load_model
from unanchor.providers.shaping import unsendable
from unanchor.records import json_text
from unanchor.wording import count, listing, percent, printable, shortened

_MOST_SKIPPED = 200_000  # entries before the first request


@dataclass(frozen=True)
class Log:
    """The requests that are audited."""

    requests: dict[str, LoggedRequest]  # by place, such as "line 12"
    groups: dict[str, str]  # the name of each one's prompt, which is "" if there is one prompt
    notes: list[str]
    unusable_share: float  # of the log's chat requests

    def models(self, path: Path) -> dict[str, Model]:
        """Returns the model that answered each group. Its address comes from the environment."""
        firsts = {self.groups[place]: each for place, each in reversed(self.requests.items())}
        models = {group: _model_of(request, path) for group, request in firsts.items()}
        for model in models.values():
            hosts = {r.fact("host") for r in self.requests.values() if r.service == model.provider}
            _require_address(model, hosts - {""}, path)
        return models

    def losses(self, models: Mapping[str, Model] | None, limit: float) -> Iterator[FailedControl]:
        """Says what will not reach each group's model, or the user's own function if None."""
        missing, unsent, remedy = list[str](), list[str](), ""
        for place, request in self.requests.items():
            missing += request.missing
            settings, logged = request.turn.settings, request.turn.logged
            # A function is given the messages alone, and applies settings of its own.
            model = models and models[self.groups[place]]
            unsent += unsendable(model, settings, logged) if model else request.left_out
            remedy = remedy if logged and logged.api else RECORD_IT
        if missing:
            tools = "Give the definitions with --tools FILE. Or: " if NO_TOOLS in missing else ""
            yield _loss(f"The log lacks {_counted(missing)}.", tools + RECORD_IT)
        if unsent:
            yield _loss(f"The log is replayed without {_counted(unsent)}.", remedy)
        if models and (unknown := _possible_settings(self.requests.values())):
            detail = f"The log is replayed without {listing(unknown)}, which may be a setting."
            yield _loss(detail, f"Take out what is the log's own. Or: {RECORD_IT}")
        if self.unusable_share > limit:
            detail = f"{percent(self.unusable_share)} of the log's requests cannot be replayed."
            yield _loss(detail, f"Choose the entries that can with --where. Or: {RECORD_IT}")


def _loss(detail: str, remedy: str) -> FailedControl:
    return FailedControl(Control.REQUEST_INTACT, printable(detail), remedy)


def _possible_settings(requests: Iterable[LoggedRequest]) -> list[str]:
    """Names the unknown fields that look like settings: no text, and the same in every request."""
    values = defaultdict(list)
    for name, value in (field for request in requests for field in request.ignored.items()):
        values[name].append(value)
    fixed = (name for name, own in values.items() if own.count(own[0]) == len(own))
    return sorted(f"`{name:.80}`" for name in fixed if not isinstance(values[name][0], str))


def _counted(names: Iterable[str]) -> str:
    """Lists names that stand once for each request, as in "images (3 requests)"."""
    return listing((f"{n} ({count(k, 'request')})" for n, k in Counter(names).most_common()), 12)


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
        notes.append(
            f"Left out {count(others, 'request')} whose conversations are audited at another step."
        )
    if sample.is_partial or len(requests) < len(steps):
        drawn = count(len(requests), "request")
        notes.append(f"--limit drew {drawn} from across the log's {sample.entries:,} entries.")
    share = sample.unusable / (sample.unusable + sample.usable)
    return Log(requests, groups, list(map(printable, (*notes, *_notes(requests, groups)))), share)


def _sample_of(path: Path, options: AuditOptions) -> Sample:
    where = {key: json_text(value) for key, value in options.where.items()}
    sample = Sample(options.limit, where, _tool_definitions(options))
    for entry in read_entries(path, options.encoding):
        sample.offer(entry)
        if sample.is_partial and not options.limit:
            raise UnanchorError(
                f"{path}: holds over {MAX_REQUESTS:,} different requests, and each would be asked "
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
        first = {
            groups[place]: ", ".join(filter(None, (place, each.fact("name")[:40])))
            for place, each in reversed(list(requests.items()))
        }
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


def _model_of(request: LoggedRequest, path: Path) -> Model:
    if name := request.service and request.model:
        return load_model({"name": f"{request.service}/{name}"})
    name = printable(shortened(request.model, 60))
    said = f"which service has the model '{name}'" if name else "who answered"
    raise UnanchorError(f"{path}: does not say {said}. Add --model PROVIDER/NAME.")


def _require_address(model: Model, hosts: set[str], path: Path) -> None:
    """Calls that went to a gateway must not be replayed to the service itself, or to another."""
    url, service = Environment().base_url(model), model.service
    if len(hosts) > 1:
        remedy = "Audit one address at a time, with --where host=HOST"
    elif url == service.base_url and hosts - {urlsplit(url).netloc}:
        remedy = f"Set {service.prefix}_BASE_URL as the application does"
    else:
        return
    raise UnanchorError(
        f"{path}: was recorded at {printable(shortened(listing(sorted(hosts)), 160))}, and a "
        f"recording never chooses the address. {remedy}, or add --model."
    )
