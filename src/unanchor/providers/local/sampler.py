"""Draws from softmax(logits / temperature) on the model's device, each by its own uniform."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

from unanchor.providers.local.sequence import Sequence
from unanchor.providers.local.vocabulary import Opening

NO_TOKEN = -1  # drawn from a row that is not finite
_GREEDY_BELOW = 1e-20  # a logit divided by less might overflow
_CPU_LOGITS, _GPU_LOGITS = 2**18, 2**24  # at a time; on a CPU, so few stay in its cache


def draw_tokens(
    logits: Tensor, sequences: list[Sequence], openings: Mapping[Opening, Tensor]
) -> dict[Sequence, list[int]]:
    """Returns a token for each sample of each sequence, whose logits are one row."""
    if logits.device.type == "mps":  # has no double precision
        logits = logits.cpu()
    alike: dict[tuple[float, Opening | None], list[int]] = defaultdict(list)
    for row, sequence in enumerate(sequences):
        alike[sequence.request.temperature, sequence.opening].append(row)

    step = max(1, (_CPU_LOGITS if logits.device.type == "cpu" else _GPU_LOGITS) // logits.shape[1])
    chosen = []
    for (temperature, opening), rows in alike.items():
        allowed = openings[opening].to(logits.device) if opening else None
        for block in (rows[start : start + step] for start in range(0, len(rows), step)):
            counts = np.array([len(sequences[row].samples) for row in block])
            uniforms = [sample.uniform for row in block for sample in sequences[row].samples]
            scores = logits.index_select(0, torch.tensor(block, device=logits.device))
            chosen.append(choose(scores, allowed, temperature, counts, uniforms))

    fetched = torch.cat(chosen).tolist() if chosen else []  # the step's one transfer
    in_order = [sequences[row] for rows in alike.values() for row in rows]
    spans = pairwise(accumulate([len(sequence.samples) for sequence in in_order], initial=0))
    return dict(zip(in_order, [fetched[start:end] for start, end in spans], strict=True))


def choose(
    scores: Tensor,
    allowed: Tensor | None,
    temperature: float,
    counts: np.ndarray,
    uniforms: list[float],
) -> Tensor:
    """Returns a token for each uniform in [0, 1). `counts` says how many belong to each row."""
    if allowed is not None:
        scores = scores[:, allowed]
    is_draw = np.arange(counts.max()) < counts[:, None]
    rows, columns = torch.from_numpy(np.stack(is_draw.nonzero())).to(scores.device)
    if temperature < _GREEDY_BELOW:
        chosen = scores.argmax(dim=1)[rows]
    else:
        # In single precision the running sum would swallow the rare tokens.
        cumulative = (scores.float() / temperature).softmax(dim=1).double().cumsum_(dim=1)
        padded = np.zeros(is_draw.shape)
        padded[is_draw] = uniforms
        targets = torch.from_numpy(padded).to(scores.device) * cumulative[:, -1:]
        found = torch.searchsorted(cumulative, targets, right=True)
        chosen = found[rows, columns].clamp(max=scores.shape[1] - 1)  # NaN sorts past the end
    if allowed is not None:
        chosen = allowed[chosen]
    return chosen.where(scores.amax(dim=1).isfinite()[rows], NO_TOKEN)
