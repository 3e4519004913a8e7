"""A board's interval plot, significance matrix and heat map, as SVG and PDF.

They are drawn straight on the figure, in points: axes and their ticks would take several times as
long, and a report has dozens of plots.
"""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import floor, log10, sqrt
from typing import Any

import matplotlib
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from msgspec import Struct

from blindrun.report.contents import Section
from blindrun.report.fonts import OWN_FONT
from blindrun.report.rankings import common_facts, is_level
from blindscore.table import Notation, Table

_INK, _QUIET, _GRID, _PALE = "#1b2129", "#66707d", "#e3e6eb", "#f3f4f6"
_BLUE, _ORANGE = "#1d5bbf", "#c8650a"
_SIZE, _STEP, _MARGIN, _LONGEST = 8.0, 14.0, 8.0, 32
_NO_DATES: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}

# matplotlib's settings and fonts belong to the whole process.
_DRAWING = threading.Lock()

Box = tuple[float, float, float, float]
"""Left, top, width and height."""


class Plot(Struct, frozen=True):
    """`width` and `height` are in points, and `files` go by suffix."""

    name: str
    title: str
    caption: str
    width: float
    height: float
    files: dict[str, bytes]


class _Sheet:
    """A figure measured in points from its top left corner."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self._figure = Figure(figsize=(width / 72, height / 72))
        from_top_left = Affine2D().scale(1 / width, -1 / height).translate(0, 1)
        self._at_points = from_top_left + self._figure.transFigure

    def text(self, x: float, y: float, text: str, align: str = "left", **style: Any) -> None:
        style = {"va": "center_baseline", "rotation_mode": "anchor"} | style
        self._figure.text(x, y, text, ha=align, transform=self._at_points, **style)

    def line(self, xs: Sequence[float], ys: Sequence[float], color: str, **style: Any) -> None:
        self._figure.add_artist(Line2D(xs, ys, color=color, transform=self._at_points, **style))

    def boxes(self, boxes: Sequence[Box], colors: Sequence[Any]) -> None:
        corners = [[(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h in boxes]
        style: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.8, "facecolors": colors}
        self._figure.add_artist(PolyCollection(corners, transform=self._at_points, **style))

    def key(self, x: float, y: float, colors: dict[str, str]) -> None:
        """A legend, one line for each meaning."""
        tops = [y + _STEP * line for line in range(len(colors))]
        self.boxes([(x, top - 4.5, 9, 9) for top in tops], list(colors.values()))
        for top, meaning in zip(tops, colors, strict=True):
            self.text(x + 13, top, meaning, color=_QUIET)

    def saved(self, suffix: str) -> bytes:
        buffer = io.BytesIO()
        self._figure.savefig(buffer, format=suffix, metadata=_NO_DATES[suffix])
        return buffer.getvalue()


_Drawn = tuple[_Sheet, str, str, str]
"""With its name, title and caption."""


def plotted_text(section: Section) -> str:
    """Whatever the board's plots may say that is not ours, for finding its fonts."""
    headings = [column.heading for table in section.breakdowns for column in table.columns]
    return "".join([*_row_names(section), *headings, section.figure])


def draw_plots(
    section: Section, fonts: Sequence[str] = (), suffixes: Sequence[str] = ("svg", "pdf")
) -> list[Plot]:
    if not section.standing.rows:
        return []
    by_name = {table.name: table for table in section.breakdowns}
    heat = by_name.get("labels") or by_name.get("scopes")
    names = _row_names(section)
    with _style(fonts):
        plots = [_intervals(section, names)]
        # A matrix of a few pairs would be blank but for its edge and its diagonal.
        if section.standing.comparison and section.standing.comparison.every_pair:
            plots.append(_matrix(section, names))
        if heat:
            plots.append(_heat_map(heat, names))
        return [
            Plot(name, title, caption, one.width, one.height, {s: one.saved(s) for s in suffixes})
            for one, name, title, caption in plots
        ]


