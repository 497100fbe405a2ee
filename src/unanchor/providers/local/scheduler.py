"""The generation loop: lets waiting branches into the batch, runs a pass, and draws tokens."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import PreTrainedModel

from unanchor.providers.local.attention import PassStoppedError, use_attention
from unanchor.providers.local.batches import PlainBatch, TreeBatch
from unanchor.providers.local.devices import is_out_of_memory, release_freed_memory
from unanchor.providers.local.sampler import NO_TOKEN, RowDraws, draw_tokens
from unanchor.providers.local.sequence import Branch, ReplyLengths
from unanchor.providers.local.sizes import LEAST_PASS_TOKENS, BatchSizes
from unanchor.providers.local.vocabulary import Vocabulary

# cuDNN's is left out: it makes a plan for each new shape, and no two passes have the same.
ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_PORTIONS_IN_A_CACHE = 8  # so that a new portion can start whenever an eighth has finished


class FastPaths(NamedTuple):
    """What a model was found to compute correctly."""

    tree_reach: int  # the longest sequence for the tree; 0: none
    can_reorder_cache: bool
    stock_attention: str


class Engine:
    def __init__(
        self, network: PreTrainedModel, vocabulary: Vocabulary, paths: FastPaths, sizes: BatchSizes
    ) -> None:
        self.network = network
        self.paths = paths
        self.sizes = sizes
        self.batch: TreeBatch | PlainBatch | None = None
        self._vocabulary = vocabulary
        self._lengths = ReplyLengths()
        self._waiting: deque[Branch] = deque()

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting or (self.batch and self.batch.branches))

    def submit(self, branches: Iterable[Branch]) -> None:
        for branch in sorted(branches, key=self._takes_tree):
            self._waiting += branch.portions(self._portion_size(branch))

    def admit_waiting(self) -> bool:
        """Whether all of them got into the batch, which may then have room for more."""
        while self._waiting:
            branch = self._waiting[0]
            if self.batch and self._suits_batch(branch) and self.batch.admit(branch):
                self._waiting.popleft()
            elif self.batch and self.batch.branches:
                return False
            else:
                self.batch = self._new_batch(branch)
        return True

    def step(self, stop: Callable[[], bool]) -> list[Branch]:
        """One forward pass. Returns the branches that it finished."""
        try:
            return self._split(self._draw(stop))
        except PassStoppedError:
            return []
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error) or self.sizes.pass_tokens <= LEAST_PASS_TOKENS:
                raise
        # Outside the handler, whose traceback holds the pass's tensors.
        self.sizes = self.sizes.halved()
        self._read_again()
        return []

    def abandon(self) -> None:
        """Forgets the work that is under way."""
        if self.is_busy:
            self._waiting.clear()
            self.batch = None

    @torch.inference_mode()
    def _draw(self, stop: Callable[[], bool]) -> dict[Branch, list[int]]:
        assert self.batch
        with sdpa_kernel(ATTENTION_KERNELS):
            ready, logits = self.batch.read(stop)
        draws = [
            RowDraws(each.script.temperature, each.opening, [s.uniform for s in each.samples])
            for each in ready
        ]
        tokens = draw_tokens(logits, draws, self._vocabulary.openings, self.sizes.drawn_logits)
        return dict(zip(ready, tokens, strict=True))

    def _split(self, drawn: dict[Branch, list[int]]) -> list[Branch]:
        assert self.batch
        spoiled = [branch for branch, tokens in drawn.items() if tokens[0] == NO_TOKEN]
        if spoiled and isinstance(self.batch, TreeBatch):
            # No mask holds back a NaN, so the overflow may have been a neighbour's.
            for branch in spoiled:
                branch.must_run_alone = True
            self._read_again()
            return []
        following = []
        for branch in self.batch.branches:
            if branch in spoiled:
                branch.finish = "error"
            if branch not in drawn or branch.finish:
                following.append(branch)
                continue
            for each in branch.split(drawn[branch], self._vocabulary):
                self._lengths.note_draw(each)
                following.append(each)
        put_back = self.batch.go_on_with([branch for branch in following if not branch.finish])
        self._waiting.extendleft(reversed(put_back))
        return [branch for branch in following if branch.finish]

    def _read_again(self) -> None:
        """Drops all keys and values. Branches keep their tokens, so no reply changes."""
        assert self.batch
        branches = [*self.batch.branches, *self._waiting]
        self._waiting.clear()
        self.batch = None
        release_freed_memory()
        self.submit(branches)

    def _takes_tree(self, branch: Branch) -> bool:
        return branch.script.longest <= self.paths.tree_reach and not branch.must_run_alone

    def _portion_size(self, branch: Branch) -> int:
        cache, most = self.sizes.cache_tokens, self.sizes.pass_tokens
        if self._takes_tree(branch):
            return max(1, min(cache // _PORTIONS_IN_A_CACHE // branch.tokens_left, most))
        return max(1, min(cache // branch.script.longest, most // 8))

    def _suits_batch(self, branch: Branch) -> bool:
        if isinstance(self.batch, TreeBatch):
            return self._takes_tree(branch) and self._capacity(branch, 1) <= self.batch.capacity
        return not self._takes_tree(branch)

    def _new_batch(self, branch: Branch) -> TreeBatch | PlainBatch:
        self.batch = None
        release_freed_memory()
        if self._takes_tree(branch):
            # A long prompt overruns the allowance, rather than have its samples go one by one.
            capacity = max(self.sizes.cache_tokens, self._capacity(branch, 2))
            return TreeBatch(self.network, self.sizes, capacity, self._lengths)
        use_attention(self.network, self.paths.stock_attention)
        return PlainBatch(self.network, use_cache=self.paths.can_reorder_cache)

    def _capacity(self, branch: Branch, portions: int) -> int:
        return branch.script.longest + portions * self.sizes.cache_tokens // _PORTIONS_IN_A_CACHE
