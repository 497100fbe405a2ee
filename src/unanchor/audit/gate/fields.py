"""What an audit's replies hold: the answers that are judged, and the other fields beside them."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unanchor.answers import ABSENT, Basis, Reason, label_stem
from unanchor.records import Expected
from unanchor.results.contents import RunData
from unanchor.stats import Floats

Bools = NDArray[np.bool_]
NO_LABEL = "none"  # stands for a null, an absent field or a tool that was not called
IN_PROSE = "answer"  # the name of an answer that stands in no field
EARLIER_CALLS = "earlier tool calls"  # the name of a conversation's decisions before its answer
_MOST_LABELS = 20  # a field with more phrases is text, however short
_MOST_ITEMS = 64  # of a list; the rest count as one
_LARGEST = 1e100  # an answer is cut down to this, so that no arithmetic overflows
_FREE_TEXT_SHARE = 0.25
_QUOTES_A_NUMBER = pl.col("label").str.contains(r"\pL.* \W?\d\d")  # as in "claim of 412 noted"
_IS_SOUND = (pl.col("status") == "answered") | pl.col("rule").is_in(ABSENT)


@dataclass(frozen=True, eq=False)
class ReplyField:
    name: str  # the path that was read
    by_trial: Floats  # a number, or a label's place in `labels`; NaN where it was not read
    is_absent: Bools  # by trial: the reply is sound and has none, which counts as 0 or NO_LABEL
    labels: tuple[str, ...] = ()  # empty for a number
    by_item: Floats | None = None  # trials × items, for a list's numbers; `by_trial` is the first
    is_named: bool = True  # by the user or by the replies themselves
    guessed: tuple[int, ...] = ()  # the trials in which it was picked from beside free text

    @property
    def is_label(self) -> bool:
        return bool(self.labels)

    @property
    def title(self) -> str:
        plain = {IN_PROSE: "the answer", EARLIER_CALLS: f"the {EARLIER_CALLS}"}
        return plain.get(self.name, f"`{self.name.replace('`', '')}`")

    @property
    def option(self) -> str:
        """What names it on the command line."""
        return f"--answer {shlex.quote(self.name)}"


def yes_or_no(name: str, by_trial: Bools, labels: tuple[str, str]) -> ReplyField:
    """Something that did or did not happen to each reply, as a decision that can be judged."""
    return ReplyField(name, by_trial.astype(float), np.zeros_like(by_trial), labels)


def reply_fields(contents: RunData, chosen: Bools) -> tuple[list[ReplyField], list[ReplyField]]:
    """The answers in the chosen trials, and the other fields that hold a number or a label."""
    expected, trials = contents.about.expected, contents.trials.height
    rows = contents.answers.filter(pl.Series(chosen).gather(contents.answers["trial"]))
    rows = rows.with_columns(case=contents.trials["question"].gather(rows["trial"]))
    asked = {name: rows.filter(asked=name) for name in expected.paths or [""]}
    by_name = rows.filter(pl.col("asked").is_null()).group_by("name", maintain_order=True)
    others = dict(_comparable({name: own for (name,), own in by_name}))

    def is_usual(own: pl.DataFrame) -> bool:
        return bool(2 * own.filter(_IS_SOUND).height >= chosen.sum())

    if not expected.is_named and not is_usual(asked[""]):
        usual = [name for name, own in others.items() if is_usual(own)]
        if len(usual) == 1:  # a reply's only field stands in for the answer
            asked = {usual[0]: others.pop(usual[0])}
    is_nothing = np.zeros(trials, dtype=bool)
    answers = [_field(n or _path_read(own, expected), own, is_nothing) for n, own in asked.items()]
    # Another field that only some of the sound replies have moves by coming and going.
    is_sound = np.any([~np.isnan(answer.by_trial) for answer in answers], axis=0)
    others.pop(answers[0].name, None)
    return answers, [_field(name, own, is_sound) for name, own in others.items()]


def _comparable(rows: dict[str, pl.DataFrame]) -> Iterator[tuple[str, pl.DataFrame]]:
    """The fields that are neither free text nor an identifier."""
    for name, own in rows.items():
        labels = own["label"].drop_nulls()
        sentences = own.filter((pl.col("rule") == Reason.FREE_TEXT) | _QUOTES_A_NUMBER).height
        phrases = labels.filter(labels.str.contains(" ")).n_unique()
        is_text = sentences > _FREE_TEXT_SHARE * own.height or phrases > _MOST_LABELS
        is_an_id = labels.n_unique() > max(_MOST_LABELS, len(labels) / 2)
        if not (is_text or is_an_id) and (own["status"] == "answered").any():
            yield name, own


def _path_read(rows: pl.DataFrame, expected: Expected) -> str:
    """Returns the field in which most replies give the answer, if they agree on one."""
    paths = rows.filter(_IS_SOUND)["field"].fill_null("")
    usual = (path for path in paths.mode().sort() if 2 * (paths == path).sum() >= len(paths))
    return str(next(usual, "") or expected.field or IN_PROSE)


def _field(name: str, rows: pl.DataFrame, absent_unless_listed: Bools) -> ReplyField:
    """A reply has a row for each item of a list, and is read only if all of them are."""
    is_absent = absent_unless_listed.copy()
    is_absent[rows["trial"].to_numpy()] = False
    rows = rows.filter(_IS_SOUND.all().over("trial"))
    answered = rows.filter(status="answered")
    is_absent[rows["trial"].to_numpy()] = True
    is_read = is_absent.copy()
    is_absent[answered["trial"].to_numpy()] = False
    is_named = bool(2 * (answered["basis"] == Basis.NAMED).sum() >= answered.height)
    guessed = tuple(answered.filter(basis=Basis.GUESSED)["trial"])
    is_list = (answered["name"] != name).any() and (answered["asked"] != "").all()
    if answered["label"].count() > answered["value"].count():
        # A list that only ever has one label is one answer for all, whatever its items are called.
        is_list = is_list and (answered["label"].n_unique() > 1 or bool(is_absent.any()))
        codes, labels = _codes(answered, is_read, is_list)
        return ReplyField(name, codes, is_absent, labels, None, is_named, guessed)
    by_item = _numbers(answered if is_list else answered.with_columns(name=0), is_read)
    several = by_item if by_item.shape[1] > 1 else None
    return ReplyField(name, by_item[:, 0], is_absent, (), several, is_named, guessed)


def _numbers(answered: pl.DataFrame, is_read: Bools) -> Floats:
    """Trials × items. Each case numbers its own items, and one that a reply leaves out is 0."""
    item = (pl.col("name").rank("dense").over("case") - 1).clip(0, _MOST_ITEMS - 1)
    answered = answered.with_columns(item=item).with_columns(last=pl.max("item").over("case"))
    trials, items, last = answered["trial", "item", "last"].to_numpy().astype(int).T
    by_item = np.full((len(is_read), items.max(initial=0) + 1), np.nan)
    by_item[is_read] = 0
    by_item[trials] = np.where(np.arange(by_item.shape[1]) <= last[:, None], 0, np.nan)
    np.add.at(by_item, (trials, items), answered["value"].clip(-_LARGEST, _LARGEST).to_numpy())
    by_item[trials[answered["value"].is_null().to_numpy()]] = np.nan  # a word among the numbers
    return by_item


def _codes(answered: pl.DataFrame, is_read: Bools, is_list: bool) -> tuple[Floats, tuple[str, ...]]:
    """The labels of a list's items make one decision, which changes when any of them does."""
    written = answered["label"].fill_null(answered["value"].cast(pl.String))
    spellings: dict[str, str] = {}
    same = {
        label: spellings.setdefault(label_stem(label), label) for label in written.unique().sort()
    }
    label = pl.lit(written.replace(same))
    decisions = (
        answered.with_columns(label=pl.format("{}: {}", "name", label) if is_list else label)
        .group_by("trial")
        .agg(pl.col("label").unique().sort().str.join(", "))
    )
    labels = (NO_LABEL, *sorted({*decisions["label"]} - {NO_LABEL}))
    codes = np.where(is_read, 0.0, np.nan)
    codes[decisions["trial"].to_numpy()] = decisions["label"].cast(pl.Enum(labels)).to_physical()
    return codes, labels
