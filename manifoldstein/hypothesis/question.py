"""A sample beside a model or a second sample, checked, with what is known of how each came about."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from manifoldstein import constants
from manifoldstein.data.alike import recorded_alike
from manifoldstein.data.dependence import Dependence, TooFewStretches, find_dependence
from manifoldstein.data.notes import about_sample
from manifoldstein.data.observed import Observed, Stated
from manifoldstein.data.recording import Recording
from manifoldstein.data.sample import Sample, was_read
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.stiefel import SpecialOrthogonal
from manifoldstein.hypothesis.results import Result
from manifoldstein.models.family import ModelFamily, as_model_or_family, model_for
from manifoldstein.models.model import Model, adapted
from manifoldstein.models.sampling import SamplingError
from manifoldstein.models.scipy_family import is_scipy_family
from manifoldstein.nulls.choose import Calibration, against_model, against_sample
from manifoldstein.nulls.fit_correction import Fit

AnyResult = TypeVar("AnyResult", bound=Result)


@dataclass(frozen=True)
class Question:
    """Do the rows of `x` follow `other`?"""

    x: Observed
    other: Model | Observed
    n: int  # the rows as they were given
    fit: Fit | None = None
    paired: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def about_model(cls, x: Observed, whole: Sample, model: Model) -> "Question":
        """`whole` is the sample before any replicates were merged."""
        return cls(x, model, len(whole), Fit.of(model, whole), notes=x.notes)

    @property
    def manifold(self) -> Manifold:
        return self.x.sample.manifold

    @property
    def samples(self) -> list[Observed]:
        return [self.x] if isinstance(self.other, Model) else [self.x, self.other]

    @property
    def recordings(self) -> tuple[Recording, ...]:
        return tuple(each.recording for each in self.samples if each.recording)

    def facts(self) -> dict[str, Any]:
        """The fields of a result that say what was tested."""
        facts = {"n": self.n, "manifold": repr(self.manifold), "notes": self.notes}
        if isinstance(self.other, Model):
            return facts | {"against": repr(self.other), "parameters": self.other.parameters}
        return facts | {"against": f"a second sample of {len(self.other.sample)} points", "parameters": {}}

    def changed(self, change: Callable[[Observed], Observed]) -> "Question":
        other = self.other if isinstance(self.other, Model) else change(self.other)
        return replace(self, x=change(self.x), other=other)

    def need_for_draws(self, degree: int) -> str:
        """Why features of this order cannot be tested without the model's draws, if they cannot."""
        if degree == 0:
            return "it is of order 0"
        if self.x.rounded and self.x.rounded.bias > constants.COARSE_BIAS:
            return "the data are coarsely rounded"
        few = len(self.x.sample) < constants.LEAST_WITHOUT_DRAWS
        return f"it has fewer than {constants.LEAST_WITHOUT_DRAWS} points" if few else ""

    def calibrate(self, draws: int, degree: int, resamples: int, rng: np.random.Generator) -> Calibration:
        """With about this many of a model's draws if they can be had, for features of this order."""
        if not isinstance(self.other, Model):
            return against_sample(self.x, self.other, self.paired, resamples, rng)
        model, need = self.other, self.need_for_draws(degree)
        if degree and not model.has_score:
            raise ValueError("A Stein operator needs the model's density or score. Use operator=0.")
        if draws and (need or model.quick_to_draw):
            try:
                return against_model(self.x, model, self.fit, draws, resamples, rng)
            except SamplingError as error:
                if need:
                    raise SamplingError(f"This test needs draws from the model, as {need}. {error}") from None
        return against_model(self.x, model, self.fit, 0, resamples, rng)

    def draws_for_mean(self, least: int) -> int:
        """Enough draws that the model's mean is known better than the data's."""
        n, cheap = len(self.x.sample), isinstance(self.other, Model) and self.other.has_sampler
        return max(least, 2 * n if cheap else min(n, constants.DRAWS[0]))

    def answered(self, test: "Callable[[Question], AnyResult]") -> AnyResult:
        """The test's result. Where the order of the rows is allowed for, it is also tested without."""
        return with_order_checked(self.samples, lambda change: test(self.changed(change)))


