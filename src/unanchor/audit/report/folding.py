"""A long prompt, folded to the lines that show the numbers that matter."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from unanchor.audit.prompt.outline import Piece

_SHORT = 1500  # characters in a message that is shown whole
_CONTEXT = 160  # characters kept on either side of a number
_WORTH_FOLDING = 240
_MOST_FOLDED = 20_000


@dataclass(frozen=True)
class Stretch:
    pieces: list[Piece]
    is_folded: bool

    @property
    def length(self) -> int:
        return sum(len(text) for text, _ in self.pieces)


def folded(pieces: Sequence[Piece], kept: Collection[str]) -> list[Stretch]:
    if (whole := Stretch(list(pieces), False)).length <= _SHORT:
        return [whole]
    marked = list(_marked(pieces, kept))
    return [
        Stretch([piece for piece, _ in run], is_folded)
        for is_folded, run in groupby(marked, lambda each: each[1])
    ]


def _marked(pieces: Sequence[Piece], kept: Collection[str]) -> Iterator[tuple[Piece, bool]]:
    for is_kept, run in groupby(pieces, lambda piece: piece[1] in kept):
        if is_kept:
            yield from ((piece, False) for piece in run)
            continue
        text = "".join(text for text, _ in run)
        # Cut at the ends of lines, where there are any near.
        start = text.rfind("\n", 0, _CONTEXT) + 1 or _CONTEXT
        end = text.find("\n", len(text) - _CONTEXT) + 1 or len(text) - _CONTEXT
        if end - start < _WORTH_FOLDING:
            yield (text, None), False
            continue
        hidden = text[start:end]
        if len(hidden) > _MOST_FOLDED:
            hidden = f"{hidden[:_MOST_FOLDED]}\n[… {len(hidden) - _MOST_FOLDED:,} more characters]"
        yield from [
            ((text[:start], None), False),
            ((hidden, None), True),
            ((text[end:], None), False),
        ]
