"""One sheet of an xlsx workbook as text."""

import csv
import datetime
import io
import warnings
import zipfile
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from manifoldstein.io.source import limit_size


@dataclass
class Sheet:
    name: str
    rows: list[list[str]]
    hidden: int = 0  # rows
    merged: list[str] = field(default_factory=list)  # ranges of cells
    uncomputed: list[str] = field(default_factory=list)  # cells with a formula and no value


def _text(cell: Any) -> str:
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        cell = cell.date()
    return "" if cell is None else " ".join(str(cell).split())


def _sheet(worksheet: Any) -> Sheet:
    worksheet.reset_dimensions()  # which writers often overstate or understate
    sheet = Sheet(worksheet.title, [list(map(_text, row)) for row in worksheet.iter_rows(values_only=True)])
    # When it streams a sheet, openpyxl gives the values alone.
    with worksheet._get_source() as stream:
        for _, element in ElementTree.iterparse(stream):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                sheet.merged.append(element.attrib["ref"])
            elif tag == "c" and element.find("{*}f") is not None:
                if not element.findtext("{*}v") and element.get("t") not in ("str", "inlineStr"):
                    sheet.uncomputed.append(element.get("r", "?"))
            elif tag == "row":
                sheet.hidden += element.get("hidden") in ("1", "true") and len(element) > 0
                element.clear()
    return sheet


def _sheets(content: bytes, wanted: str | None) -> tuple[list[str], list[Sheet]]:
    """The names of all sheets, and those that are wanted and not empty."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        found = [
            _sheet(each) for each in book.worksheets if (wanted or each.title).lower() == each.title.lower()
        ]
    return book.sheetnames, [sheet for sheet in found if sheet.uncomputed or any(map(any, sheet.rows))]


def _fill_merged(sheet: Sheet) -> None:
    """A merged cell holds for all the rows that it covers."""
    import openpyxl

    for cells in sheet.merged:
        column, first, _, last = openpyxl.utils.range_boundaries(cells)
        covered = sheet.rows[first - 1 : last]
        for row in filter(any, covered):
            row += [""] * (column - len(row))
            row[column - 1] = "".join(covered[0][column - 1 : column])


def workbook_text(content: bytes, wanted: str | None) -> tuple[bytes, list[str]]:
    """One sheet as CSV, with a line for each of its rows, and notes on it."""
    limit_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
    try:
        names, sheets = _sheets(content, wanted)
    except Exception as error:  # a damaged workbook can raise nearly anything
        raise ValueError(f"The file is an archive, but no readable xlsx workbook ({error}).") from None
    if len(sheets) != 1:
        raise ValueError(
            f"Choose a sheet that holds data with --sheet. The workbook has: {', '.join(names)}."
        )
    (sheet,) = sheets
    if sheet.uncomputed:
        raise ValueError(
            f"The cell {sheet.uncomputed[0]} of the sheet {sheet.name} has a formula with no stored value. "
            "Open the workbook in a spreadsheet program and save it, which computes the values."
        )
    _fill_merged(sheet)
    width = max(index + 1 for row in sheet.rows for index, cell in enumerate(row) if cell)
    limit_size(width * sum(map(any, sheet.rows)))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        (row + [""] * width)[:width] if any(row) else [] for row in sheet.rows
    )
    notes = [f"sheet {sheet.name}"]
    if sheet.hidden:
        notes.append(f"{sheet.hidden} hidden rows are read like the others")
    return text.getvalue().encode(), notes
