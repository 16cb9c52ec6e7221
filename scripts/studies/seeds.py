"""How much the p-value changes with the seed alone. With a folder of real data sets, on those too."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

import manifoldstein as ms
from scripts import study

SEEDS = 20


def _real(folder):
    """Cases from the files that the manual's page on level names."""
    table = pd.read_csv(folder / "circular_classics.csv").fillna("")
    angles = {
        f"{name} {group}".strip(): np.radians(rows.angle_deg * 360 / rows.period_deg).to_numpy()
        for (name, group), rows in table.groupby(["dataset", "group"])
    }
    for name, family in (
        ("ants", ms.WrappedCauchy),
        ("feldspar", ms.VonMises),
        ("pigeons_nerve c", ms.VonMises),
    ):
        yield f"{name}, {family.__name__}", ms.ksd_test, angles[name], family, {}
    yield "turtles, two von Mises laws", ms.ksd_test, angles["turtles"], ms.Mixture.of(ms.VonMises, 2), {}
    pigeons = angles["pigeons_nerve c"], angles["pigeons_nerve v1"]
    yield "pigeons, c against v1", ms.mmd_test, *pigeons, {"manifold": ms.Circle()}
    sites = {
        key: ms.to_points(rows[["dec_tc_deg", "inc_tc_deg"]], "decinc", units="degrees")
        for key, rows in pd.read_csv(folder / "palaeomag_osler.csv").groupby(["study", "polarity"])
        if len(rows) > 20
    }
    for key, x in sites.items():
        yield f"Osler sites, {key[0]}, Fisher", ms.ksd_test, x, ms.VonMisesFisher, {}
        yield f"its first 30 or fewer, {key[0]}, Kent", ms.ksd_test, x[:30], ms.Kent, {}
    yield "Osler sites, the two studies", ms.mmd_test, *list(sites.values())[:2], {"manifold": ms.Sphere(2)}
    shares = pd.read_csv(folder / "household.csv").query("gender == 'male'")[["housing", "food", "service"]]
    yield (
        "household, men",
        ms.ksd_test,
        shares / np.linalg.norm(shares, axis=1)[:, None],
        ms.VonMisesFisher,
        {},
    )
    rows = pd.read_csv(folder / "vectorcardiogram.csv").query("group == 1 and lead_system == 'frank'")
    frames = rows.filter(regex="^(qrs|prp)_").to_numpy().reshape(-1, 2, 3).swapaxes(1, 2)
    yield "vectorcardiograms, matrix Fisher", ms.ksd_test, frames, ms.MatrixFisher, {}
    lines = pd.read_csv(folder / "structures_axial.csv").query("structure == 'L3'").iloc[:, -2:]
    yield (
        "lineations, Bingham",
        ms.ksd_test,
        ms.to_points(lines, "trend-plunge", units="degrees"),
        ms.Bingham,
        {},
    )


def seed_noise(run):
    fisher = ms.VonMisesFisher([0, 0, 1], 5)
    cases = [
        (f"simulated, n = {n}", ms.ksd_test, fisher.sample(n, rng=n), ms.VonMisesFisher, {})
        for n in (30, 300)
    ]
    if folder := os.environ.get("MANIFOLDSTEIN_DATA"):
        cases += _real(Path(folder))
    rows = []
    for name, test, x, other, options in cases:
        results = [test(x, other, rng=seed, **options) for seed in range(int(SEEDS * run.share))]
        pvalues, stated = [each.pvalue for each in results], np.mean([each.pvalue_error for each in results])
        rows.append(
            [name, len(x), f"{np.mean(pvalues):.3f}", f"{np.std(pvalues, ddof=1):.3f}", f"{stated:.3f}"]
        )
        print(rows[-1], flush=True)
    return ["data and model", "n", "mean p", "its standard deviation", "`pvalue_error`"], rows


if __name__ == "__main__":
    study.main(__doc__, seed_noise)
