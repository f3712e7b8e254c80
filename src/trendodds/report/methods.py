"""The methods paragraph of a comparison."""

from collections.abc import Iterator, Mapping, Sequence

from trendodds.comparison.joint import SHARING_STRUCTURES
from trendodds.comparison.result import Comparison
from trendodds.data.formatting import format_count, join_words
from trendodds.data.series import Series
from trendodds.forecast.crossing import Crossing
from trendodds.forecast.crossing_definitions import DEFINITIONS
from trendodds.inference.fit import Fit
from trendodds.terms.priors import Fixed
from trendodds.terms.registry import CLASSES_BY_TAG

MODEL_AVERAGING = "posterior probabilities, which is Bayesian model averaging (Hoeting et al. 1999)"
NESTED_SAMPLING = "nested sampling (Skilling 2006) with dynesty (Speagle 2020)"
DESCRIPTIONS_BY_ESTIMATOR = {
    "exact": "computed exactly",
    "adaptive": "estimated by adaptive importance sampling (Cappé et al. 2008)",
    "plain": f"estimated by {NESTED_SAMPLING}",
    "tuned": f"estimated by importance sampling from a mixture fitted to a short run of {NESTED_SAMPLING}",
}


def describe_methods(result: Comparison, crossings: Sequence[Crossing], level: float) -> str:
    """Describe the models, priors, samplers and crossing definitions that were used."""
    weighting = "stacking weights (Yao et al. 2018)" if result.stacking_weights else MODEL_AVERAGING
    sentences = [*_describe_models(result), *_describe_priors(result), *_describe_sampling(result.fits)]
    return " ".join([*sentences, *_describe_forecasts(crossings, level, weighting)])


def _group_descriptions(subject: str, descriptions: Mapping[str, str]) -> Iterator[str]:
    """Yield a sentence for each distinct description, which names its models or, if shorter, the exceptions."""
    for description in dict.fromkeys(descriptions.values()):
        names = [name for name, each in descriptions.items() if each == description]
        exceptions = [name for name in descriptions if name not in names]
        if not exceptions:
            yield f"{subject} was {description}."
        elif len(names) > len(exceptions) + 1:
            yield f"{subject} of all but {join_words(exceptions)} was {description}."
        else:
            yield f"{subject} of {join_words(names)} was {description}."


def _describe_models(result: Comparison) -> Iterator[str]:
    series, action = result.series, f"fitted {result.best.name}"
    if len(result.fits) > 1:
        action = f"compared {len(result.fits)} models ({join_words(result.fits)})"
    if not series.is_placeholder:
        action += f" on {_describe_data(series.observed)}"
    yield f"We {action}, using trendodds with seed {result.best.seed}."
    if len(result.fits) > 1:
        yield "The criterion was the marginal likelihood, or evidence (Kass and Raftery 1995)."
    if series.original:
        yield f"The values were first averaged into {len(series):,} means."
    if (season := result.season) and season.count:
        yield (
            f"The season was described by {format_count(season.count, 'annual harmonic')}, a number chosen by "
            f"evidence from 0 to {len(season.probabilities) - 1}."
        )
    scale = "scale"
    if result.best.model.count_term:
        exposure = "" if series.exposure is None else ", and forecast at the last exposure"
        yield f"The values were modelled as counts with a log link{exposure}."
    elif series.member_names:
        yield (
            "The series were modelled jointly, each with its own offset, season and noise beside the shared noise. "
            f"Each evidence was averaged over {join_words(SHARING_STRUCTURES.values())}."
        )
    elif any(fit.variant_fits for fit in result.fits.values()):
        scale = "most probable scale"
        yield "Each model's evidence was summed over its plausible transforms and, on a short series, its seasons."
    transformed = [model for model in result.models if not (model.transform.is_linear or model.count_term)]
    for transform in dict.fromkeys(model.transform for model in transformed):
        names = join_words(model.name for model in result.models if model.transform == transform)
        yield f"For {names} the {scale} was the {transform.description}."
    if any(model.find_event_rows(series) for model in result.models):
        yield (
            "Candidates for outliers and level shifts were found in a first pass, given spike-and-slab priors, and "
            "summed over."
        )
    if limits := result.best.model.bounds.describe():
        yield f"Simulated values were kept {limits}."
    yield from _group_descriptions("The noise", {name: _describe_noise(fit) for name, fit in result.fits.items()})


