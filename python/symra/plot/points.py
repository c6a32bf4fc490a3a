"""Reads the figures in a CSV file."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple, TypeVar

K = TypeVar("K", bound=Hashable)
Row = defaultdict[str, str]

RATIO = "speed relative to the best peer"
# `./dev bench` compares only figures that were taken with a cache line's hop on the same side of this.
_FAR_HOP_NS = 110


class Point(NamedTuple):
    panel: tuple[str, ...]
    series: tuple[str, ...]
    size: float | None
    """In bytes. A panel without sizes shows each series as a row of dots."""
    value: float
    unit: str
    cores: str = ""
    """How far apart they were, where that was measured."""

    def title(self) -> tuple[str, ...]:
        return (*self.panel, self.cores) if self.cores else self.panel


def grouped(points: Iterable[Point], key: Callable[[Point], K]) -> dict[K, list[Point]]:
    groups = defaultdict(list)
    for point in points:
        groups[key(point)].append(point)
    return groups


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
    return Point((row["operation"],), series, _number(row, "bytes"), _number(row, "median_us"), "us")


def _bench_point(row: Row) -> Point | None:
    """None if the cores drifted between near and far during the measurement."""
    hops = [_number(row, name) for name in ("hop_before", "hop_after") if row[name]]
    states = {"far cores" if hop > _FAR_HOP_NS else "near cores" for hop in hops if hop}
    if len(states) > 1:
        return None
    panel = (row["suite"], row["operation"], row["metric"], f"{row['pes']} PEs")
    return Point(panel, (row["library"],), _number(row, "size"), _number(row, "value"), row["unit"], *states)


def _tune_point(row: Row) -> Point:
    transposes = [f"{name.upper()} transposed" for name in "ab" if row[f"transpose_{name}"] not in ("", "0")]
    shape = " x ".join(row[name] for name in "mkn")
    panel = (row["op"], row["dtype"], f"{row['pes']} PEs", shape, *transposes)
    return Point(panel, (row["method"],), None, _number(row, "median_us"), "us")


# Each kind of file is known by some of its columns.
_READERS: list[tuple[set[str], Callable[[Row], Point | None]]] = [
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
                    if point is not None:
                        yield point
                return
    raise ValueError(f"{path} has no header of symra perf, symra tune or ./dev bench")


def _speeds(points: list[Point]) -> dict[str, float]:
    """Each library's, from the figures of one task."""
    power = 1 if points[0].unit.endswith("/s") else -1
    libraries = grouped((point for point in points if point.value), lambda point: point.series[0])
    return {name: median(point.value for point in own) ** power for name, own in libraries.items()}


def to_ratios(points: Iterable[Point]) -> list[Point]:
    """The ratios that `./dev bench` prints. Where it has one for near cores and one for far, their mean."""
    ratios: list[Point] = []
    for (panel, size), task in grouped(points, lambda point: (point.panel, point.size)).items():
        ours = {point.series[0]: list[float]() for point in task if point.series[0].startswith("symra")}
        peers = {point.series[0] for point in task} - ours.keys()
        for speeds in map(_speeds, grouped(task, lambda point: point.cores).values()):
            # A peer that is missing in this state might have been the best.
            for name in ours.keys() & speeds.keys() if peers and peers <= speeds.keys() else ():
                ours[name].append(speeds[name] / max(speeds[peer] for peer in peers))
        ratios += (
            Point(panel, (name,), size, geometric_mean(own), RATIO) for name, own in ours.items() if own
        )
    if not ratios:
        raise ValueError("ratios need a file of ./dev bench with figures of both Symra and a peer")
    return ratios
