"""The marginal likelihood of a count model."""

from typing import NamedTuple, override

import numpy as np

from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series
from trendodds.model.laplace import LaplaceApproximation, PseudoObservations
from trendodds.model.marginal import ConditionalPosterior, MarginalLikelihood
from trendodds.model.model import Model

# Near zero counts the posterior has a heavier tail than its approximation, so some proposals are wider.
WIDE_PROBABILITY = 0.1
WIDE_SCALE = 2.0
ROWS_PER_PARTICLE = 30
MAX_PARTICLE_COUNT = 32


class CountPosterior(NamedTuple):
    """The approximate posterior of the coefficients and the log rates, for each draw of the other parameters."""

    approximation: LaplaceApproximation
    coefficients: ConditionalPosterior
    columns: FloatArray  # the varying columns; the last holds the pseudo-observations minus the reference fit


class CountLikelihood(MarginalLikelihood):
    """Integrates the coefficients and the latent processes by Laplace's method. `propose_coefficients` corrects it."""

    def __init__(self, model: Model, series: Series) -> None:
        super().__init__(model, series)
        self.start = self.observations.series.value[:, None]
        # The mode at the centre of the priors is a closer first guess, which saves iterations.
        centre = model.parameter_space.transform_prior(self.sampled_priors, np.full((1, len(self.sampled_priors)), 0.5))
        mode = self._approximate(centre).approximation.mode
        self.start = np.where(np.isfinite(mode), mode.clip(self.start.min() - 5, self.start.max()), self.start)

    def propose_coefficients(
        self, theta: Parameters, rng: np.random.Generator
    ) -> tuple[dict[str, FloatArray], FloatArray]:
        """Sample the coefficients for each draw, with the log weights that make the evidence and posterior exact."""
        approximation, posterior, columns = self._approximate(theta)
        draw_count, row_count = columns.shape[-1], len(self.start)
        scales = np.where(rng.random(draw_count) < WIDE_PROBABILITY, WIDE_SCALE, 1.0)
        normals = scales * rng.standard_normal((len(self.coefficient_names), draw_count))
        offsets, _ = self._sample_offsets(posterior, np.arange(draw_count), normals, rng)
        log_wide_ratio = (1 - WIDE_SCALE**-2) * (normals**2).sum(axis=0) / 2 - len(normals) * np.log(WIDE_SCALE)
        log_proposal_ratio = np.logaddexp(np.log1p(-WIDE_PROBABILITY), np.log(WIDE_PROBABILITY) + log_wide_ratio)
        has_noise = len(self.model.noise_terms) > 1
        particle_count = min(1 + row_count // ROWS_PER_PARTICLE, MAX_PARTICLE_COUNT) if has_noise else 1
        _, log_weights = approximation.sample_log_rates(self._subtract_offsets(columns, offsets), particle_count, rng)
        return self._name_coefficients(offsets), log_weights - log_proposal_ratio

    @override
    def _condition(self, theta: Parameters) -> ConditionalPosterior:
        approximation, posterior, _ = self._approximate(theta)
        return posterior._replace(log_normalizer=approximation.correct_log_density(posterior.log_normalizer))

    def _approximate(self, theta: Parameters) -> CountPosterior:
        noise, columns = self.model.noise_structure, self._build_varying_columns(theta)
        reference_fit, posteriors = self.observations.series.value[:, None] - columns[-1], []

        def subtract_mean(pseudo: PseudoObservations) -> FloatArray:
            columns[-1] = pseudo.values - reference_fit
            posteriors.append(self._integrate_coefficients(pseudo.solver, self.shared_columns, columns))
            return self._subtract_offsets(columns, self._compute_mean_offsets(posteriors[-1]))

        data = noise.build_count_data(self.observations, theta)
        solver = noise.build_gaussian_solver(self.observations, theta)
        approximation = LaplaceApproximation(data, solver, self.start, subtract_mean)
        return CountPosterior(approximation, posteriors[-1], columns)

    def _subtract_offsets(self, columns: FloatArray, offsets: FloatArray) -> FloatArray:
        """Compute the residuals at coefficients that differ from the reference by `offsets`."""
        residuals = columns[-1] - self.shared_columns @ offsets[self.shared_indices]
        for name, column in zip(self.varying_names, columns, strict=False):
            residuals -= column * offsets[self.coefficient_names.index(name)]
        return residuals
