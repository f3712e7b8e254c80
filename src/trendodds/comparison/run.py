"""The entry points that fit one model or compare several."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple, Unpack

from trendodds._arguments import check_integer, check_type
from trendodds._parallel import Jobs, iterate_tasks
from trendodds._worker_pool import MAX_JOBS
from trendodds.comparison.candidates import ModelLike
from trendodds.comparison.result import Comparison
from trendodds.comparison.settings import BoundCandidates, CompareSettings, ComparisonConfig, ModelsLike
from trendodds.data.joint import JointSeries
from trendodds.data.series import Series, SeriesLike, as_series
from trendodds.errors import InputError
from trendodds.forecast.average import CrossingCache
from trendodds.forecast.crossing_spec import CrossingSpec
from trendodds.forecast.first_passage import CrossingSamples, sample_crossings
from trendodds.inference.estimators import Sampler
from trendodds.inference.fit import Fit
from trendodds.inference.mcmc import Chains, run_emcee
from trendodds.inference.shared import Effort, fit_mixtures_quickly
from trendodds.inference.variants import fit_mixture
from trendodds.model.mixture import ModelMixture
from trendodds.terms.priors import Normal, NormalMixture, SpikeAndSlab

JOINT_EFFORT = Effort(min_draw_count=256, negligible_probability=0.01, refined_error=0.06)


class FitTaskResult(NamedTuple):
    """What a worker returns for one model."""

    fit: Fit
    crossings: dict[CrossingSpec, CrossingSamples]


def compare(
    series: SeriesLike, models: ModelsLike = None, *, jobs: Jobs = 1, **settings: Unpack[CompareSettings]
) -> Comparison:
    """Compare models of a series by their Bayesian evidence.

    Parameters
    ----------
    series : Series, any source of `trendodds.read`, or None
        The data. None is for likelihoods that take none.
    models : str, curve, Model, or a sequence of them, optional
        A `Model` is taken literally. A name or a bare curve is combined with `noise` and `harmonics`. The default is
        the standard set of curves, with priors scaled from the series.
    jobs : int or concurrent.futures.Executor, default 1
        Number of processes, or an executor. It does not affect the result.
    **settings
        The keywords below.

    Other Parameters
    ----------------
    noise : str, noise term, or a sequence of them, optional
        Noise models, such as "white,ar1+walk". The default is white + AR(1) + random walk.
    harmonics : int or sequence of int, optional
        Numbers of annual harmonics. By default the evidence selects one number.
    weights : dict, pandas.Series or sequence, optional
        Prior weights of the models, by name or in order. The default is 1 for each, except in the default list,
        whose weights were learned from real series.
    family : {"auto", "gaussian", "poisson", "negative_binomial"}, default "auto"
        The distribution of an observation. "auto" is the negative binomial for small counts, or with an exposure.
    exposure : str, int or array_like, optional
        For counts, what each is proportional to, as in `trendodds.read`. Forecasts are at its last value.
    covariates : dict, Covariate, or a sequence of Covariate, optional
        Added to every name and bare curve; a dict holds their values by name. If a model already has a covariate of
        that name, the values continue or replace its own.
    transform : {"auto", "identity", "sqrt", "log", "logit"}, default "auto"
        The scale on which names and bare curves are fitted. "auto" sums over the plausible ones by evidence.
    bounds : pair of float, "auto" or "none", default "auto"
        Limits of the forecasts. "auto" is zero for a series with no negative value, and also 100 for a percentage.
    robust : bool, optional
        Whether names and bare curves get a variance trend, outliers and level shifts. By default they do, unless
        their noise is specified.
    average : {"auto", "none", "day", "week", "month", "year"} or float, default "auto"
        Bin width over which a dense series is averaged before fitting.
    sampler : Sampler, "tuned", "plain" or "adaptive", default "tuned"
        The evidence estimator.
    seed : int, default 0
        Seed of all random streams.

    Returns
    -------
    Comparison
        The fits, their probabilities, and the model-averaged posteriors.
    """
    config = ComparisonConfig.from_settings(models, settings)
    return run_comparison(config, config.bind_candidates(config.read_series(series)), jobs)


def compare_joint(
    series: Mapping[str, SeriesLike], models: ModelsLike = None, *, jobs: Jobs = 1, **settings: Unpack[CompareSettings]
) -> Comparison:
    """Compare models of several series of one quantity, which may share their trend and part of their noise.

    Parameters
    ----------
    series : dict
        Up to 24 series in one unit, by name. Each is a Series or any source of `trendodds.read`.
    models, jobs, **settings
        As in `compare`, but Gaussian and without a transform. Each series has its own offset, season and noise.
        For several series, the default `sampler` is "adaptive".

    Returns
    -------
    Comparison
        Its `sharing` says whether the series share a trend. Its forecasts are of their mean, or of one `series`.
    """
    check_type("series", series, Mapping, "a mapping from names to series")
    if len(series) > 1:
        settings.setdefault("sampler", "adaptive")
    return compare(merge_series(series), models, jobs=jobs, **settings)


def merge_series(sources: Mapping[str, SeriesLike | InputError]) -> Series:
    """Read and merge the series of a joint model. One series alone stays as it is."""
    members = {}
    for name, source in sources.items():
        if isinstance(source, InputError):  # read_groups returns these for the groups that it cannot read
            raise InputError(f"In the series '{name}': {source}", source.code)
        members[str(name)] = as_series(source)
    if not members or "" in members:
        raise InputError("`series` must hold one or more series, each with a name.")
    return JointSeries.merge(members) if len(members) > 1 else next(iter(members.values()))


def fit(series: SeriesLike, model: ModelLike, **settings: Unpack[CompareSettings]) -> Fit:
    """Estimate the evidence and the posterior of one model.

    Parameters
    ----------
    series : Series, any source of `trendodds.read`, or None
        The data.
    model : str, curve or Model
        The model, as in `compare`.
    **settings
        As in `compare`.

    Returns
    -------
    Fit
        The evidence and the posterior draws.
    """
    config = ComparisonConfig.from_settings(model, settings)
    candidates = config.bind_candidates(config.read_series(series))
    return fit_mixture(candidates.get_only_mixture(), candidates.series, config.seed, config.sampler)


def mcmc(series: SeriesLike, model: ModelLike, **settings: Unpack[CompareSettings]) -> Chains:
    """Sample the posterior of one model with emcee, until R-hat and the effective sample size pass.

    Parameters
    ----------
    series : Series, any source of `trendodds.read`, or None
        The data.
    model : str, curve or Model
        The model, as in `compare`.
    **settings
        As in `compare`. Of several transforms, the most probable is sampled.

    Returns
    -------
    Chains
        The posterior draws and their diagnostics. There is no evidence.
    """
    config = ComparisonConfig.from_settings(model, settings)
    candidates = config.bind_candidates(config.read_series(series))
    return run_emcee(candidates.get_only_model(), candidates.series, config.seed)


def run_comparison(
    config: ComparisonConfig,
    candidates: BoundCandidates,
    jobs: Jobs = 1,
    *,
    specs: Sequence[CrossingSpec] = (),
    finished_fits: Sequence[Fit] = (),
    on_fit: Callable[[Fit], None] | None = None,
    effort: Effort | None = None,
) -> Comparison:
    """Fit the models that are not among `finished_fits`, and call `on_fit` with each new fit.

    The crossings in `specs` are computed in the same tasks, so that the workers share that work too. `effort`
    applies to the adaptive sampler, which fits all models in one task, with a thread for each job.
    """
    fits = {finished.name: finished for finished in finished_fits}
    crossing_cache: CrossingCache = {}
    if config.sampler.method == "adaptive":
        default_effort = JOINT_EFFORT if candidates.series.member_names else Effort()
        thread_count = 1 if isinstance(jobs, Executor) else check_integer("jobs", jobs, 1, MAX_JOBS)
        arguments = candidates.series, config.seed, config.sampler, effort or default_effort, thread_count
        fits = {each.name: each for each in fit_mixtures_quickly(candidates.mixtures, candidates.weights, *arguments)}
        for name, each in fits.items():
            crossing_cache |= {(spec, name): samples for spec, samples in sample_crossings(each, specs).items()}
    # The most expensive models start first, so that no worker is left with a long task at the end.
    pending = sorted((each for each in candidates.mixtures if each.name not in fits), key=_estimate_cost, reverse=True)
    tasks = [partial(_run_fit_task, each, candidates.series, config.seed, config.sampler, specs) for each in pending]
    for _, result in iterate_tasks(tasks, jobs):
        fits[result.fit.name] = result.fit
        crossing_cache |= {(spec, result.fit.name): samples for spec, samples in result.crossings.items()}
        if on_fit:
            on_fit(result.fit)
    ordered_fits = [fits[mixture.name] for mixture in candidates.mixtures]
    return Comparison(
        ordered_fits,
        candidates.weights,
        candidates.season,
        crossing_cache=crossing_cache,
        selection_notes=candidates.notes,
    )


def _run_fit_task(
    mixture: ModelMixture, series: Series, seed: int, sampler: Sampler, specs: Sequence[CrossingSpec]
) -> FitTaskResult:
    result = fit_mixture(mixture, series, seed, sampler)
    return FitTaskResult(result, sample_crossings(result, specs))


def _estimate_cost(mixture: ModelMixture) -> tuple[int, int]:
    """Count the parameters that are probably sampled and, to break ties, all parameters."""
    priors = [prior for model in mixture.variants for prior in model.parameter_space.free_priors.values()]
    return sum(not isinstance(prior, Normal | NormalMixture | SpikeAndSlab) for prior in priors), len(priors)
