#!/usr/bin/env python3
"""Checks that includes go only downward through the table of layers in docs/design.md.

Within a row, only the first folder may be included by the others. No public header includes a private one.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(r'^\s*#\s*include [<"](.+?)[>"]', re.MULTILINE)
SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".cu", ".cuh"}
SEARCHED = ["include", "include/symra/shmem", "src", "cli", "python"]

# A public header is part of the layer that implements it. Those not named here are vocabulary for all.
PUBLIC_HEADERS = {
    r"(shmem/.*|aclshmem\.hpp)": "src/shmem/",
    r"matmul.*": "src/fused/",
    r"(instance|kernel|launch|one_sided|stream|symra|team)\.hpp": "src/runtime/",
    r".*": "include/symra/kernel/",
}


def read_layers():
    """Maps each folder to its height, and to the first folder of its row."""
    section = (ROOT / "docs/design.md").read_text().split("## Layers")[1].split("\n## ")[0]
    cells = [line.split("|")[2] for line in section.splitlines() if line.startswith("|")]
    rows = [folders for cell in cells if (folders := re.findall(r"`(.+?)`", cell))]
    return {folder: (height, row[0]) for height, row in enumerate(reversed(rows)) for folder in row}


def folder_of(file, layers):
    if file.startswith("include/symra/"):
        name = file.removeprefix("include/symra/")
        return next(folder for pattern, folder in PUBLIC_HEADERS.items() if re.fullmatch(pattern, name))
    folder = next((folder for folder in layers if file.startswith(folder)), None)
    return folder or sys.exit(f"{file} is in no layer of docs/design.md")


def included_by(path):
    for name in INCLUDE.findall(path.read_text()):
        candidates = (folder / name for folder in [path.parent, *(ROOT / folder for folder in SEARCHED)])
        if found := next((file for file in candidates if file.is_file()), None):
            yield str(found.resolve().relative_to(ROOT))


def may_include(file, header, layers):
    if file.startswith("include/") and not header.startswith("include/"):
        return False
    own, other = folder_of(file, layers), folder_of(header, layers)
    height, first_in_row = layers[own]
    return layers[other][0] < height or other in (own, first_in_row)


def main():
    layers = read_layers()
    paths = [path for top in ("include", "src", "cli", "python") for path in sorted((ROOT / top).rglob("*"))]
    includes = [
        (str(path.relative_to(ROOT)), header)
        for path in paths
        if path.suffix in SUFFIXES
        for header in included_by(path)
    ]
    upward = [(file, header) for file, header in includes if not may_include(file, header, layers)]
    for file, header in upward:
        print(f"{file} may not include {header}")
    print(f"{len(includes)} includes through {len(layers)} folders")
    sys.exit(1 if upward or not includes else 0)


if __name__ == "__main__":
    main()
