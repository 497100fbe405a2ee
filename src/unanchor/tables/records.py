"""Rows given as mappings from column name to value."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from unanchor.errors import UnanchorError
from unanchor.tables.cells import CellCollector, Cells, batches, check_shape
from unanchor.tables.names import column_key, quoted

_Record = Mapping[Any, object]


def collect_records(items: Iterable[tuple[int, object]], name: str, position_word: str) -> Cells:
    collector = CellCollector(name, position_word)
    for batch in batches(_filled_records(items, f"{name}, {position_word}")):
        positions, records = zip(*batch, strict=True)
        spellings: dict[str, list[object]] = {}
        for header in dict.fromkeys(chain.from_iterable(records)):
            spellings.setdefault(column_key(str(header)) or "column", []).append(header)
        check_shape(name, 0, len(spellings))
        columns = {}
        for key, headers in spellings.items():
            if len(headers) == 1:
                columns[key] = [record.get(headers[0]) for record in records]
            else:
                columns[key] = [
                    _only_value(record, headers, f"{name}, {position_word} {position}")
                    for position, record in batch
                ]
        collector.add(positions, columns)
    return collector.finish(favours_point=True)


def _filled_records(items: Iterable[tuple[int, object]], at: str) -> Iterable[tuple[int, _Record]]:
    for position, item in items:
        if item is None:
            continue
        if not isinstance(item, dict | Mapping):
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


def _only_value(record: _Record, headers: Sequence[object], place: str) -> object:
    present = [header for header in headers if header in record]
    if len(present) > 1:
        raise UnanchorError(
            f"{place}: {quoted(str(present[0]))} and {quoted(str(present[1]))} name the same "
            "column. Rename or remove one."
        )
    return record[present[0]] if present else None
