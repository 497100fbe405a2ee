"""The generation loop. Samples that have written the same tokens share one row."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

import torch
from torch import Tensor

from unanchor.providers.local.draws import draw_tokens
from unanchor.providers.local.sample import Sample
from unanchor.providers.local.vocabulary import Opening

MOST_SAMPLES_AT_ONCE = 256  # bounds the logits: one row of them is up to 1 MB


class Batch(Protocol):
    """The model's state for some prompts and the rows that continue them."""

    prompts: Sequence[tuple[int, ...]]
    room: int  # for how many tokens beyond the prompts

    def prefill(self) -> Iterator[Tensor]:
        """Read the prompts. Each forward pass yields the logits of those that it completed."""
        ...

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        """Replace the rows with new ones, each a parent plus a token, and return their logits.

        Parents are numbered through the prompts and then the current rows.
        """
        ...


def decode(
    batch: Batch,
    samples: Sequence[Sample],
    openings: Mapping[Opening, Tensor],
    stop: Callable[[], bool],
) -> Iterator[Sample]:
    """Yield each sample as it finishes. A waiting one starts as soon as there is room for it."""
    passes = []
    for logits in batch.prefill():
        passes.append(logits)
        if stop():
            return
    logits = prompt_logits = torch.cat(passes)
    prompt_rows = {prompt: row for row, prompt in enumerate(batch.prompts)}

    waiting = deque(samples)
    rows: dict[Sample, int] = {}
    while waiting or rows:
        room = batch.room - sum(sample.script.most_new_tokens for sample in rows)
        while waiting and len(rows) < MOST_SAMPLES_AT_ONCE:
            room -= waiting[0].script.most_new_tokens
            if room < 0 and rows:
                break
            sample = waiting.popleft()
            rows[sample] = prompt_rows[sample.script.prompt]

        drawing = [sample for sample in rows if not sample.unread]
        draws = [sample.next_draw(rows[sample]) for sample in drawing]
        for sample, token in zip(drawing, draw_tokens(logits, draws, openings), strict=True):
            sample.accept(token)
            if sample.finish:
                del rows[sample]
                yield sample
        if stop():
            return

        steps: dict[tuple[int, int], int] = {}
        for sample, row in rows.items():
            step = (row, sample.unread.popleft())
            rows[sample] = steps.setdefault(step, len(prompt_rows) + len(steps))
        if steps:
            parents, tokens = zip(*steps, strict=True)
            logits = torch.cat([prompt_logits, batch.advance(parents, tokens)])
