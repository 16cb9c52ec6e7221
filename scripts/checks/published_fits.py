"""Holds the fits to published values. Its argument is a folder with the four tables that it names."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from scripts.problems import unit


def check_mixtures(folder):
    table = pd.read_csv(folder / "circular_classics.csv")
    fit = ms.Mixture.of(ms.VonMises, 2).fit(np.radians(table[table.dataset == "turtles"].angle_deg))
    found = [value for part in fit.components for value in (np.degrees(part.mu) % 360, part.kappa)]
    assert_allclose([*found, fit.weights[0]], [63.47, 2.619, 241.20, 8.447, 0.84], rtol=0.005)
    table = pd.read_csv(folder / "household.csv")
    x = np.array([unit(row) for row in table[["housing", "food", "service"]].to_numpy()])
    kappas = [ms.VonMisesFisher.fit(x[table.gender == gender]).kappa for gender in ("female", "male")]
    assert_allclose(kappas, [96.4, 20.3], atol=0.05)
    fit = ms.Mixture.of(ms.VonMisesFisher, 2).fit(x)
    assert_allclose(
        [*fit.weights, *(part.kappa for part in fit.components)], [0.53, 0.47, 17.96, 114.7], rtol=0.01
    )


def check_means(folder):
    table = pd.read_csv(folder / "palaeomag_osler.csv").query("study == 'halls1974' and polarity == 'r'")
    dec, inc = np.radians(table[["dec_tc_deg", "inc_tc_deg"]].to_numpy().T)
    fit = ms.VonMisesFisher.fit(
        np.column_stack([np.cos(inc) * np.cos(dec), np.cos(inc) * np.sin(dec), np.sin(inc)])
    )
    assert_allclose(
        np.degrees([np.arctan2(fit.mu[1], fit.mu[0]), np.arcsin(fit.mu[2])]), [114.967, -57.573], atol=1e-3
    )
    assert_allclose(fit.kappa, 25 / (25 - 24.402456), rtol=1e-5)
    table = pd.read_csv(folder / "drill.csv").dropna().query("subject == 1 and joint == 'Wrist'")
    fit = ms.IsotropicMatrixFisher.fit(Rotation.from_quat(table[["qx", "qy", "qz", "qw"]].to_numpy().copy()))
    assert_allclose(
        Rotation.from_matrix(fit.mean).as_quat(canonical=True), [-0.070, -0.134, 0.049, 0.987], atol=1e-3
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    check_mixtures(folder)
    check_means(folder)
    print("All fits agree with the published values.")
