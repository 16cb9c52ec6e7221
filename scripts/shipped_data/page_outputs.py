"""Runs the Python in the manual's pages, and rewrites the output and the picture that follow each block."""

import argparse
import contextlib
import io
import re
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[2]
DOCS = ["ksd", "spaces", "research", "large", "other_packages"]
BLOCK = re.compile(
    r"```python\n(?P<code>.*?)```"
    r"(?P<output>\n\n```text\n.*?```)?"
    r"(?P<link>\n\n!\[[^\]]*\]\((?P<picture>[^)]*)\))?",
    re.DOTALL,
)


def refresh(page):
    names = {}

    def run(block):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(block["code"], names)
        if block["picture"]:
            plt.savefig(page.parent / block["picture"], dpi=80, bbox_inches="tight")
        plt.close("all")
        output = f"\n\n```text\n{printed.getvalue()}```" if block["output"] else ""
        return f"```python\n{block['code']}```{output}{block['link'] or ''}"

    page.write_text(BLOCK.sub(run, page.read_text("utf-8")), "utf-8")


def main():
    pages = [
        ROOT / "README.md",
        *sorted(ROOT.glob("tutorials/*.md")),
        *(ROOT / "docs" / f"{name}.md" for name in DOCS),
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=pages)
    plt.switch_backend("agg")
    for page in parser.parse_args().pages:
        print(page, flush=True)
        refresh(page)


if __name__ == "__main__":
    main()
