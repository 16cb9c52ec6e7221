"""Findings as the terminal shows them."""

import textwrap
from collections.abc import Sequence

from manifoldstein.report.finding import Finding, Section
from manifoldstein.report.words import printable

WIDTH = 100


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent=indent, subsequent_indent=2 * indent, break_on_hyphens=False
    )


def _aligned(table: Sequence[dict[str, str]]) -> list[str]:
    rows = [[*table[0]], *([*row.values()] for row in table)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _section_lines(section: Section) -> list[str]:
    indent = "  " if section.heading else ""
    lines = [_wrapped(line, indent) for line in section.lines]
    if section.table:
        lines += [indent + line for line in _aligned(section.table)]
    lines += [_wrapped(line, indent) for line in section.remarks]
    return [section.heading, *lines] if section.heading and lines else lines


def as_text(findings: list[Finding]) -> str:
    blocks = []
    for finding in findings:
        heading = [] if finding.label is None else [f"== {finding.label} ({len(finding.data)} rows) =="]
        blocks.append([*heading, _wrapped(finding.verdict())])
        blocks += [_section_lines(section) for section in finding.sections() if not section.page_only]
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)
