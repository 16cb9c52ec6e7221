"""Level, power and speed of the test of a law for each row: python -m scripts.studies.per_row"""

import time
from functools import partial

import numpy as np
from joblib import parallel_config
from scipy import signal, stats
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from scripts.studies import row_problems as problems
from scripts.studies.row_problems import KINDS, MISFITS, SPACES, TRUTHS, predictions
from scripts.study import main

LEVEL_TRIALS, POWER_TRIALS = 500, 200


def given_laws(space, n, rng):
    laws = KINDS[space].per_row(*predictions(space, n, rng))
    return ms.ksd_test(laws.sample(rng=rng), laws, given=rng.standard_normal(n), rng=rng)


def fitted_regression(space, n, rng):
    t = rng.standard_normal(n)
    laws = problems.regression_laws(space, t)
    return ms.ksd_test(laws.sample(rng=rng), ms.Regression(laws.kind), given=t, rng=rng)


def ensemble(space, n, rng):
    points = problems.draws(KINDS[space].per_row(*predictions(space, n, rng)), 11, rng)
    return ms.ksd_test(points[:, 0], ms.Ensemble(SPACES[space], points[:, 1:]), rng=rng)


def importance_weights(space, n, rng):
    """One law, sampled through a proposal of half its concentration."""
    mean = SPACES[space].random_uniform(1, rng)[0]
    model, proposal = KINDS[space](mean, 6), KINDS[space](mean, 3)
    x = proposal.sample(n, rng)
    return ms.ksd_test(x, model, weights=np.exp(model.log_density(x) - proposal.log_density(x)), rng=rng)


def weighted_rows(space, n, rng):
    mean, kappa = predictions(space, n, rng)
    laws = KINDS[space].per_row(mean, kappa)
    x = KINDS[space].per_row(mean, kappa / 2).sample(rng=rng)
    heights = laws.log_density(x) - laws.log_density(mean)
    return ms.ksd_test(x, laws, weights=np.exp(heights / 2), rng=rng)


def series(space, n, rng):
    """Forecasts that wander, with errors that are right on each day and correlated by 0.7 with the last."""

    def autoregression(shape):
        noise = np.sqrt(1 - 0.7**2) * rng.standard_normal((n + 50, *shape))
        return signal.lfilter([1], [1, -0.7], noise, axis=0)[50:]

    path = np.cumsum(0.3 * rng.standard_normal((n, 3)), axis=0)
    width = np.exp(rng.uniform(np.log(0.05), np.log(0.2), (n, 1, 1)))
    errors = width * np.concatenate([autoregression((1, 3)), rng.standard_normal((n, 20, 3))], axis=1)
    if space == "circle":
        points = (path[:, None, 0] + errors[:, :, 0]) % (2 * np.pi)
    else:
        turns = Rotation.from_rotvec(errors.reshape(-1, 3)).as_matrix().reshape(n, -1, 3, 3)
        points = Rotation.from_rotvec(path).as_matrix()[:, None] @ turns
        points = points[..., 2] if space == "S²" else points
    return ms.ksd_test(points[:, 0], ms.Ensemble(SPACES[space], points[:, 1:]), rng=rng)


def _pvalue(test, rng):
    try:
        return test(rng).pvalue
    except ms.TooFewStretches:
        return np.nan


def _rate(study, label, test, trials=LEVEL_TRIALS):
    pvalues = study.run(label, partial(_pvalue, test), trials)
    refused = np.isnan(pvalues)
    text = f"{np.mean(pvalues[~refused] <= 0.05):.3f}"
    if refused.any():
        text += f" ({refused.mean():.1%} refused)"
    print(f"{label}: {text}; at 0.25: {np.mean(pvalues[~refused] <= 0.25):.3f}", flush=True)
    return text


def _levels(study, cases, sizes):
    cells = [(space, n) for space in SPACES for n in sizes]
    rows = [
        [name, *(_rate(study, f"{name}, {space}, {n}", partial(test, space, n)) for space, n in cells)]
        for name, test in cases.items()
    ]
    return ["", *(f"{space}, n = {n}" for space, n in cells)], rows


def row_level(study):
    cases = {"given laws": given_laws, "fitted regression": fitted_regression, "ensemble of 10": ensemble}
    return _levels(study, cases, (50, 500))


