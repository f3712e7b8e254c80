"""Model selection on a validation period, and one test on the remaining data."""

import html
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Unpack

import numpy as np
import pandas as pd

from trendodds._arguments import check_choice, split_names
from trendodds._parallel import Jobs, ProgressCallback, run_tasks
from trendodds._typing import FloatArray
from trendodds.comparison.harmonics import count_identifiable_harmonics
from trendodds.comparison.settings import CompareSettings, ComparisonConfig, ModelsLike
from trendodds.data.calendar import TimeLike
from trendodds.data.series import Series, SeriesLike
from trendodds.diagnostics.residuals import compute_residuals
from trendodds.errors import InputError
from trendodds.forecast.predictive import PosteriorPredictive
from trendodds.inference.variants import fit_mixture
from trendodds.model.mixture import ModelMixture
from trendodds.model.model import Model
from trendodds.studies.point_estimates import PointFit, least_squares

DEFAULT_POLYNOMIALS = ("line", "quadratic", "cubic", "quartic")
TRAINING_FRACTION = 0.6


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """The scores of a split into training, validation and test periods.

    Attributes
    ----------
    series : Series
        The data.
    method : {"least-squares", "bayes"}
        How the models were fitted.
    train_end, validation_end : float
        Time of the last observation in each period.
    scores : pandas.DataFrame
        By model: train_rmse and validation_rmse and, for least squares, aic and bic.
    predictions : pandas.DataFrame
        Each model's prediction from the training period, by time, up to `validation_end`.
    chosen : str
        The model with the lowest validation error.
    test_prediction : pandas.Series
        Its prediction of the test period, after refitting on training and validation data.
    test_rmse : float or None
        The error of that prediction. None if the test period is empty.
    full_fits : dict
        For least squares, each model fitted to the whole series.
    """

    series: Series
    method: str
    train_end: float
    validation_end: float
    scores: pd.DataFrame
    predictions: pd.DataFrame
    chosen: str
    test_prediction: pd.Series
    test_rmse: float | None
    full_fits: dict[str, PointFit]

    def table(self) -> pd.DataFrame:
        """Return `scores`."""
        return self.scores

    @property
    def conclusion(self) -> str:
        """The chosen model and its test error, in words."""
        if self.test_rmse is None:
            return f"Validation chooses {self.chosen}. No data are left for a test."
        rmse = f"{self.test_rmse:.3g} {self.series.unit}".rstrip()
        return f"Validation chooses {self.chosen}. Refitted and tested once, its RMSE is {rmse}."

    def __repr__(self) -> str:
        return f"{self.scores.to_string(float_format='{:.5g}'.format)}\n{self.conclusion}"

    def _repr_html_(self) -> str:
        return f"{self.scores.to_html(float_format='{:.5g}'.format)}<p>{html.escape(self.conclusion)}</p>"


