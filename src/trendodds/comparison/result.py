"""The result of a comparison."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from trendodds._arguments import (
    as_list,
    check_choice,
    check_type,
)
from trendodds._frozen import FrozenDict
from trendodds._parallel import Jobs, run_tasks
from trendodds.comparison.aggregation import describe_aggregation
from trendodds.comparison.family import check_common_measure
from trendodds.comparison.findings import (
    describe_findings,
    describe_season,
    sum_sharing_probabilities,
    sum_transform_probabilities,
    tabulate_events,
)
from trendodds.comparison.harmonics import HarmonicSelection
from trendodds.comparison.leave_future_out import resolve_lead, score_leave_future_out
from trendodds.comparison.posteriors import AveragedPosteriors
from trendodds.comparison.scores import SCORE_NAMES, Scores, describe_scores, parse_score_kinds
from trendodds.comparison.settings import update_weights
from trendodds.comparison.verdict import Verdict, build_verdict
from trendodds.data.series import Series
from trendodds.diagnostics import checks
from trendodds.diagnostics.checks import Diagnostic
from trendodds.diagnostics.leave_one_out import score_leave_one_out
from trendodds.errors import InputError
from trendodds.forecast.average import CrossingCache, ModelAverage
from trendodds.forecast.conditions import Paths
from trendodds.forecast.crossing import Crossing
from trendodds.forecast.distribution import Distribution, pool_samples
from trendodds.inference.fit import Fit, WeightedFit
from trendodds.model.model import Model

MIN_REPORTED_PROBABILITY = 0.1  # a model with at least this has its priors checked and its change points reported


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Comparison(AveragedPosteriors):
    """Immutable fits of one series, with their posterior probabilities. `result["line"]` is one fit.

    Parameters
    ----------
    fits : Fit or iterable of Fit
        Fits of the same observations, with distinct names.
    weights : dict, optional
        Prior weights by model name. A model that is not named has the weight 1.
    season : HarmonicSelection, optional
        The selection of the number of harmonics, if there was one.
    crossing_cache : dict, optional
        Crossing times that are already computed, as in a saved result.
    fit_warnings : sequence of Diagnostic, optional
        Warnings that are already computed, as in a saved result.
    selection_notes : sequence of str, optional
        Remarks on the choice of models.
    stacking_weights : dict, optional
        Weights that replace the posterior probabilities, as `reweighted("stacking")` finds them.
    scores : sequence of Scores, optional
        Cross-validations that are already computed.
    """

    fits: Mapping[str, Fit]
    weights: Mapping[str, float]
    season: HarmonicSelection | None
    selection_notes: tuple[str, ...]
    stacking_weights: Mapping[str, float] | None
    score_cache: dict[tuple[str, float], Scores]

    def __init__(
        self,
        fits: Fit | Iterable[Fit],
        weights: Mapping[str, float] | None = None,
        season: HarmonicSelection | None = None,
        *,
        crossing_cache: CrossingCache | None = None,
        fit_warnings: Sequence[Diagnostic] | None = None,
        selection_notes: Sequence[str] = (),
        stacking_weights: Mapping[str, float] | None = None,
        scores: Iterable[Scores] = (),
    ) -> None:
        by_name = _index_fits(as_list(fits))
        check_type("season", season, HarmonicSelection | None, "the season of another comparison")
        weights = FrozenDict(update_weights(dict.fromkeys(by_name, 1.0), weights))
        vars(self).update(
            fits=by_name, weights=weights, season=season, selection_notes=tuple(map(str, as_list(selection_notes)))
        )
        if stacking_weights is not None:
            stacking_weights = update_weights(dict.fromkeys(by_name, 0.0), stacking_weights)
        for each in (scores := as_list(scores)):
            check_type("scores", each, Scores, "results of the method scores")
        vars(self).update(
            stacking_weights=stacking_weights, score_cache={(each.kind, each.lead): each for each in scores}
        )
        vars(self).update(average=ModelAverage(by_name, self.probabilities, dict(crossing_cache or {})))
        if fit_warnings is not None:
            vars(self).update(fit_warnings=tuple(fit_warnings))

    def __iter__(self) -> Iterator[str]:
        return iter(self.fits)

    def __getitem__(self, name: str) -> Fit:
        return self.fits[check_choice("model", name, self.fits)]

    @property
    def series(self) -> Series:
        """The data that the models were fitted to."""
        return self.best.series

    @property
    def models(self) -> list[Model]:
        """The bound models, each as its most probable variant."""
        return self.average.models

    def reweighted(self, weights: Mapping[str, float] | str, *, lead: float | None = None) -> Comparison:
        """Change prior weights without refitting.

        Parameters
        ----------
        weights : dict, "stacking" or "evidence"
            New prior weights by model name. The others keep theirs, and 0 excludes a model. "stacking" replaces the
            probabilities by the weights whose mixture has the best leave-future-out score, and "evidence" undoes that.
        lead : float, optional
            For "stacking", as in `scores`.

        Returns
        -------
        Comparison
            A new result with the same fits.
        """
        stacking_weights = None
        if not isinstance(weights, str):
            prior_weights: Mapping[str, float] = update_weights(self.weights, weights)
        else:
            prior_weights = self.weights
            if check_choice("`weights`", weights, ("stacking", "evidence")) == "stacking":
                names = [name for name, weight in self.weights.items() if weight]
                stacking_weights = self.scores("lfo", lead=lead).compute_stacking_weights(names)
        return Comparison(
            self.fits.values(),
            prior_weights,
            self.season,
            crossing_cache=self.average.crossing_cache,
            selection_notes=self.selection_notes,
            stacking_weights=stacking_weights,
            scores=self.score_cache.values(),
        )

    def with_covariates(self, covariates: Paths) -> Comparison:
        """Change the future of covariates without refitting, for all forecasts, figures and reports.

        Parameters
        ----------
        covariates : dict
            The path of each covariate by its name, as in `crossing`.

        Returns
        -------
        Comparison
            A new result with the same posteriors.
        """
        fits = self.average.condition(self._parse_condition(covariates)).fits.values()
        return Comparison(
            fits,
            self.weights,
            self.season,
            fit_warnings=self.fit_warnings,
            selection_notes=self.selection_notes,
            stacking_weights=self.stacking_weights,
            scores=self.score_cache.values(),
        )

    # Model probabilities

    @cached_property
    def _log_joint(self) -> dict[str, float]:
        """The log of prior probability times evidence, in descending order."""
        with np.errstate(divide="ignore"):
            log_priors = np.log(np.array(list(self.weights.values())) / sum(self.weights.values()))
        values = {
            name: float(log_prior + fit.log_evidence)
            for (name, fit), log_prior in zip(self.fits.items(), log_priors, strict=True)
        }
        return {name: values[name] for name in sorted(values, key=lambda name: -values[name])}

    @cached_property
    def log_evidence(self) -> float:
        """The log evidence of the whole set of models, each at its prior probability."""
        return float(np.logaddexp.reduce(list(self._log_joint.values())))

    @cached_property
    def probabilities(self) -> Mapping[str, float]:
        """The posterior probability of each model or, after stacking, its weight, in descending order."""
        if weights := self.stacking_weights:
            return FrozenDict(
                {
                    name: weights[name] / sum(weights.values())
                    for name in sorted(weights, key=lambda name: -weights[name])
                }
            )
        return FrozenDict({name: float(np.exp(value - self.log_evidence)) for name, value in self._log_joint.items()})

    @property
    def best(self) -> Fit:
        """The fit of the most probable model."""
        return self.fits[next(iter(self.probabilities))]

    @property
    def probable_fits(self) -> list[Fit]:
        """The fits with a probability of at least 10%, in descending order."""
        probabilities = self.probabilities.items()
        return [self.fits[name] for name, probability in probabilities if probability >= MIN_REPORTED_PROBABILITY]

    @cached_property
    def variants(self) -> list[WeightedFit]:
        """Every fitted variant of every model with its posterior probability, in descending order."""
        variants = [
            WeightedFit(fit, model_probability * probability)
            for name, model_probability in self.probabilities.items()
            for fit, probability in self.fits[name].variants
        ]
        return sorted(variants, key=lambda variant: -variant.probability)

    @property
    def transforms(self) -> dict[str, float]:
        """The posterior probability of each transform that is not negligible, in descending order."""
        return sum_transform_probabilities(self.variants)

    @property
    def sharing(self) -> dict[str, float]:
        """For a joint result, the probabilities of one trend ("shared"), of "slopes" and of "independent" trends."""
        return sum_sharing_probabilities(self.variants) if self.series.member_names else {}

    def events(self) -> pd.DataFrame:
        """Tabulate the outliers and level shifts, averaged over the models.

        Returns
        -------
        pandas.DataFrame
            The columns time, kind ("outlier" or "shift"), value (as observed), size (in the unit of the data) and
            probability. A row is listed where some event is more probable than none.
        """
        return tabulate_events(self.variants, self.series)

    @cached_property
    def verdict(self) -> Verdict:
        """What the comparison establishes."""
        return build_verdict(self.fits, {name: value - self.log_evidence for name, value in self._log_joint.items()})

    def scores(self, kind: str, *, lead: float | None = None, jobs: Jobs = 1) -> Scores:
        """Cross-validate the models.

        Parameters
        ----------
        kind : {"loo", "lfo"}
            Leave-one-out measures interpolation. Leave-future-out measures forecasts: it refits at up to 20 origins in
            the second half of the series, with priors, outliers, transforms and a season from the earlier data alone.
        lead : float, optional
            For "lfo", how far ahead each observation is predicted, on the axis. The default is a tenth of the span.
        jobs : int or concurrent.futures.Executor, default 1
            For "lfo", as in `compare`.

        Returns
        -------
        Scores
            With the `pointwise` log densities, and a `table()`.
        """
        check_choice("`kind`", kind, SCORE_NAMES)
        lead = resolve_lead(self.series, lead) if kind == "lfo" else 0.0
        if (kind, lead) not in self.score_cache:
            if kind == "lfo":
                by_model = score_leave_future_out(list(self.fits.values()), lead, jobs)
            else:
                tasks = [partial(score_leave_one_out, fit) for fit in self.fits.values()]
                by_model = dict(zip(self.fits, run_tasks(tasks, jobs), strict=True))
            self.score_cache[kind, lead] = Scores(kind, by_model, lead)
        return self.score_cache[kind, lead]

    def table(self, scores: str | Sequence[str] | None = None, *, lead: float | None = None) -> pd.DataFrame:
        """Tabulate the models, from the most probable down.

        Parameters
        ----------
        scores : "loo", "lfo", or a sequence of them, optional
            Kinds of cross-validation to add. `attrs["conclusion"]` then says whether they agree with the evidence.
        lead : float, optional
            As in the method `scores`.

        Returns
        -------
        pandas.DataFrame
            The columns log_evidence, error, probability, mean_fit and occam_penalty. All but probability are in nats.
            Each kind of score adds elpd_KIND, KIND_error, KIND_difference, KIND_difference_se and KIND_pareto_k.
        """
        fits = [self.fits[name] for name in self.probabilities]
        columns = {
            "log_evidence": [fit.log_evidence for fit in fits],
            "error": [fit.error for fit in fits],
            "probability": list(self.probabilities.values()),
            "mean_fit": [fit.mean_fit for fit in fits],
            "occam_penalty": [fit.occam_penalty for fit in fits],
        }
        table = pd.DataFrame(columns, index=pd.Index(list(self.probabilities), name="model"))
        if requested := [self.scores(kind, lead=lead) for kind in parse_score_kinds(scores)]:
            table = table.join([each.table() for each in requested])
            table.attrs["conclusion"] = describe_scores(requested, self.verdict.best)
        return table

    def log_bayes_factors(self) -> pd.DataFrame:
        """Tabulate the natural log of each row's evidence divided by each column's."""
        column = self.table()["log_evidence"]
        return pd.DataFrame(np.subtract.outer(column.to_numpy(), column.to_numpy()), column.index, list(column.index))

    def bayes_factor(self, first: str, second: str) -> float:
        """Return the evidence of the model named `first` divided by that of the model named `second`."""
        with np.errstate(over="ignore"):
            return float(np.exp(self[first].log_evidence - self[second].log_evidence))

    def parameter(self, name: str) -> Distribution:
        """Return the posterior of a parameter, such as "stop", over the models that have it on the best scale."""
        check_choice("parameter", name, {each: None for fit in self.fits.values() for each in fit.draws})
        log_joint = {model: value for model, value in self._log_joint.items() if name in self.fits[model].draws}
        largest, fits, weights = max(log_joint.values()), [], []
        transform = self.fits[next(iter(log_joint))].model.transform
        for model, value in log_joint.items():
            for fit, probability in self.fits[model].variants:
                # Only a date has the same meaning under every transform.
                if name in fit.draws and (fit.model.transform == transform or name in fit.model.date_parameters):
                    fits.append(fit)
                    weights.append(probability * np.exp(value - largest))
        return pool_samples([fit.draws[name] for fit in fits], weights, (self.average.source_id, *map(id, fits)))

    # Diagnostics

    @cached_property
    def fit_warnings(self) -> tuple[Diagnostic, ...]:
        """The warnings that do not depend on a crossing."""
        return (
            *(warning for fit in self.fits.values() for warning in checks.check_convergence(fit)),
            *checks.check_goodness_of_fit(self.best),
            *(warning for fit in self.probable_fits for warning in checks.check_prior_bounds(fit)),
        )

    def warnings(self, *crossings: Crossing) -> list[Diagnostic]:
        """Run the automatic checks.

        Parameters
        ----------
        *crossings : Crossing
            Crossings to check as well as the fits.

        Returns
        -------
        list of str
            The warnings. Each has an attribute `code` that identifies its check.
        """
        for crossing in crossings:
            check_type("crossings", crossing, Crossing, "results of the method crossing")
        return [*self.fit_warnings, *(warning for each in crossings for warning in checks.check_extrapolation(each))]

    @property
    def notes(self) -> list[str]:
        """The choices that were made automatically."""
        notes = list(self.selection_notes)
        if self.stacking_weights:
            notes.append("The probabilities are stacking weights from leave-future-out; the verdict is by evidence.")
        if aggregation := describe_aggregation(self.series):
            notes.append(aggregation)
        if self.season and self.series.calendar:
            notes.append(describe_season(self.season, self.variants))
        if any(model.parameter_space.data_dependent_names for model in self.models):
            notes.append("Default priors were scaled from the series.")
        return notes

    @property
    def findings(self) -> list[str]:
        """What the data say of the transform, the variance, outliers and level shifts, and the bounds that apply."""
        return list(describe_findings(self.variants, self.series))

    def _list_remarks(self) -> list[str]:
        return [
            self.verdict.text,
            *self.findings,
            *self.notes,
            *(f"Warning: {warning}" for warning in self.fit_warnings),
        ]

    def __repr__(self) -> str:
        return "\n".join([self.table().round(3).to_string(), *self._list_remarks()])

    def _repr_html_(self) -> str:
        return self.table().round(3).to_html() + "".join(f"<p>{html.escape(line)}</p>" for line in self._list_remarks())


def as_comparison(result: Fit | Comparison, parameter: str = "result") -> Comparison:
    """Convert an argument that may be one fit to a comparison."""
    check_type(parameter, result, Fit | Comparison, "the result of fit or compare")
    return Comparison([result]) if isinstance(result, Fit) else result


def as_fit(fit: Fit | Comparison) -> Fit:
    """Convert an argument that may be a comparison to its best fit."""
    return as_comparison(fit, "fit").best


def _index_fits(fits: list[Fit]) -> Mapping[str, Fit]:
    for fit in fits:
        check_type("fits", fit, Fit, "one or more fits")
        first = fits[0]
        if not (
            np.array_equal(fit.series.time, first.series.time) and np.array_equal(fit.series.value, first.series.value)
        ):
            raise InputError(
                f"The `fits` '{fit.name}' and '{first.name}' are of different observations, so their evidences "
                "cannot be compared. Fit both to the same series.",
                "conflicting_arguments",
            )
    by_name = FrozenDict({fit.name: fit for fit in fits})
    if not fits or len(by_name) < len(fits):
        raise InputError("`fits` must hold one or more fits with distinct names.")
    check_common_measure([fit.model for fit in fits])
    return by_name
