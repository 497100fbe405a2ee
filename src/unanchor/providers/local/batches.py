"""The two ways to put many sequences through a network in one forward pass."""

from array import array
from enum import Enum, auto
from os.path import commonprefix
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from unanchor.providers.local.attention import PassLayout, TreePass
from unanchor.providers.local.devices import BatchSizes, rope_rescaled_after
from unanchor.providers.local.prefix_tree import Node, PrefixTree
from unanchor.providers.local.sequence import ReplyLengths, Sequence


class TreeBatch:
    """Continuous batching over a prefix tree, in which every shared token is computed once.

    Sequences join and leave between any two passes, so prefill fills what decoding leaves.
    """

    def __init__(
        self, network: PreTrainedModel, sizes: BatchSizes, capacity: int, lengths: ReplyLengths
    ) -> None:
        self.running: list[Sequence] = []
        self.tree = PrefixTree(capacity)
        self.cache: list[tuple[Tensor, Tensor]] = []
        self.windows: list[int | None] = []  # what each layer asked for in the last pass
        self._network = network
        self._sizes = sizes
        self._lengths = lengths
        self._promised: int | None = None  # slots kept for the running sequences' replies

    def admit(self, sequence: Sequence) -> bool:
        """Takes the sequence if the next pass has room, and its replies are likely to fit."""
        tree = self.tree
        if self.running and tree.uncomputed >= self._sizes.pass_tokens:
            return False
        if self._promised is None:
            self._promised = sum(map(self._lengths.tokens_to_come, self.running))
        node, rest = tree.match(array("i", sequence.text))
        promised = self._promised + self._lengths.tokens_to_come(sequence)
        if self.running and tree.idle_tokens(node) + len(rest) + promised > tree.spare:
            return False
        self._promised = promised
        sequence.node = tree.add(node, rest)
        self.running.append(sequence)
        return True

    def update(self, sequences: list[Sequence]) -> list[Sequence]:
        """Goes on with those that are unfinished. Returns the youngest if they must wait again."""
        tree, before, self._promised = self.tree, set(self.running), None
        for fork in set(sequences) - before:
            tree.hold(fork.node)
        for finished in (sequence for sequence in sequences if sequence.finish):
            tree.release(finished.node)
        self.running = [sequence for sequence in sequences if not sequence.finish]
        new_tokens = [sequence.unplaced_tokens() for sequence in self.running]
        needed, preempted = sum(map(len, new_tokens)), []
        while needed > tree.spare:
            needed -= len(new_tokens.pop())
            preempted.append(self.running.pop())
            tree.release(preempted[-1].node)
        for sequence, tokens in zip(self.running, new_tokens, strict=True):
            if tokens:
                sequence.node = tree.extend(sequence.node, tokens)
        return preempted[::-1]

    def forward(self, most_tokens: int) -> tuple[list[Sequence], Tensor, int]:
        """Returns the sequences that can now draw, their logits, and how many tokens were read."""
        reads, ready = self._schedule(most_tokens)
        layout = PassLayout(self.tree.root, reads, self._sizes)
        tree_pass = TreePass(layout, self.tree.capacity, self.cache)
        device = self._network.device
        output = self._network(
            input_ids=torch.from_numpy(layout.tokens)[None].to(device, torch.long),
            position_ids=torch.from_numpy(layout.positions)[None].to(device),
            use_cache=False,
            # A tensor would be moved to the first of several GPUs, and is needed on the last.
            # Some kernels refuse an empty input.
            logits_to_keep=np.array([layout.last_place[each.node] for each in ready] or [0]),
            tree_pass=tree_pass,
        )
        self.windows = tree_pass.windows
        for node, read in reads.items():
            self.tree.mark_computed(node, read.stop)
        return ready, output.logits[0, : len(ready)], len(layout.slots)

    def _schedule(self, room: int) -> tuple[dict[Node, range], list[Sequence]]:
        """Chooses the next pass's tokens, oldest sequence first, so that cases finish in turn."""
        reads: dict[Node, range] = {}
        ready = []
        for sequence in self.running:
            last = node = sequence.node
            if room and 0 < (done := last.computed) == len(last.slots) - 1 and last not in reads:
                reads[last] = range(done, done + 1)  # it is decoding, as nearly all are
                room -= 1
                ready.append(sequence)
                continue
            pending = []
            # Logits are not kept, so a text's last token is read even if it is cached.
            while node not in reads and (node is last or node.computed < len(node.slots)):
                pending.append(node)
                node = node.parent or self.tree.root
            while pending and room:
                node = pending.pop()
                start = min(node.computed, len(node.slots) - 1)
                reads[node] = read = range(start, min(start + room, len(node.slots)))
                room -= len(read)
            if last in reads and reads[last].stop == len(last.slots):
                ready.append(sequence)
        return reads, ready


