"""The batch that any architecture can take: one prompt, and rows of equal length."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel


class PlainBatch:
    """Nothing is padded or masked, so all samples must start together."""

    def __init__(
        self, network: PreTrainedModel, prompt: tuple[int, ...], room: int, *, use_cache: bool
    ) -> None:
        self.prompts: Sequence[tuple[int, ...]] = [prompt]
        self.room = room
        self._network = network
        self._use_cache = use_cache
        self._cache: Any = None
        self._rows = torch.tensor([prompt], device=network.device)

    def prefill(self) -> Iterator[Tensor]:
        yield self._forward(self._rows)

    @torch.inference_mode()
    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        # Parent 0, the prompt, is the only row at first and is never a parent again.
        chosen = (self._rows.new_tensor(parents) - 1).clamp(min=0)
        new = self._rows.new_tensor(tokens)[:, None]
        unchanged = chosen.tolist() == list(range(len(self._rows)))
        self._rows = torch.cat([self._rows[chosen], new], dim=1)
        if not self._use_cache:
            return self._forward(self._rows)
        if not unchanged:
            self._cache.reorder_cache(chosen)
        return self._forward(new)

    @torch.inference_mode()
    def _forward(self, tokens: Tensor) -> Tensor:
        cache = {} if self._cache is None else {"cache": self._cache}
        output = self._network(
            input_ids=tokens, use_cache=self._use_cache, logits_to_keep=1, **cache
        )
        self._cache = output.cache if self._use_cache else None
        logits: Tensor = output.logits[:, -1]
        return logits
