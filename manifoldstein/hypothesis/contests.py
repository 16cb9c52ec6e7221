"""How `compare` prepares, tests and ranks its entrants: laws for all rows and samples, or laws by row."""

from dataclasses import dataclass
from typing import Any

from manifoldstein.data.alike import recorded_alike
from manifoldstein.data.observed import Observed, Stated
from manifoldstein.data.sample import Sample
from manifoldstein.hypothesis.distances import Distances
from manifoldstein.hypothesis.energy import energy_scores
from manifoldstein.hypothesis.ksd import LEAST_POINTS, default_ksd_test
from manifoldstein.hypothesis.mmd import default_mmd_test
from manifoldstein.hypothesis.question import Question, is_model
from manifoldstein.hypothesis.results import KernelResult
from manifoldstein.hypothesis.row_result import RowResult
from manifoldstein.hypothesis.row_test import RowData, row_test
from manifoldstein.models.conditional.shared import by_row
from manifoldstein.models.family import model_for
from manifoldstein.models.model import Model
from manifoldstein.streams import Streams


@dataclass(frozen=True)
class Contest:
    sample: Sample
    observed: Observed
    streams: Streams

    def prepared(self, candidate: Any) -> Any:
        """The model, as given or as fitted, or the generated sample."""
        return model_for(self.sample, candidate) if is_model(candidate) else candidate

    def _question(self, entrant: Any) -> Question:
        if isinstance(entrant, Model):
            return Question.about_model(self.observed, self.sample, entrant)
        generated = Observed.of(Sample.of(entrant, self.sample.manifold, 2 * LEAST_POINTS), Stated())
        return Question(self.observed, generated, len(self.sample), notes=self.observed.notes)

    def test(self, entrant: Any) -> KernelResult:
        question = self._question(entrant)
        if isinstance(question.other, Model):
            return default_ksd_test(question, None, self.streams)
        first, second, _ = recorded_alike(question.x, question.other)
        return default_mmd_test(Question(first, second, question.n, notes=question.notes), self.streams)

    def distances(self, entrants: list[Any]) -> Distances:
        return Distances.of(list(map(self._question, entrants)), self.streams)


@dataclass(frozen=True)
class RowContest:
    data: RowData
    streams: Streams

    def prepared(self, candidate: Any) -> Model:
        if not is_model(candidate):
            raise ValueError("A sample has no law for each row. Give draws for each row as an Ensemble.")
        model = model_for(self.data.observed.sample, candidate)
        if not (model.has_sampler or model.has_log_density):
            raise ValueError("A model with only a score has no energy score. Test it with ksd_test.")
        return model

    def test(self, entrant: Model) -> RowResult:
        return row_test(self.data, entrant, None, self.streams)

    def distances(self, entrants: list[Model]) -> Distances:
        return energy_scores(self.data, list(map(by_row, entrants)), self.streams)
