"""Run the command on every file of a folder: python -m scripts.checks.real_files FOLDER [NAME=FORM ...]

A file that does not describe itself needs its form, as in quakes.csv=latlon.
"""

import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path

from manifoldstein.cli import main


def outcome(path, form, report):
    """The exit status, and a line for each part of the file."""
    output, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        status = main(
            ["check", str(path), "--json", "--report", str(report), *(["--as", form] if form else [])]
        )
    if status:
        return status, errors.getvalue().splitlines()[-1:]
    found, lines = json.loads(output.getvalue()), []
    for part in found if isinstance(found, list) else [found]:
        best = part["models"][0] if part["models"] else {"name": "no model", "pvalue": None}
        verdict = "cannot be tested" if best["pvalue"] is None else f"p = {best['pvalue']:.2g}"
        lines.append(f"{part.get('group', 'all rows')}: n = {part['n']}, {best['name']}, {verdict}")
    return status, [*lines, f"pictures: {report.read_text('utf-8').count('<img')}"]


if __name__ == "__main__":
    folder, *pairs = sys.argv[1:]
    forms, failed = dict(pair.split("=") for pair in pairs), False
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted(Path(folder).iterdir()):
            status, lines = outcome(path, forms.get(path.name), Path(scratch, "report.html"))
            print(path.name, *lines, sep="\n  ", flush=True)
            failed |= bool(status)
    sys.exit(failed)