def with_order_checked(
    samples: Sequence[Observed], test: Callable[[Callable[[Observed], Observed]], AnyResult]
) -> AnyResult:
    """`test` takes a change to make to each sample. A series is also tested as independent rows."""
    if all(each.dependence.kind != "series" for each in samples):
        return test(lambda each: each)

    def unordered(each: Observed) -> Observed:
        return replace(each, dependence=Dependence()) if each.dependence.kind == "series" else each

    pvalue = test(unordered).pvalue
    if any(each.dependence.too_short for each in samples):
        raise TooFewStretches(pvalue)
    result = test(lambda each: each)
    note = "Rows that are close in order are alike, and were taken as a series."
    note += f" If they are independent, p = {pvalue:.2g}."
    if (pvalue <= 0.05) != (result.pvalue <= 0.05):
        note += " So the verdict at 5% rests on the order of the rows."
    return replace(result, pvalue_if_independent=pvalue, notes=(*result.notes, note))


def is_model(y: Any) -> bool:
    return isinstance(y, Model | ModelFamily | type) or is_scipy_family(y) or adapted(y) is not None


def about_model(x: Any, model: Any, least: int, stated: Stated, **columns: Any) -> Question:
    """Check the inputs of a test against a model or a family. `columns` are those of `Sample.of`."""
    candidate = as_model_or_family(model)
    space = candidate.manifold if isinstance(candidate, Model) else candidate.manifold_of(x)
    sample = Sample.of(x, space, least, **columns)
    return Question.about_model(Observed.of(sample, stated), sample, model_for(sample, candidate))


def default_manifold(x: Any) -> Manifold:
    if was_read(x):
        return as_manifold(x.manifold)
    if hasattr(x, "as_matrix"):
        return SpecialOrthogonal(3)
    if isinstance(x, tuple) or np.ndim(x) not in (1, 2):
        raise ValueError("Say on which manifold these samples lie, with manifold=.")
    return Euclidean(np.shape(x)[1] if np.ndim(x) == 2 else 1)


def _for_each(value: Any, name: str, paired: bool) -> tuple[Any, Any]:
    if paired or value is None:
        return value, value
    if not isinstance(value, tuple) or len(value) != 2:
        raise ValueError(f"For unpaired samples {name} is a tuple: ({name} of x, {name} of y).")
    return value


def _pairs(x: Sample, y: Sample, stated: Stated) -> tuple[Observed, Observed]:
    """Paired samples, with the dependence of their differences."""
    if len(x) != len(y):
        raise ValueError(f"Paired samples need the same number of rows, not {len(x)} and {len(y)}.")
    first, second = Observed.of(x, stated), Observed.of(y, replace(stated, resolution=None))
    if not np.array_equal(first.kept, second.kept):  # type: ignore[arg-type]
        first = Observed.of(x, stated, merge_replicates=False)
        second = Observed.of(y, replace(stated, resolution=None), merge_replicates=False)
    shared = first.dependence
    if shared.kind != "groups" and not x.counted:
        shared = find_dependence(first.sample, stated.dependence, None, second.sample)
    return replace(first, dependence=shared), replace(second, dependence=shared)


def about_either(
    x: Any, y: Any, least: int, stated: Stated, manifold: Any, paired: bool, **columns: Any
) -> Question:
    """Check the inputs of a test whose `y` is a sample, a model or a family."""
    if is_model(y):
        if paired:
            raise ValueError("paired=True needs a second sample, not a model.")
        question = about_model(x, y, least, stated, **columns)
        if manifold is not None and as_manifold(manifold) != question.manifold:
            raise ValueError(f"The model lives on {question.manifold}, not on {manifold}.")
        return question
    space = default_manifold(x) if manifold is None else as_manifold(manifold)
    split = {name: _for_each(value, name, paired) for name, value in columns.items()}
    a, b = (Sample.of(z, space, least, **{k: v[i] for k, v in split.items()}) for i, z in enumerate((x, y)))
    if a.names and b.names and a.names != b.names and sorted(a.names) == sorted(b.names):
        raise ValueError("The two samples have the same columns in different orders. Use y[x.columns].")
    if paired:
        first, second = _pairs(a, b, stated)
    else:
        groups = _for_each(stated.groups, "groups", paired)
        first = Observed.of(a, replace(stated, groups=groups[0]))
        second = Observed.of(b, replace(stated, groups=groups[1], resolution=None, rounding=None))
    notes: list[str] = [about_sample(note, 0, "First sample") for note in first.notes]
    notes += [about_sample(note, 1, "Second sample") for note in second.notes]
    first, second, changed = recorded_alike(first, second)
    notes += ["The samples were rounded differently, which was allowed for."] if changed else []
    return Question(first, second, len(a), paired=paired, notes=tuple(notes))
