"""Chooses the weights of the default components on the first set of classical problems, and prints them."""

from unittest.mock import patch

import numpy as np

from manifoldstein.hypothesis import components
from manifoldstein.hypothesis.finding import Finding
from scripts.studies import classical

CHOICES = (0.25, 0.5, 1, 2, 3, 5, 8)


class _Seen(Exception):
    """Carries the components of a test's first round, which is all that is needed."""


def evidence(problem, table, x, rng):
    """1/p of each row of the table, for the data and 399 resamples."""

    def stop(probes, calibration):
        raise _Seen(probes)

    def key(entry):
        return [getattr(entry, name, None) for name in ("bandwidth", "metric", "degrees", "column")]

    values, keys = np.zeros((400, len(table)), np.float32), list(map(key, table))
    with patch.object(Finding, "of", stop):
        try:
            problem.test(x, rng)
        except _Seen as seen:
            for probe in seen.args[0]:
                values[:, keys.index(key(probe.entry))] = 1 / np.maximum(probe.statistic.surprise[::5], 1e-6)
    return values


def powers(values, weights):
    """Of each problem, from values of shape (problems, trials, resamples, components)."""
    sums = values @ np.float32(weights)
    return np.mean(np.mean(sums >= sums[:, :, :1], axis=2) <= 0.05, axis=1)


def best_weights(values, weights):
    """One weight at a time, while the mean power gains more than chance would give."""
    weights = list(weights)
    for index in 2 * list(range(len(weights))):
        scores = {w: powers(values, [*weights[:index], w, *weights[index + 1 :]]).mean() for w in CHOICES}
        if max(scores.values()) > powers(values, weights).mean() + 0.002:
            weights[index] = max(scores, key=scores.get)
    return weights


def table_of(problem):
    if problem.two_samples:
        return components.TWO_SAMPLES
    return components.FITTED if isinstance(problem.model, type) else components.GIVEN


def collected(problem, table, strength, trials, rng):
    return np.array([evidence(problem, table, x, rng) for x in problem.samples(strength, trials, rng)])


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for table in (components.GIVEN, components.FITTED, components.TWO_SAMPLES):
        own = [problem for problem in classical.problems(0) if table_of(problem) is table]
        values = np.array([collected(problem, table, problem.strength(rng), 100, rng) for problem in own])
        weights = best_weights(values, [entry.weight for entry in table])
        print(weights, "mean power", powers(values, weights).mean())