class CacheUse(Enum):
    """How a network's own cache can be continued once its rows have been reordered."""

    CHUNKS = auto()  # by any number of tokens
    STEPS = auto()  # by one token at a time
    NONE = auto()


class LockstepBatch:
    """The batch that any architecture can take: all rows are at the same position.

    So nothing is padded or masked. Longer prompts are still being read while shorter ones decode,
    and texts share a row for as long as they agree.
    """

    def __init__(self, network: PreTrainedModel, sizes: BatchSizes, cache_use: CacheUse) -> None:
        self.running: list[Sequence] = []
        self.cache: Any = None
        self._network = network
        self._sizes = sizes
        self._cache_use = cache_use
        self._rescaled_after = rope_rescaled_after(network)
        self._rows: dict[tuple[int, ...], int] = {}  # by the text that each has read
        self._position = 0

    def admit(self, sequence: Sequence) -> bool:
        """Takes sequences, shortest first, before the first pass."""
        batch = [*self.running, sequence]
        # Each token by which it is longer costs a pass, which a batch of its own might not.
        is_near = len(sequence.text) - len((self.running or batch)[-1].text) <= sequence.tokens_left
        most_rows = self._sizes.rows(max(each.request.longest for each in batch))
        if self.running and not (is_near and sum(each.most_forks for each in batch) <= most_rows):
            return False
        self.running = batch
        return True

    def update(self, sequences: list[Sequence]) -> list[Sequence]:
        self.running = [sequence for sequence in sequences if not sequence.finish]
        return []

    def forward(self, most_tokens: int) -> tuple[list[Sequence], Tensor, int]:
        texts = {sequence: sequence.text for sequence in self.running}
        start, end = self._next_span(list(set(texts.values())))
        if self._cache_use is CacheUse.NONE:
            texts = {sequence: text for sequence, text in texts.items() if len(text) == end}
        rows = list(dict.fromkeys(text[:end] for text in texts.values()))
        device = self._network.device
        parents = [self._rows[row[:start]] for row in rows] if start else []
        if parents and parents != list(self._rows.values()):
            self.cache.reorder_cache(torch.tensor(parents, device=device))
        output = self._network(
            input_ids=torch.tensor([row[start:] for row in rows], device=device),
            use_cache=self._cache_use is not CacheUse.NONE,
            logits_to_keep=1,
            **({"cache": self.cache} if start else {}),
        )
        self._rows, self._position = {row: number for number, row in enumerate(rows)}, end
        self.cache = None if self._cache_use is CacheUse.NONE else output.cache
        ready = [sequence for sequence, text in texts.items() if len(text) == end]
        logits = output.logits[[self._rows[texts[sequence]] for sequence in ready], -1]
        return ready, logits, len(rows) * (end - start)

    def _next_span(self, texts: list[tuple[int, ...]]) -> tuple[int, int]:
        start, shortest = self._position, min(map(len, texts))
        if self._cache_use is CacheUse.NONE or start <= self._rescaled_after < shortest:
            return 0, shortest
        if self._cache_use is CacheUse.STEPS:
            return start, start + 1 if start else shortest
        most = 4 * self._sizes.pass_tokens  # recurrent layers work on long chunks best
        if (shared := len(commonprefix(texts))) > start:  # noqa: RUF071 (of tokens)
            return start, min(shared, start + most)
        return start, min(shortest, start + max(1, most // len(texts)))
