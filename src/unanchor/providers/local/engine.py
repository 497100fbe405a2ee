"""Splits samples into batches that fit in memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from transformers import PreTrainedModel

from unanchor.providers.local.decoding import Batch
from unanchor.providers.local.plain import PlainBatch
from unanchor.providers.local.sample import Sample
from unanchor.providers.local.tree import TreeBatch, shared_length
from unanchor.providers.local.tree_attention import use_attention

# Rows are scored against the other prompts' tokens too, which is waste once these are many.
MOST_BRANCH_TOKENS = 1024
MOST_TREE_PROMPTS = 64
MOST_PLAIN_ROWS = 32


@dataclass(frozen=True, slots=True)
class Engine:
    network: PreTrainedModel
    cache_tokens: int  # how many tokens' keys and values fit in the memory allowed
    tree_reach: int  # the longest sequence that a tree computes correctly; 0: none
    stock_attention: str
    can_reorder_cache: bool

    def batches(self, samples: Sequence[Sample]) -> Iterator[tuple[Batch, list[Sample]]]:
        in_tree: dict[tuple[int, ...], list[Sample]] = defaultdict(list)
        plain: dict[tuple[int, ...], list[Sample]] = defaultdict(list)
        for sample in samples:
            group = in_tree if _longest(sample) <= self.tree_reach else plain
            group[sample.script.prompt].append(sample)

        for prompts, trunk in self._trees(sorted(in_tree)):
            members = [sample for prompt in prompts for sample in in_tree[prompt]]
            needs = [sample.script.most_new_tokens for sample in members]
            # A long prompt may overrun the allowance rather than have its samples go one by one.
            allowed = max(self.cache_tokens - trunk, self.cache_tokens // 4, *needs)
            yield TreeBatch(self.network, prompts, min(allowed, sum(needs))), members

        for prompt, group_samples in plain.items():
            fitting = self.cache_tokens // max(map(_longest, group_samples))
            size = min(max(fitting, 1), MOST_PLAIN_ROWS)
            for start in range(0, len(group_samples), size):
                members = group_samples[start : start + size]
                room = sum(sample.script.most_new_tokens for sample in members)
                use_attention(self.network, self.stock_attention)
                batch = PlainBatch(self.network, prompt, room, use_cache=self.can_reorder_cache)
                yield batch, members

    def _trees(
        self, prompts: Sequence[tuple[int, ...]]
    ) -> Iterator[tuple[list[tuple[int, ...]], int]]:
        """Runs of sorted prompts, each with the number of tokens in its trunk."""
        most_branch_tokens = min(MOST_BRANCH_TOKENS, self.cache_tokens // 4)
        run: list[tuple[int, ...]] = []
        trunk = 0
        for prompt in prompts:
            added = len(prompt) - shared_length(run[-1], prompt) if run else len(prompt)
            if run and (
                trunk + added - len(run[0]) > most_branch_tokens or len(run) == MOST_TREE_PROMPTS
            ):
                yield run, trunk
                run, trunk, added = [], 0, len(prompt)
            run.append(prompt)
            trunk += added
        if run:
            yield run, trunk


def _longest(sample: Sample) -> int:
    return len(sample.script.prompt) + sample.script.most_new_tokens