def validate(
    series: SeriesLike,
    models: ModelsLike = None,
    *,
    train_until: TimeLike | None = None,
    validate_until: TimeLike | None = None,
    method: Literal["least-squares", "bayes"] = "least-squares",
    jobs: Jobs = 1,
    progress: ProgressCallback | None = None,
    **settings: Unpack[CompareSettings],
) -> Validation:
    """Fit on a training period, choose a model on a validation period, then refit it and test it on the rest.

    Parameters
    ----------
    series, models, jobs, **settings
        As in `compare`. For least squares, the default models are the polynomials of degree 1 to 4, with one annual
        harmonic if the sampling resolves it.
    train_until : int, float, str or datetime.date, optional
        End of the training period. The default is 60% of the span.
    validate_until : int, float, str or datetime.date, optional
        End of the validation period. The default halves the remaining observations.
    method : {"least-squares", "bayes"}, default "least-squares"
        "bayes" scores the posterior predictive mean.
    progress : callable, optional
        Called with the finished and the total number of fits.

    Returns
    -------
    Validation
        The errors of each model, and the test error of the chosen one.
    """
    check_choice("`method`", method, ("least-squares", "bayes"))
    config = ComparisonConfig.from_settings(models, settings)
    series = config.read_series(series)
    training = series.between(
        end=series.start + TRAINING_FRACTION * series.span if train_until is None else train_until
    )
    if validate_until is None:
        validate_until = float(series.time[(len(training) + len(series)) // 2 - 1])
    development = series.between(end=validate_until)  # the training and the validation period
    if len(development) <= len(training):
        raise InputError(
            f"No observations lie between the end of training, {series.format_time(training.end)}, and that of "
            "validation. Give a `validate_until` later than `train_until`, and inside the series.",
            "insufficient_data",
        )
    if method == "least-squares":
        config = _configure_least_squares(config.disable_automatic_terms(), training)
    predict = _predict_by_least_squares if method == "least-squares" else partial(_predict_by_posterior_mean, config)

    candidates = config.bind_candidates(training)
    tasks = [partial(predict, mixture, candidates.series, development.time) for mixture in candidates.mixtures]
    names = [mixture.name for mixture in candidates.mixtures]
    predictions = pd.DataFrame(dict(zip(names, run_tasks(tasks, jobs, progress), strict=True)), development.time)
    exposure = np.ones(len(series)) if series.exposure is None else series.exposure
    predictions = predictions.mul(exposure[: len(development)], axis=0)
    squared_errors = predictions.sub(development.value, axis=0) ** 2
    scores = pd.DataFrame(
        {
            "train_rmse": squared_errors.iloc[: len(training)].mean() ** 0.5,
            "validation_rmse": squared_errors.iloc[len(training) :].mean() ** 0.5,
        }
    ).rename_axis("model")
    chosen = str(scores["validation_rmse"].idxmin())

    refit = config.bind_candidates(development)
    prediction = exposure * predict(
        next(mixture for mixture in refit.mixtures if mixture.name == chosen), refit.series, series.time
    )
    test_prediction = pd.Series(prediction, series.time, name=chosen).iloc[len(development) :]
    test_errors = (prediction - series.value)[len(development) :]
    test_rmse = float(np.sqrt(np.mean(test_errors**2))) if len(test_errors) else None

    full_fits = {}
    if method == "least-squares":
        training_fits = [least_squares(training, model) for model in candidates.models]
        scores = scores.assign(aic=[fit.aic for fit in training_fits], bic=[fit.bic for fit in training_fits])
        full_fits = {model.name: least_squares(series, model) for model in config.bind_candidates(series).models}
    return Validation(
        series,
        method,
        training.end,
        development.end,
        scores,
        predictions,
        chosen,
        test_prediction,
        test_rmse,
        full_fits,
    )


def _configure_least_squares(config: ComparisonConfig, training: Series) -> ComparisonConfig:
    if config.noise not in (None, "white") or config.robust or config.family not in ("auto", "gaussian"):
        message = 'Least squares has white noise only. Omit `noise`, `family` and `robust`, or use `method="bayes"`.'
        raise InputError(message, "conflicting_arguments")
    models = DEFAULT_POLYNOMIALS if config.models is None else config.models
    if all(isinstance(model, Model) for model in split_names(models)):
        return replace(config, average="none")
    harmonics = min(count_identifiable_harmonics(training), 1) if config.harmonics is None else config.harmonics
    return replace(config, models=models, noise="white", harmonics=harmonics, average="none")


def _predict_by_least_squares(mixture: ModelMixture, series: Series, times: FloatArray) -> FloatArray:
    (model,) = mixture.variants
    if any(term.traits.is_structural for term in model.latent_terms):
        raise InputError(
            f"'{model.name}' has no least-squares fit. Omit it, or use `method=\"bayes\"`.", "invalid_model"
        )
    return least_squares(series, model).predict(times)


def _predict_by_posterior_mean(
    config: ComparisonConfig, mixture: ModelMixture, series: Series, times: FloatArray
) -> FloatArray:
    """Return the mean curve within the observed range, and the mean forecast after it, per unit of exposure."""
    fit, is_future = fit_mixture(mixture, series, config.seed, config.sampler), times > series.observed.end
    predictive = PosteriorPredictive(fit, "validation")
    fitted = fit.model.transform.apply_inverse(np.interp(times[~is_future], series.time, compute_residuals(fit).curve))
    forecasts = [values.mean(axis=1) for _, values in predictive.sample_observations(times[is_future])]
    return np.concatenate([fitted, *forecasts]) / (1.0 if series.exposure is None else series.exposure[-1])
