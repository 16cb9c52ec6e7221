"""The subcommand `check`."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import manifoldstein as ms
from manifoldstein.cli.catalogue import REGRESSION, WITH_A_MEAN, regressed, usual_models
from manifoldstein.cli.covariates import Covariate, with_covariates
from manifoldstein.cli.inputs import findings_of, misfit, parts_of, progress_bar, read_one, stated
from manifoldstein.cli.specs import Candidate, Spec, candidate_for
from manifoldstein.data.sample import Sample
from manifoldstein.hypothesis.confidence import estimation_of
from manifoldstein.hypothesis.ranking import Ranked
from manifoldstein.io.data import Data
from manifoldstein.models.estimation import log_likelihood
from manifoldstein.models.family import as_family
from manifoldstein.report.estimates import Estimate, Law
from manifoldstein.report.finding import Finding, Study
from manifoldstein.report.fits import Fit
from manifoldstein.report.places import Places
from manifoldstein.report.words import error_text


def _estimate(data: Data, row: Ranked, candidate: Any) -> Estimate:
    if isinstance(candidate, ms.Model):
        return Estimate()
    estimation = estimation_of(as_family(candidate), row.model)
    if not estimation.constant_known:
        return Estimate(estimation)
    return Estimate(estimation, log_likelihood(row.model, Sample.of(data, data.manifold)))


def _with_confidence(estimate: Estimate, data: Data, family: Any, options: Namespace) -> Estimate:
    try:
        return replace(estimate, confidence=ms.confidence(data, family, **stated(options)))
    except ValueError as error:
        return replace(estimate, why_no_confidence=error_text(error))


def _estimates(
    data: Data, ranking: ms.Ranking, models: dict[str, Any], options: Namespace
) -> dict[str, Estimate]:
    """Regions are for the models that the user named, or else for the closest and the simplest."""
    estimates = {}
    for row in ranking.rows:
        estimate = _estimate(data, row, models[row.name])
        is_wanted = options.model or row is ranking.rows[0] or row.name in WITH_A_MEAN
        if is_wanted and row.result and estimate.estimator:
            estimate = _with_confidence(estimate, data, models[row.name], options)
        estimates[row.name] = estimate
    return estimates


def _fit(
    label: str | None, data: Data, laws: dict[str, Law], models: dict[str, Any], options: Namespace, bar: Any
) -> Fit:
    def counted(items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            yield item
            bar.update()

    ranking = ms.compare(data, models, progress=counted, **stated(options))
    fit, best = Fit(label, data, ranking, laws, _estimates(data, ranking, models, options)), ranking.rows[0]
    if best.result and (fit.is_rejected or options.report):
        return replace(
            fit, places=Places(data, misfit(data, best.model, **stated(options)), str(laws[best.name]))
        )
    return fit


def _candidates(data: Data, specs: list[Spec], given: list[str]) -> list[Candidate]:
    if not specs:
        names = [REGRESSION, regressed(data.manifold)] if given else usual_models(data.manifold)
        specs = list(map(Spec.of, names))
    return [candidate_for(spec, data, given) for spec in specs]


def check(options: Namespace) -> Study:
    specs = list(map(Spec.of, options.model or []))
    covariates = list(map(Covariate.of, options.given.split(","))) if options.given else []
    columns = [covariate.column for covariate in covariates]
    columns += [name for spec in specs for names in spec.columns.values() for name in names]
    readings = read_one(options, columns, options.length)
    given, parts = list(readings[0].given_names[: len(covariates)]), parts_of(readings)
    candidates = {data.manifold: _candidates(data, specs, given) for data in readings}

    def find(label: str | None, part: Data) -> Finding:
        values = {} if part.given is None else dict(zip(columns, part.given.T, strict=True))
        laws = {each.law.name: each.law for each in candidates[part.manifold]}
        models = {each.law.name: each.build(part, values) for each in candidates[part.manifold]}
        return _fit(label, with_covariates(part, covariates), laws, models, options, bar)

    with progress_bar(sum(len(candidates[part.manifold]) for _, part in parts), "model") as bar:
        return Study("Do the models fit?", readings, findings_of(parts, find))
