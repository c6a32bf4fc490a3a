"""python -m symra.plot, on files that the tools have written."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

from symra import plot
from symra.plot.__main__ import main

SYMRA = [sys.executable, "-m", "symra"]


@pytest.fixture(scope="module")
def perf_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("plot") / "perf.csv"
    options = ["allreduce", "barrier", "--sizes", "8,1K", "--rounds", "2", "--csv", path]
    subprocess.run([*SYMRA, "perf", *options], check=True, timeout=100)
    return path


def test_perf(perf_file):
    allreduce, barrier = plot.draw(plot.read_points(perf_file)).axes
    medians = [float(line.split(",")[12]) for line in perf_file.read_text().splitlines()[1:]]
    assert allreduce.lines[0].get_xydata().tolist() == [[8, medians[0]], [1024, medians[1]]]
    assert list(barrier.lines[0].get_xdata()) == medians[2:]
    main([str(perf_file)])
    assert perf_file.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


def test_tune(tmp_path):
    (shapes := tmp_path / "shapes.csv").write_text("M,K,N\n8,16,32\n")
    options = [
        "--shapes",
        shapes,
        "--op",
        "matmul-allreduce",
        "--dtype",
        "f32",
        "--table",
        tmp_path / "table.json",
    ]
    subprocess.run(
        [*SYMRA, "tune", *options, "--csv", path := tmp_path / "trials.csv"], check=True, timeout=100
    )
    figure = plot.draw(plot.read_points(path))
    [axes] = figure.axes
    times = [float(trial["median_us"]) for trial in csv.DictReader(path.read_text().splitlines())]
    assert "8 x 16 x 32" in figure.get_suptitle()
    assert sorted(time for line in axes.lines for time in line.get_xdata()) == sorted(times)


@pytest.fixture
def bench_file(tmp_path, monkeypatch):
    """Saves rows of a library, a size, a value and two hops as ./dev bench does."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    from driver.figures import FAR_HOP_NS, Figure, Task, save_csv

    def save(*rows, unit="us"):
        hops = {"near": FAR_HOP_NS, "far": FAR_HOP_NS + 1}
        figures = [
            Figure("s", name, Task("put", size, unit=unit), value, *(hops[state] for state in states))
            for name, size, value, *states in rows
        ]
        save_csv(path := tmp_path / "all.csv", figures)
        return path

    return save


def test_bench(bench_file, tmp_path):
    path = bench_file(("symra", 8, 1), ("symra", 8, 2), ("symra", 8, 9), ("symra", 64, 3), (r"_$\no$", 8, 5))
    [axes] = plot.draw(plot.read_points(path)).axes
    assert [line.get_xydata().tolist() for line in axes.lines] == [[[8, 2], [64, 3]], [[8, 5]]]
    main([str(path), "-o", str(picture := tmp_path / "all.svg")])
    assert r">_$\no$<" in picture.read_text()


def test_ratios_compare_only_like_with_like(bench_file):
    near, far = ("near", "near"), ("far", "far")
    path = bench_file(
        *[("symra", 8, 1, *near), ("a", 8, 2, *near), ("b", 8, 3, *near), ("a", 8, 0.1, "near", "far")],
        *[("symra", 8, 2, *far), ("a", 8, 20, *far), ("b", 8, 16, *far)],
        *[("symra", 64, 4, *near), ("a", 64, 2, *near), ("b", 64, 3, *near)],
        *[("symra", 64, 1, *far), ("a", 64, 50, *far)],
    )
    [axes] = plot.draw(plot.to_ratios(plot.read_points(path))).axes
    assert list(axes.lines[0].get_ydata()) == pytest.approx([4, 0.5])
    assert len(plot.draw(plot.read_points(path)).axes) == 2

    rates = bench_file(("symra", 8, 6), ("a", 8, 2), ("b", 8, 3), unit="M/s")
    assert [point.value for point in plot.to_ratios(plot.read_points(rates))] == pytest.approx([2])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_a_spreadsheet_has_saved_reads_the_same(perf_file, tmp_path, encoding):
    header, *rows = perf_file.read_text().replace(",", ";").replace(".", ",").splitlines()
    lines = ["My figures", "", header.upper(), *rows, ";;;"]
    (saved := tmp_path / "saved.csv").write_bytes("\r\n".join(lines).encode(encoding))
    assert list(plot.read_points(saved)) == list(plot.read_points(perf_file))


def test_bad_files_get_a_message(perf_file, tmp_path):
    (broken := tmp_path / "broken.csv").write_text("operation,bytes,median_us\nput,8,1\nput,16,soon\n")
    (other := tmp_path / "other.csv").write_text("a,b\n1,2\n")
    for arguments, text in [
        ([broken], 'line 3: median_us is "soon"'),
        ([other], "has no header"),
        ([tmp_path / "absent.csv"], "No such file"),
        ([perf_file, "--only", "gather"], "0 panels"),
        ([perf_file, "--only", "allreduce", "--without", "reduce"], "0 panels"),
        ([perf_file, "--ratios"], "both Symra and a peer"),
        ([perf_file, "-o", perf_file], "one of the inputs"),
    ]:
        with pytest.raises(SystemExit, match=text):
            main(list(map(str, arguments)))