def row_weights(study):
    return _levels(study, {"one law": importance_weights, "a law for each row": weighted_rows}, (50, 500))


def row_series(study):
    return _levels(study, {"series of forecasts": series}, (200,))


def _three_tests(space, misfit, rng):
    (mean, kappa), t = predictions(space, 200, rng), rng.standard_normal(200)
    laws = KINDS[space].per_row(mean, kappa)
    x = TRUTHS[space](misfit, mean, kappa, t, rng) if misfit else laws.sample(rng=rng)
    natural = (mean.T * kappa).T
    ours = ms.ksd_test(x, laws, given=t, rng=rng).pvalue
    return problems.rank_test(x, laws, rng), problems.kcsd_test(x, laws, natural, t, rng), ours


def _panel(study, space):
    rates = {
        misfit: study.power(f"{space}, {misfit}", partial(_three_tests, space, misfit), POWER_TRIALS)
        for misfit in (None, *MISFITS[space])
    }
    rates = {"as predicted": rates.pop(None)} | rates | {"mean power": np.mean(list(rates.values()), axis=0)}
    rows = [[name, *(f"{rate:.2f}" for rate in own)] for name, own in rates.items()]
    return ["the truth", "KS test of density ranks", "KCSD", "`ksd_test`"], rows


def row_power_sphere(study):
    return _panel(study, "S²")


def row_power_rotations(study):
    return _panel(study, "SO(3)")


def _seconds(x, model, repeats, **options):
    start = time.process_time()
    for seed in range(repeats):
        ms.ksd_test(x, model, rng=seed, **options)
    return (time.process_time() - start) / repeats


def row_speed(study):
    rng, rows = np.random.default_rng(study.seed), []
    for space in SPACES:
        for n, repeats in (200, 10), (100_000, 2):
            laws = KINDS[space].per_row(*predictions(space, n, rng))
            shared = np.median([_seconds(laws[i].sample(n, rng), laws[i], repeats) for i in range(3)])
            own = np.median(
                [_seconds(laws.sample(rng=rng), laws, repeats, given=rng.random(n)) for _ in range(3)]
            )
            rows.append([space, f"{n:,}", f"{shared:.3f}", f"{own:.3f}", f"{own / shared:.1f}"])
    return ["manifold", "n", "one law (s)", "a law for each row (s)", "ratio"], rows


def _trained_network():
    """A small network, fitted in single precision by maximum likelihood, and exact draws from its law."""
    import torch

    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))

    def log_density(x):
        return layers(torch.stack([torch.cos(x), torch.sin(x)], dim=1))

    data = torch.tensor(ms.GeneralizedVonMises([0, 1], [1, 1]).sample(1000, rng=0), dtype=torch.float32)
    grid, optimizer = torch.linspace(-np.pi, np.pi, 4001), torch.optim.Adam(layers.parameters(), 0.03)
    for _ in range(200):
        optimizer.zero_grad()
        (log_density(grid).logsumexp(0) - log_density(data).mean()).backward()
        optimizer.step()
    heights = log_density((grid[1:] + grid[:-1]) / 2).detach().double().exp().numpy().ravel()
    return ms.Model.of(log_density, ms.Circle()), stats.rv_histogram(
        (heights, grid.double().numpy()), density=True
    )


def row_frameworks(study):
    import numpyro.distributions
    import torch

    von_mises = stats.vonmises(4, 1)
    cases = {
        "`scipy.stats.vonmises`": (von_mises, von_mises),
        "`torch.distributions.VonMises`": (torch.distributions.VonMises(1.0, 4.0), von_mises),
        "`numpyro.distributions.VonMises`": (numpyro.distributions.VonMises(1.0, 4.0), von_mises),
        "a trained PyTorch network": _trained_network(),
    }

    def test(model, truth, rng):
        return ms.ksd_test(truth.rvs(size=200, random_state=rng), model, rng=rng)

    return ["model", "level"], [
        [name, _rate(study, name, partial(test, *case))] for name, case in cases.items()
    ]


if __name__ == "__main__":
    with parallel_config("sequential"):
        main(
            __doc__,
            *(
                row_level,
                row_weights,
                row_series,
                row_power_sphere,
                row_power_rotations,
                row_speed,
                row_frameworks,
            ),
        )
