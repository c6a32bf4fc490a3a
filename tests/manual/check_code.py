#!/usr/bin/env python3
"""Checks the C and C++ blocks of README.md and docs/. Usage: check_code.py COMPILER

A block passes if one of the examples, which the tests run, has all its paragraphs, apart from comments and
layout; a whole program must equal one. Any other block must compile as the body of a function, in which the
names of context.hpp are known.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BLOCK = re.compile(r"^ *```(?P<language>\S*).*\n(?P<code>(?:.*\n)*?) *```", re.MULTILINE)
LANGUAGES = {"c", "cc", "cpp", "c++", "cxx", "cu", "cuda"}
ONLY_EXCERPTS = {"README.md", "tutorial.md"}


def bare(code):
    return "".join(re.sub(r"(^|\s)//.*", "", code).split())


def is_code(block):
    if block["language"]:
        return block["language"].lower() in LANGUAGES
    return re.search(r"symra::|#include|\);$", block["code"], re.MULTILINE) is not None


def is_quoted(code, example):
    if "int main(" in code:
        return bare(code) == example
    return all(bare(part) in example for part in code.split("\n\n"))


def main():
    examples = [bare(path.read_text()) for path in (ROOT / "examples").glob("*.c*")]
    functions, excerpts = [], 0
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        text = page.read_text()
        for block in filter(is_code, BLOCK.finditer(text)):
            code, line = block["code"], text.count("\n", 0, block.start("code")) + 1
            if any(is_quoted(code, example) for example in examples):
                excerpts += 1
            elif page.name in ONLY_EXCERPTS:
                sys.exit(f"{page}:{line}: no example has this code")
            else:
                functions.append(f'void block_{len(functions)}() {{\n#line {line} "{page}"\n{code}}}\n')

    print(f"{excerpts} blocks are from examples; compiling the other {len(functions)}", flush=True)
    assert excerpts > 0
    folders = [f"-I{HERE}", f"-I{ROOT}/include"]
    command = [sys.argv[1], "-std=c++20", "-fsyntax-only", "-Werror", *folders, "-xc++", "-"]
    source = '#include "context.hpp"\n' + "".join(functions)
    if subprocess.run(command, input=source, text=True, check=False).returncode != 0:
        sys.exit(f"Mend the block, quote it from an example, or declare its names in {HERE}/context.hpp.")


if __name__ == "__main__":
    main()
