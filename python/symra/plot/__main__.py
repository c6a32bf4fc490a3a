"""The command `python -m symra.plot`."""

import argparse
import csv
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from symra import plot
from symra.plot.points import Point


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m symra.plot", description=plot.__doc__)
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE.csv", help="several are drawn together")
    add("-o", "--output", type=Path, help="a .png, .svg or .pdf; default: the first FILE.png")
    add("--only", action="append", default=[], metavar="TEXT", help="keep the panels whose title has this")
    add("--without", action="append", default=[], metavar="TEXT", help="drop the panels whose title has this")
    add("--ratios", action="store_true", help="for ./dev bench: Symra's speed relative to the best peer's")
    add("--title", metavar="TEXT", help="default: what all the panels have in common")
    return parser


def _chosen_points(options: argparse.Namespace) -> Iterator[Point]:
    for path in options.files:
        points = plot.read_points(path)
        for point in plot.to_ratios(points) if options.ratios else points:
            title = ", ".join(point.title()).lower()
            is_wanted = all(text.lower() in title for text in options.only)
            if is_wanted and not any(text.lower() in title for text in options.without):
                yield point._replace(series=(str(path), *point.series)) if options.files[1:] else point


def main(arguments: Sequence[str] | None = None) -> None:
    options = _make_parser().parse_args(arguments)
    try:
        output = options.output or options.files[0].with_suffix(".png")
        if output.exists() and any(output.samefile(path) for path in options.files):
            raise ValueError(f"{output} is one of the inputs")
        plot.save(plot.draw(_chosen_points(options), options.title), output)
    except ModuleNotFoundError as error:
        sys.exit(f"symra.plot: {error}; install it with: pip install matplotlib")
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"symra.plot: {error}")
    print(output)


if __name__ == "__main__":
    main()
