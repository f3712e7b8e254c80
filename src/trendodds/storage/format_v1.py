"""The frozen reader of format 1, which release 0.1.0 wrote. It migrates a file to format 2.

Every tag and key is literal here, and an unknown one is an error.
"""

import json
from typing import Any

import msgspec

from trendodds._typing import FloatArray
from trendodds.storage import format_v2 as v2

_POLYNOMIAL = {"degree": None, "origin": "origin", "scale": "scale"}
_HARMONICS = {"count": "count", "period": "period"}
# For each stored class: the tag in format 2, and the setting that each stored key becomes, or None if it is implied.
_TERMS: dict[str, tuple[str, dict[str, Any]]] = {
    "Polynomial": ("polynomial", {"degree": "degree", "origin": "origin", "scale": "scale"}),
    "Constant": ("constant", _POLYNOMIAL),
    "Line": ("line", _POLYNOMIAL),
    "Quadratic": ("quadratic", _POLYNOMIAL),
    "Cubic": ("cubic", _POLYNOMIAL),
    "Quartic": ("quartic", _POLYNOMIAL),
    "Exponential": ("exponential", {"origin": "origin"}),
    "Saturating": ("saturating", {"origin": "origin"}),
    "ExponentialStop": ("exponential_stop", {"origin": "origin"}),
    "Logistic": ("logistic", {}),
    "BrokenLine": ("broken_line", {"changes": "changes", "step": "step"}),
    "Harmonics": ("harmonics", _HARMONICS),
    "GrowingHarmonics": ("growing_harmonics", _HARMONICS),
    "Covariate": ("covariate", {"label": "name", "time": "time", "value": "value", "step": "step", "trend": "trend"}),
    "White": ("white", {}),
    "ErrorBars": ("error_bars", {}),
    "StudentT": ("student_t", {}),
    "AR1": ("ar1", {}),
    "RandomWalk": ("random_walk", {}),
    "SlopeWalk": ("slope_walk", {}),
    "Matern": ("matern", {"nu": "nu"}),
    "SquaredExponential": ("squared_exponential", {}),
}
_PRIORS = {
    "Normal": ("normal", ["mean", "sd"]),
    "Uniform": ("uniform", ["low", "high"]),
    "LogUniform": ("log_uniform", ["low", "high"]),
    "Fixed": ("fixed", ["value"]),
    "NormalMixture": ("normal_mixture", ["mean", "sds", "weights"]),
    None: ("tabulated", ["text", "quantiles"]),
}


class _Prior(v2.Schema):
    class_name: str | None = msgspec.field(name="class")
    fields: dict[str, Any]


class _Scale(v2.Schema):
    start: float
    end: float
    step: float
    mean: float
    sd: float
    roughness: float
    whole_sd: float = 1.0  # the earliest files lack it, and no built-in design uses it


class _Term(v2.Schema):
    class_name: str | None = msgspec.field(name="class")
    settings: dict[str, Any]
    priors: dict[str, _Prior]
    record: _Scale
    scaled: list[str]


class _UserTermSettings(v2.Schema):
    label: str
    formula: str
    ordered: list[str]
    trend: bool = False
    dates: list[str] = msgspec.field(default_factory=list)
    is_whole: bool = False


class _Model(v2.Schema):
    name: str
    log: bool
    error_bars: bool
    curve: list[_Term]
    noise: list[_Term]


class _Convergence(v2.Schema):
    converged: bool
    nested_log_evidence: float
    nested_error: float
    effective_size: float
    pareto_k: float | None
    live_points: int
    calls: int


class _Fit(v2.Schema):
    model: _Model
    log_evidence: float
    error: float
    convergence: _Convergence
    seed: int
    seconds: float


class _Series(v2.Schema):
    name: str
    unit: str
    axis: str
    calendar: bool
    baseline: str
    source: str
    vintage: str
    credit: str
    notes: list[str]
    width: float | None


class _Season(v2.Schema):
    count: int
    probabilities: list[float]


class _Question(v2.Schema):
    threshold: float
    definition: str
    direction: str
    horizon: float
    window: float | None


class _Crossing(v2.Schema):
    question: _Question
    model: str


class _Shown(v2.Schema):
    level: float = 0.9
    at: list[str] = msgspec.field(default_factory=list)
    over: float | None = None


class _Result(v2.Schema):
    versions: dict[str, str]
    series: _Series
    averaged_over: float | None
    season: _Season | None
    weights: dict[str, float]
    warnings: list[str]
    fits: list[_Fit]
    crossings: list[_Crossing]
    shown: _Shown = msgspec.field(default_factory=_Shown)


