"""A question about a law for each row, for tests whose features are those of the points themselves."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.rows import Rows
from manifoldstein.hypothesis.question import Question
from manifoldstein.hypothesis.row_pass import RowPass
from manifoldstein.hypothesis.row_test import RowData, allowances, source_for
from manifoldstein.models.conditional.laws import RowLaws
from manifoldstein.nulls.beside_rivals import beside_rivals, with_fit
from manifoldstein.nulls.choose import Calibration
from manifoldstein.streams import Streams

MOST_COPIES = 24


@dataclass(frozen=True, kw_only=True)
class RowQuestion(Question):
    origins: Array | None
    words: list[str]  # what the null allows for
    other_fit: float

    @classmethod
    def of(cls, data: RowData, laws: RowLaws, streams: Streams) -> "RowQuestion":
        """The order of the rows is read from their residuals."""
        sample = data.observed.sample
        measured = RowPass.of(sample, source_for(data, laws, 0, streams), data.blocks(streams("blocks")))
        plain = Question.about_model(data.in_order(*measured.sequences()), sample, laws)
        words, other_fit = allowances(plain, measured)
        notes = (*plain.notes, *laws.unchecked(has_draws=True))
        return cls(
            plain.x,
            laws,
            plain.n,
            plain.fit,
            notes=notes,
            origins=data.origins,
            words=words,
            other_fit=other_fit,
        )

    def calibrate(self, draws: int, degree: int, resamples: int, rng: np.random.Generator) -> Calibration:
        laws, sample, recording = cast(RowLaws, self.other), self.x.sample, self.x.recording
        copies = int(min(np.clip(draws // self.n, 3, MOST_COPIES), laws.most_copies))
        rows = Rows(
            sample.points, np.arange(self.n) if self.origins is None else self.origins, given=sample.given
        )
        rivals = laws.draw_like(rows, copies, rng)
        if recording:
            rivals, sample = recording.apply(rivals, rng), sample.mapped(recording.tidy, sample.manifold)
        rivals = rivals.reshape(copies, *rows.points.shape)
        calibration = beside_rivals(replace(self.x, sample=sample), rivals, resamples, rng)
        if self.fit:
            centres = sum(
                laws.sensitivity_of(replace(rows, points=each)) for each in (sample.points, *rivals)
            )
            tolerance = self.fit.family.rank_tolerance
            calibration = with_fit(
                calibration,
                laws.sensitivity_of,
                np.asarray(centres) / (copies + 1),
                tolerance,
                self.other_fit,
            )
        return replace(calibration, description="; ".join([calibration.description, *self.words]))
