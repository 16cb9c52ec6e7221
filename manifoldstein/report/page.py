"""The report: one HTML page that needs nothing else."""

import base64
import hashlib
import io
import os
import shutil
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from manifoldstein.arrays import spread_rows
from manifoldstein.io.source import limit_size
from manifoldstein.plots.dials import in_units
from manifoldstein.plots.overview import overview
from manifoldstein.plots.panels import plot_panels, undoubled
from manifoldstein.report.findings import Finding, Study, Untested

TEMPLATE = Path(__file__).with_name("page.html")
MOST_DRAWN = 1500  # points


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


def _suits_a_net(finding: Finding) -> bool:
    """A net colours one hemisphere, so directions that fill both get a map."""
    return finding.data.form.name == "decinc" and abs((finding.data.points[:, 2] >= 0).mean() - 0.5) > 0.4


def _drawings(finding: Finding) -> list[Callable[..., Any]]:
    """For each panel, a function that draws it into `ax`."""
    data, net = finding.data, _suits_a_net(finding)
    axial = data.form.name == "axial-angles"
    if isinstance(finding, Untested):
        model, rows = finding.ranked.rows[0].model, spread_rows(len(data), MOST_DRAWN)
        panels = overview(
            data.manifold, data.points[rows], data.names, model.log_density if model.has_log_density else None
        )
        panels = [undoubled(panel) if axial and panel.nodes.ndim == 1 else panel for panel in panels]
        return [partial(plot_panels, [panel], "", net) for panel in panels]
    if not (result := finding.located):
        return []
    numbers = range(len(result.maps.views)) or [None]
    return [partial(result.plot, stereonet=net, axial=axial, panel=number) for number in numbers]


def _pictures(finding: Finding) -> list[str]:
    """PNG images in base 64: one a panel, so that a narrow page can stack them."""
    from matplotlib.figure import Figure

    images = []
    for draw in _drawings(finding):
        figure, image = Figure((5.6, 4.7), layout="constrained"), io.BytesIO()
        in_units(draw(ax=figure.subplots()), finding.data.form).set_title("")
        with warnings.catch_warnings(action="ignore"):  # about letters that the font lacks
            figure.savefig(image, format="png", dpi=150, bbox_inches="tight", metadata={"Software": None})
        images.append(base64.b64encode(image.getvalue()).decode())
    return images


def write_page(
    path: Path, study: Study, command: list[str], digests: list[tuple[str, str]], own_version: str
) -> None:
    import jinja2

    template = jinja2.Template(
        TEMPLATE.read_text("utf-8"), autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    page = template.render(
        study=study,
        pictures=list(map(_pictures, study.findings)),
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
