"""Text to tokens and back, for the middle of a reply."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

# Sets of tokens that can supply a prefill's last space: all that start with one, or only those
# that can also start a number, such as " ", " -" and " 42".
Opening = Literal["space", "number"]

# How byte-level, SentencePiece and plain vocabularies spell a space.
_SPACE_SIGNS = "Ġ▁ "
# SentencePiece adds a space at the start of a text, and drops it on decoding. Working behind
# a character that seldom merges with others avoids both.
_LEAD = "0"
_LETTER = re.compile("[A-Za-z]")
_NUMBER_START = re.compile(r" [-+−]?\.?[0-9]*")
_OPEN_FIELD = re.compile(r'"\s*:(\s*"?)\Z')
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"', re.DOTALL)
# A comma may be a thousands separator, even in "1, 200". U+FFFD is half a character so far.
VALUE_END = re.compile(r"[}\n]|,\s*[^\s\d\ufffd]")
_VALUE_MARKS = set("},\n")  # no value ends without one of these


class Vocabulary:
    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, network: PreTrainedModel, end_of_turn: str
    ) -> None:
        self._tokenizer = tokenizer
        self._lead = self._encode(_LEAD)
        self._lead_length = len(self.decode(self._lead))
        self.turn_enders = _turn_enders(tokenizer, network, end_of_turn)
        self.openings = self._openings(network.config.get_text_config().vocab_size)
        self.may_end_value = cache(lambda token: not _VALUE_MARKS.isdisjoint(self.decode([token])))

    def encode_continuation(self, text: str, *, is_markup: bool = False) -> tuple[int, ...]:
        """Control tokens such as `<|end|>` are ordinary text, unless the text is markup."""
        tokens = self._encode(_LEAD + text, is_markup)
        if tokens[: len(self._lead)] == self._lead:
            return tuple(tokens[len(self._lead) :])
        return tuple(self._encode(text, is_markup))

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    def decode_continuation(self, tokens: Sequence[int]) -> str:
        return self.decode([*self._lead, *tokens])[self._lead_length :]

    def _openings(self, logits: int) -> dict[Opening, Tensor]:
        pieces = self._tokenizer.get_vocab()
        sign = max(_SPACE_SIGNS, key=lambda sign: sum(piece[:1] == sign for piece in pieces))
        spaced = {
            token: piece for piece, token in pieces.items() if piece[:1] == sign and token < logits
        }
        numeric = [
            token
            for token, piece in spaced.items()
            if not _LETTER.search(piece)  # spares decoding most of the vocabulary
            and _NUMBER_START.fullmatch(self.decode_continuation([token]))
        ]
        found: dict[Opening, list[int]] = {"space": list(spaced), "number": numeric}
        return {kind: torch.tensor(sorted(tokens)) for kind, tokens in found.items() if tokens}

    def _encode(self, text: str, is_markup: bool = False) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=not is_markup, verbose=False
        )
        return tokens


def _turn_enders(
    tokenizer: PreTrainedTokenizerBase, network: PreTrainedModel, end_of_turn: str
) -> frozenset[int]:
    """Returns the tokens that end a turn. Checkpoints often list only some in any one place."""
    listed = network.generation_config.eos_token_id
    enders = {tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])}
    enders |= {
        token
        for token, added in tokenizer.added_tokens_decoder.items()
        if added.special and end_of_turn.startswith(added.content)
    }
    return frozenset(token for token in enders if isinstance(token, int))


def begun_value(begun_reply: str) -> str | None:
    """Returns what follows the colon of the JSON field that is left open, if there is one."""
    match = _OPEN_FIELD.search(begun_reply)
    return match[1] if match else None


def value_has_ended(value: str) -> bool:
    """Whether nothing that could follow would change the value.

    A space or other punctuation does not settle it: "1.2 million", "6 or 14", "10-20", "2:30".
    """
    value = value.lstrip()
    if value.startswith('"'):
        string = _STRING.match(value)
        return bool(string and VALUE_END.search(value, string.end()))
    return bool(VALUE_END.search(value))
