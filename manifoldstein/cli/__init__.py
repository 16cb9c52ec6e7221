"""The `manifoldstein` command."""

import io
import os
import sys
from collections.abc import Sequence

from manifoldstein.cli.options import joined, parser
from manifoldstein.report.words import error_text, printable


def _run(arguments: list[str]) -> None:
    options = parser().parse_args(joined(arguments))
    from manifoldstein.cli.commands import run  # which --help need not wait for

    run(arguments, options)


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
        message = error_text(error)
    else:
        return 0
    print(f"manifoldstein: {printable(message)}", file=sys.stderr)
    return 2