@contextmanager
def _style(fonts: Sequence[str]) -> Iterator[None]:
    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(
            {
                "font.family": [OWN_FONT, *fonts, "sans-serif"],
                "font.sans-serif": [OWN_FONT],
                "font.size": _SIZE,
                "text.color": _INK,
                "text.parse_math": False,
                "svg.fonttype": "none",
                "svg.hashsalt": "blindrun",
                # TrueType. Publishers' checks refuse the default, Type 3.
                "pdf.fonttype": 42,
            }
        )
        # The report gives one warning of its own for these.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _row_names(section: Section) -> list[str]:
    """A team has one place on a board, so its name is enough; a baseline goes by its system's."""
    return [
        f"{row.rank}. {_cut(row.team)}" if row.rank else f"{_cut(row.system)} (baseline)"
        for row in section.standing.rows
    ]


def _cut(name: str) -> str:
    return name if len(name) <= _LONGEST else f"{name[: _LONGEST - 1]}…"


def _width(*texts: str) -> float:
    measure = text_to_path.get_text_width_height_descent
    return max(measure(text, FontProperties(), False)[0] for text in texts)


def _name_rows(sheet: _Sheet, names: list[str], left: float, top: float) -> list[float]:
    """Write the names to the left of the plot, and give the middle of each row."""
    middles = [top + _STEP * (row + 0.5) for row in range(len(names))]
    for y, name in zip(middles, names, strict=True):
        sheet.text(left - 6, y, name, "right")
    return middles


def _intervals(section: Section, names: list[str]) -> _Drawn:
    standing = section.standing
    rows = standing.rows
    tested, notation = standing.comparison is not None, section.ranking.notation
    kinds = [
        ("baseline", _QUIET, "s")
        if row.baseline
        else ("ranked system", _BLUE, "o")
        if not tested
        else ("leader, or cannot be told from it", _BLUE, "o")
        if row.rank == 1 or row.like_leader
        else ("significantly worse than the leader", _ORANGE, "D")
        for row in rows
    ]
    levels = {n: float(f) for n, f in common_facts(standing).items() if is_level(standing, f)}
    ends = [end for row in rows for end in (row.low, row.score, row.high) if end is not None]
    ticks = _ticks([*ends, *levels.values()], standing.lowest, standing.highest)
    percent = notation.percent and standing.is_fraction
    scores = [notation.written(row.score, fraction=standing.is_fraction) for row in rows]
    left, span = _MARGIN + _width(*names) + 8, 260.0
    top = _MARGIN + 10 * bool(levels)
    bottom = top + _STEP * len(rows)
    legend = list(dict.fromkeys(kinds))
    sheet = _Sheet(left + span + _width(*scores) + 20, bottom + 32 + _STEP * len(legend))

    def x_of(score: float) -> float:
        return float(left + span * (score - ticks[0]) / (ticks[-1] - ticks[0]))

    for tick, label in zip(ticks, _tick_labels(ticks, 100 if percent else 1), strict=True):
        sheet.line([x_of(tick)] * 2, [top, bottom], _GRID, linewidth=0.6)
        sheet.text(x_of(tick), bottom + 7, label, "center", color=_QUIET)
    for name, level in levels.items():
        sheet.line([x_of(level)] * 2, [top, bottom], _QUIET, linewidth=0.8, linestyle=":")
        sheet.text(x_of(level), top - 6, name, "center", color=_QUIET)
    middles = _name_rows(sheet, names, left, top)
    for row, score, y, (_, color, marker) in zip(rows, scores, middles, kinds, strict=True):
        if row.low is not None and row.high is not None:
            sheet.line([x_of(row.low), x_of(row.high)], [y, y], color, linewidth=1.3)
        sheet.line([x_of(row.score)], [y], color, marker=marker, markersize=4)
        sheet.text(left + span + 9, y, score, color=_QUIET)
    intervals = any(row.low is not None for row in rows)
    axis = _cut(section.figure) + " (%)" * percent + " with its 95% interval" * intervals
    axis += "; lower is better" * (not standing.higher_is_better)
    sheet.text(left + span / 2, bottom + 20, axis, "center")
    for line, (meaning, color, marker) in enumerate(legend):
        y = bottom + 36 + _STEP * line
        sheet.line([left + 3], [y], color, marker=marker, markersize=4)
        sheet.text(left + 11, y, meaning, color=_QUIET)
    if not intervals:
        return sheet, "intervals", "Scores", "These scores have no intervals."
    caption = "Intervals can overlap although the paired test tells two systems apart."
    return sheet, "intervals", "Scores and intervals", caption


