"""Exact marginalization of linear coefficients under Gaussian noise."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from trendodds._typing import FloatArray, IntArray, Parameters
from trendodds.data.series import Series
from trendodds.linalg.regression import BayesianRegression
from trendodds.linalg.solver import GaussianSolver
from trendodds.model.model import LinearTerm, Model
from trendodds.terms.base import count_draws
from trendodds.terms.mean.base import Column, is_shared_column
from trendodds.terms.priors import Fixed, Normal, NormalMixture, Prior, SpikeAndSlab

type ConjugatePrior = Normal | NormalMixture | SpikeAndSlab

FIXED_AT_ZERO = Fixed(0)


class ConditionalPosterior(NamedTuple):
    """The posterior of the discrete choices in the coefficients' priors, for each draw of the other parameters."""

    gram_matrix: FloatArray  # (size, size, draw_count), where size is the number of coefficients plus one
    log_normalizer: FloatArray  # (draw_count,)
    log_weights: FloatArray  # (subset_count, component_count, draw_count): log of the prior weight times the integral
    log_integral: FloatArray  # (draw_count,): log of the sum of the weights

    @property
    def component_probabilities(self) -> FloatArray:
        """The posterior of the priors' mixture component, with the shape (component_count, draw_count)."""
        return np.exp(self.log_weights - self.log_integral).sum(axis=0)


