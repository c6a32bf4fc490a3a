"""Draws points as a grid of panels."""

import itertools
import math
import statistics
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from symra.plot.points import RATIO, Point, grouped

MAX_PANELS = 200

# These colours can be read on white and on black.
_INK = "#7a828c"
_COLOURS = ["#2f81f7", "#e8710a", "#2da44e", "#bf55ec", "#e5484d", "#12a5b0", "#b08800", _INK]
_PENS = [{"color": colour, "linestyle": dashes} for dashes in ("-", "--", ":") for colour in _COLOURS]
_STYLE = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], _INK),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "axes.spines.left", "legend.frameon"], False),
    **dict.fromkeys(["xtick.bottom", "ytick.left"], False),
    "axes.grid": True,
    "axes.titlesize": "medium",
    "axes.titleweight": "bold",
    "grid.color": _INK,
    "grid.alpha": 0.2,
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,  # A file's text is no formula.
    "svg.fonttype": "none",
    "svg.hashsalt": "symra",  # The same figures give the same file.
}

Series = dict[str, list[Point]]
Pens = dict[str, dict[str, str]]


def _format_size(size: float) -> str:
    power = min(int(math.log2(max(size, 1))) // 10, 3)
    return f"{size / 1024**power:g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def _spread_out(sizes: list[float]) -> list[float]:
    """The ends, and the sizes that come nearest to dividing a logarithmic axis in three."""
    even = np.geomspace(max(sizes[0], 1), sizes[-1], 4)
    return sorted({min(sizes, key=lambda size: abs(math.log(max(size, 1) / mark))) for mark in even})


def _tell_apart(names: Collection[tuple[str, ...]]) -> tuple[list[str], dict[tuple[str, ...], str]]:
    """The parts that all the names share, and the rest of each."""
    shared = [part for part in next(iter(names)) if part and all(part in name for name in names)]
    return shared, {name: ", ".join(part for part in name if part and part not in shared) for name in names}


def _draw_dots(axes: Any, series: Series, pens: Pens, unit: str, size: float | None) -> None:
    for row, (label, points) in enumerate(series.items()):
        values = [point.value for point in points]
        axes.plot(values, [row] * len(values), "o", alpha=0.6, color=pens[label]["color"])
    axes.set_yticks(range(len(series)), series)
    axes.set(xlabel=f"{unit} at {_format_size(size)}" if size else unit, ymargin=0.3)
    axes.set_xlim(0, 1.05 * axes.dataLim.xmax or 1)


def _draw_curves(axes: Any, series: Series, pens: Pens, unit: str, sizes: list[float]) -> None:
    for label, points in series.items():
        groups = sorted(grouped(points, lambda point: point.size or 0).items())
        medians = [statistics.median(point.value for point in same) for _, same in groups]
        marker = "" if unit == RATIO and len(groups) > 1 else "o"
        axes.plot([size for size, _ in groups], medians, marker=marker, ms=3, label=label, **pens[label])
    axes.set_xscale("log", base=2)
    ticks = _spread_out(sizes)
    axes.set_xticks(ticks, map(_format_size, ticks))
    if unit == RATIO:
        axes.axhline(1, color=_INK, linestyle="--", linewidth=1)
    else:
        axes.set(ylabel=unit, yscale="log" if axes.dataLim.ymax > 100 * axes.dataLim.ymin else "linear")
    axes.yaxis.set_major_formatter("{x:g}x" if unit == RATIO else "{x:g}")
    axes.minorticks_off()


def _fill(figure: Any, points: list[Point], title: str | None) -> None:
    panels = grouped(points, Point.title)
    if not 0 < len(panels) <= MAX_PANELS:
        raise ValueError(f"there are {len(panels)} panels to draw; choose from 1 to {MAX_PANELS} with --only")
    are_ratios = points[0].unit == RATIO
    columns = min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    width, height = (3, 2) if are_ratios and columns == 3 else (5, 3.3)
    figure.set_size_inches(width * columns, height * rows + 0.7)

    subject, titles = _tell_apart(panels)
    settings, labels = _tell_apart(grouped(points, lambda point: point.series))
    pens = dict(zip(labels.values(), itertools.cycle(_PENS)))
    curves: dict[str, Any] = {}
    for number, (name, members) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number, title=titles[name])
        series = grouped(members, lambda point: labels[point.series])
        unit = "\N{MICRO SIGN}s" if members[0].unit == "us" else members[0].unit
        sizes = sorted({point.size or 0 for point in members})
        if len(sizes) == 1:
            _draw_dots(axes, series, pens, unit, sizes[0])
            continue
        _draw_curves(axes, series, pens, unit, sizes)
        curves.update(zip(series, axes.lines, strict=False))
        if are_ratios:
            axes.set_ylim(0, 1.08 * max(1, *(point.value for point in points)))

    figure.suptitle(title or ", ".join([*subject, *settings]) + f": {RATIO}" * are_ratios, wrap=True)
    if len(curves) > 1:
        figure.legend(curves.values(), curves, loc="outside lower center", ncols=columns + 1)


def draw(points: Iterable[Point], title: str | None = None) -> Any:
    """Returns a Matplotlib figure with one panel per operation."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        figure = Figure(layout="constrained", dpi=120)
        _fill(figure, list(points), title)
    return figure


def save(figure: Any, path: Path) -> None:
    """An SVG has no background, so that it suits light and dark pages."""
    from matplotlib import rc_context

    kind = path.suffix[1:].lower() or "png"
    options = {"transparent": True, "metadata": {"Date": None, "Creator": None}} if kind == "svg" else {}
    with rc_context(_STYLE):
        figure.savefig(path, format=kind, **options)
