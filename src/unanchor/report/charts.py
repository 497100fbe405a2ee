"""Vega-Lite specifications. Users' text enters them only as data."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl

from unanchor.report.parts import Spec
from unanchor.wording import printable, shortened

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, VERMILLION, GREY, INK = "#0072b2", "#d55e00", "#6b7280", "#1f2933"
_SERIES = [BLUE, VERMILLION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK, GREY]
MOST_ROWS = 70
_MOST_COLUMNS = 16
_MOST_POINTS = 1500
_MOST_ROOMY_ROWS = 11
_CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "labelColor": INK,
        "titleColor": INK,
        "gridColor": "#e9ecef",
        "domain": False,
        "ticks": False,
        "labelPadding": 5,
    },
    "legend": {"orient": "bottom", "columns": 1, "labelFontSize": 12, "labelLimit": 260},
    "range": {"category": _SERIES},
}
Chart = Callable[[int], Spec]


def intervals(
    rows: pl.DataFrame, value: str, axis: str, marks: Mapping[str, float], beside: str = ""
) -> Chart:
    """A point and its interval on each labelled row. `beside` names a second, hollow point."""
    axis = _noting_cut(axis, rows)
    is_random = pl.col("source") == "random" if "source" in rows.columns else pl.lit(False)
    data = rows[:MOST_ROWS].select(
        "label",
        "ci_low",
        "ci_high",
        value=value,
        beside=beside or pl.lit(None, pl.Float64),
        colour=pl.when(is_random).then(pl.lit(VERMILLION)).otherwise(pl.lit(BLUE)),
    )
    colour = {"color": {"field": "colour", "scale": None}}
    point = {"x": _number("value", axis), **colour}
    layers: list[Spec] = [
        {
            "mark": {"type": "rule", "size": 3, "opacity": 0.45, "strokeCap": "round"},
            "encoding": {"x": _number("ci_low", axis), "x2": {"field": "ci_high"}, **colour},
        },
        {"mark": {"type": "circle", "size": 90, "opacity": 1}, "encoding": point},
        {
            "mark": {"type": "point", "shape": "diamond", "size": 100, "color": INK},
            "encoding": {"x": _number("beside", axis)},
        },
    ]
    return partial(_labelled_rows, data, layers, marks)


def boxes(points: pl.DataFrame, axis: str, marks: Mapping[str, float]) -> Chart:
    """Each `label`'s quartiles and median, over the `value`s that they summarise."""
    value = pl.col("value")
    rows = points.group_by("label", maintain_order=True).agg(
        q1=value.quantile(0.25, "linear"), median=value.median(), q3=value.quantile(0.75, "linear")
    )
    axis, data = _noting_cut(axis, rows), rows[:MOST_ROWS]
    placed = _thinned(points).join(data.with_row_index("row"), on="label").select("row", "value")
    layers: list[Spec] = [
        {
            "mark": {"type": "bar", "size": 16, "color": BLUE, "opacity": 0.22},
            "encoding": {"x": _number("q1", axis), "x2": {"field": "q3"}},
        },
        {
            "data": _data(placed),
            "mark": {"type": "circle", "size": 26, "color": BLUE, "opacity": 0.45},
            "encoding": {"x": _number("value", axis)},
        },
        {
            "mark": {"type": "tick", "size": 20, "thickness": 3, "color": INK, "opacity": 1},
            "encoding": {"x": _number("median", axis)},
        },
    ]
    return partial(_labelled_rows, data, layers, marks)


def dots(points: pl.DataFrame, axis: str, marks: Mapping[str, float]) -> Chart:
    """The `value`s on each `label`'s row, with a colour and a shape for each `series`."""
    rows = points.select("label").unique(maintain_order=True)
    axis, data = _noting_cut(axis, rows), rows[:MOST_ROWS]
    placed = points.join(data.with_row_index("row"), on="label").select("row", "series", "value")
    kind = _category("series", points["series"].unique(maintain_order=True).to_list())
    layer = {
        "data": _data(placed),
        "mark": {"type": "point", "size": 70, "strokeWidth": 2, "opacity": 0.9},
        "encoding": {"x": _number("value", axis), "color": kind, "shape": kind},
    }
    return partial(_labelled_rows, data, [layer], marks)


