"""Draws the CSV files of `symra perf`, `symra tune` and `./dev bench`."""

from symra.plot.chart import draw, save
from symra.plot.points import read_points, to_ratios

__all__ = ["draw", "read_points", "save", "to_ratios"]
