"""The fast batch: all prompts and rows in one tree, so that every shared token is read once."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from unanchor.providers.local.tree_attention import (
    TREE_ATTENTION,
    KeyValuePool,
    TreePass,
    use_attention,
)

PREFILL_TOKENS = 256  # in one pass: bounds its memory, and the wait for a stop


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


class TreeBatch:
    def __init__(
        self, network: PreTrainedModel, prompts: Sequence[tuple[int, ...]], room: int
    ) -> None:
        self.prompts: Sequence[tuple[int, ...]] = sorted(prompts)
        self.room = room
        self._network = network
        use_attention(network, TREE_ATTENTION)

        # Sorted prompts list the trunk depth first, so each slot's descendants follow it directly.
        tokens: list[int] = []
        positions: list[int] = []
        descendants_end: list[int] = []
        prompt_ends = []
        path: list[int] = []
        for previous, prompt in zip([(), *self.prompts], self.prompts, strict=False):
            del path[shared_length(previous, prompt) :]
            for position in range(len(path), len(prompt)):
                path.append(len(tokens))
                tokens.append(prompt[position])
                positions.append(position)
                descendants_end.append(0)
            for slot in path:
                descendants_end[slot] = len(tokens)
            prompt_ends.append(path[-1])
        self._tokens = torch.tensor(tokens)
        self._positions = torch.tensor(positions)
        self._descendants_end = torch.tensor(descendants_end)
        self.pool = KeyValuePool(len(tokens) + room)

        # For the prompts and then the rows: the last trunk slot, and the slots generated since.
        self._stems = torch.tensor(prompt_ends)
        self._tail_lengths = torch.zeros_like(self._stems)
        self._tails = self._stems.new_zeros(len(prompt_ends), 0)

    def prefill(self) -> Iterator[Tensor]:
        for slots in torch.split(torch.arange(len(self._tokens)), PREFILL_TOKENS):
            wanted = torch.isin(slots, self._stems).nonzero().flatten()
            no_tails = slots.new_zeros(len(slots), 0)
            yield self._forward(
                self._tokens[slots], slots, slots, no_tails, torch.zeros_like(slots), wanted
            )

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        chosen, rows = torch.tensor(parents), torch.arange(len(parents))
        stems, lengths = self._stems[chosen], self._tail_lengths[chosen] + 1
        # Tails are padded with slot 0, which always holds a token.
        tails = torch.nn.functional.pad(self._tails[chosen], (0, 1))[:, : int(lengths.max())]
        slots = self._free_slots(tails)[: len(rows)]
        tails[rows, lengths - 1] = slots

        prompts = len(self.prompts)
        self._stems = torch.cat([self._stems[:prompts], stems])
        self._tail_lengths = torch.cat([self._tail_lengths[:prompts], lengths])
        self._tails = torch.cat([tails.new_zeros(prompts, tails.shape[1]), tails])
        return self._forward(torch.tensor(tokens), slots, stems, tails, lengths, rows)

    def _free_slots(self, tails: Tensor) -> Tensor:
        """Lowest first, so that the far end of the pool is seldom paged in."""
        free = torch.ones(self.pool.slots, dtype=torch.bool)
        free[: len(self._tokens)] = False
        free[tails] = False
        return free.nonzero().flatten()

    @torch.inference_mode()
    def _forward(
        self,
        tokens: Tensor,
        slots: Tensor,
        stems: Tensor,
        tails: Tensor,
        tail_lengths: Tensor,
        wanted: Tensor,
    ) -> Tensor:
        device = self._network.device
        stem = stems[:, None]
        sees = (torch.arange(len(self._tokens)) <= stem) & (stem < self._descendants_end)
        trunk = sees.any(dim=0).nonzero().flatten()
        padding = torch.arange(tails.shape[1]) >= tail_lengths[:, None]
        hidden = torch.cat([~sees[:, trunk], padding], dim=1)
        output = self._network(
            input_ids=tokens[None].to(device),
            position_ids=(self._positions[stems] + tail_lengths)[None].to(device),
            use_cache=False,
            # Some kernels refuse an empty input.
            logits_to_keep=wanted.to(device) if len(wanted) else 1,
            tree_pass=TreePass(
                self.pool, slots.to(device), trunk.to(device), tails.to(device), hidden.to(device)
            ),
        )
        logits: Tensor = output.logits[0, : len(wanted)]
        return logits
