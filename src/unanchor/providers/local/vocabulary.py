"""Text to tokens and back, for the middle of a reply."""

from collections.abc import Sequence

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

# How byte-level, SentencePiece and plain vocabularies spell a space.
_SPACE_SIGNS = "Ġ▁ "
# SentencePiece adds a space at the start of a text, and drops it on decoding. Working behind
# a character that seldom merges with others avoids both.
_LEAD = "0"


class Vocabulary:
    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, network: PreTrainedModel, end_of_turn: str
    ) -> None:
        self._tokenizer = tokenizer
        self._lead = self._encode(_LEAD)
        self._lead_length = len(self.decode(self._lead))
        self.turn_enders = _turn_enders(tokenizer, network, end_of_turn)
        pieces = tokenizer.get_vocab()
        spaced = max(
            ([token for piece, token in pieces.items() if piece[:1] == s] for s in _SPACE_SIGNS),
            key=len,
        )
        self.space_tokens = torch.tensor(sorted(spaced), dtype=torch.long)

    def encode_continuation(self, text: str) -> tuple[int, ...]:
        tokens = self._encode(_LEAD + text)
        if tokens[: len(self._lead)] == self._lead:
            return tuple(tokens[len(self._lead) :])
        return tuple(self._encode(text))

    def decode_continuation(self, tokens: Sequence[int]) -> str:
        return self.decode([*self._lead, *tokens])[self._lead_length :]

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    def _encode(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return tokens


def _turn_enders(
    tokenizer: PreTrainedTokenizerBase, network: PreTrainedModel, end_of_turn: str
) -> frozenset[int]:
    """Checkpoints often list only some of these in any one place."""
    listed = network.generation_config.eos_token_id
    enders = {tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])}
    enders |= {
        token
        for token, added in tokenizer.added_tokens_decoder.items()
        if added.special and end_of_turn.startswith(added.content)
    }
    return frozenset(token for token in enders if isinstance(token, int))
