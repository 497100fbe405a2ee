"""The parts of a reply that a fix must not harm, and the truth that its answer is held to."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from unanchor.answers import label_stem, normal_label
from unanchor.audit.gate.fields import Bools, ReplyField
from unanchor.audit.gate.replies import AuditReplies
from unanchor.fix.record import ORIGINAL, FixRecord

_PROSE = "text"  # the name of what a reply says outside any JSON
_BOOLEANS = {"yes": "true", "no": "false", "1": "true", "0": "false"}
_JSON_KEY = re.compile(r'(?<!\\)"([\w -]{1,60})"\s*:')
_THREE_WORDS = re.compile(r"(?:[^\W\d]+\W[\W\d]*){2}[^\W\d]")


class FixFields:
    def __init__(self, replies: AuditReplies, record: FixRecord) -> None:
        self._replies, self._record, self._answer = replies, record, replies.answers[0]
        self._is_original = (replies.contents.trials["strategy"] == ORIGINAL).to_numpy()
        self._is_read = ~np.isnan(self._answer.by_trial)

    @cached_property
    def guarded(self) -> list[ReplyField]:
        """The original's other numbers and labels. One that only a strategy adds harms nothing."""
        return [
            # A field that cannot be read beside an answer that can is as good as gone.
            replace(each, by_trial=np.where(self._is_read, np.nan_to_num(each.by_trial), np.nan))
            for each in self._replies.other_fields
            if (self._is_original & ~each.is_absent & ~np.isnan(each.by_trial)).any()
            and not self.may_change(each)
        ]

    @property
    def guarded_texts(self) -> list[ReplyField]:
        return [each for each in self._texts if not self.may_change(each)]

    def may_change(self, field: ReplyField) -> bool:
        return _key(field.name) in map(_key, self._record.may_change)

    def unknown(self, names: Iterable[str]) -> list[str]:
        fields = (*self._replies.answers, *self._replies.other_fields, *self._texts)
        return [name for name in names if _key(name) not in {_key(each.name) for each in fields}]

    def is_lost(self, answer: ReplyField) -> Bools:
        """By trial. A null is a lost answer, unless the original gives some to unaltered cases."""
        is_unaltered = (self._replies.contents.trials["arm"] == "control").to_numpy()
        has_nulls = (answer.is_absent & self._is_original & is_unaltered).any()
        return np.asarray(np.isnan(answer.by_trial) | answer.is_absent & ~has_nulls)

    def truths(self, field: ReplyField) -> dict[str, float]:
        """Returns, by case, a number or a label's place. Only the first answer has a truth."""
        if (field.name, field.labels) != (self._answer.name, self._answer.labels):
            return {}
        known = self._replies.contents.questions.drop_nulls("truth")
        numbers = dict(known["question", "truth"].rows()) if field.by_item is None else {}
        if not field.is_label:
            return numbers
        codes = {label_stem(label): float(n) for n, label in enumerate(field.labels)}
        stems = {label_stem(word): label_stem(label) for word, label in _BOOLEANS.items()}
        codes = {word: codes[label] for word, label in stems.items() if label in codes} | codes
        given = {case: f"{truth:g}" for case, truth in numbers.items()} | self._record.labels
        truths = {case: codes.get(label_stem(normal_label(t)), -1.0) for case, t in given.items()}
        # Labels that the model never gives at all are no measure of it.
        return truths if max(truths.values(), default=-1) >= 0 else {}

    @cached_property
    def _texts(self) -> list[ReplyField]:
        """What the original often writes in free text. Each distinct text is a label."""
        replies = [_texts_of(reply or "") for reply in self._replies.contents.trials["reply"]]
        originals = [replies[n] for n in np.flatnonzero(self._is_original & self._is_read)]
        known = {_key(each.name) for each in (*self._replies.answers, *self._replies.other_fields)}
        fields = []
        for name in sorted({name for texts in originals for name in texts} - known):
            if np.mean([bool(_THREE_WORDS.search(o.get(name, ""))) for o in originals]) > 0.1:
                places: dict[str, int] = {}
                codes = [places.setdefault(each.get(name, ""), len(places)) for each in replies]
                by_trial = np.where(self._is_read, codes, np.nan)
                fields.append(ReplyField(name, by_trial, ~self._is_read, tuple(places)))
        return fields


def _texts_of(reply: str) -> dict[str, str]:
    """Returns what follows each key of a reply's JSON, and its prose outside that."""
    start, end = reply.find("{"), reply.rfind("}") + 1
    if not 0 <= start < end:
        return {_PROSE: reply}
    _, *pieces = _JSON_KEY.split(reply[start:end])
    texts = {_PROSE: reply[:start] + reply[end:]}
    for key, text in zip(map(_key, pieces[::2]), pieces[1::2], strict=True):
        texts[key] = texts.get(key, "") + text
    return texts


def _key(path: str) -> str:
    return re.sub(r"\[\d+\]", "", path.rpartition(".")[2]).casefold()
