"""A column of the cases: the numbers in its cells, and the values that they stand for."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import cast

from unanchor.audit.numbers.sites import is_json, json_sites, text_sites
from unanchor.audit.prompt.case import Site
from unanchor.inputs import Table
from unanchor.numerals import DecimalMark, Numeral, NumeralKind, cell_numeral, is_year, parse_number

_BEFORE_A_QUANTITY = re.compile(r"\s*(?:[^\w\s]{1,2}|[A-Z]{3}|.*[$€£¥]|about|approx\.?)?\s*")
_YEAR_NAME = re.compile(r"^year(_|$)|(?<!per)_year$|(^|_)built$")
_VERSION_NAME = re.compile(r"(^|_)version$")
_SENTENCE = re.compile(r"\S\s+\S+\s+\S")  # an id within one is not the cell's number
_PADDED = re.compile(r"0\d")  # a code such as 007, which is text


class _Written:
    text: str

    def __str__(self) -> str:
        return self.text


class _WrittenInt(_Written, int):
    pass


class _WrittenFloat(_Written, float):
    pass


class CaseColumn:
    def __init__(
        self,
        table: Table,
        key: str,
        name: str,
        decimal: DecimalMark | None,
        objects: Sequence[object] | None,
    ) -> None:
        """`name` is what its numbers are called. `objects` are the caller's own, if from Python."""
        self.texts: list[str] = table.frame[key].fill_null("").to_list()
        self._table, self._key, self._name, self._objects = table, key, name, objects
        numerals = [cell_numeral(text) for text in self.texts]
        alone = sum(
            bool(each and _BEFORE_A_QUANTITY.fullmatch(text, 0, each.start))
            for text, each in zip(self.texts, numerals, strict=True)
        )
        self._is_numeric = 2 * alone >= sum(map(bool, self.texts))
        self._decimal = decimal
        if self._is_numeric and any(each and each.kind == "quantity" for each in numerals):
            self._decimal = self._decimal_mark() or decimal

    def sites(self) -> list[list[Site]]:
        """By row."""
        if not self._is_numeric:
            sites = [self._inside(text) for text in self.texts]
            if any(site.numeral.kind == "quantity" for own in sites for site in own):
                return sites
        numerals = [cell_numeral(text, self._decimal) for text in self.texts]
        kind = self._kind_by_name(numerals)
        return [
            [Site(self._key, replace(each, kind=kind or each.kind), self._name)]
            if each and not (each.kind == "name" and _SENTENCE.search(text))
            else self._inside(text)
            for text, each in zip(self.texts, numerals, strict=True)
        ]

    def value(self, text: str) -> object:
        """What a cell stands for. A changed one gets the type that its column has."""
        if text in self._values:
            return self._values[text]
        kinds = {type(value) for value in self._values.values() if value is not None}
        if any(issubclass(kind, Mapping | list | tuple) for kind in kinds) and is_json(text):
            return json.loads(text)
        numeral = cell_numeral(text, self._decimal)
        if numeral is None or not any(issubclass(kind, Real | Decimal) for kind in kinds):
            return text
        if all(issubclass(kind, Integral) for kind in kinds) and numeral.value.is_integer():
            return int(numeral.value)
        return Decimal(str(numeral.value)) if Decimal in kinds else numeral.value

    def value_as_written(self, text: str) -> object:
        """For a template, which computes with `$1,200.50` and prints it just so."""
        value = self.value(text)
        if self._objects or type(value) not in (int, float) or str(value) == text:
            return value
        number = (_WrittenInt if type(value) is int else _WrittenFloat)(cast(float, value))
        number.text = text
        return number

    @cached_property
    def _values(self) -> dict[str, object]:
        return dict(zip(self.texts, self._objects or self._read_values(), strict=True))

    def _read_values(self) -> Sequence[object]:
        written = set(filter(None, self.texts))
        if all(parse_number(text) is not None and not _PADDED.match(text) for text in written):
            numbers = self._table.numbers(self._key)
            return (numbers.cast(int) if (numbers == numbers.floor()).all() else numbers).to_list()
        if {text.lower() for text in written} <= {"true", "false"}:
            return [text.lower() == "true" if text else None for text in self.texts]
        if all(is_json(t) or t in ("[]", "{}") for t in written):
            return [json.loads(text) if text else None for text in self.texts]
        return self.texts

    def _inside(self, text: str) -> list[Site]:
        if is_json(text):
            return list(json_sites(self._key, text, self._name, self._decimal))
        return [
            replace(site, name=f"{self._name}.{site.name}", within=(self._name,), in_prose=True)
            for site in text_sites(self._key, text, self._decimal)
        ]

    def _kind_by_name(self, numerals: list[Numeral | None]) -> NumeralKind | None:
        if _YEAR_NAME.search(self._key) and all(is_year(each.value) for each in numerals if each):
            return "date"
        return "version" if _VERSION_NAME.search(self._key) else None

    def _decimal_mark(self) -> DecimalMark | None:
        """The table reader settles it, or refuses a column that could be read both ways."""
        marks: tuple[DecimalMark, ...] = ("point", "comma")
        for text, value in zip(
            self.texts, self._table.numbers(self._key, strict=False), strict=True
        ):
            agreeing = [m for m in marks if (each := cell_numeral(text, m)) and each.value == value]
            if len(agreeing) == 1:
                return agreeing[0]
        return None
