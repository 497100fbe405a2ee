"""Draws from softmax(logits / temperature) on the model's device, each by its own uniform."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unanchor.providers.local.vocabulary import Opening

NO_TOKEN = -1  # drawn from a row that is not finite


class RowDraws(NamedTuple):
    temperature: float
    opening: Opening | None  # restricts the draws to these tokens
    uniforms: list[float]  # one for each draw, in [0, 1)


def draw_tokens(
    logits: Tensor, draws: Sequence[RowDraws], openings: Mapping[Opening, Tensor], most_numbers: int
) -> list[list[int]]:
    """Each row's tokens. No more than `most_numbers` logits are worked on at once."""
    if logits.device.type == "mps":  # has no double precision
        logits = logits.cpu()
    alike: dict[tuple[float, Opening | None], list[int]] = defaultdict(list)
    for row, each in enumerate(draws):
        alike[each.temperature, each.opening].append(row)

    step = max(1, most_numbers // logits.shape[1])
    chosen = []
    for (temperature, opening), rows in alike.items():
        allowed = openings[opening].to(logits.device) if opening else None
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            uniforms = [draws[row].uniforms for row in block]
            chosen.append(_choose(logits[block], allowed, temperature, uniforms))

    fetched = iter(torch.cat(chosen).tolist() if chosen else ())  # the step's one transfer
    order = (row for rows in alike.values() for row in rows)
    tokens = {row: list(islice(fetched, len(draws[row].uniforms))) for row in order}
    return [tokens[row] for row in range(len(draws))]


def _choose(
    scores: Tensor, allowed: Tensor | None, temperature: float, uniforms: list[list[float]]
) -> Tensor:
    """A token for each uniform, row after row."""
    if allowed is not None:
        scores = scores[:, allowed]
    counts = np.array([len(each) for each in uniforms])
    is_draw = np.arange(counts.max()) < counts[:, None]
    rows, columns = torch.from_numpy(np.stack(is_draw.nonzero())).to(scores.device)
    top = scores.amax(dim=1, keepdim=True)
    if temperature == 0:
        chosen = scores.argmax(dim=1)[rows]
    else:
        # In single precision the running sum would swallow the rare tokens.
        cumulative = scores.double().sub_(top).div_(temperature).exp_().cumsum_(dim=1)
        padded = np.zeros(is_draw.shape)
        padded[is_draw] = np.fromiter(chain.from_iterable(uniforms), float)
        targets = torch.from_numpy(padded).to(scores.device) * cumulative[:, -1:]
        found = torch.searchsorted(cumulative, targets, right=True)
        chosen = found[rows, columns].clamp(max=scores.shape[1] - 1)  # NaN sorts past the end
    if allowed is not None:
        chosen = allowed[chosen]
    return chosen.where(top.isfinite()[rows, 0], NO_TOKEN)
