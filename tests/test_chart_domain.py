"""Coordinates at which a user's embedding is undefined are no points of the manifold."""

import numpy as np
from scipy import stats

import manifoldstein as ms
from scripts.problems import HalfPlane


def test_a_manifold_and_those_built_on_it_end_with_its_embedding():
    x = np.array([[0.0, 1.0], [0.0, -1.0]])
    assert HalfPlane().contains(x).tolist() == [True, False]
    assert ms.Region(HalfPlane(), lambda x: 1 - x[:, 0]).contains(x).tolist() == [True, False]
    assert ms.Product(ms.Circle(), HalfPlane()).contains(([0, 0], x)).tolist() == [True, False]


def test_draws_stay_on_the_manifold_though_the_formula_is_higher_off_it():
    def cosh_of_distance(x):
        return (x[:, 0] ** 2 + x[:, 1] ** 2 + 1) / (2 * x[:, 1])

    x = ms.Model(HalfPlane(), lambda x: -4 * cosh_of_distance(x)).sample(1000, rng=0)
    assert (x[:, 1] > 0).all()
    # The area within a distance r is 2π(cosh r - 1), so cosh r - 1 is exponential.
    assert stats.kstest(cosh_of_distance(x) - 1, stats.expon(scale=1 / 4).cdf).pvalue > 0.001