def migrate_result(description: str, arrays: dict[str, FloatArray]) -> tuple[v2.StoredResult, dict[str, FloatArray]]:
    """Convert the description and the arrays of a file. Invalid contents raise ValueError or KeyError."""
    old = msgspec.convert(json.loads(description), _Result, strict=False)  # 0.1.0 also accepted 0 and 1 as booleans
    arrays = dict(arrays)
    for index in range(len(old.fits)):
        table = arrays[f"draws_{index}"]
        arrays[f"draws_{index}"], arrays[f"log_likelihood_{index}"] = table[:-1], table[-1]
    for index in range(len(old.crossings)):
        arrays[f"crossing_time_{index}"], arrays[f"first_observed_time_{index}"] = arrays.pop(f"crossing_{index}")
    result = v2.StoredResult(
        versions=old.versions,
        series=v2.StoredSeries(**msgspec.structs.asdict(old.series), aggregation_width=old.averaged_over),
        fits=[_migrate_fit(fit) for fit in old.fits],
        weights=old.weights,
        season=None if old.season is None else v2.StoredSeason(old.season.count, old.season.probabilities),
        warnings=[v2.StoredWarning("unclassified", message) for message in old.warnings],
        crossings=[v2.StoredCrossing(each.model, **msgspec.structs.asdict(each.question)) for each in old.crossings],
        report_options=v2.StoredReportOptions(old.shown.level, old.shown.at, old.shown.over),
    )
    return result, arrays


def _migrate_fit(fit: _Fit) -> v2.StoredFit:
    old, model = fit.convergence, fit.model
    estimator = "plain" if old.pareto_k is None else "tuned"
    convergence = v2.StoredConvergence(
        estimator=estimator if old.live_points else "exact",
        converged=old.converged,
        nested_log_evidence=old.nested_log_evidence,
        nested_error=old.nested_error,
        effective_sample_size=old.effective_size,
        pareto_k=old.pareto_k,
        live_points=old.live_points,
        likelihood_call_count=old.calls,
    )
    curves = [_migrate_term(term, is_curve=True) for term in model.curve]
    noise = [_migrate_term(term, is_curve=False) for term in model.noise]
    transform = v2.StoredTransform("log" if model.log else "identity", [])
    stored_model = v2.StoredModel(model.name, transform, v2.StoredBounds(), model.error_bars, curves, noise)
    return v2.StoredFit(stored_model, fit.log_evidence, fit.error, convergence, fit.seed, fit.seconds)


def _migrate_term(term: _Term, *, is_curve: bool) -> v2.StoredTerm:
    tag, settings, description = None, {}, None
    if term.class_name is None:
        description = _describe_user_term(term.settings, is_curve=is_curve)
    else:
        tag, setting_names = _TERMS[term.class_name]
        _check_keys(term.settings, list(setting_names))
        settings = {name: term.settings[key] for key, name in setting_names.items() if name}
        if tag == "covariate":  # its times include a lag that was not recorded
            settings |= {"lag": None, "has_lag_prior": False, "response": None, "window": 0.0}
    priors = {name: _migrate_prior(prior) for name, prior in term.priors.items()}
    old = term.record
    scale = v2.StoredScale(old.start, old.end, old.step, old.mean, old.sd, old.roughness, old.whole_sd)
    return v2.StoredTerm(tag, settings, description, priors, scale, term.scaled)


def _describe_user_term(settings: dict[str, Any], *, is_curve: bool) -> v2.StoredTermDescription:
    old = msgspec.convert(settings, _UserTermSettings, strict=False)
    noise_role = "independent" if "is_whole" in settings else "latent"
    return v2.StoredTermDescription(
        role="curve" if is_curve else noise_role,  # type: ignore[arg-type]
        name=old.label,
        formula=old.formula or old.label,
        description=old.label if is_curve else f"a custom term ({old.label})",
        component="trend" if old.trend else "transient",
        trend_shape="nonlinear" if old.trend else "none",
        is_standalone=old.is_whole,
        dates=old.dates,
        ordered=old.ordered,
    )


def _migrate_prior(prior: _Prior) -> v2.StoredPrior:
    tag, keys = _PRIORS[prior.class_name]
    _check_keys(prior.fields, keys)
    return v2.StoredPrior(tag, [prior.fields[key] for key in keys])


def _check_keys(stored: dict[str, Any], expected_keys: list[str]) -> None:
    if set(stored) != set(expected_keys):
        raise ValueError(f"expected the keys {expected_keys}, got {list(stored)}")