def heat_map(cells: pl.DataFrame, columns: Sequence[str]) -> Chart:
    """The index by `label`, in the order given, and by `column`."""
    labels = cells["label"].unique(maintain_order=True)[:MOST_ROWS].to_list()
    columns = columns[:_MOST_COLUMNS]
    data = cells.filter(pl.col("label").is_in(labels), pl.col("column").is_in(columns))
    data = data.drop_nulls("index").select("label", "column", "index")
    scale = {"domain": [-1, 0, 1], "range": [BLUE, "#f7f7f7", VERMILLION], "clamp": True}
    colour = {"field": "index", "type": "quantitative", "legend": None, "scale": scale}
    layers = [
        {"mark": {"type": "rect", "stroke": "white"}, "encoding": {"color": colour}},
        {
            "mark": {"type": "text", "fontSize": 12, "color": "black"},
            "encoding": {"text": {"field": "index", "format": ".2f"}},
        },
    ]

    def draw(width: int) -> Spec:
        step = max(32, min(96, int(width * 0.55) // len(columns)))
        upright = max(map(len, columns)) * 7 < step
        x_axis = {"orient": "top", "labelAngle": 0 if upright else -90, "labelLimit": 160}
        y_axis = {"labelLimit": max(100, width - 20 - step * len(columns))}
        x, y = _category("column", columns), _category("label", labels)
        encoding = {"x": x | {"axis": x_axis}, "y": y | {"axis": y_axis}}
        size = {"width": {"step": step}, "height": {"step": 20}}
        return _chart(data=_data(data), encoding=encoding, layer=layers, **size)

    return draw


def series(
    points: pl.DataFrame, axes: tuple[str, str], scales: tuple[str, str], *, joined: bool = False
) -> Chart:
    """`y` against `x`, with a colour and a shape for each `label`. Lines show any intervals."""
    labels = points["label"].unique(maintain_order=True).to_list()
    ends = ["ci_low", "ci_high"] if joined and "ci_low" in points.columns else []
    data = _thinned(points.select("label", "x", "y", *ends).drop_nulls(["x", "y"]))
    by_label = _category("label", labels)
    marks = {"color": by_label, "shape": by_label} if 1 < len(labels) <= len(_SERIES) else {}
    position = {
        name: _number(name, title) | {"scale": {"type": scale, "nice": True}, "axis": _ticks(scale)}
        for name, title, scale in zip("xy", axes, scales, strict=True)
    }
    dots = {"type": "point", "filled": True, "size": 55, "opacity": 0.8, "color": BLUE}
    layers: list[Spec] = [{"mark": dots, "encoding": position | marks}]
    if joined:
        lines = position | {"detail": {"field": "label"}} | ({"color": by_label} if marks else {})
        layers.insert(0, {"mark": {"type": "line", "color": BLUE}, "encoding": lines})
    if ends:
        bars = lines | {"y": position["y"] | {"field": "ci_low"}, "y2": {"field": "ci_high"}}
        layers.insert(0, {"mark": {"type": "rule", "color": BLUE}, "encoding": bars})
    return lambda width: _chart(data=_data(data), width=width - 70, height=260, layer=layers)


def curves(
    lines: pl.DataFrame, mean: pl.DataFrame, axes: tuple[str, str], y_reaches: float = 0
) -> Chart:
    """`y` against `x`: a thin line for each `case`, under one thick line."""
    position = {
        name: _number(name, title) | {"scale": {"zero": name == "y"}, "axis": _ticks("linear")}
        for name, title in zip("xy", axes, strict=True)
    }
    position["y"]["scale"]["domain"] = {"unionWith": [0, y_reaches]}
    thin = {"type": "line", "color": BLUE, "opacity": 0.3, "strokeWidth": 1}
    thick = {"type": "line", "color": VERMILLION, "strokeWidth": 3, "point": {"color": VERMILLION}}
    layers: list[Spec] = [
        {"data": _data(lines), "mark": thin, "encoding": position | {"detail": {"field": "case"}}},
        {"data": _data(mean), "mark": thick, "encoding": position},
    ]
    return lambda width: _chart(width=width - 70, height=240, layer=layers)


def _labelled_rows(
    data: pl.DataFrame, layers: list[Spec], marks: Mapping[str, float], width: int
) -> Spec:
    """Labels sit above their rows, which leaves the whole width to the data.

    Where there are many rows, they sit beside them, so that the figure fits a page.
    """
    y = {"y": {"field": "row", "type": "ordinal", "axis": None}}
    is_long = data.height > _MOST_ROOMY_ROWS
    margin = min(width * 0.42, 7 * max(map(len, data["label"]))) if is_long else 0
    if is_long:
        labels = [shortened(label, int(margin // 5.8)) for label in data["label"]]
        data = data.with_columns(label=pl.Series(labels))
    beside = {"align": "right", "dx": -12, "fontSize": 12}
    above = {"align": "left", "dy": -13, "fontSize": 13, "limit": width - 30}
    label: Spec = {
        "mark": {"type": "text", "color": INK} | (beside if is_long else above),
        "encoding": {"x": {"value": 4}, "text": {"field": "label"}},
    }
    guide: Spec = {"mark": {"type": "rule", "color": "#dde2e7"}, "encoding": {}}
    ticks = {"tickCount": (width - margin) // 70}
    behind = [
        layer | {"data": {"values": [{"name": name, "at": at}]}}
        for line, (name, at) in enumerate(marks.items())
        for layer in _reference(ticks, line if len(marks) > 2 or is_long else 0)
    ]
    return _chart(
        data=_data(data.with_row_index("row")),
        width=width - margin - 40,
        height={"step": 18 if is_long else 42},
        layer=[
            *behind,
            *(layer | {"encoding": layer["encoding"] | y} for layer in [guide, *layers, label]),
        ],
    )


def _reference(ticks: Spec, line: int) -> list[Spec]:
    """A dashed rule and its name, which goes on a line of its own where names could collide."""
    at = {"x": {"field": "at", "type": "quantitative", "axis": ticks}}
    name = {"type": "text", "fontSize": 11, "color": GREY, "baseline": "bottom"}
    return [
        {"mark": {"type": "rule", "color": GREY, "strokeDash": [3, 3]}, "encoding": at},
        {
            "mark": name | {"dy": -8 - 13 * line},
            "encoding": at | {"y": {"value": 0}, "text": {"field": "name"}},
        },
    ]


def _noting_cut(axis: str, rows: pl.DataFrame) -> str:
    is_cut = rows.height > MOST_ROWS
    return f"{axis} (first {MOST_ROWS} of {rows.height:,} rows)" if is_cut else axis


def _ticks(scale: str) -> Spec:
    """Vega spaces a symlog axis's ticks evenly, and gives all of an axis's labels one prefix."""
    if scale == "linear":
        return {"tickCount": 6}
    label = "abs(datum.value) < 1 ? format(datum.value, '~g') : format(datum.value, '~s')"
    if scale == "log":
        return {"values": [10.0**power for power in range(-9, 16)], "labelExpr": label}
    powers = [sign * 100**power for sign in (-1, 1) for power in range(1, 9)]
    return {"values": [0, *powers], "labelExpr": label}


def _chart(**fields: Any) -> Spec:
    return {"config": _CONFIG, "background": "white", **fields}


def _number(field: str, title: str) -> Spec:
    return {"field": field, "type": "quantitative", "title": title}


def _category(field: str, order: Sequence[str]) -> Spec:
    # Ordered through the scale's domain: `sort` would compile the text into an expression.
    domain = list(map(_clean, order))
    return {"field": field, "type": "nominal", "title": None, "scale": {"domain": domain}}


def _thinned(points: pl.DataFrame) -> pl.DataFrame:
    return points.gather_every(-(-points.height // _MOST_POINTS) or 1)


def _data(frame: pl.DataFrame) -> Spec:
    rows = frame.iter_rows(named=True)
    cleaned = ({k: _clean(v) if isinstance(v, str) else v for k, v in row.items()} for row in rows)
    return {"values": list(cleaned)}


def _clean(text: str) -> str:
    return " ".join(printable(shortened(text, 100)).split())