def _describe_data(series: Series) -> str:
    extent = f"{series.format_time(series.start)} to {series.format_time(series.end)}"
    if not series.calendar:
        extent = f"{series.axis} {extent}"
    description = f"{len(series):,} values of {series.label} from {extent}"
    provenance = "; ".join(filter(None, [series.source, series.vintage]))
    return f"{description} ({provenance})" if provenance else description


def _describe_noise(fit: Fit) -> str:
    model = fit.model
    if model.is_bare_likelihood:
        return "defined by a custom likelihood"
    # The default variance trend is fixed at zero where it is known to be negligible.
    terms = [term for term in model.noise_terms if term.priors != {"variance_trend": Fixed(0)}]
    descriptions = list(dict.fromkeys(term.traits.description for term in terms))
    error_bars = CLASSES_BY_TAG["error_bars"]().traits.description
    has_error_bars = model.is_gaussian and model.transform_series(fit.series).series.error is not None
    if has_error_bars and error_bars not in descriptions:
        descriptions.append(error_bars)
    return f"the sum of {join_words(descriptions)}" if len(descriptions) > 1 else descriptions[0]


def _describe_priors(result: Comparison) -> Iterator[str]:
    spaces = [model.parameter_space for model in result.models]
    if any(space.data_dependent_names for space in spaces):
        subject = "The" if all(space.data_dependent_names == set(space.priors) for space in spaces) else "Some of the"
        yield f"{subject} priors were defaults, scaled from the series itself."
    if len(set(result.weights.values())) > 1:
        weights = join_words(f"{weight:g} for {name}" for name, weight in result.weights.items())
        yield f"The models' prior weights were {weights}."
    elif len(spaces) > 1:
        yield "The models had equal prior weights."


def _describe_sampling(fits: Mapping[str, Fit]) -> Iterator[str]:
    yield from _group_descriptions("The evidence", {name: _describe_estimator(fit) for name, fit in fits.items()})
    if counts := [fit.convergence.live_points for fit in fits.values() if fit.convergence.live_points]:
        count_range = f"{min(counts)} to {max(counts)}" if max(counts) > min(counts) else str(min(counts))
        yield f"Nested sampling used about {count_range} live points."
        yield f"The largest estimated error of a log evidence was {max(fit.error for fit in fits.values()):.2g}."
    if unconverged := [name for name, fit in fits.items() if not fit.convergence.converged]:
        yield f"The evidence of {join_words(unconverged)} did not converge."


def _describe_estimator(fit: Fit) -> str:
    description = DESCRIPTIONS_BY_ESTIMATOR[fit.convergence.estimator]
    if fit.model.count_term:
        return (
            f"{description.removesuffix(' exactly')} under a Laplace approximation, and then "
            "corrected by importance sampling (Durbin and Koopman 1997)"
        )
    if fit.convergence.estimator == "plain" and not fit.model.find_event_rows(fit.series):
        return f"{description}, over all parameters"
    if fit.convergence.estimator != "exact" and fit.model.is_gaussian:
        return f"{description}, with any linear coefficients that have normal priors integrated out exactly"
    return description


def _describe_forecasts(crossings: Sequence[Crossing], level: float, weights: str) -> Iterator[str]:
    if not crossings:
        return
    weighting = f", and weighted by their models' {weights}" if len(crossings[0].by_model) > 1 else ""
    yield f"Forecast paths were simulated from posterior draws{weighting}."
    for crossing in crossings:
        spec, series = crossing.spec, crossing.series
        window = f" (window {spec.window:g})" if spec.window else ""
        yield (
            f"The crossing of {series.format_quantity(spec.threshold)} was placed "
            f"{DEFINITIONS[spec.definition].method}{window}; paths that had not crossed by "
            f"{series.format_time(crossing.horizon_end)} were kept as not reached."
        )
    yield f"We report medians and central {100 * level:g}% credible intervals."
