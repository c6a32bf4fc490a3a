"""python -m symra.plot, on files that the tools have written."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

from symra import plot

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
    plot.main([str(perf_file)])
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
    [axes] = plot.draw(plot.read_points(path)).axes
    times = [float(trial["median_us"]) for trial in csv.DictReader(path.read_text().splitlines())]
    assert "8 x 16 x 32" in axes.get_title()
    assert sorted(time for line in axes.lines for time in line.get_xdata()) == sorted(times)


def test_bench(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    from driver.figures import Figure, Task, save_csv

    figures = [("symra", 8, 1), ("symra", 8, 2), ("symra", 8, 9), ("symra", 64, 3), (r"_$\no$", 8, 5)]
    save_csv(
        path := tmp_path / "all.csv", [Figure("s", name, Task("put", size), us) for name, size, us in figures]
    )
    [axes] = plot.draw(plot.read_points(path)).axes
    assert [line.get_xydata().tolist() for line in axes.lines] == [[[8, 2], [64, 3]], [[8, 5]]]
    assert len(axes.get_legend().get_texts()) == 2
    plot.main([str(path), "-o", str(picture := tmp_path / "all.svg")])
    assert "<svg" in picture.read_text()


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
        ([perf_file, "-o", perf_file], "one of the inputs"),
    ]:
        with pytest.raises(SystemExit, match=text):
            plot.main(list(map(str, arguments)))
