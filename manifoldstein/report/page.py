"""The report: one HTML page that needs nothing else."""

import base64
import hashlib
import io
import os
import shutil
import warnings
from importlib.metadata import version
from pathlib import Path

from manifoldstein.data.forms import Form
from manifoldstein.io.source import limit_size
from manifoldstein.plots.dials import in_units
from manifoldstein.report.finding import Drawing, Study
from manifoldstein.report.methods import paragraph

TEMPLATE = Path(__file__).with_name("page.html")


def check_destination(path: Path, sources: list[str]) -> None:
    """Refuse, before the long work, a path that cannot be written or that may hold data."""
    if {path.suffix.lower(), path.resolve().suffix.lower()} - {".html", ".htm"} or path.is_dir():
        raise ValueError(f"--report takes a file name that ends in .html, not {path.resolve().name!r}.")
    if path.resolve() in [Path(source).resolve() for source in sources]:
        raise ValueError("--report names the file that holds the data.")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"The folder for the report, {str(path.resolve().parent)!r}, does not exist.")


def digests_of(sources: list[str]) -> list[tuple[str, str]]:
    """The name and the SHA-256 of each source that is a file, and no pipe."""
    found = []
    for path in filter(Path.is_file, map(Path, sources)):
        limit_size(path.stat().st_size)
        found.append((path.name, hashlib.sha256(path.read_bytes()).hexdigest()))
    return found


def _image(draw: Drawing, form: Form) -> str:
    """A PNG image in base 64. Each holds one panel, so that a narrow page can stack them."""
    from matplotlib.figure import Figure

    figure, image = Figure((5.6, 4.7), layout="constrained"), io.BytesIO()
    in_units(draw(ax=figure.subplots()), form).set_title("")
    with warnings.catch_warnings(action="ignore"):  # about letters that the font lacks
        figure.savefig(image, format="png", dpi=150, bbox_inches="tight", metadata={"Software": None})
    return base64.b64encode(image.getvalue()).decode()


def write_page(
    path: Path, study: Study, command: list[str], digests: list[tuple[str, str]], own_version: str
) -> None:
    import jinja2

    template = jinja2.Template(
        TEMPLATE.read_text("utf-8"), autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    methods, references = paragraph(study, own_version)
    page = template.render(
        study=study,
        image=_image,
        methods=methods,
        references=references,
        command=command,
        digests=digests,
        versions={"manifoldstein": own_version} | {name: version(name) for name in ("numpy", "scipy")},
    )
    # An earlier report is replaced only by a whole one, which has its permissions before it has any text.
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        draft.write_text(page, "utf-8", errors="replace")
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