class MarginalLikelihood:
    """A `ModelLikelihood` in which each linear coefficient with a conditionally normal prior is integrated out."""

    def __init__(self, model: Model, series: Series) -> None:
        self.model, self.observations = model, model.transform_series(series)
        priors = model.parameter_space.free_priors

        # Two trial draws reveal the columns, and which of them are equal for all draws.
        # The quantiles of a NormalMixture are slow, and it is only the prior of coefficients.
        other_priors = {name: prior for name, prior in priors.items() if not isinstance(prior, NormalMixture)}
        trial = model.parameter_space.transform_prior(
            other_priors, np.repeat([[0.4], [0.6]], len(other_priors), axis=1)
        )
        offsets, columns = self._build_design(trial, model.linear_terms)
        conjugate_priors: dict[str, ConjugatePrior] = {
            name: prior
            for name in columns
            if isinstance(prior := priors.get(name), Normal | NormalMixture | SpikeAndSlab)
        }
        self.sampled_priors: Mapping[str, Prior] = {n: p for n, p in priors.items() if n not in conjugate_priors}
        self.shared_names = [name for name in conjugate_priors if is_shared_column(columns[name])]
        self.varying_names = [name for name in conjugate_priors if name not in self.shared_names]

        self.shared_columns = np.empty((len(series), len(self.shared_names)))
        for index, name in enumerate(self.shared_names):
            self.shared_columns[:, index : index + 1] = columns[name]
        # A coefficient that is fixed at zero adds nothing, so it does not make its term vary.
        constant_names = {*self.shared_names, *(name for name in columns if model.priors[name] == FIXED_AT_ZERO)}
        self.varying_terms, value = list[LinearTerm](), self.observations.series.value
        for term, offset in zip(model.linear_terms, offsets, strict=True):
            if constant_names.issuperset(term.named.names.values()):
                value = (value[:, None] - offset)[:, 0]
            else:
                self.varying_terms.append(term)

        self.regression = self._build_regression(conjugate_priors, value)
        self.reference_residuals = value - self.shared_columns @ self.reference_coefficients[self.shared_indices]

    def compute_log_likelihood(self, theta: Parameters) -> FloatArray:
        """Compute the marginal log likelihood of each draw."""
        posterior = self._condition(theta)
        return posterior.log_integral + posterior.log_normalizer

    def compute_component_probabilities(self, theta: Parameters) -> FloatArray:
        """Compute the posterior of the priors' mixture component, with the shape (component_count, draw_count)."""
        return self._condition(theta).component_probabilities

    def compute_coefficient_means(self, theta: Parameters) -> dict[str, FloatArray]:
        """Compute each draw's conditional posterior means, given its most probable subset of optional coefficients."""
        return self._name_coefficients(self._compute_mean_offsets(self._condition(theta)))

    def sample_coefficients(
        self, theta: Parameters, indices: IntArray, rng: np.random.Generator | None
    ) -> tuple[dict[str, FloatArray], FloatArray]:
        """Sample the coefficients for the selected draws, and compute the full log likelihood at them."""
        posterior, shape = self._condition(theta), (len(self.coefficient_names), len(indices))
        normals = rng.standard_normal(shape) if rng else np.zeros(shape)
        offsets, chi_squared = self._sample_offsets(posterior, indices, normals, rng)
        return self._name_coefficients(offsets), posterior.log_normalizer[indices] - chi_squared / 2

    def _name_coefficients(self, offsets: FloatArray) -> dict[str, FloatArray]:
        return dict(zip(self.coefficient_names, self.reference_coefficients[:, None] + offsets, strict=True))

    def _compute_mean_offsets(self, posterior: ConditionalPosterior) -> FloatArray:
        subsets = posterior.log_weights.argmax(axis=0)
        total = zeros = np.zeros((len(self.coefficient_names), subsets.shape[1]))
        for component, probability in enumerate(posterior.component_probabilities):
            components = np.full(len(probability), component)
            means, _ = self.regression.solve(posterior.gram_matrix, subsets[component], components, zeros)
            total = total + probability * means
        return total

    def _sample_offsets(
        self, posterior: ConditionalPosterior, indices: IntArray, normals: FloatArray, rng: np.random.Generator | None
    ) -> tuple[FloatArray, FloatArray]:
        """Select a subset and a component, and map `normals` to the coefficients minus their reference, and to χ²."""
        log_weights = posterior.log_weights.reshape(-1, len(posterior.log_integral))
        if rng:
            cumulative = np.exp(log_weights - posterior.log_integral).cumsum(axis=0)[:-1]
            cases = (cumulative[:, indices] < rng.random(len(indices))).sum(axis=0)
        else:
            cases = log_weights.argmax(axis=0)[indices]
        subsets, components = np.divmod(cases, posterior.log_weights.shape[1])
        return self.regression.solve(posterior.gram_matrix.take(indices, axis=-1), subsets, components, normals)

    def _build_regression(self, priors: Mapping[str, ConjugatePrior], value: FloatArray) -> BayesianRegression:
        """Order the coefficients, with the optional ones last, and centre them on a reference fit to `value`."""
        sparse_priors = {name: prior for name, prior in priors.items() if isinstance(prior, SpikeAndSlab)}
        optional = {name: prior.probability for name, prior in sparse_priors.items() if not prior.is_certain}
        column_names = self.shared_names + self.varying_names
        self.coefficient_names = [*(name for name in column_names if name not in optional), *optional]
        self.shared_indices = [self.coefficient_names.index(name) for name in self.shared_names]
        order = np.array([*map(column_names.index, self.coefficient_names), len(column_names)])

        mixtures = [prior for prior in priors.values() if isinstance(prior, NormalMixture)]
        log_weights = np.log(mixtures[0].weights if mixtures else [1.0])
        log_weights += sum(np.log(prior.probability) for prior in sparse_priors.values() if prior.is_certain)
        means = np.array([priors[name].mean for name in self.coefficient_names])
        sds = np.empty((len(means), len(log_weights)))
        for index, name in enumerate(self.coefficient_names):
            prior = priors[name]
            sds[index] = prior.sds if isinstance(prior, NormalMixture) else prior.sd

        required_columns = self.shared_columns[:, [name not in optional for name in self.shared_names]]
        self.reference_coefficients = self._fit_reference_coefficients(value, required_columns, means, sds.min(axis=1))
        return BayesianRegression(order, means - self.reference_coefficients, sds, log_weights, [*optional.values()])

    def _fit_reference_coefficients(
        self, value: FloatArray, columns: FloatArray, means: FloatArray, sds: FloatArray
    ) -> FloatArray:
        """Fit the first coefficients by ridge regression. Offsets from that fit avoid catastrophic cancellation."""
        coefficients = means.copy()
        if count := columns.shape[1]:
            sds, noise_sd = sds[:count], self.observations.series.value.std() / 100
            design = np.vstack([columns * sds / noise_sd, np.eye(count)])
            residuals = (value - columns @ coefficients[:count]) / noise_sd
            solution, *_ = np.linalg.lstsq(design, np.append(residuals, np.zeros(count)))
            coefficients[:count] += sds * solution
        return coefficients

    def _build_design(self, theta: Parameters, terms: Sequence[LinearTerm]) -> tuple[list[Column], dict[str, Column]]:
        """Collect the offsets of some terms, and their columns under the model's parameter names."""
        offsets: list[Column] = []
        columns: dict[str, Column] = {}
        series = self.observations.series
        for term in terms:
            offset, term_columns = term.build_design(series.time, theta, series)
            offsets.append(offset)
            columns |= term_columns
        return offsets, columns

    def _build_varying_columns(self, theta: Parameters) -> FloatArray:
        """Build the columns that depend on the draw. The last holds the residuals from the reference fit."""
        offsets, columns = self._build_design(theta, self.varying_terms)
        varying_columns = np.empty((len(self.varying_names) + 1, len(self.reference_residuals), count_draws(theta)))
        residuals = varying_columns[-1]
        residuals[:] = self.reference_residuals[:, None] - sum(offsets)
        for name, column in columns.items():
            if name in self.varying_names:
                varying_columns[self.varying_names.index(name)] = column
                if reference := self.reference_coefficients[self.coefficient_names.index(name)]:
                    residuals -= reference * column
            elif name not in self.coefficient_names:
                residuals -= theta[name] * column
        return varying_columns

    def _condition(self, theta: Parameters) -> ConditionalPosterior:
        solver = self.model.noise_structure.build_gaussian_solver(self.observations, theta)
        if self.varying_terms:
            return self._integrate_coefficients(solver, self.shared_columns, self._build_varying_columns(theta))
        columns = np.concatenate([self.shared_columns, self.reference_residuals[:, None]], axis=1)
        return self._integrate_coefficients(solver, columns, np.empty((0, len(columns), solver.draw_count)))

    def _integrate_coefficients(
        self, solver: GaussianSolver[Any], shared_columns: FloatArray, varying_columns: FloatArray
    ) -> ConditionalPosterior:
        gram_matrix, log_normalizer = solver.compute_gram_matrix(shared_columns, varying_columns)
        log_weights, log_integral = self.regression.integrate(gram_matrix)
        log_normalizer += self.observations.log_jacobian
        return ConditionalPosterior(gram_matrix, log_normalizer, log_weights, log_integral)
