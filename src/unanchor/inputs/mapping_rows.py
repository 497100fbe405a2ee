"""Rows given as mappings from column name to value."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from unanchor.errors import UnanchorError
from unanchor.inputs import limits
from unanchor.inputs.cells import CellCollector, Cells, batches
from unanchor.inputs.column_keys import column_key, quoted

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
    layouts = dict.fromkeys(map(tuple, records))
    spellings: dict[str, list[object]] = {}
    for header in dict.fromkeys(chain.from_iterable(layouts)):
        spellings.setdefault(_key(header), []).append(header)
    limits.check_shape(name, 0, len(spellings))
    if len(layouts) == 1 and len(spellings) == len(records[0]):
        values = zip(*(record.values() for record in records), strict=True)
        return dict(zip(spellings, values, strict=True))
    columns: dict[str, Sequence[object]] = {}
    for key, headers in spellings.items():
        if len(headers) == 1:
            columns[key] = [record.get(headers[0]) for record in records]
        else:
            columns[key] = [
                _only_value(record, headers, f"{name}, {position_word} {position}")
                for position, record in zip(positions, records, strict=True)
            ]
    return columns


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


def _only_value(record: _Record, headers: Sequence[object], place: str) -> object:
    present = [header for header in headers if header in record]
    if len(present) > 1:
        raise UnanchorError(
            f"{place}: {quoted(str(present[0]))} and {quoted(str(present[1]))} name the same "
            "column. Rename or remove one."
        )
    return record[present[0]] if present else None
