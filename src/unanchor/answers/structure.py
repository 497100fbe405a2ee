"""Locates keys and their values in JSON, however broken."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Key(NamedTuple):
    name: str  # as `plain_name` gives it
    start: int
    value_start: int
    parents: tuple[str, ...]  # the keys of the enclosing objects and lists, outermost first
    container: int  # where the innermost object opens; -1 outside any
    outermost: int  # likewise for the outermost


class Value(NamedTuple):
    text: str  # without quotes
    end: int
    is_quoted: bool
    is_complete: bool


_TOKEN = re.compile(
    r"""(?=["'\\{}\[\],])
    (?: \\?(?P<quote>["']) (?P<key>[^"'\\\n]{1,60}+) \\?(?P=quote) [ ]{0,9} :
        # A well-formed string value is skipped, with any keys and braces that it quotes.
        (?P<string> [ ]{0,9} "(?:[^"\\\n]++|\\.)*+" (?=[ ]{0,9}[,}\n]) )?
      | (?P<open>[{\[]) (?: \s{0,40} (?P<first_bare_key>[A-Za-z_]\w{0,40}+) [ ]?: )?
      | , \s{0,40} (?P<bare_key>[A-Za-z_]\w{0,40}+) [ ]?:
      | (?P<close>[}\]]) )""",
    re.VERBOSE,
)
_VALUE = re.compile(
    r"""\s{0,40}+ (?!\\?"[^"\n]{1,60}"[ ]?:)
    (?: \\?" (?P<double>(?:[^"\\\n]|\\[^"]){0,2000}+) (?P<double_end>\\?"|\n)?
      | '    (?P<single>[^'\n]{0,2000}+) (?P<single_end>['\n])?
      | (?P<bare> (?: [^,}\n"/\#] | /(?![/*]) | ,(?=[ ]?-?\d) ){0,2000}+ )
        (?P<bare_end> [}\n"/\#] | ,[\s\S] )? )""",
    re.VERBOSE,
)
_SEPARATORS = re.compile(r"[\s_:*-]+")
_DEEPEST = 20


def plain_name(key: str) -> str:
    """`finalAnswer`, `final_answer` and `Final answer:` are one name."""
    return _SEPARATORS.sub("", key.lower())


def find_keys(text: str) -> Iterator[Key]:
    opened: list[tuple[int, str]] = []
    too_deep = 0
    last = ""
    for token in _TOKEN.finditer(text):
        if token["open"]:
            if len(opened) < _DEEPEST:
                opened.append((token.start(), last))
            else:
                too_deep += 1
            last = ""
        elif token["close"]:
            if too_deep:
                too_deep -= 1
            elif opened:
                opened.pop()
            last = ""
            continue
        written = token["key"] or token["first_bare_key"] or (opened and token["bare_key"])
        if written:
            last = plain_name(written)
            yield Key(
                last,
                token.start(),
                token.start("string") if token["string"] else token.end(),
                tuple(name for _, name in opened if name),
                opened[-1][0] if opened else -1,
                opened[0][0] if opened else -1,
            )


def value_of(text: str, key: Key) -> Value:
    found = _VALUE.match(text, key.value_start)
    if found is None:  # the next key follows at once
        return Value("", key.value_start, is_quoted=False, is_complete=True)
    kind = next(kind for kind in ("double", "single", "bare") if found[kind] is not None)
    is_complete = found[f"{kind}_end"] is not None or found.end() < len(text) - 1
    return Value(found[kind].strip(), found.end(kind), kind != "bare", is_complete)
