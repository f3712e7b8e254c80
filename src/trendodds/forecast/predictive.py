"""Posterior predictive paths of one fit."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import batched, islice

import numpy as np

from trendodds._rng import make_rng
from trendodds._typing import FloatArray
from trendodds.data.annual_means import TimedValues, compute_annual_means
from trendodds.data.calendar import get_year
from trendodds.data.sampling import (
    build_time_grid,
    count_replicates,
    get_regular_step,
    group_times_by_year,
    is_sub_annual,
)
from trendodds.errors import InputError
from trendodds.forecast.events import remove_outliers
from trendodds.inference.fit import Fit
from trendodds.inference.target import BATCH_MULTIPLE
from trendodds.linalg.solver import count_groups_per_block
from trendodds.model.noise import CountNoise
from trendodds.terms.registry import get_tag

type PathBlocks = Iterator[TimedValues]  # consecutive time ranges, with values of shape (time_count, path_count)

MAX_ARRAY_SIZE = 4_000_000  # of rows × paths, so a long series gets fewer paths
MIN_PATH_COUNT = 96
DENSE_DRAW_COUNT = 128  # each dense covariance is factorized once for several paths
MIN_TREND_TIME_SCALE = 0.05  # of the span


class PosteriorPredictive:
    """Simulates paths in the unit of the data. Each path uses one posterior draw, and continues its noise.

    Parameters
    ----------
    fit : Fit
        The posterior of one variant.
    stream_label : str
        Selects the random stream. Equal fits and labels give equal paths.
    path_count : int, optional
        The default is one path for each draw, or fewer for a long series.
    thresholds : sequence of float, optional
        Values that the paths must be able to reach, if the model's bounds are only assumed.

    Attributes
    ----------
    series : Series
        The data without probable outliers and at the last exposure, which is the past of every path.
    observations : Observations
        The data as fitted.
    """

    def __init__(
        self, fit: Fit, stream_label: str, path_count: int | None = None, thresholds: Sequence[float] = ()
    ) -> None:
        if fit.model.is_bare_likelihood:
            raise InputError(
                f"The model '{fit.name}' is a likelihood with no curve, so it makes no predictions. "
                "Leave it out, or make it the noise of a curve: Model(curve, noise=Likelihood(…)).",
                "invalid_model",
            )
        self.model, self.series, self.observations = (
            fit.model,
            remove_outliers(fit).get_target(fit.model.target_member),
            fit.model.transform_series(fit.series),
        )
        self.bounds = fit.model.bounds.admit_thresholds(thresholds)
        self.rng = make_rng(fit.seed, fit.name, stream_label)
        self.path_count = min(path_count or fit.draw_count, count_affordable_paths(fit))
        draws = fit.get_first_draws(DENSE_DRAW_COUNT if fit.model.is_dense else self.path_count)
        indices = np.arange(self.path_count)
        self.theta = {name: values[indices % len(values)] for name, values in draws.items()}
        if not all(map(get_tag, self.model.curves)):
            self._check_curve_is_pointwise()
        curves = zip(self.model.curves, self.model.parameter_space.named_terms, strict=False)
        continuations = {
            curve: curve.sample_continuation(named.select_parameters(self.theta), self.rng) for curve, named in curves
        }
        self.continuations = {curve: each for curve, each in continuations.items() if each}

    @cached_property
    def residuals(self) -> FloatArray:
        """The transformed observations minus each path's mean function. For counts, sampled log rates stand in."""
        residuals = self.model.compute_residuals(self.observations, self.theta)
        if self.model.count_term:
            process = self.model.build_noise_process(self.observations, self.theta)
            assert isinstance(process, CountNoise)
            return process.sample_past_noise(residuals, self.rng)
        return residuals

    def sample_level(self, times: FloatArray, *, differentiable_only: bool = False) -> FloatArray:
        """Sample the underlying level: the trend curves plus the latent processes that belong to the trend."""
        level = self._evaluate_mean(times, trend_only=True, differentiable_only=differentiable_only)
        latent_terms = [
            named for named in self.model.parameter_space.named_terms if named.term in self.model.latent_terms
        ]
        traits = [term.traits for term, _ in latent_terms]
        trend_indices = [
            index
            for index, each in enumerate(traits)
            if each.component == "trend" and (each.is_differentiable or not differentiable_only)
        ]
        smooth_indices = [index for index, each in enumerate(traits) if each.time_scale_parameter]
        # A smooth stationary process is the trend if there is no other. If slow, it can also mimic a stochastic slope.
        includes_smooth = np.full(
            self.path_count, all(curve.traits.trend_shape == "none" for curve in self.model.curves)
        )
        if any(each.trend_shape == "stochastic" for each in traits):
            for (_, names), each in zip(latent_terms, traits, strict=True):
                if each.time_scale_parameter:
                    time_scale = self.theta[names[each.time_scale_parameter]]
                    includes_smooth |= time_scale > MIN_TREND_TIME_SCALE * self.series.span
        for indices, is_applicable in (
            (trend_indices, ~includes_smooth),
            (sorted(trend_indices + smooth_indices), includes_smooth),
        ):
            if indices and is_applicable.any():
                solver = self.model.noise_structure.build_gaussian_solver(self.observations, self.theta)
                level += np.where(
                    is_applicable, solver.sample_components(indices, self.residuals, times, self.rng), 0.0
                )
        return self.bounds.clip_values(self.model.transform.apply_inverse(level))

    def sample_observations(self, times: FloatArray) -> PathBlocks:
        """Sample future observations, including the season and the noise."""
        return self._sample_group_means(times, list(times[:, None]))

    def sample_replicate_means(self, times: FloatArray) -> PathBlocks:
        """Sample the mean of the replicate observations at each future time."""
        return self._sample_group_means(times, list(times[:, None]), count_replicates(self.series))

    def sample_annual_means(self, until: float) -> PathBlocks:
        """Sample the annual means that follow `get_complete_annual_means`, up to the first at or past `until`."""
        series = self.series
        if not is_sub_annual(series):
            yield from self.sample_replicate_means(build_time_grid(series, series.end, until))
            return
        mid_years, (current_times, *later_times) = group_times_by_year(series, until)
        is_elapsed = current_times <= series.end + get_regular_step(series) / 2
        time_groups = [times for times in (current_times[~is_elapsed], *later_times) if len(times)]
        future_mid_years = mid_years[1:] if is_elapsed.all() else mid_years
        blocks = self._sample_group_means(future_mid_years, time_groups, count_replicates(series))
        if not is_elapsed.all():
            times, means = next(blocks)
            elapsed_fraction, elapsed_mean = is_elapsed.mean(), self._estimate_elapsed_mean(current_times[is_elapsed])
            means[0] = elapsed_fraction * elapsed_mean + (1 - elapsed_fraction) * means[0]
            yield TimedValues(times, means)
        elif mid_years[0] not in compute_annual_means(series).times:
            yield TimedValues(mid_years[:1], self._estimate_elapsed_mean(current_times)[None])
        yield from blocks

    def get_complete_annual_means(self) -> TimedValues:
        """Return the observed annual means, without a last year that has not ended."""
        series, means = self.series, compute_annual_means(self.series)
        if not is_sub_annual(series):
            return means
        has_ended = means.times < get_year(build_time_grid(series, series.end, series.end + 1)[:1])
        return TimedValues(means.times[has_ended], means.values[has_ended])

    def _check_curve_is_pointwise(self) -> None:
        """Reject a curve that uses t[0] or t.mean(): it fits the data, but is a different curve at other times."""
        series, theta = self.observations.series, {name: values[:2] for name, values in self.theta.items()}
        whole = self.model.mean(series.time, theta)
        in_halves = np.vstack([self.model.mean(half, theta) for half in np.array_split(series.time, 2)])
        if (abs(in_halves - whole) > 1e-6 * series.value.std() + 1e-12 * abs(whole)).any():
            raise InputError(
                f"The curve of '{self.model.name}' at one time depends on the other times that it is given, so it "
                "cannot be extrapolated. Write a fixed number in place of t[0], t.mean() or the like.",
                "invalid_model",
            )

    def _evaluate_mean(
        self, times: FloatArray, *, trend_only: bool = False, differentiable_only: bool = False
    ) -> FloatArray:
        values = self.model.mean(times, self.theta, trend_only=trend_only, differentiable_only=differentiable_only)
        for curve, continuation in self.continuations.items():
            if (curve.trend or not trend_only) and (curve.traits.is_differentiable or not differentiable_only):
                values += continuation(times[:, None]) * (curve.membership.weight if curve.membership else 1)
        if np.isnan(values.min()):
            first_time = self.series.format_time(times[np.isnan(values).any(axis=1)][0])
            message = f"The curve of '{self.model.name}' is NaN at {first_time}. Define it there, or shorten `horizon`."
            raise InputError(message, "invalid_model")
        return values

    def _estimate_elapsed_mean(self, elapsed_times: FloatArray) -> FloatArray:
        """Estimate the mean over the elapsed part of the last year. The mean function corrects for missing times."""
        series = self.series
        in_last_year = get_year(series.time) == get_year(series.time[-1:])

        def average_curve(times: FloatArray) -> FloatArray:
            return self.model.transform.apply_inverse(self.model.mean(times, self.theta)).mean(axis=0)

        observed_times = series.time[in_last_year]
        all_times = elapsed_times if len(elapsed_times) else observed_times
        return series.value[in_last_year].mean() + average_curve(all_times) - average_curve(observed_times)

    def _sample_group_means(
        self, group_times: FloatArray, time_groups: Sequence[FloatArray], replicate_count: int = 1
    ) -> PathBlocks:
        """Sample the mean of the observations in each group of future times, and place it at `group_times`."""
        if not time_groups:
            return
        if replicate_count > 1:
            time_groups = [np.repeat(times, replicate_count) for times in time_groups]
        # The mean of Gaussian noise takes one draw, unless a nonlinear transform applies before the averaging.
        is_linear = self.model.transform.is_linear and self.model.is_gaussian
        noise_groups = time_groups if is_linear else list(np.concatenate(time_groups)[:, None])
        process = self.model.build_noise_process(self.observations, self.theta)
        noise = process.sample_forecast(self.residuals, noise_groups, self.rng)
        for block in batched(
            range(len(time_groups)), count_groups_per_block(time_groups, self.path_count), strict=False
        ):
            block_groups = [time_groups[index] for index in block]
            values = self._evaluate_mean(np.concatenate(block_groups))
            if not is_linear:
                values += np.array(list(islice(noise, len(values))))
                values = self.model.sample_responses(values, self.theta, self.rng)
            means = values
            if len(values) > len(block):
                boundaries = np.cumsum([len(times) for times in block_groups])[:-1]
                means = np.array([group.mean(axis=0) for group in np.split(values, boundaries)])
            if is_linear:
                means += np.array(list(islice(noise, len(block))))
            yield TimedValues(group_times[list(block)], self.bounds.clip_values(means))


