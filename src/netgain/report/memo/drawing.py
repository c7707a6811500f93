"""The two forms that every chart takes. Users' text is only ever a data value, never part of a specification.

Nothing is told by colour alone: each mark has its words beside it, and lines differ in their dashes.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any, Literal, NamedTuple, TypeAlias

import altair as alt
import numpy as np

from netgain.errors import printable

Chart: TypeAlias = alt.LayerChart
FontWeight = Literal["normal", "bold"]

WIDTH, HEIGHT = 420, 230  # a column of the page, which a phone shows at a little under full size
ROW, LINE, LETTER = 44, 15, 6.4  # pixels: a row of bars, a line of text, an average letter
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
    chart: Chart

    def add_title(self) -> Chart:
        """The chart, with the words that the memo sets above it."""
        finding, caption = wrap(_escape_tags(self.finding), 56), wrap(_escape_tags(self.caption), 72)
        title = alt.Title(
            finding, subtitle=caption, anchor="start", fontSize=15, offset=14, subtitleColor=PLAIN
        )
        return self.chart.properties(title=title)

    def to_svg(self) -> str:
        from vl_convert import vegalite_to_svg

        return vegalite_to_svg(self.chart.to_dict(validate=False), allowed_base_urls=[])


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


def draw_bars(rows: Sequence[Row], axis: str, origin: float = 0) -> Chart:
    """One row for each thing, with its name and figure above its bar so that long names fit a phone."""
    spans, dots, tracks, origins = [], [], [], []
    words: dict[FontWeight, list[dict[str, Any]]] = {"normal": [], "bold": []}
    for n, row in enumerate(rows):
        size, track = 12 if row.dot is None else 3, {"y": n + 0.62}
        spans += [{"x": x, "x2": x2, **track, "colour": colour, "size": size} for x, x2, colour in row.spans]
        if row.dot is not None:
            dots.append({"x": row.dot, **track, "colour": row.spans[0][2]})
        tracks.append(track)
        origins.append({"x": origin, "y": n + 0.42, "y2": n + 0.82})
        label = _truncate(row.label, WIDTH / LETTER - len(row.text) - 2)
        words["bold" if row.is_main else "normal"].append({"y": n + 0.22, "text": row.text, "label": label})
    ends = [origin, *(end for row in rows for span in row.spans for end in span[:2])]
    x = _encode_x(_pad_domain(ends, 0.015), axis)
    y = alt.Y("y:Q", scale=alt.Scale(domain=[len(rows), 0], nice=False), axis=None)
    layers = [
        _plot(tracks).mark_rule(color=FAINT).encode(y),
        _plot(spans).mark_rule().encode(x, y, _COLOUR, alt.StrokeWidth("size:Q", scale=None), x2="x2:Q"),
        _plot(origins).mark_rule(color=INK).encode(x, y, y2="y2:Q"),
        _plot(dots).mark_circle(size=90, opacity=1).encode(x, y, _COLOUR),
    ]
    for weight, texts in words.items():
        layers.append(_plot(texts).mark_text(align="left", x=0, fontWeight=weight).encode(y, text="label:N"))
        figures = _plot(texts).mark_text(align="right", x="width", fontWeight=weight)
        layers.append(figures.encode(y, text="text:N"))
    return _style(layers, ROW * len(rows))


def draw_lines(
    axes: tuple[str, str],
    lines: Sequence[Line],
    points: Sequence[Point],
    band: Sequence[tuple[float, float, float]] = (),
    events: Sequence[float] = (),
    names: Sequence[str] = (),
) -> Chart:
    """Lines and labelled points. `band` has x, low and high; `events` are marked along x; `names` name x = 0, 1, ..."""
    across = _pad_domain([*(x for line in lines for x in line.x), *(p.x for p in points)], 0.02)
    heights = [*(y for line in lines for y in line.y), *(point.y for point in points)]
    upward = _pad_domain([*heights, *(y for limits in band for y in limits[1:])], 0.1)
    x = _encode_x(across, axes[0], is_named=bool(names))
    scale = alt.Scale(domain=upward, nice=False, zero=False)
    title_above: dict[str, Any] = {"titleAngle": 0, "titleAlign": "left", "titleX": -36, "titleY": -10}
    level = alt.Axis(labelExpr=_format_ticks(upward), domain=False, ticks=False, grid=True, **title_above)
    y = alt.Y("y:Q", scale=scale, title=_truncate(axes[1], 62), axis=level)
    shown = [{"x": p.x, "y": p.y, "colour": p.colour, "shape": p.shape} for p in points if p.shape]
    step = -(-len(names) * (max(map(len, names), default=0) + 4) // 56)
    under = [{"x": n, "label": _truncate(name, 24)} for n, name in enumerate(names) if n % step == step // 2]
    limits = [{"x": at, "y": low, "y2": high} for at, low, high in band]
    marked = _plot([{"x": at} for at in events])
    layers = [_plot(limits).mark_area(color=GOOD, opacity=0.12).encode(x, y, y2="y2:Q")]
    for line in lines:
        path = _plot([{"x": a, "y": b} for a, b in zip(line.x, line.y, strict=True)])
        path = path.mark_line(
            color=line.colour, strokeDash=list(line.dash), strokeWidth=1.8, strokeJoin="round"
        )
        layers.append(path.encode(x, y))
    layers.append(marked.mark_point(shape="triangle-up", y=HEIGHT - 5, color=PLAIN, size=34).encode(x))
    layers.append(_plot(under).mark_text(y=HEIGHT + 13, color=PLAIN, fontSize=12).encode(x, text="label:N"))
    locate = _place_labels(points, lines, across, upward)
    labels, far = _plot(locate), _plot([label for label in locate if "x2" in label])
    layers.insert(0, far.mark_rule(color=PLAIN, strokeWidth=0.6).encode(x, y, x2="x2:Q", y2="y2:Q"))
    layers += [
        labels.mark_text(stroke="white", strokeWidth=6, strokeJoin="round").encode(x, y, text="label:N"),
        labels.mark_text().encode(x, y, text="label:N"),
        _plot(shown).mark_point(size=80).encode(x, y, _COLOUR, alt.Shape("shape:N", scale=None)),
    ]
    return _style(layers, HEIGHT)


_COLOUR = alt.Color("colour:N", scale=None)


def _plot(records: list[dict[str, Any]]) -> alt.Chart:
    return alt.Chart(alt.InlineData(values=records))


def _encode_x(domain: list[float], title: str, is_named: bool = False) -> alt.X:
    unlabelled = alt.Axis(labels=False, ticks=False, titlePadding=26)
    axis = unlabelled if is_named else alt.Axis(labelExpr=_format_ticks(domain))
    scale = alt.Scale(domain=domain, nice=False, zero=False)
    return alt.X("x:Q", scale=scale, title=_truncate(title, 66), axis=axis)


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
        label = _truncate(point.label, 36)
        half = np.array([len(label) * LETTER / 2, LINE / 2])
        shifts = [(side * (half[0] + 7), rise * (LINE - 1)) for rise in range(-6, 7) for side in (1, -1, 0)]
        tried = np.clip(spot + shifts, half, [width, HEIGHT] - half)
        covered = (np.abs(tried[:, None] - centres) < half + halves - 1).all(axis=2).sum(axis=1)
        crossed = (np.abs(tried[:, None] - inked) < half + 1).all(axis=2).sum(axis=1)
        gaps = np.linalg.norm(np.maximum(np.abs(tried[:, None] - spots) - half, 0), axis=2)
        gap, is_misleading = gaps[:, own], gaps.min(axis=1) < gaps[:, own] - 1  # nearer to another point
        best = tried[choice := np.argmin(1000 * covered + 8 * crossed + 25 * is_misleading + gap)]
        centres, halves = np.vstack([centres, best]), np.vstack([halves, half])
        x, y = (origin + best * pixel).tolist()
        pointer = {"x2": point.x, "y2": point.y} if gap[choice] > 12 or is_misleading[choice] else {}
        found.append({"x": x, "y": y, "label": label} | pointer)
    return found


def _style(layers: Sequence[alt.Chart], height: int) -> Chart:
    size = alt.AutoSizeParams(type="fit-x", contains="padding")
    chart: Chart = (
        alt.LayerChart(layer=layers, width=WIDTH, height=height, autosize=size, padding=2)
        .configure(font=FONT, aria=False)
        .configure_view(stroke=None)
        .configure_text(fontSize=13, color=INK)
        .configure_point(filled=True, opacity=1)
        .configure_axis(
            grid=False,
            gridColor=FAINT,
            domainColor=PLAIN,
            tickColor=PLAIN,
            tickCount=5,
            labelColor=PLAIN,
            labelFontSize=12,
            labelPadding=4,
            titleColor=PLAIN,
            titleFontSize=12,
            titleFontWeight="normal",
            titlePadding=8,
        )
    )
    return chart


def _truncate(text: str, letters: float) -> str:
    most = max(int(letters), 12)
    text = printable(text)
    return _escape_tags(text if len(text) <= most else f"{text[: most - 1]}…")


def _escape_tags(text: str) -> str:
    """Altair's own HTML doesn't escape its data. An invisible joiner keeps a tag from being read as one."""
    return text.replace("<", "<\N{WORD JOINER}")
