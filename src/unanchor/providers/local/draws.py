"""Draws from softmax(logits / temperature), each decided by its own uniform number."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from unanchor.providers.local.vocabulary import Opening

# Small enough that a block of double-precision distributions stays cheap.
_ROWS_AT_ONCE = 16


class Draw(NamedTuple):
    row: int
    temperature: float
    opening: Opening | None  # restricts the draw to these tokens
    uniform: float  # in [0, 1)


def draw_tokens(
    logits: Tensor, draws: Sequence[Draw], openings: Mapping[Opening, Tensor]
) -> list[int | None]:
    """A token for each draw, or None where its row is not finite."""
    if logits.device.type == "mps":  # has no double precision
        logits = logits.cpu()
    alike: dict[tuple[float, Opening | None], dict[int, list[int]]]
    alike = defaultdict(lambda: defaultdict(list))
    for number, draw in enumerate(draws):
        alike[draw.temperature, draw.opening][draw.row].append(number)

    tokens: list[int | None] = [None] * len(draws)
    for (temperature, opening), numbers_by_row in alike.items():
        rows = list(numbers_by_row)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            block = rows[start : start + _ROWS_AT_ONCE]
            uniforms = [[draws[number].uniform for number in numbers_by_row[row]] for row in block]
            scores = _only(logits[block], openings[opening]) if opening else logits[block]
            for row, chosen in zip(block, _choose(scores, temperature, uniforms), strict=True):
                for number, token in zip(numbers_by_row[row], chosen, strict=False):
                    tokens[number] = token
    return tokens


def _only(scores: Tensor, allowed: Tensor) -> Tensor:
    penalty = scores.new_full(scores.shape[1:], -torch.inf)
    penalty[allowed[allowed < len(penalty)]] = 0
    return scores + penalty


def _choose(scores: Tensor, temperature: float, uniforms: list[list[float]]) -> list[list[int]]:
    """For each row, at least as many tokens as it has uniforms; none if it is not finite."""
    width = max(map(len, uniforms))
    top = scores.amax(dim=1, keepdim=True)
    if temperature == 0:
        chosen = scores.argmax(dim=1, keepdim=True).expand(-1, width)
    else:
        # In single precision the running sum would swallow the rare tokens.
        cumulative = scores.double().sub_(top).div_(temperature).exp_().cumsum_(dim=1)
        padded = cumulative.new_tensor([row + [0.0] * (width - len(row)) for row in uniforms])
        chosen = torch.searchsorted(cumulative, padded * cumulative[:, -1:], right=True)
    finite = top.isfinite().flatten().tolist()
    return [
        row if is_finite else [] for row, is_finite in zip(chosen.tolist(), finite, strict=True)
    ]
