"""Attention over the prefix tree, as one of transformers' attention implementations.

A token sees its ancestors. Neighbours in the tree have most of these in common, so a block of
neighbours fetches them once for a fused kernel, and a mask tells each token which are its own.
Fetching does not pay for keys that only a few tokens see, such as a reply's own. On a CPU those
are scored where they lie, by sparse products, and the two parts are merged by their log-sum-exp.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, scaled_dot_product_attention
from transformers import AttentionInterface

from unanchor.providers.local.devices import BatchSizes
from unanchor.providers.local.prefix_tree import Node

TREE_ATTENTION = "unanchor_tree"
_UNSUPPORTED = ("position_bias", "alibi", "indices")  # terms that this module does not compute
_KEY_ALIGNMENT = 16  # what CUDA's fused kernels want of a mask's rows
_MOST_SPARSE_VIEWERS = 4  # and half of a pass, since a block wastes little on what most tokens see


class Blocks(NamedTuple):
    """Blocks of one shape, for one call of attention. Short ones are padded.

    The query heads that share a key head count as further tokens, so keys are not repeated.
    """

    rows: Tensor  # [block × key head × token × its query heads]: in [token × query head]
    keys: Tensor  # [block × key]: slots
    mask: Tensor  # [block, 1, token × query heads of a key head, key]: added to the scores


class SparseKeys(NamedTuple):
    """The pairs of a query and a key that are scored one by one, listed by query."""

    keys: Tensor  # of each pair: in [slot × key head]
    starts: np.ndarray  # the first pair of each query, in [token × query head]
    lengths: np.ndarray  # how many pairs each query has
    # The same pairs by key, in compressed rows, so that scoring reads the cache from end to end.
    pattern: Tensor
    places: Tensor  # of each pair in the pattern


_Indices = tuple[Tensor, list[Blocks], SparseKeys | None]  # first, the slots that a pass writes


class PassLayout:
    """The tokens of one pass in depth-first order, so that those which see a node are a range."""

    def __init__(self, root: Node, reads: Mapping[Node, range], sizes: BatchSizes) -> None:
        """`reads` says which tokens of each node the pass computes."""
        nodes = _depth_first(root, reads)
        viewers = {node: len(reads.get(node, ())) for node in nodes}
        count = np.fromiter(viewers.values(), int)
        for node in reversed(nodes):
            if node.parent and node.parent is not root:
                viewers[node.parent] += viewers[node]
        stored = np.array([len(node.slots) for node in nodes])
        # For each node: its first key's index and position, how many keys it has by the end of
        # the pass, and the range of tokens that see it. The root is seen by none.
        self._offset, self._start = stored.cumsum() - stored, np.array([n.start for n in nodes])
        self._length = np.array([reads[n].stop if n in reads else n.computed for n in nodes])
        self._first = count.cumsum() - count
        self._end = self._first + np.fromiter(viewers.values(), int)
        self._cached = self._length - count
        self._key_slots = np.frombuffer(b"".join([node.slots for node in nodes]), np.intc)
        self._sizes = sizes

        read = _ranges(self._offset + self._cached, count)
        self.tokens = np.frombuffer(b"".join([node.tokens for node in nodes]), np.intc)[read]
        self.slots = self._key_slots[read].astype(np.int64)
        self.positions = _ranges(self._start + self._cached, count)
        self.last_place = dict(zip(nodes, (self._first + count - 1).tolist(), strict=True))
        self._is_sparse = self._end - self._first <= min(_MOST_SPARSE_VIEWERS, len(read) // 2)
        self._is_sparse &= self._length[self._is_sparse].sum() >= sizes.least_sparse_keys
        self._block_plans = list(self._plan_blocks())

    def blocks(self, query: Tensor, key_heads: int, window: int | None) -> Iterator[Blocks]:
        """Expands the plans on the query's device, where a GPU does it faster than the host."""

        def sent(values: np.ndarray) -> Tensor:
            return torch.tensor(values, device=query.device)

        key_slots, positions = sent(self._key_slots), sent(self.positions)
        heads = torch.arange(query.shape[1], device=query.device).view(key_heads, 1, -1)
        for tokens, width, spans in self._block_plans:
            places, table, total = sent(tokens), sent(spans), len(tokens) * width
            lengths, index_shifts, position_shifts, firsts, ends = table
            span = torch.repeat_interleave(lengths, output_size=total).view(-1, 1, width)
            key = torch.arange(total, device=query.device).view_as(span)
            index, position = key + index_shifts[span], key + position_shifts[span]
            first, end = firsts[span], ends[span]
            distance = positions[places][..., None] - position
            sees = (first <= places[..., None]) & (places[..., None] < end) & (distance >= 0)
            if window:
                sees &= distance < window
            # Finite, since all that a token sees may be among the sparse keys.
            mask = query.new_zeros(sees.shape).masked_fill_(~sees, torch.finfo(query.dtype).min)
            keys = key_slots[index.where(end > 0, 0).flatten()]
            rows = (places[:, None, :, None] * heads.numel() + heads).flatten()
            yield Blocks(rows, keys, mask.repeat_interleave(heads.shape[2], dim=1)[:, None])

    def sparse_keys(self, heads: int, key_heads: int, window: int | None) -> SparseKeys | None:
        """Returns which of the keys that few tokens see are seen by each token, if any."""
        viewers = np.where(self._is_sparse, self._end - self._first, 0)
        node, token = np.arange(len(viewers)).repeat(viewers), _ranges(self._first, viewers)
        reached = self.positions[token] + 1 - self._start[node]
        skipped = (reached - window).clip(min=0) if window else 0
        seen = (np.minimum(reached, self._length[node]) - skipped).clip(min=0)
        if not seen.any():
            return None
        slots = self._key_slots[_ranges(self._offset[node] + skipped, seen)]
        token = token.repeat(seen)
        slots = slots[np.lexsort((slots, token))].astype(np.int64)

        counts = np.bincount(token, minlength=len(self.slots))
        starts, lengths = (counts.cumsum() - counts).repeat(heads), counts.repeat(heads)
        rows = np.arange(len(lengths))
        key_head = (rows % heads // (heads // key_heads)).repeat(lengths)
        keys = torch.from_numpy(slots[_ranges(starts, lengths)] * key_heads + key_head)
        order, offsets = keys.argsort(stable=True).numpy(), np.bincount(keys + 1).cumsum()
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        pattern = torch.sparse_csr_tensor(
            torch.from_numpy(offsets),
            torch.from_numpy(rows.repeat(lengths)[order]),
            torch.zeros(len(order)),
            (len(offsets) - 1, len(rows)),
            check_invariants=False,
        )
        return SparseKeys(keys, lengths.cumsum() - lengths, lengths, pattern, torch.tensor(places))

    def _plan_blocks(self) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
        """Yields the tokens of similar blocks, their width, and the spans of keys that fill it."""
        count, length = len(self.slots), np.where(self._is_sparse, 0, self._length)
        if not length.any():
            return
        # Larger blocks fetch shared keys less often, and score more keys that are masked.
        seen_in_all = length @ (self._end - self._first)
        best = math.sqrt(self._sizes.fetch_cost * seen_in_all / length.sum())
        size = math.ceil(count / math.ceil(count / best))
        tokens = np.arange(math.ceil(count / size) * size).clip(max=count - 1).reshape(-1, size)
        first, end = tokens[:, :1], tokens[:, -1:] + 1
        is_seen = (self._first < end) & (first < self._end)
        lengths = np.minimum(length, self._cached + end - self._first) * is_seen  # [block, node]
        key_counts = lengths.sum(axis=1)
        for group in _similar_blocks(key_counts.tolist(), self._sizes.pass_tokens):
            width = math.ceil(key_counts[group[0]] / _KEY_ALIGNMENT) * _KEY_ALIGNMENT
            spans = lengths[group]
            spans[:, 0] = width - key_counts[group]  # the root's span is the padding
            node, span = spans.nonzero()[1], spans[spans > 0]
            before = span.cumsum() - span
            shifts = self._offset[node] - before, self._start[node] - before
            table = np.stack([span, *shifts, self._first[node], self._end[node]])
            if width:
                yield tokens[group], width, table


@dataclass(slots=True)
class TreePass:
    layout: PassLayout
    capacity: int
    cache: list[tuple[Tensor, Tensor]]  # each layer's keys and values, as [slot, head, dimension]
    windows: list[int | None] = field(default_factory=list)  # of the layers that are done
    prepared: dict[object, _Indices] = field(default_factory=dict)  # shared by similar layers


def tree_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    tree_pass: TreePass,
    scaling: float | None = None,
    softcap: float | None = None,
    sliding_window: int | None = None,
    s_aux: Tensor | None = None,  # attention sinks: one more score for each head, with no value
    **options: object,
) -> tuple[Tensor, None]:
    if attention_mask is not None or any(options.get(name) is not None for name in _UNSUPPORTED):
        raise NotImplementedError(f"{type(module).__name__} adds its own terms to attention")
    query, key, value = (each[0].transpose(0, 1) for each in (query, key, value))
    (count, heads, width), key_heads = query.shape, key.shape[1]
    scale = width**-0.5 if scaling is None else scaling
    layout, layer = tree_pass.layout, len(tree_pass.windows)
    tree_pass.windows.append(sliding_window)
    if layer == len(tree_pass.cache):
        keys, values = (new.new_empty(tree_pass.capacity, *new.shape[1:]) for new in (key, value))
        tree_pass.cache.append((keys, values))
    keys, values = tree_pass.cache[layer]

    kind = (query.device, query.dtype, heads, key_heads, sliding_window)
    if kind not in tree_pass.prepared:
        tree_pass.prepared[kind] = (
            torch.from_numpy(layout.slots).to(query.device),
            list(layout.blocks(query, key_heads, sliding_window)),
            layout.sparse_keys(heads, key_heads, sliding_window),
        )
    slots, all_blocks, sparse = tree_pass.prepared[kind]
    keys.index_copy_(0, slots, key)
    values.index_copy_(0, slots, value)

    query, output = query.reshape(-1, width), value.new_zeros(count * heads, value.shape[2])
    log_sum = None
    if sparse is not None or s_aux is not None:
        log_sum = query.new_full([count * heads], -torch.inf, dtype=torch.float32)
    for rows, seen, mask in all_blocks:
        shape = mask.shape[0], mask.shape[3], key_heads, -1
        mixed, sums = _attend(
            query.index_select(0, rows).view(shape[0], key_heads, -1, width),
            keys.index_select(0, seen).view(shape).transpose(1, 2),
            values.index_select(0, seen).view(shape).transpose(1, 2),
            mask,
            scale,
            softcap,
            needs_log_sum=log_sum is not None,
        )
        output.index_copy_(0, rows, mixed.flatten(0, 2))
        if log_sum is not None and sums is not None:
            log_sum.index_copy_(0, rows, sums.flatten())
    if log_sum is not None and sparse is not None:
        pattern, used = sparse.pattern, keys.flatten(0, 1)[: sparse.pattern.shape[0]]
        torch.sparse.sampled_addmm(pattern, used, query.T, beta=0, alpha=scale, out=pattern)
        scores = pattern.values().index_select(0, sparse.places)
        log_sum = _merge(output, log_sum, _capped(scores, softcap), values, sparse)
    if log_sum is not None and s_aux is not None:
        output *= torch.sigmoid(log_sum.view(count, heads) - s_aux).view(-1, 1)
    return output.view(1, count, heads, -1), None


