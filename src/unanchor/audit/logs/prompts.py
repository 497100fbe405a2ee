"""Tells apart the prompts that one log mixes, since a verdict on all can hide a fault in one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile

from unanchor.audit.logs.requests import LoggedRequest
from unanchor.records import Message, Turn

_MOST_PROMPTS = 20  # more kinds than this are one prompt with something filled in
_SAME_PROMPT, _SAME_TOOLS = 0.7, 0.5  # the share of the smaller set that the larger has too
FIXED_TEXT = 3  # what this many conversations share word for word, the application wrote
_OWN_WORDS = 3  # two templates each have this many words that the other lacks
_LABELLED = re.compile(r"^(?!\W*(?:task|instruction))([^:\n]{1,40}):[ ].*", re.I | re.M)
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


def prompt_groups(requests: Mapping[str, LoggedRequest]) -> dict[str, str]:
    """Returns the name of each request's prompt, by its place. A log's only prompt has none."""
    every = list(requests.values())
    systems = [opening_texts(each.turn)[0] for each in every]
    given = [each.fact("name") for each in every]
    kinds: list[Sequence[object]] = [
        given if len(set(given)) <= max(3, len(given) // 2) else [],  # or else they are ids
        _kinds([frozenset(t.name for t in r.turn.tools) for r in every], _sharing(_SAME_TOOLS)),
        _kinds([_words(text) for text in systems], _sharing(_SAME_PROMPT))
        or _kinds([_words(text.partition("\n")[0]) for text in systems], _sharing(_SAME_PROMPT)),
        _kinds(_template_words(every), _is_one_template),
    ]
    groups = defaultdict(list)
    for n, (place, request) in enumerate(requests.items()):
        groups[request.model, *(kind[n] for kind in kinds if kind)].append(place)
    if len(groups) == 1:
        return dict.fromkeys(requests, "")
    has_models = len({each.model for each in every}) > 1
    numbers: dict[object, int] = {}
    names: dict[str, str] = {}
    for (model, *prompt), places in sorted(groups.items(), key=lambda group: -len(group[1])):
        number = numbers.setdefault(tuple(prompt), len(numbers) + 1)
        on = f" on {model or 'an unnamed model'}" if has_models else ""
        # Not by a trace's own name, which may be a customer's: these go into published files.
        names |= dict.fromkeys(places, f"prompt {number}{on}")
    return names


def _words(text: str) -> Words:
    """Without those in capitals, among which are the names, months and days that get filled in."""
    words = frozenset(re.findall(r"[^\W\d_]{4,}", text))
    return frozenset(word for word in words if not word.istitle()) or words


def _template_words(requests: Sequence[LoggedRequest]) -> list[Words]:
    """Returns the words of each first user message that the application wrote.

    Those are its labels and lines that recur. Under a system text, a line with a number in it is
    taken for the customer's, since customers' wordings recur too.
    """
    lines = []
    for system, user in (opening_texts(each.turn) for each in requests):
        own = _LABELLED.sub(r"\1", user).casefold().split("\n")
        is_customers = bool(system) and len(own) == 1 and ":" not in user
        fixed = (line for line in own if not (is_customers or (system and re.search(r"\d", line))))
        lines.append({re.sub(r"[\d\W]+", " ", line) for line in fixed})
    times = Counter(line for own in lines for line in own)
    least = max(FIXED_TEXT, len(requests) // 20)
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
        kinds[each] = next((first for first in firsts if are_alike(each, first)), each)
        if kinds[each] is each:
            firsts.append(each)
        if len(firsts) > min(_MOST_PROMPTS, max(3, len(sets) // 2)):
            return []
    return [kinds[each] for each in sets]