def _ticks(scores: list[float], lowest: float | None, highest: float | None) -> list[float]:
    """Round numbers that span the scores, with a margin where the metric has room for one."""
    low, high = min(scores), max(scores)
    margin = (high - low) / 50 or abs(high) / 100 or 0.01
    start = low - margin if lowest is None else min(low, max(lowest, low - margin))
    end = high + margin if highest is None else max(high, min(highest, high + margin))
    return list(map(float, MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(start, end)))


def _tick_labels(ticks: list[float], scale: int) -> list[str]:
    """With as few digits as tell the ticks apart exactly. Long ones skip every other tick."""
    digits = max(0, -floor(log10((ticks[1] - ticks[0]) * scale) + 1e-6))
    labels = [f"{round(tick * scale, digits) + 0:.12g}" for tick in ticks]
    step = 1 if max(map(len, labels)) <= 6 else 2
    return [label * (at % step == 0) for at, label in enumerate(labels)]


def _matrix(section: Section, names: list[str]) -> _Drawn:
    standing = section.standing
    colors = {
        "the row is significantly better": _BLUE,
        "the row is significantly worse": "#f0b67f",
        "no significant difference": _GRID,
    }
    better, worse, alike = colors.values()
    index = {row.label: number for number, row in enumerate(standing.rows)}
    cells = {(number, number): "white" for number in index.values()}
    for pair in standing.comparison.pairs if standing.comparison else ():
        a, b = sorted((index[pair.a], index[pair.b]))  # The rows go from best to worst.
        cells[a, b], cells[b, a] = (better, worse) if pair.significant else (alike, alike)
    longest, side = _width(*names), _STEP * len(names)
    left, top = _MARGIN + longest + 8, _MARGIN + longest + 6
    sheet = _Sheet(left + max(side, _width(*colors) + 13) + _MARGIN, top + side + 4 * _STEP)
    boxes = [(left + _STEP * b, top + _STEP * a, _STEP, _STEP) for a, b in cells]
    sheet.boxes(boxes, list(cells.values()))
    for y, name in zip(_name_rows(sheet, names, left, top), names, strict=True):
        sheet.text(left + y - top, top - 4, name, rotation=90)
    sheet.key(left, top + side + _STEP, colors)
    caption = "Each cell tests its row against its column, with Holm's correction."
    return sheet, "significance", "Which differences are significant", caption


def _heat_map(table: Table, names: list[str]) -> _Drawn:
    columns = [column for column in table.shown if column.kind == "score"]
    # At 45 degrees a heading takes this much room, both upwards and to the right.
    reaches = [_width(column.heading) / sqrt(2) for column in columns]
    wide, left, top = 25.0, _MARGIN + _width(*names) + 8, _MARGIN + max(reaches) + 8
    right = max(wide * (number + 1) + reach for number, reach in enumerate(reaches))
    sheet = _Sheet(left + right + _MARGIN, top + _STEP * len(names) + _MARGIN)
    shades = matplotlib.colormaps["Blues"]
    percent = table.notation.percent
    short = Notation(percent, 0 if percent else 2)
    boxes, colors = [], []
    for number, column in enumerate(columns):
        sheet.text(left + wide * (number + 0.5), top - 5, column.heading, rotation=45)
    for row, y in zip(table.rows, _name_rows(sheet, names, left, top), strict=True):
        for number, column in enumerate(columns):
            value, x = row.get(column.key), left + wide * number
            boxes.append((x, y - _STEP / 2, wide, _STEP))
            if not isinstance(value, float):
                colors.append(_PALE)
                continue
            colors.append(matplotlib.colors.to_hex(shades(value)))
            ink = "white" if value > 0.6 else _INK
            sheet.text(
                x + wide / 2, y, short.written(value, fraction=True), "center", color=ink, size=6.5
            )
    sheet.boxes(boxes, colors)
    scale = f"Darker is better, from 0 to {'100%' if percent else 1}."
    caption = f"{scale} A column with few instances in the gold is noisy."
    return sheet, "heat-map", table.title, caption