def _attend(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor,
    scale: float,
    softcap: float | None,
    *,
    needs_log_sum: bool,
) -> tuple[Tensor, Tensor | None]:
    """Returns attention's output, and the log-sum-exp of its scores unless none is needed."""
    if softcap is None and not needs_log_sum:
        return scaled_dot_product_attention(queries, keys, values, mask, scale=scale), None
    if softcap is None and queries.device.type == "cpu" and keys.shape == values.shape:
        fused = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
        mixed, log_sum = fused(queries, keys, values, attn_mask=mask, scale=scale)
        return mixed, log_sum
    scores = _capped(queries @ keys.mT * scale, softcap).float() + mask
    return scores.softmax(dim=3).to(values.dtype) @ values, scores.logsumexp(dim=3)


def _merge(
    output: Tensor, log_sum: Tensor, scores: Tensor, values: Tensor, sparse: SparseKeys
) -> Tensor:
    """Adds the sparse keys' share to the output, in place. Returns the log-sum-exp of all."""

    def by_row(reduce: np.ufunc, entries: Tensor, empty: float) -> Tensor:
        # Five times as fast as torch's `segment_reduce`.
        reduced, filled = np.full(len(output), empty, np.float32), sparse.lengths > 0
        reduced[filled] = reduce.reduceat(entries.numpy(), sparse.starts[filled])
        return torch.from_numpy(reduced)

    top = by_row(np.maximum, scores, -np.inf).maximum(log_sum)
    weights = scores.sub_(torch.from_numpy(top.numpy().repeat(sparse.lengths))).exp_()
    values, starts = values.flatten(0, 1), torch.from_numpy(sparse.starts)
    mixed = embedding_bag(sparse.keys, values, starts, mode="sum", per_sample_weights=weights)
    kept = (log_sum - top).exp_()
    total = by_row(np.add, weights, 0).add_(kept)
    torch.div(mixed.addcmul_(output, kept[:, None]), total[:, None], out=output)
    return total.log_().add_(top)


