"""Draws the CSV files of `symra perf`, `symra tune` and `./dev bench`."""

import argparse
import csv
import io
import math
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

Row = defaultdict[str, str]
MAX_PANELS = 200


class Point(NamedTuple):
    panel: str
    series: tuple[str, ...]
    """The parts that all of a panel's series share go in its subtitle."""
    size: float | None
    """In bytes. A panel without sizes shows each series as a row of dots."""
    value: float
    unit: str


def _number(row: Row, column: str) -> float:
    try:
        value = float(row[column].replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or value < 0:
        raise ValueError(f'{column} is "{row[column]}", which is no figure')
    return value


def _perf_point(row: Row) -> Point:
    settings = [row[name] for name in ("device", "dtype", "op", "buffers", "algorithm", "mode", "link")]
    series = (f"{row['pes']} PEs", *settings, "in place" * (row["in_place"].lower() == "true"))
    return Point(row["operation"], series, _number(row, "bytes"), _number(row, "median_us"), "us")


def _bench_point(row: Row) -> Point:
    panel = f"{row['suite']}: {row['operation']}, {row['metric']}, {row['pes']} PEs"
    return Point(panel, (row["library"],), _number(row, "size"), _number(row, "value"), row["unit"])


def _tune_point(row: Row) -> Point:
    transposes = [f"{name.upper()} transposed" for name in "ab" if row[f"transpose_{name}"] not in ("", "0")]
    panel = ", ".join(
        [
            f"{row['op']} {row['dtype']}",
            f"{row['pes']} PEs",
            " x ".join(row[name] for name in "mkn"),
            *transposes,
        ]
    )
    return Point(panel, (row["method"],), None, _number(row, "median_us"), "us")


# Each kind of file is known by some of its columns.
_READERS: list[tuple[set[str], Callable[[Row], Point]]] = [
    ({"operation", "bytes", "median_us"}, _perf_point),
    ({"suite", "library", "operation", "size", "value"}, _bench_point),
    ({"op", "m", "k", "n", "median_us"}, _tune_point),
]


def _column_name(cell: str) -> str:
    return "_".join(cell.lower().replace("(", " ").replace(")", " ").split())


def read_points(path: Path) -> Iterator[Point]:
    """Also reads the file as a spreadsheet saves it again."""
    data = path.read_bytes()
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")
    for delimiter in ",;\t":
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        for cells in lines:
            header = list(map(_column_name, cells))
            for to_point in (reader for columns, reader in _READERS if columns <= set(header)):
                for cells in filter(lambda cells: "".join(cells).strip(), lines):
                    try:
                        point = to_point(defaultdict(str, zip(header, map(str.strip, cells), strict=False)))
                    except ValueError as error:
                        raise ValueError(f"{path}, line {lines.line_num}: {error}") from None
                    yield point
                return
    raise ValueError(f"{path} has no header of symra perf, symra tune or ./dev bench")


def _grouped(points: Iterable[Point], key: Callable[[Point], Any]) -> dict[Any, list[Point]]:
    groups = defaultdict(list)
    for point in points:
        groups[key(point)].append(point)
    return groups


def _format_size(size: float, _: object = None) -> str:
    power = min(int(math.log2(max(size, 1))) // 10, 3)
    return f"{size / 1024**power:g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def _draw_panel(axes: Any, title: str, points: list[Point]) -> None:
    series = _grouped(points, lambda point: point.series)
    shared = [part for part in points[0].series if part and all(part in other for other in series)]
    labels = [" ".join(part for part in parts if part and part not in shared) for parts in series]
    axes.set_title(f"{title}\n{', '.join(shared)}".strip(), fontsize="medium")
    axes.grid(alpha=0.3)
    unit = points[0].unit.replace("us", "\N{MICRO SIGN}s")

    if len({point.size for point in points}) == 1:
        for row, members in enumerate(series.values()):
            axes.plot([point.value for point in members], [row] * len(members), "o", alpha=0.6)
        axes.set_yticks(range(len(series)), labels)
        axes.set(xlabel=f"{unit} at {_format_size(points[0].size)}" if points[0].size else unit, ymargin=0.3)
        axes.set_xlim(0, 1.05 * max(point.value for point in points) or 1)
        return
    for members in series.values():
        sizes = sorted(_grouped(members, lambda point: point.size).items())
        medians = [statistics.median(point.value for point in same) for _, same in sizes]
        axes.plot([size for size, _ in sizes], medians, "o-", markersize=3)
    axes.set_xscale("log", base=2)
    axes.set(yscale="log", ylabel=unit)
    axes.xaxis.set_major_formatter(_format_size)
    axes.tick_params(axis="x", labelsize="small", rotation=30)
    if len(series) > 1:
        axes.legend(axes.lines, labels, fontsize="small")


def draw(points: Iterable[Point]) -> Any:
    """Returns a Matplotlib figure with one panel per operation."""
    from matplotlib.figure import Figure

    def as_text(text: str) -> str:
        return text.replace("$", r"\$")  # Matplotlib would read a formula.

    escaped = (
        Point(as_text(p.panel), tuple(map(as_text, p.series)), p.size, p.value, as_text(p.unit))
        for p in points
    )
    panels = _grouped(escaped, lambda point: point.panel)
    if not 0 < len(panels) <= MAX_PANELS:
        raise ValueError(f"there are {len(panels)} panels to draw; choose from 1 to {MAX_PANELS} with --only")
    columns = min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    figure = Figure((5.5 * columns, 4 * rows), layout="constrained")
    for number, (title, members) in enumerate(panels.items(), 1):
        _draw_panel(figure.add_subplot(rows, columns, number), title, members)
    return figure


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m symra.plot", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE.csv", help="several are drawn together")
    parser.add_argument("-o", "--output", type=Path, help="a .png, .svg or .pdf; default: the first FILE.png")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the panels whose title has this")
    options = parser.parse_args(arguments)
    try:
        output = options.output or options.files[0].with_suffix(".png")
        if output.exists() and any(output.samefile(path) for path in options.files):
            raise ValueError(f"{output} is one of the inputs")
        points = [
            point._replace(series=(str(path) * (len(options.files) > 1), *point.series))
            for path in options.files
            for point in read_points(path)
            if options.only.lower() in point.panel.lower()
        ]
        draw(points).savefig(output, format=output.suffix[1:] or "png")
    except ModuleNotFoundError as error:
        sys.exit(f"symra.plot: {error}; install it with: pip install matplotlib")
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"symra.plot: {error}")
    print(output)


if __name__ == "__main__":
    main()
