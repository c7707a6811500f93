"""The two forms that every chart takes, as Vega-Lite. Users' text is only ever a data value, never an expression.

Nothing is told by colour alone: each mark has its words beside it, and lines differ in their dashes.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from netgain.report.memo.text_layout import escape_tags, measure_text, wrap_text

if TYPE_CHECKING:
    from altair import LayerChart

Spec = dict[str, Any]  # built directly, since Altair's objects take longer to make than to draw

WIDTH, HEIGHT = 420, 230  # a column of the page, which a phone shows at a little under full size
ROW, LINE = 44, 15  # pixels: a row of bars, and a line of text
INK, GOOD, BAD, PLAIN, FAINT = "#1d2733", "#1d5f8f", "#c4621d", "#6b7682", "#e3e7eb"
MOST_ROWS = 8
LEAST_ADDRESS_SPACE = 128 << 30  # V8, in which vl-convert draws, reserves over 64 GB that it never uses
SOLID, DASHED, DOTTED = (1, 0), (6, 3), (2, 3)
FONT = "Helvetica, Arial, Liberation Sans, sans-serif"


@dataclass(frozen=True)
class Exhibit:
    """A chart, with the finding that is its title and a caption on how to read it."""

    finding: str
    caption: str
    chart: Spec

    def to_altair(self) -> "LayerChart":
        """The chart, with the words that the memo sets above it."""
        from altair import LayerChart

        finding, caption = wrap(escape_tags(self.finding), 56), wrap(escape_tags(self.caption), 72)
        title = {"text": finding, "subtitle": caption, "anchor": "start", "fontSize": 15, "offset": 14}
        return LayerChart.from_dict(self.chart | {"title": title | {"subtitleColor": PLAIN}})

    def to_svg(self) -> str:
        from vl_convert import vegalite_to_svg

        return vegalite_to_svg(self.chart, allowed_base_urls=[])


def can_render() -> bool:
    """Whether `to_svg` can run. Under a lower limit on address space, V8 would abort the whole process."""
    if sys.platform != "linux":
        return True
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return limit == resource.RLIM_INFINITY or limit >= LEAST_ADDRESS_SPACE


class Row(NamedTuple):
    """One row of a bar chart."""

    label: str
    text: str
    spans: Sequence[tuple[float, float, str]]  # from, to, colour
    dot: float | None = None  # makes the spans thin, as an interval around it
    is_main: bool = False


class Line(NamedTuple):
    x: Sequence[float]
    y: Sequence[float]
    colour: str = GOOD
    dash: Sequence[int] = SOLID


class Point(NamedTuple):
    x: float
    y: float
    label: str = ""
    colour: str = GOOD
    shape: str | None = "circle"  # None for a label alone


def draw_bars(rows: Sequence[Row], axis: str, origin: float = 0) -> Spec:
    """One row for each thing, with its name and figure above its bar so that long names fit a phone."""
    spans, dots, origins, height = [], [], [], 0
    words: dict[str, list[Spec]] = {"normal": [], "bold": []}
    for row in rows:
        label = wrap_text(
            row.label, max(WIDTH / (1.06 if row.is_main else 1) - measure_text(row.text) - 16, 120)
        )
        words["bold" if row.is_main else "normal"].append({"y": height + 9, "text": row.text, "label": label})
        height += ROW + LINE * label.count("\n")
        size, y = 12 if row.dot is None else 3, height - 17
        spans += [{"x": x, "x2": x2, "y": y, "colour": colour, "size": size} for x, x2, colour in row.spans]
        dots += [] if row.dot is None else [{"x": row.dot, "y": y, "colour": row.spans[0][2]}]
        origins.append({"x": origin, "y": y - 9, "y2": y + 9})
    ends = [origin, *(end for row in rows for span in row.spans for end in span[:2])]
    y_ = _field("y", scale={"domain": [height, 0], "nice": False}, axis=None)
    at = {"x": _encode_x(_pad_domain(ends, 0.015), axis), "y": y_}
    width = _field("size", scale=None)
    layers = [
        _layer([{"y": each["y"] + 9} for each in origins], {"y": y_}, "rule", color=FAINT),
        _layer(spans, at | {"color": _COLOUR, "strokeWidth": width, "x2": {"field": "x2"}}, "rule"),
        _layer(origins, at | {"y2": {"field": "y2"}}, "rule", color=INK),
        _layer(dots, at | {"color": _COLOUR}, "circle", size=90, opacity=1),
    ]
    for weight, texts in words.items():
        for field, place in (
            ("label", {"align": "left", "x": 0}),
            ("text", {"align": "right", "x": "width"}),
        ):
            layers.append(
                _layer(texts, {"y": y_, "text": {"field": field}}, "text", fontWeight=weight, **place)
            )
    return _style(layers, height)


def draw_lines(
    axes: tuple[str, str],
    lines: Sequence[Line],
    points: Sequence[Point],
    band: Sequence[tuple[float, float, float]] = (),
    events: Sequence[float] = (),
    names: Sequence[str] = (),
) -> Spec:
    """Lines and labelled points. `band` has x, low and high; `events` are marked along x; `names` name x = 0, 1, ..."""
    across = _pad_domain([*(x for line in lines for x in line.x), *(p.x for p in points)], 0.02)
    heights = [*(y for line in lines for y in line.y), *(point.y for point in points)]
    upward = _pad_domain([*heights, *(y for limits in band for y in limits[1:])], 0.1)
    level = {"labelExpr": _format_ticks(upward), "domain": False, "ticks": False, "grid": True}
    level |= {"titleAngle": 0, "titleAlign": "left", "titleX": -36, "titleY": -10}
    scale, x = (
        {"domain": upward, "nice": False, "zero": False},
        _encode_x(across, axes[0], is_named=bool(names)),
    )
    at = {"x": x, "y": _field("y", scale=scale, title=wrap_text(axes[1], WIDTH, 1), axis=level)}
    names = [wrap_text(name, 160, 1) for name in names]
    step = int(len(names) * (max(map(measure_text, names), default=0) + 20) // WIDTH) + 1
    under = [{"x": n, "label": name} for n, name in enumerate(names) if n % step == step // 2]
    labels, text, to = (
        _place_labels(points, lines, across, upward),
        {"text": {"field": "label"}},
        {"y2": {"field": "y2"}},
    )
    layers = [
        _layer(
            [each for each in labels if "x2" in each],
            at | to | {"x2": {"field": "x2"}},
            "rule",
            color=PLAIN,
            strokeWidth=0.6,
        ),
        _layer(
            [{"x": a, "y": low, "y2": high} for a, low, high in band],
            at | to,
            "area",
            color=GOOD,
            opacity=0.12,
        ),
    ]
    for line in lines:
        path = [{"x": a, "y": b} for a, b in zip(line.x, line.y, strict=True)]
        layers.append(
            _layer(
                path,
                at,
                "line",
                color=line.colour,
                strokeDash=list(line.dash),
                strokeWidth=1.8,
                strokeJoin="round",
            )
        )
    shown = [{"x": p.x, "y": p.y, "colour": p.colour, "shape": p.shape} for p in points if p.shape]
    layers += [
        _layer(
            [{"x": a} for a in events],
            {"x": x},
            "point",
            shape="triangle-up",
            y=HEIGHT - 5,
            color=PLAIN,
            size=34,
        ),
        _layer(under, {"x": x} | text, "text", y=HEIGHT + 13, color=PLAIN, fontSize=12),
        _layer(labels, at | text, "text", stroke="white", strokeWidth=6, strokeJoin="round"),
        _layer(labels, at | text, "text"),
        _layer(shown, at | {"color": _COLOUR, "shape": _COLOUR | {"field": "shape"}}, "point", size=80),
    ]
    return _style(layers, HEIGHT)


_COLOUR = {"field": "colour", "type": "nominal", "scale": None}


def _field(name: str, **options: Any) -> Spec:
    return {"field": name, "type": "quantitative", **options}


def _layer(records: list[Spec], encoding: Spec, mark: str, **look: Any) -> Spec:
    return {"data": {"values": records}, "mark": {"type": mark, **look}, "encoding": encoding}


def _encode_x(domain: list[float], title: str, is_named: bool = False) -> Spec:
    axis = (
        {"labels": False, "ticks": False, "titlePadding": 26}
        if is_named
        else {"labelExpr": _format_ticks(domain)}
    )
    scale = {"domain": domain, "nice": False, "zero": False}
    return _field("x", scale=scale, title=wrap_text(title, WIDTH, 1), axis=axis)


def _format_ticks(domain: list[float]) -> str:
    if max(map(abs, domain)) < 1e4:
        return "format(datum.value, ',~g')"
    return "replace(format(datum.value, '~s'), 'G', 'bn')"


def _pad_domain(values: Sequence[float], padding: float) -> list[float]:
    low, high = min(values), max(values)
    spare = (high - low) * padding or abs(high) / 10 or 1
    return [low - spare, high + spare]


def _place_labels(
    points: Sequence[Point], lines: Sequence[Line], across: list[float], upward: list[float]
) -> list[dict[str, Any]]:
    """Each label at the nearest spot that covers no mark or other label, and as little of a line as it can."""
    origin, width = np.array([across[0], upward[0]]), WIDTH - 45
    pixel = np.array([(across[1] - across[0]) / width, (upward[1] - upward[0]) / HEIGHT])
    spots = (np.array([point[:2] for point in points]).reshape(-1, 2) - origin) / pixel
    along = [(line, np.linspace(min(line.x), max(line.x), 80)) for line in lines]
    traces = [(np.c_[x, np.interp(x, line.x, line.y)] - origin) / pixel for line, x in along]
    inked = np.concatenate([np.empty((0, 2)), *traces])
    centres, halves = spots, np.full_like(spots, 5)
    found = []
    for own, (point, spot) in enumerate(zip(points, spots, strict=True)):
        if not point.label:
            continue
        label = wrap_text(point.label, 250)
        half = np.array([measure_text(label) * 0.47, LINE * (label.count("\n") + 1) / 2])
        shifts = [(side * (half[0] + 7), rise * (LINE - 1)) for rise in range(-6, 7) for side in (1, -1, 0)]
        tried = np.clip(spot + shifts, half, [width, HEIGHT] - half)
        covered = (np.abs(tried[:, None] - centres) < half + halves - 1).all(axis=2).sum(axis=1)
        crossed = (np.abs(tried[:, None] - inked) < half + 1).all(axis=2).sum(axis=1)
        gaps = np.linalg.norm(np.maximum(np.abs(tried[:, None] - spots) - half, 0), axis=2)
        gap, is_misleading = gaps[:, own], gaps.min(axis=1) < gaps[:, own] - 1  # nearer to another point
        best = tried[choice := np.argmin(1000 * covered + 8 * crossed + 25 * is_misleading + gap)]
        centres, halves = np.vstack([centres, best]), np.vstack([halves, half])
        x, y = (origin + (best + np.array([0, half[1] - LINE / 2])) * pixel).tolist()  # of its first line
        pointer = {"x2": point.x, "y2": point.y} if gap[choice] > 12 or is_misleading[choice] else {}
        found.append({"x": x, "y": y, "label": label} | pointer)
    return found


def _style(layers: Sequence[Spec], height: int) -> Spec:
    axis: Spec = {"grid": False, "gridColor": FAINT, "domainColor": PLAIN, "tickColor": PLAIN, "tickCount": 5}
    axis |= {"labelColor": PLAIN, "labelFontSize": 12, "labelPadding": 4}
    axis |= {"titleColor": PLAIN, "titleFontSize": 12, "titleFontWeight": "normal", "titlePadding": 8}
    text = {"fontSize": 13, "color": INK, "lineBreak": "\n", "lineHeight": LINE}
    marks = {"view": {"stroke": None}, "text": text, "point": {"filled": True, "opacity": 1}}
    return {
        "layer": [layer for layer in layers if layer["data"]["values"]],
        "width": WIDTH,
        "height": height,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "padding": 2,
        "config": {"font": FONT, "aria": False, "axis": axis, **marks},
    }
