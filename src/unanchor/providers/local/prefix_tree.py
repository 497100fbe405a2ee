"""The prefix cache: a radix tree in which each distinct start of a text is held once."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

Ints: TypeAlias = "array[int]"
_EVICTED_SHARE = 1 / 32  # of the cache at a time, since choosing walks the whole tree


@dataclass(eq=False, slots=True)
class Node:
    """A run of tokens without a fork. Each has a slot, in which its keys and values lie."""

    parent: "Node | None" = None
    start: int = 0  # the position of its first token
    tokens: Ints = field(default_factory=lambda: array("i"))
    slots: Ints = field(default_factory=lambda: array("i"))
    computed: int = 0  # how many of its tokens have their keys and values
    users: int = 0  # the running sequences that end here, and the children that have users
    is_shared: bool = False  # more than one prompt has begun with it
    children: dict[int, "Node"] = field(default_factory=dict)  # by their first token


class PrefixTree:
    """What no sequence uses is kept for later prompts and rounds, until its slots are needed."""

    def __init__(self, capacity: int) -> None:
        self.root = Node(is_shared=True)
        self.capacity = capacity
        self.spare = capacity  # slots that no running sequence uses
        self.uncomputed = 0  # tokens that running sequences wait for
        # The lowest are taken first, so that the far end of a CPU's cache is seldom paged in.
        self._free = array("i", reversed(range(capacity)))

    def match(self, tokens: Ints, node: Node | None = None) -> tuple[Node, Ints]:
        """Returns the node at which the longest cached prefix ends, and the tokens after it."""
        node = node or self.root
        while tokens and (child := node.children.get(tokens[0])):
            length = len(child.tokens)
            if tokens[:length] != child.tokens:
                pairs = enumerate(zip(tokens, child.tokens, strict=False))
                length = next((n for n, (one, other) in pairs if one != other), len(tokens))
                child = _split(node, child, length)
            node, tokens = child, tokens[length:]
        return node, tokens

    def idle_tokens(self, node: Node) -> int:
        """How many tokens up to this node's end are cached but not in use."""
        return sum(len(each.tokens) for each in _lineage(node) if not each.users)

    def add(self, cached: Node, rest: Ints) -> Node:
        """Holds a new text, given as `match` returned it, and returns the node where it ends."""
        for node in _lineage(cached):
            node.is_shared = True
        self.hold(cached)
        return self.extend(cached, rest)

    def hold(self, node: Node) -> None:
        for each in _lineage(node):
            each.users += 1
            if each.users > 1:
                break
            self.spare -= len(each.tokens)
            self.uncomputed += len(each.tokens) - each.computed

    def release(self, node: Node) -> None:
        for each in _lineage(node):
            each.users -= 1
            if each.users:
                break
            self.spare += len(each.tokens)
            self.uncomputed -= len(each.tokens) - each.computed

    def extend(self, held: Node, tokens: Ints) -> Node:
        """Adds tokens to a held text, and returns the node that is held in its place."""
        node = held
        if held.children or held.users > 1 or held.is_shared:
            node, tokens = self.match(tokens, held)
            if tokens:
                child = Node(node, node.start + len(node.tokens))
                node.children[tokens[0]] = child
                node = child
            self.hold(node)
            self.release(held)
        if len(tokens) > len(self._free):
            self._evict(len(tokens) + int(self.capacity * _EVICTED_SHARE))
        for _ in tokens:
            node.slots.append(self._free.pop())
        node.tokens += tokens
        self.spare -= len(tokens)
        self.uncomputed += len(tokens)
        return node

    def mark_computed(self, node: Node, count: int) -> None:
        self.uncomputed -= count - node.computed
        node.computed = count

    def _evict(self, wanted: int) -> None:
        """Frees what only one prompt has used before what several have, and the ends first.

        Rounds ask their cases in the same order, so evicting the oldest would always drop
        what is needed next.
        """
        nodes = [self.root]
        for node in nodes:
            nodes += node.children.values()
        idle = [node for node in nodes[1:] if not node.users]
        for node in sorted(idle, key=lambda node: (node.is_shared, -node.start)):
            if len(self._free) >= wanted:
                break
            assert node.parent
            del node.parent.children[node.tokens[0]]
            self._free += node.slots


def _lineage(node: Node) -> Iterator[Node]:
    """Yields the node and then its ancestors, without the root."""
    while node.parent:
        yield node
        node = node.parent


def _split(parent: Node, node: Node, length: int) -> Node:
    """Returns a new node for the first tokens. The old one ends where it did, as its users do."""
    head = Node(parent, node.start, node.tokens[:length], node.slots[:length])
    head.computed, head.users = min(node.computed, length), min(node.users, 1)
    head.is_shared = node.is_shared
    del node.tokens[:length], node.slots[:length]
    node.parent, node.start = head, node.start + length
    node.computed -= head.computed
    parent.children[head.tokens[0]], head.children[node.tokens[0]] = head, node
    return head