def _capped(scores: Tensor, softcap: float | None) -> Tensor:
    return scores if softcap is None else torch.tanh(scores / softcap) * softcap


def _depth_first(root: Node, reads: Mapping[Node, range]) -> list[Node]:
    """Returns the nodes that are read and all their ancestors, each before its descendants."""
    children: dict[Node, list[Node]] = {root: []}
    for node in reads:
        below: list[Node] = []
        while node not in children:
            children[node], below, node = below, [node], node.parent or root
        children[node] += below
    nodes, stack = [], [root]
    while stack:
        nodes.append(stack.pop())
        stack += children[nodes[-1]]
    return nodes


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Returns all the ranges with these starts and lengths, one after another."""
    shifts = (starts - lengths.cumsum() + lengths).repeat(lengths)
    return np.asarray(shifts + np.arange(len(shifts)))


def _similar_blocks(key_counts: list[int], pass_tokens: int) -> Iterator[list[int]]:
    """Groups blocks until their padding would cost more than another call, or memory runs short."""
    group: list[int] = []
    padding = 0
    for block in sorted(range(len(key_counts)), key=key_counts.__getitem__, reverse=True):
        if group:
            width = key_counts[group[0]]
            padding += width - key_counts[block]
            if padding > 2 * pass_tokens or (len(group) + 1) * width > 32 * pass_tokens:
                yield group
                group, padding = [], 0
        group.append(block)
    yield group


AttentionInterface.register(TREE_ATTENTION, tree_attention)
