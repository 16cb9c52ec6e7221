"""Ranks models by how far each is from the data."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein.arrays import Seed
from manifoldstein.data.dependence import TooFewStretches
from manifoldstein.data.observed import Observed, Stated
from manifoldstein.data.sample import Sample, was_read
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.hypothesis.contests import Contest, RowContest
from manifoldstein.hypothesis.ksd import LEAST_POINTS
from manifoldstein.hypothesis.question import default_manifold, is_model
from manifoldstein.hypothesis.results import KernelResult
from manifoldstein.hypothesis.row_result import RowResult
from manifoldstein.hypothesis.row_test import RowData, goes_by_rows
from manifoldstein.models.family import as_model_or_family
from manifoldstein.models.model import Model
from manifoldstein.streams import Streams
from manifoldstein.threads import tiled_work


@dataclass(frozen=True)
class Ranked:
    """One model, as given or as fitted, with its discrepancy and the result of its own `ksd_test`."""

    name: str
    model: Any  # a Model, or a generated sample as it was given
    discrepancy: float
    result: KernelResult | RowResult | None  # None if the rows cannot be tested
    error: float | None = None  # the discrepancy's standard error
    pvalue_as_close: float | None = None  # two-sided, for its being as close as the first model


@dataclass(frozen=True)
class Closer:
    """Which of two models is closer to the data. `pvalue` is two-sided, for their being equally close."""

    name: str
    pvalue: float


@dataclass(frozen=True, repr=False)
class Ranking:
    """The result of `compare`.

    Attributes
    ----------
    rows : tuple of Ranked
        The closest model first. Each has its `name`, `model`, `discrepancy` with its standard `error`,
        test `result`, and `pvalue_as_close`, for its being as close to the data as the first.
    skipped : dict
        For each model that could not be fitted or tested, the reason.
    closer : Closer or None
        The relative test, if two models were ranked.
    measure : str
        The discrepancy, in words.
    bandwidths, weights : tuple of float
        Its kernel is this weighted sum of Gaussian kernels.
    untested : str or None
        Why the rows cannot be tested, if they cannot. The models are then only fitted and ranked.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.VonMises(0, 3).sample(100, rng=0)
    >>> ranking = ms.compare(x, {"near": ms.VonMises(0, 3), "far": ms.VonMises(1, 3)}, rng=0)
    >>> ranking.closer.name, ranking.tied
    ('near', ())
    """

    rows: tuple[Ranked, ...]
    skipped: dict[str, str]
    closer: Closer | None
    measure: str
    bandwidths: tuple[float, ...] = ()
    weights: tuple[float, ...] = ()
    untested: str | None = None

    @property
    def tied(self) -> tuple[str, ...]:
        """The models that these rows cannot tell from the closest one, at 5%."""
        return tuple(row.name for row in self.rows[1:] if (row.pvalue_as_close or 0) > 0.05)

    def __repr__(self) -> str:
        width = max(len("model"), *(len(row.name) for row in self.rows))
        lines = [f"{'model':<{width}}  discrepancy  std. error   p-value"]
        for row in self.rows:
            error = "" if row.error is None else f"{row.error:.2g}"
            pvalue = f"{row.result.pvalue:.3g}" if row.result else "untested"
            lines.append(f"{row.name:<{width}}  {row.discrepancy:11.3g}  {error:>10}  {pvalue:>8}")
        lines += [f"{name} was skipped. {reason}" for name, reason in self.skipped.items()]
        if self.tied:
            lines.append(
                f"These rows cannot tell {self.rows[0].name} from {', '.join(self.tied)} by distance."
            )
        if self.closer:
            lines.append(f"{self.closer.name} is closer; p = {self.closer.pvalue:.3g} for equally close.")
        lines += [self.untested] if self.untested else []
        lines += dict.fromkeys(
            f"note: {note}" for row in self.rows[:1] if row.result for note in row.result.notes
        )
        return "\n".join([*lines, f"discrepancy: {self.measure}"])

    def to_dict(self) -> dict[str, Any]:
        """The table, in types that JSON can hold."""
        rows = [
            {name: getattr(row, name) for name in ("name", "discrepancy", "error", "pvalue_as_close")}
            | (row.result.to_dict() if row.result else {"parameters": getattr(row.model, "parameters", {})})
            for row in self.rows
        ]
        closer = self.closer and vars(self.closer).copy()
        return {
            "models": rows,
            "skipped": self.skipped,
            "closer": closer,
            "measure": self.measure,
            "untested": self.untested,
        }


def _is_sample(value: Any) -> bool:
    return not is_model(value) and (
        isinstance(value, tuple | list) or hasattr(value, "shape") or hasattr(value, "as_matrix")
    )


def _named(models: Any) -> dict[str, Any]:
    def checked(value: Any) -> Any:
        return value if _is_sample(value) or was_read(value) else as_model_or_family(value)

    if isinstance(models, Mapping):
        return {str(name): checked(model) for name, model in models.items()}
    if not isinstance(models, Iterable) or isinstance(models, str):
        raise ValueError(f"models must be a list or a dict of models and families, not {models!r}.")
    named: dict[str, Any] = {}
    for number, model in enumerate(models, 1):
        candidate = checked(model)
        name = getattr(model, "__name__", repr(candidate)) if is_model(candidate) else f"sample {number}"
        named[f"{name} ({number})" if name in named else name] = candidate
    return named


def _common_manifold(x: Any, candidates: list[Any], manifold: Any) -> Manifold:
    models = [each for each in candidates if is_model(each)]
    spaces = {model.manifold if isinstance(model, Model) else model.manifold_of(x) for model in models}
    if manifold is not None:
        spaces.add(as_manifold(manifold))
    if candidates and not spaces:
        spaces.add(default_manifold(x))
    if len(spaces) != 1:
        raise ValueError(
            f"compare needs models on one manifold, but these lie on {sorted(map(repr, spaces))}."
        )
    return spaces.pop()


@tiled_work
def compare(
    x: Any,
    models: Any,
    *,
    manifold: Any = None,
    given: Any = None,
    weights: Any = None,
    counts: Any = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rounding: str | None = None,
    rng: Seed = None,
    progress: Callable[[Any], Iterable[Any]] = iter,
) -> Ranking:
    """Fit and test each model, and rank them by their distance from the law of the data.

    The distance is the squared maximum mean discrepancy, for a sum of Gaussian kernels whose bandwidths
    run from the spread of the data down to the spacing of neighbouring rows. It is estimated without the
    optimism of a fit, so that spare parameters cost something, and an estimate can be negative. If some
    model cannot be sampled, the kernel Stein discrepancy takes its place for all. With `given`, or with
    a law for each row, the measure is the mean energy score, E|X - x| - ½E|X - X′|.

    Parameters
    ----------
    x : array_like
    models : list or dict
        Models, families and arrays of generated samples, on one manifold. A dict gives them names.
    manifold : Manifold, optional
        Needed if all are samples, and these are not Euclidean.
    given, weights, counts, dependence, groups, resolution, rounding, rng
        As for `ksd_test`.
    progress : callable, optional
        Wraps the list of models, as `tqdm` does.

    Returns
    -------
    Ranking
        A family that has no fit to these data is in its `skipped`. If none has, that is an error.

    References
    ----------
    Bounliphone, Belilovsky, Blaschko, Antonoglou and Gretton (2016), A test of relative similarity for
    model selection in generative models, ICLR.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.WrappedCauchy(0, 0.8).sample(300, rng=0)
    >>> ms.compare(x, [ms.VonMises, ms.WrappedCauchy], rng=0).rows[0].name
    'WrappedCauchy'
    """
    streams, named = Streams(rng), _named(models)
    space, stated = (
        _common_manifold(x, list(named.values()), manifold),
        Stated(dependence, groups, resolution, rounding),
    )
    sample = Sample.of(x, space, LEAST_POINTS, weights=weights, counts=counts, given=given)
    contest: Contest | RowContest
    if any(goes_by_rows(x, candidate, given) for candidate in named.values()):
        contest = RowContest(RowData.of(sample, stated), streams)
    else:
        contest = Contest(sample, Observed.of(sample, stated), streams)
    entrants, results, skipped, untested = {}, {}, {}, None
    for name, candidate in progress(list(named.items())):
        try:
            entrant = contest.prepared(candidate)
            results[name] = contest.test(entrant)
        except TooFewStretches as error:
            untested = untested or error.reason
        except ValueError as error:
            skipped[name] = str(error)
            continue
        entrants[name] = entrant
    if not entrants:
        raise ValueError(next(iter(skipped.values())))
    names, found = list(entrants), contest.distances(list(entrants.values()))
    order = np.argsort(found.values, kind="stable").tolist()
    rows = []
    for index in order:
        name, tie = names[index], None if index == order[0] else found.pvalue(index, order[0])
        value, error_of = float(found.values[index]), found.error(index)
        rows.append(Ranked(name, entrants[name], value, results.get(name), error_of, tie))
    closer = Closer(rows[0].name, found.pvalue(0, 1)) if len(rows) == 2 else None
    return Ranking(tuple(rows), skipped, closer, found.measure, found.bandwidths, found.weights, untested)
