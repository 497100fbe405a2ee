"""The generation loop: admits waiting sequences, runs a forward pass, and draws their tokens."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain

import torch
from torch.nn.attention import sdpa_kernel
from transformers import GradientCheckpointingLayer, PreTrainedModel

from unanchor.providers.local.attention import TREE_ATTENTION
from unanchor.providers.local.batches import LockstepBatch, TreeBatch
from unanchor.providers.local.devices import (
    LEAST_PASS_TOKENS,
    BatchSizes,
    is_out_of_memory,
    release_freed_memory,
)
from unanchor.providers.local.fast_paths import ATTENTION_KERNELS, FastPaths, use_attention
from unanchor.providers.local.sampler import NO_TOKEN, draw_tokens
from unanchor.providers.local.sequence import ReplyLengths, Sequence
from unanchor.providers.local.vocabulary import Vocabulary

_GROUPS_IN_A_CACHE = 8  # so that more samples can start whenever an eighth have finished
_EARLY_DRAWS = 8  # enough for a short answer


class _StoppedError(Exception):
    """A stop was asked for between two layers."""


class Scheduler:
    def __init__(
        self, network: PreTrainedModel, vocabulary: Vocabulary, paths: FastPaths, sizes: BatchSizes
    ) -> None:
        self.network = network
        self.paths = paths
        self.sizes = sizes
        self.batch: TreeBatch | LockstepBatch | None = None
        self.waiting: deque[Sequence] = deque()
        self._vocabulary = vocabulary
        self._lengths = ReplyLengths()
        self._should_stop: Callable[[], bool] = lambda: False
        self._has_finished_any = False
        for module in network.modules():
            if isinstance(module, GradientCheckpointingLayer):
                module.register_forward_pre_hook(self._stop_if_asked)

    @property
    def running(self) -> list[Sequence]:
        return self.batch.running if self.batch else []

    def start(self, should_stop: Callable[[], bool]) -> None:
        """Forgets any work that an earlier run left unfinished. Otherwise the cache is kept."""
        self._should_stop = should_stop
        if self.waiting or self.running:
            self.waiting.clear()
            self.batch = None

    def add(self, sequences: Iterable[Sequence]) -> None:
        for sequence in sorted(sequences, key=self._takes_tree):
            self.waiting += sequence.in_groups(self._group_size(sequence))

    def admit_waiting(self) -> bool:
        """Moves waiting sequences into the batch. Returns whether more requests are wanted."""
        while self.waiting and self._takes_tree(self.waiting[0]):
            sequence, batch = self.waiting[0], self.batch
            group_slots = self.sizes.cache_tokens // _GROUPS_IN_A_CACHE
            slots = sequence.request.longest + group_slots
            is_large_enough = isinstance(batch, TreeBatch) and batch.tree.capacity >= slots
            if batch and is_large_enough and batch.admit(sequence):
                self.waiting.popleft()
            elif self.running:
                return False
            else:
                self._drop_batch(TREE_ATTENTION)
                # A long prompt overruns the allowance, rather than have its samples go one by one.
                capacity = max(self.sizes.cache_tokens, slots + group_slots)
                self.batch = TreeBatch(self.network, self.sizes, capacity, self._lengths)
        # Nothing joins a lockstep batch once it runs, so it is chosen from many requests.
        if self.running:
            return isinstance(self.batch, TreeBatch) and not self.waiting
        return len(self.waiting) < self.sizes.pass_tokens

    def step(self) -> tuple[list[Sequence], int]:
        """Runs one pass. Returns the sequences that it finished, and how many tokens it read."""
        batch = self.batch if self.batch and self.running else self._start_lockstep_batch()
        try:
            with torch.inference_mode(), sdpa_kernel(ATTENTION_KERNELS):
                ready, logits, count = batch.forward(self._pass_tokens())
                drawn = draw_tokens(logits, ready, self._vocabulary.openings)
            return self._append(drawn), count
        except _StoppedError:
            return [], 0
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error) or self.sizes.pass_tokens <= LEAST_PASS_TOKENS:
                raise
        # Outside the handler, whose traceback holds the pass's tensors.
        pass_tokens, cache_tokens = self.sizes.pass_tokens // 2, self.sizes.cache_tokens // 2
        self.sizes = replace(self.sizes, pass_tokens=pass_tokens, cache_tokens=cache_tokens)
        self._preempt_all()
        return [], 0

    def _pass_tokens(self) -> int:
        """Prefill is held back for a few passes at the start, so that the first replies show."""
        most = self.sizes.pass_tokens
        if not self._has_finished_any and 0 < self.running[0].drawn < _EARLY_DRAWS:
            return min(most, len(self.running) + most // 8)
        return most

    def _append(self, drawn: dict[Sequence, list[int]]) -> list[Sequence]:
        assert self.batch
        spoiled = [sequence for sequence, tokens in drawn.items() if tokens[0] == NO_TOKEN]
        if spoiled and isinstance(self.batch, TreeBatch):
            # No mask holds back a NaN, so the overflow may have been a neighbour's.
            for sequence in spoiled:
                sequence.avoids_tree = True
            self._preempt_all()
            return []
        for sequence in spoiled:
            sequence.finish = "error"
            del drawn[sequence]
        forks = {each: each.fork(tokens, self._vocabulary) for each, tokens in drawn.items()}
        self._lengths.note_draws(chain.from_iterable(forks.values()))
        following = [fork for each in self.running for fork in forks.get(each, (each,))]
        self.waiting.extendleft(reversed(self.batch.update(following)))
        finished = [sequence for sequence in following if sequence.finish]
        self._has_finished_any |= bool(finished)
        return finished

    def _preempt_all(self) -> None:
        """Drops all keys and values. Sequences keep their tokens, so no reply changes."""
        sequences = [*self.running, *self.waiting]
        self.waiting.clear()
        self._drop_batch(self.paths.stock_attention)
        self.add(sequences)

    def _start_lockstep_batch(self) -> LockstepBatch:
        self._drop_batch(self.paths.stock_attention)
        self.batch = batch = LockstepBatch(self.network, self.sizes, self.paths.cache_use)
        waiting = deque(sorted(self.waiting, key=lambda s: (self._takes_tree(s), len(s.text))))
        while waiting and not self._takes_tree(waiting[0]) and batch.admit(waiting[0]):
            waiting.popleft()
        self.waiting = waiting
        return batch

    def _drop_batch(self, next_attention: str) -> None:
        self.batch = None
        release_freed_memory()
        use_attention(self.network, next_attention)

    def _stop_if_asked(self, *_: object) -> None:
        if self._should_stop():
            raise _StoppedError

    def _takes_tree(self, sequence: Sequence) -> bool:
        return sequence.request.longest <= self.paths.tree_reach and not sequence.avoids_tree

    def _group_size(self, sequence: Sequence) -> int:
        if not self._takes_tree(sequence):
            return self.sizes.rows(sequence.request.longest)
        fitting = self.sizes.cache_tokens // _GROUPS_IN_A_CACHE // sequence.tokens_left
        return max(1, min(fitting, self.sizes.pass_tokens))
