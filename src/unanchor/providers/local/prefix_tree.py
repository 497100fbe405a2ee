"""Gives each distinct start of a text one slot, in which its last token's keys and values lie."""

import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from unanchor.providers.local.sizes import BatchSizes

SlotPath: TypeAlias = "array[int]"  # the slots of a text's tokens, in order
_ROOT = -1


class TokenTree:
    """Slots that are out of use keep their tokens for later prompts, until the room is needed."""

    def __init__(self, capacity: int) -> None:
        self.tokens: dict[int, int] = {}  # by slot
        self.unread: set[int] = set()  # slots whose keys and values are not computed yet
        self._children: dict[tuple[int, int], int] = {}  # by parent's slot and token
        self._in_use = np.zeros(capacity, dtype=bool)
        self._free: list[int] = []

    def use_only(self, paths: Iterable[SlotPath]) -> None:
        self._in_use[:] = False
        self._in_use[joined(paths)] = True

    def spare_slots(self) -> int:
        return len(self._in_use) - int(np.count_nonzero(self._in_use))

    def slots_needed(self, tokens: Sequence[int]) -> int:
        """How many more would be in use with this text."""
        slot = _ROOT
        for position, token in enumerate(tokens):
            slot = self._children.get((slot, token), _ROOT)
            if slot == _ROOT or not self._in_use[slot]:
                return len(tokens) - position
        return 0

    def extended(self, path: SlotPath, tokens: Iterable[int]) -> SlotPath:
        path = path[:]
        for token in tokens:
            edge = (path[-1] if path else _ROOT, token)
            slot = self._children.get(edge)
            if slot is None:
                slot = self._free_slot()
                self._children[edge] = slot
                self.tokens[slot] = token
                self.unread.add(slot)
            self._in_use[slot] = True
            path.append(slot)
        return path

    def _free_slot(self) -> int:
        if not self._free:
            self._children = {edge: n for edge, n in self._children.items() if self._in_use[n]}
            # Lowest first, so that the far end of a CPU's cache is seldom paged in.
            self._free = np.flatnonzero(~self._in_use)[::-1].tolist()
        return self._free.pop()


def joined(paths: Iterable[SlotPath]) -> np.ndarray:
    return np.frombuffer(b"".join(paths), dtype=np.intc)


_KEY_ALIGNMENT = 16  # what CUDA's fused kernels want of a mask's rows


class Stretch(NamedTuple):
    """Tokens that follow each other and are read in this pass: those of `path[start:]`."""

    path: SlotPath
    start: int


class Blocks(NamedTuple):
    """Blocks of one shape, for one call of attention. Short ones are padded with repeats."""

    tokens: Tensor  # [block, token]: places in the pass
    keys: Tensor  # [block, key]: slots
    sees: Tensor  # [block, token, key]


class PassLayout:
    def __init__(self, stretches: Sequence[Stretch]) -> None:
        # Once sorted, the stretches that pass through any one slot are neighbours.
        stretches = sorted(stretches, key=lambda stretch: stretch.path.tobytes())
        lengths = np.array([len(stretch.path) for stretch in stretches])
        starts = np.array([stretch.start for stretch in stretches])
        slots = joined(stretch.path for stretch in stretches)
        owners = np.repeat(np.arange(len(stretches)), lengths)
        self._offsets = np.concatenate([[0], lengths.cumsum()])
        positions = np.arange(len(slots)) - self._offsets[owners]

        is_read = positions >= starts[owners]
        self.slots, self.positions = slots[is_read].astype(np.int64), positions[is_read]
        self._owners = owners[is_read]

        # For each slot: its position, and the first and last stretch that pass through it.
        self._facts = np.zeros((3, slots.max() + 1), dtype=np.int32)
        position, first, last = self._facts
        position[slots], first[slots[::-1]], last[slots] = positions, owners[::-1], owners
        self._paths = slots
        self._distinct = slots[first[slots] == owners]
        self._distinct_offsets = np.searchsorted(first[self._distinct], range(len(stretches) + 1))

    def blocks(self, sizes: BatchSizes, device: torch.device) -> list[Blocks]:
        count, size = len(self.slots), self._block_size(sizes.fetch_cost)
        tokens = np.arange(math.ceil(count / size) * size).clip(max=count - 1).reshape(-1, size)
        keys = [self._ancestors(block) for block in tokens]
        return [
            self._padded(tokens[group], [keys[block] for block in group], device)
            for group in _similar_blocks([len(each) for each in keys], sizes)
        ]

    def _block_size(self, fetch_cost: int) -> int:
        """Larger blocks fetch shared keys less often, and score more keys that are masked."""
        seen = self.positions.mean() + 1
        added_by_a_token = len(self._distinct) / len(self.slots)
        best = math.sqrt(fetch_cost * seen / added_by_a_token)
        return math.ceil(len(self.slots) / math.ceil(len(self.slots) / best))

    def _ancestors(self, block: np.ndarray) -> np.ndarray:
        first, last = self._owners[block[0]], self._owners[block[-1]]
        first_path = self._paths[self._offsets[first] : self._offsets[first + 1]]
        added = self._distinct[self._distinct_offsets[first + 1] : self._distinct_offsets[last + 1]]
        slots = np.concatenate([first_path, added])
        return np.extract(self._facts[0, slots] <= self.positions[block].max(), slots)

    def _padded(self, tokens: np.ndarray, keys: list[np.ndarray], device: torch.device) -> Blocks:
        counts = np.array([len(each) for each in keys])
        width = math.ceil(counts.max() / _KEY_ALIGNMENT) * _KEY_ALIGNMENT
        is_real = np.arange(width) < counts[:, None]
        slots = np.full(is_real.shape, keys[0][0], dtype=np.int64)
        slots[is_real] = np.concatenate(keys)

        def sent(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(device)

        key_position, first, last = sent(self._facts[:, slots])[:, :, None]
        owner, position = sent(np.stack([self._owners[tokens], self.positions[tokens]]))[..., None]
        sees = (first <= owner) & (owner <= last) & (key_position <= position)
        return Blocks(sent(tokens), sent(slots), sees & sent(is_real)[:, None])


def _similar_blocks(key_counts: list[int], sizes: BatchSizes) -> Iterator[list[int]]:
    """Groups blocks until their padding would cost more than another call, or memory runs short."""
    group: list[int] = []
    padding = 0
    for block in sorted(range(len(key_counts)), key=key_counts.__getitem__, reverse=True):
        if group:
            width = key_counts[group[0]]
            padding += width - key_counts[block]
            if padding > 2 * sizes.pass_tokens or (len(group) + 1) * width > sizes.gathered_keys:
                yield group
                group, padding = [], 0
        group.append(block)
    yield group