def build_predictives(
    fit: Fit, stream_label: str, path_count: int | None = None, thresholds: Sequence[float] = ()
) -> list[PosteriorPredictive]:
    """Build the predictive of each variant of a fit that gets any paths."""
    return [PosteriorPredictive(each, stream_label, count, thresholds) for each, count in divide_draws(fit, path_count)]


def divide_draws(fit: Fit, path_count: int | None) -> list[tuple[Fit, int]]:
    """Divide the paths among the variants of a fit, in proportion to their probabilities."""
    total_count = min(path_count or fit.draw_count, count_affordable_paths(fit))
    boundaries = np.rint(total_count * np.cumsum([probability for _, probability in fit.variants])).astype(int)
    return [
        (variant.fit, count)
        for variant, count in zip(fit.variants, np.diff(boundaries, prepend=0).tolist(), strict=True)
        if count
    ]


def count_affordable_paths(fit: Fit) -> int:
    """Count the draws that can be simulated over the whole series within the memory limit."""
    affordable_count = MAX_ARRAY_SIZE // len(fit.series) // BATCH_MULTIPLE * BATCH_MULTIPLE
    return min(max(affordable_count, MIN_PATH_COUNT), fit.draw_count)


def concatenate_paths(forecasts: Sequence[TimedValues]) -> TimedValues:
    """Join sets of paths at the same times."""
    return TimedValues(forecasts[0].times, np.hstack([forecast.values for forecast in forecasts]))


def concatenate_blocks(blocks: Iterable[TimedValues]) -> TimedValues:
    """Join consecutive blocks along time."""
    times, values = zip(*blocks, strict=True)
    return TimedValues(np.concatenate(times), np.concatenate(values))
