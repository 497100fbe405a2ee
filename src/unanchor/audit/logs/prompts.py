"""Tells apart the prompts that one log mixes, since a verdict on all can hide a fault in one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import starmap, takewhile

from unanchor.audit.logs.requests import LoggedRequest
from unanchor.records import Message, Turn

_MOST_COMPARED = 100  # kinds of a like size, so that the time grows linearly
_SAME_PROMPT, _SAME_TOOLS = 0.7, 0.5  # the share of the smaller set that the larger has too
FIXED_TEXT = 3  # what this many conversations share word for word, the application wrote
_OWN_WORDS = 3  # two templates each have this many words that the other lacks
_LABELLED = re.compile(r"^(?!\W*(?:task|instruction))([^:\n]{1,40}):[ ].*", re.I | re.M)
_END_OF_CLAUSE = re.compile(r"\n|[.:!?]\s")
Words = frozenset[str]


def said(message: Message) -> str:
    """Returns all that a message says, without the ids of its calls."""
    return "\0".join(
        [message.role, message.content, *(c.name + c.arguments for c in message.calls)]
    )


def opening_texts(turn: Turn) -> tuple[str, str]:
    """Returns the opening system text and the user's first message."""
    system = takewhile(lambda message: message.role == "system", turn.messages)
    user = next((message.content for message in turn.messages if message.role == "user"), "")
    return "\n".join(message.content for message in system).strip(), user


def prompt_groups(requests: Mapping[str, LoggedRequest], one_prompt: bool) -> dict[str, str]:
    """Returns the name of each request's prompt, by its place. A log's only prompt has none."""
    every = list(requests.values())
    marks = [] if one_prompt else _marks(every)
    groups = defaultdict(list)
    for n, (place, request) in enumerate(requests.items()):
        groups[request.answerer, tuple(mark[n] for mark in marks if mark)].append(place)
    if len(groups) == 1:
        return dict.fromkeys(requests, "")
    answerers = {answerer for answerer, _ in groups}
    services = Counter(model for _, model in answerers)
    numbers: dict[object, int] = {}
    names: dict[str, str] = {}
    for ((service, model), prompt), places in sorted(groups.items(), key=lambda g: -len(g[1])):
        # Not by a trace's own name, which may be a customer's: these go into published files.
        name = f"prompt {numbers.setdefault(prompt, len(numbers) + 1)}"
        name += f" on {model or 'an unnamed model'}" if len(answerers) > 1 else ""
        name += f" at {service}" if service and services[model] > 1 else ""
        names |= dict.fromkeys(places, name)
    return names


def _marks(requests: Sequence[LoggedRequest]) -> list[Sequence[object]]:
    """Returns each request's kind by its name, its tools, its system text and its template."""
    names = [each.fact("name") for each in requests]
    tools = [frozenset(tool.name for tool in each.turn.tools) for each in requests]
    texts = [opening_texts(each.turn) for each in requests]
    return [
        [] if _are_filled_in(len(set(names)), len(names)) else names,
        _kinds(tools, _sharing(_SAME_TOOLS)),
        _kinds([_words(system) for system, _ in texts], _sharing(_SAME_PROMPT))
        or _kinds(_fixed_words(_END_OF_CLAUSE.split(s) for s, _ in texts), _sharing(_SAME_PROMPT)),
        _kinds(_fixed_words(starmap(_template_lines, texts)), _is_one_template),
    ]


def _are_filled_in(kinds: int, requests: int) -> bool:
    """Whether nearly every request is a kind of its own, as with ids or retrieved passages."""
    return kinds > max(3, requests // 2)


def _words(text: str) -> Words:
    """Without those in capitals, among which are the names, months and days that get filled in."""
    words = frozenset(re.findall(r"[^\W\d_]{4,}", text))
    return frozenset(word for word in words if not word.istitle()) or words


def _template_lines(system: str, user: str) -> list[str]:
    """Returns the labels and lines of a first user message that the application may have written.

    Under a system text, a line with a number in it is taken for the customer's, since customers'
    wordings recur too.
    """
    lines = _LABELLED.sub(r"\1", user).casefold().split("\n")
    if system and len(lines) == 1 and ":" not in user:
        return []
    return [line for line in lines if not (system and re.search(r"\d", line))]


def _fixed_words(texts: Iterable[list[str]]) -> list[Words]:
    """Returns the words of each text's lines that recur in one text in twenty.

    If most texts have just the same rarer lines as a few others, the log has many prompts, and
    those lines count too. If they have them in any mix, they are retrieved passages, and a line
    must then recur clearly more often than those do.
    """
    lines = [{re.sub(r"[\d\W]+", " ", line) for line in text} for text in texts]
    times = Counter(line for own in lines for line in own)
    least = max(FIXED_TEXT, len(lines) // 20)
    rare = Counter(frozenset(n for n in own if FIXED_TEXT <= times[n] < least) for own in lines)
    if 2 * sum(size for own, size in rare.items() if own and size >= FIXED_TEXT) > len(lines):
        least = FIXED_TEXT
    elif 2 * rare[frozenset()] < len(lines):
        counts = set(times.values())
        while least in counts and least < len(lines) // 5:
            least += 1
    return [_words(" ".join(line for line in own if times[line] >= least)) for own in lines]


def _sharing(share: float) -> Callable[[Words, Words], bool]:
    return lambda a, b: len(a & b) >= share * max(1, min(len(a), len(b)))


def _is_one_template(a: Words, b: Words) -> bool:
    return min(len(a - b), len(b - a)) < _OWN_WORDS


def _kinds(sets: Sequence[Words], are_alike: Callable[[Words, Words], bool]) -> list[Words]:
    """Returns the first that is like each set, or nothing if nearly each is its own kind."""
    firsts: list[Words] = []
    kinds = {}
    for each in sorted(dict.fromkeys(sets), key=len, reverse=True):
        alike = (first for first in firsts[-_MOST_COMPARED:] if are_alike(each, first))
        kinds[each] = next(alike, each)
        if kinds[each] is each:
            firsts.append(each)
    return [] if _are_filled_in(len(firsts), len(sets)) else [kinds[each] for each in sets]
