"""The `manifoldstein` command."""

import io
import json
import os
import sys
from collections.abc import Sequence

from manifoldstein import __version__
from manifoldstein.cli.commands import check, two_sample
from manifoldstein.cli.options import parser, repeatable
from manifoldstein.report.findings import as_text, in_flags
from manifoldstein.report.page import check_destination, write_page


def _run(arguments: list[str]) -> None:
    options = parser().parse_args(arguments)
    if options.report:
        check_destination(options.report, options.files)
    study = (check if options.command == "check" else two_sample)(options)
    if options.json:
        entries = [finding.to_dict() for finding in study.findings]
        print(json.dumps(entries if options.by and options.command == "check" else entries[0]))
    # With --json, what was read is still said, but apart from the result.
    text = as_text(study.readings, [] if options.json else study.findings)
    print(text, file=sys.stderr if options.json else sys.stdout, flush=True)
    if options.report:
        write_page(options.report, study, repeatable(arguments, options), __version__)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. The exit status is 0 whatever the p-value, and 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack ° or a label's letters
    try:
        _run(list(sys.argv[1:] if arguments is None else arguments))
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except MemoryError:
        message = "There is not enough memory. Select fewer rows or columns."
    except ValueError as error:
        message = in_flags(str(error))
    else:
        return 0
    print(f"manifoldstein: {message}", file=sys.stderr)
    return 2
