"""Gathers rows into columns of cells, a batch at a time so that memory stays low."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

import polars as pl

from unanchor.errors import UnanchorError
from unanchor.inputs import limits
from unanchor.inputs.values import NativeNumber, TooDeepError, cell_text, column_key, quoted

_Item = TypeVar("_Item")
_BATCH_ROWS = 2_500
_NUMBER_TYPES = {int, float}


@dataclass(frozen=True)
class Cells:
    """What a reader found, and where the user sees it."""

    name: str
    text: pl.DataFrame
    native: Mapping[str, pl.Series]  # true where a cell was stored as a number, if any was
    positions: pl.Series
    position_word: str  # row, line or item
    # Whether the format suggests decimal points, as commas between cells do.
    favours_point: bool


def batches(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    iterator = iter(items)
    return iter(lambda: list(islice(iterator, _BATCH_ROWS)), [])


class CellCollector:
    def __init__(self, name: str, position_word: str, keys: Iterable[str] = ()) -> None:
        self._name = name
        self._position_word = position_word
        self._keys = dict.fromkeys(keys)
        self._text = [pl.DataFrame(schema=dict.fromkeys(self._keys, pl.String))]
        self._native: dict[str, dict[int, pl.Series]] = {}  # by key, then by batch
        self._positions = [pl.Series(dtype=pl.UInt32)]
        self._rows = 0

    def add(self, positions: Sequence[int], columns: Mapping[str, Sequence[object]]) -> None:
        self._keys.update(dict.fromkeys(columns))
        self._rows += len(positions)
        limits.check_shape(self._name, self._rows, len(self._keys))
        text = {}
        for key, values in columns.items():
            try:
                column, native = _convert(values)
            except TooDeepError:
                raise UnanchorError(
                    f"{self._name}, column {key}: a value is nested more than "
                    f"{limits.NESTING} levels deep. Flatten it."
                ) from None
            is_empty = column == ""
            text[key] = column.set(is_empty, None) if is_empty.any() else column
            if native is not None:
                self._native.setdefault(key, {})[len(self._text)] = native
        self._text.append(pl.DataFrame(text))
        self._positions.append(pl.Series(positions, dtype=pl.UInt32))

    def finish(self, *, favours_point: bool) -> Cells:
        native = {
            key: pl.concat(
                masks[batch] if batch in masks else pl.repeat(False, len(rows), eager=True)
                for batch, rows in enumerate(self._positions)
            )
            for key, masks in self._native.items()
        }
        return Cells(
            self._name,
            pl.concat(self._text, how="diagonal", rechunk=False),
            native,
            pl.concat(self._positions, rechunk=True),
            self._position_word,
            favours_point,
        )


def _convert(values: Sequence[object]) -> tuple[pl.Series, pl.Series | None]:
    """The values as text, and which of them were numbers."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return _strings(values), None
    if kinds <= {str, *_NUMBER_TYPES}:
        return _texts_and_numbers(values)
    cells = [cell_text(value) for value in values]
    return _strings(cells), pl.Series([type(cell) is NativeNumber for cell in cells])


def _texts_and_numbers(values: Sequence[object]) -> tuple[pl.Series, pl.Series]:
    """The same as `cell_text`, faster, for the columns that large files consist of."""
    native = pl.Series([type(value) in _NUMBER_TYPES for value in values], dtype=pl.Boolean)
    column = _strings([value if value is None else str(value) for value in values])
    column = column.str.strip_suffix(".0").zip_with(native, column)
    # Exponents and NaN are rare enough for the slow way.
    if rows := (native & column.str.contains("[en]")).arg_true().to_list():
        column.scatter(rows, [str(cell_text(values[row])) for row in rows])
    return column, native


def _strings(values: Sequence[object]) -> pl.Series:
    try:
        return pl.Series(values, dtype=pl.String)
    except (UnicodeEncodeError, TypeError):
        # A reply that was cut inside an emoji leaves half a surrogate pair in JSON.
        whole = [
            cell_text(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            for value in values
        ]
        return pl.Series(whole, dtype=pl.String)


_Record = Mapping[Any, object]
_MAPPINGS = (dict, Mapping)  # dict first, since its check is the quick one


def collect_records(
    items: Iterable[tuple[int, object]], name: str, position_word: str, known: Iterable[str] = ()
) -> Cells:
    """`items` are numbered rows. The `known` columns exist even if there are none."""
    collector = CellCollector(name, position_word, map(_key, known))
    for batch in batches(_filled_records(items, f"{name}, {position_word}")):
        positions, records = zip(*batch, strict=True)
        collector.add(positions, _columns(positions, records, name, position_word))
    return collector.finish(favours_point=True)


def _key(header: object) -> str:
    return column_key(str(header)) or "column"


def _columns(
    positions: Sequence[int], records: Sequence[_Record], name: str, position_word: str
) -> dict[str, Sequence[object]]:
    """Returns each column's values, though the records may spell or order its name differently."""
    layouts = {layout: list(map(_key, layout)) for layout in dict.fromkeys(map(tuple, records))}
    every_key = dict.fromkeys(chain.from_iterable(layouts.values()))
    limits.check_shape(name, 0, len(every_key))
    for layout, keys in layouts.items():
        if len(set(keys)) < len(keys):
            [(key, _)] = Counter(keys).most_common(1)
            first, second, *_ = (quoted(str(each)) for each in layout if _key(each) == key)
            position = positions[list(map(tuple, records)).index(layout)]
            raise UnanchorError(
                f"{name}, {position_word} {position}: {first} and {second} name the same column. "
                "Rename or remove one."
            )
    if len(layouts) == 1:
        return dict(zip(every_key, zip(*(r.values() for r in records), strict=True), strict=True))
    rows = [dict(zip(layouts[tuple(r)], r.values(), strict=True)) for r in records]
    return {key: [row.get(key) for row in rows] for key in every_key}


def _filled_records(items: Iterable[tuple[int, object]], at: str) -> Iterable[tuple[int, _Record]]:
    for position, item in items:
        if item is None:
            continue
        if not isinstance(item, _MAPPINGS):
            raise UnanchorError(
                f"{at} {position}: a row must be an object with named fields. "
                'Write it like {"column": value}.'
            )
        if not all(map(_is_empty, item.values())):
            yield position, item


def _is_empty(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and value != value)
