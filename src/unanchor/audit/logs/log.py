"""Reads a log into the requests to audit, and says what is known not to be replayed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.logs.conversations import Conversations
from unanchor.audit.logs.files import RECORD_IT
from unanchor.audit.logs.prompts import prompt_groups
from unanchor.audit.logs.requests import NO_TOOLS, LoggedRequest
from unanchor.audit.logs.sample import sample_of
from unanchor.audit.options import AuditOptions
from unanchor.errors import UnanchorError
from unanchor.providers.access import Environment
from unanchor.providers.model import Model, load_model
from unanchor.providers.shaping import unsendable
from unanchor.wording import count, listing, percent, printable, shortened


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


def read_log(path: Path, options: AuditOptions) -> Log:
    """Returns the requests that give an answer, with how to ask their earlier turns again."""
    sample = sample_of(path, options)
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
