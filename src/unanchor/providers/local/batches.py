"""The fast batch: all prompts and replies in one tree, so that every shared token is read once."""

from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from unanchor.providers.local.attention import TREE_ATTENTION, KeyValuePool, TreePass, use_attention
from unanchor.providers.local.prefix_tree import PassLayout, Stretch, TokenTree
from unanchor.providers.local.sequence import Branch, ReplyLengths
from unanchor.providers.local.sizes import BatchSizes


class TreeBatch:
    """Branches join and leave between any two passes, so new prompts fill what replies leave."""

    def __init__(
        self, network: PreTrainedModel, sizes: BatchSizes, capacity: int, lengths: ReplyLengths
    ) -> None:
        self.branches: list[Branch] = []
        self.capacity = capacity
        self.tokens_read = 0
        self.pool = KeyValuePool(capacity)
        self._network = network
        self._sizes = sizes
        self._tree = TokenTree(capacity)
        self._lengths = lengths
        self._room = capacity  # slots that are neither in use nor promised to a branch
        use_attention(network, TREE_ATTENTION)

    def admit(self, branch: Branch) -> bool:
        """Takes the branch if the next pass has room, and its replies are likely to fit."""
        if self.branches and len(self._tree.unread) >= self._sizes.pass_tokens:
            return False
        tokens = branch.script.prompt + branch.written
        needed = self._tree.slots_needed(tokens) + self._lengths.tokens_to_come(branch)
        if self.branches and needed > self._room:
            return False
        self._room -= needed
        branch.path = self._tree.extended(array("i"), tokens)
        self.branches.append(branch)
        return True

    def go_on_with(self, branches: list[Branch]) -> list[Branch]:
        """Returns the youngest, which must wait again, if replies have outgrown the room."""
        kept = len(branches)
        while not self._has_room_for(branches[:kept]):
            kept -= 1 + kept // 16
        self.branches = branches[:kept]
        for branch in self.branches:
            branch.path = self._tree.extended(branch.path, branch.unplaced)
        promised = sum(map(self._lengths.tokens_to_come, self.branches))
        self._room = self._tree.spare_slots() - promised
        return branches[kept:]

    def read(self, stop: Callable[[], bool]) -> tuple[list[Branch], Tensor]:
        stretches, ready = self._next_stretches()
        layout = PassLayout(stretches)
        slots = layout.slots.tolist()
        places = {slot: place for place, slot in enumerate(slots)}
        device = self._network.device
        blocks = layout.blocks(self._sizes, device)
        # Some kernels refuse an empty input.
        wanted = [places[branch.path[-1]] for branch in ready] or [0]
        output = self._network(
            input_ids=torch.tensor([[self._tree.tokens[slot] for slot in slots]], device=device),
            position_ids=torch.from_numpy(layout.positions)[None].to(device),
            use_cache=False,
            # A tensor would be moved to the first of several GPUs, and is needed on the last.
            logits_to_keep=np.array(wanted),
            tree_pass=TreePass(self.pool, torch.from_numpy(layout.slots), blocks, stop),
        )
        self._tree.unread.difference_update(slots)
        self.tokens_read = len(slots)
        return ready, output.logits[0, : len(ready)]

    def _has_room_for(self, branches: list[Branch]) -> bool:
        self._tree.use_only(branch.path for branch in branches)
        return sum(len(branch.unplaced) for branch in branches) <= self._tree.spare_slots()

    def _next_stretches(self) -> tuple[list[Stretch], list[Branch]]:
        """What the next pass reads, oldest branch first, and the branches that it completes."""
        stretches, ready = [], []
        taken: set[int] = set()
        for branch in self.branches:
            path, room = branch.path, self._sizes.pass_tokens - len(taken)
            if path[-1] in taken:
                ready.append(branch)
            elif room:
                start = len(path) - 1  # even if it was read before, since logits are not kept
                while (
                    start and path[start - 1] in self._tree.unread and path[start - 1] not in taken
                ):
                    start -= 1
                stretches.append(Stretch(path[: start + room], start))
                taken.update(path[start : start + room])
                if start + room >= len(path):
                    ready.append(branch)
        return stretches, ready


class PlainBatch:
    """Nothing is padded or masked, so it holds one branch and those that split from it."""

    def __init__(self, network: PreTrainedModel, *, use_cache: bool) -> None:
        self.branches: list[Branch] = []
        self._network = network
        self._use_cache = use_cache
        self.tokens_read = 0
        self._cache: Any = None
        self._rows: list[tuple[int, ...]] = []  # what each has read after the prompt

    def admit(self, branch: Branch) -> bool:
        if self.branches:
            return False
        self.branches, self._rows = [branch], []
        return True

    def go_on_with(self, branches: list[Branch]) -> list[Branch]:
        self.branches = branches
        if not branches:
            self._cache = None
        return []

    def read(self, stop: Callable[[], bool]) -> tuple[list[Branch], Tensor]:
        length = len(self._rows[0]) + 1 if self._rows else len(self.branches[0].written)
        rows = [branch.written[:length] for branch in self.branches]
        device = self._network.device
        if self._cache is None:
            tokens, cache = [self.branches[0].script.prompt + row for row in rows], {}
        else:
            numbers = {row: number for number, row in enumerate(self._rows)}
            parents = [numbers[row[:-1]] for row in rows]
            if parents != list(range(len(self._rows))):
                self._cache.reorder_cache(torch.tensor(parents, device=device))
            tokens, cache = [row[-1:] for row in rows], {"cache": self._cache}
        output = self._network(
            input_ids=torch.tensor(tokens, device=device),
            use_cache=self._use_cache,
            logits_to_keep=1,
            **cache,
        )
        self.tokens_read = sum(map(len, tokens))
        self._rows, self._cache = rows, output.cache if self._use_cache else None
        ready = [n for n, branch in enumerate(self.branches) if len(branch.written) == length]
        return [self.branches[n] for n in ready], output.logits[ready, -1]
