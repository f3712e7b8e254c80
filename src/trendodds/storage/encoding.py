"""Conversion between a comparison and the schema of the current format."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, cast

import msgspec
import numpy as np

from trendodds import __version__
from trendodds._typing import FloatArray
from trendodds.comparison.harmonics import HarmonicSelection
from trendodds.comparison.result import Comparison
from trendodds.comparison.scenarios import Scenarios
from trendodds.comparison.scores import Scores
from trendodds.data.joint import JointSeries
from trendodds.data.series import Series
from trendodds.diagnostics.checks import Diagnostic, WarningCode
from trendodds.diagnostics.leave_one_out import PointwiseScores
from trendodds.forecast.average import CrossingCache
from trendodds.forecast.conditions import Condition
from trendodds.forecast.crossing_spec import CrossingSpec
from trendodds.forecast.first_passage import CrossingSamples
from trendodds.inference.fit import Fit
from trendodds.inference.samples import Convergence
from trendodds.model.mixture import Recipe
from trendodds.storage import format_v2 as v2
from trendodds.storage.container import Container, serialize_container
from trendodds.storage.models import decode_model, encode_model
from trendodds.storage.report_options import ReportOptions

RECORDED_LIBRARIES = ("numpy", "scipy", "numba", "dynesty")


def serialize_result(result: Comparison, options: ReportOptions | None = None) -> bytes:
    """Build the contents of a result file. The crossings in `options` are stored first."""
    options, observed, season = options or ReportOptions(), result.series.observed, result.season
    arrays, dimensions = {}, {}

    def add_array(name: str, array: FloatArray, *dimension_names: str) -> None:
        arrays[name], dimensions[name] = array, dimension_names

    for name, column in ({"time": observed.time, "value": observed.value} | observed.optional_columns).items():
        add_array(name, column, "row")
    fits = [variant.fit for fit in result.fits.values() for variant in fit.variants]
    for index, fit in enumerate(fits):
        draws = np.reshape([fit.draws[name] for name in fit.model.priors], (-1, fit.draw_count))
        add_array(f"draws_{index}", draws, f"parameter_{index}", f"draw_{index}")
        add_array(f"log_likelihood_{index}", fit.log_likelihoods, f"draw_{index}")
    result.average.compute_crossings(options.specs)
    cache, crossings = result.average.crossing_cache, []
    keys = dict.fromkeys([*((spec, name) for spec in options.specs for name in result.fits), *cache])
    for index, (spec, name) in enumerate(keys):
        add_array(f"crossing_time_{index}", cache[spec, name].times, f"path_{index}")
        add_array(f"first_observed_time_{index}", cache[spec, name].first_observed_times, f"path_{index}")
        crossings.append(_encode_spec(spec, name))
    stored = v2.StoredResult(
        versions={"trendodds": __version__} | {name: version(name) for name in RECORDED_LIBRARIES},
        series=_encode_series(result.series),
        fits=[_encode_fit(fit) for fit in fits],
        weights=dict(result.weights),
        season=v2.StoredSeason(season.count, list(season.probabilities), season.is_deferred) if season else None,
        warnings=[v2.StoredWarning(warning.code, str(warning)) for warning in result.fit_warnings],
        crossings=crossings,
        report_options=_encode_report_options(options),
        selection_notes=list(result.selection_notes),
        stacking_weights=dict(result.stacking_weights) if result.stacking_weights else None,
        scores=[_encode_scores(scores) for scores in result.score_cache.values()],
    )
    return serialize_container(Container(v2.FORMAT_NUMBER, to_json(stored), arrays), dimensions)


def to_json(stored: v2.Schema) -> str:
    """Encode with the standard library, which unlike msgspec preserves an infinite log evidence."""
    return json.dumps(msgspec.to_builtins(stored, enc_hook=lambda number: number.item()))


def decode_fits(stored: v2.StoredResult, arrays: dict[str, FloatArray]) -> list[Fit]:
    """Construct the fit of every variant, with placeholders for user code."""
    series, fits = _decode_series(stored.series, arrays), []
    for index, fit in enumerate(stored.fits):
        model, log_likelihoods = decode_model(fit.model), arrays[f"log_likelihood_{index}"]
        draws = dict(zip(model.priors, arrays[f"draws_{index}"], strict=True))
        convergence = Convergence(**msgspec.structs.asdict(fit.convergence))
        fits.append(
            Fit(
                model,
                series,
                fit.log_evidence,
                fit.error,
                draws,
                log_likelihoods,
                convergence,
                fit.seed,
                fit.seconds,
                fit.prior_probability,
                recipe=Recipe(**msgspec.structs.asdict(fit.recipe)) if fit.recipe else None,
            )
        )
    return fits


def decode_crossings(stored: v2.StoredResult, arrays: dict[str, FloatArray]) -> CrossingCache:
    """Construct the crossing times, in the stored order."""
    cache = {}
    for index, each in enumerate(stored.crossings):
        cache[_decode_spec(each), each.model] = CrossingSamples(
            arrays[f"crossing_time_{index}"], arrays[f"first_observed_time_{index}"]
        )
    return cache


def decode_comparison(stored: v2.StoredResult, fits: Sequence[Fit], crossing_cache: CrossingCache) -> Comparison:
    """Construct the comparison from its decoded parts."""
    season = None
    if stored.season:
        season = HarmonicSelection(stored.season.count, tuple(stored.season.probabilities), stored.season.is_deferred)
    warnings = [Diagnostic(warning.message, cast(WarningCode, warning.code)) for warning in stored.warnings]
    return Comparison(
        fits,
        stored.weights,
        season,
        crossing_cache=crossing_cache,
        fit_warnings=warnings,
        selection_notes=stored.selection_notes,
        stacking_weights=stored.stacking_weights,
        scores=[_decode_scores(scores) for scores in stored.scores],
    )


def decode_report_options(stored: v2.StoredReportOptions, specs: tuple[CrossingSpec, ...]) -> ReportOptions:
    """Construct the options of the saved report."""
    scenarios = None
    if stored.scenarios:
        conditions = {
            name: Condition({key: Series(np.array(path.time), np.array(path.value)) for key, path in paths.items()})
            for name, paths in stored.scenarios.paths.items()
        }
        scenarios = Scenarios(conditions, tuple(map(_decode_spec, stored.scenarios.crossings)))
    return ReportOptions(
        specs,
        stored.level,
        tuple(stored.at),
        stored.over,
        tuple(stored.changes),
        scenarios,
        tuple(stored.scores),
        stored.lead,
        stored.command,
    )


def _encode_report_options(options: ReportOptions) -> v2.StoredReportOptions:
    scenarios = None
    if options.scenarios:
        paths = {
            name: {key: v2.StoredPath(path.time.tolist(), path.value.tolist()) for key, path in condition.paths.items()}
            for name, condition in options.scenarios.conditions.items()
        }
        scenarios = v2.StoredScenarios(paths, [_encode_spec(spec, "") for spec in options.scenarios.specs])
    return v2.StoredReportOptions(
        options.level,
        list(options.at),
        options.over,
        list(options.changes),
        scenarios,
        list(options.scores),
        options.lead,
        options.command,
    )


def _encode_scores(scores: Scores) -> v2.StoredScores:
    by_model = {
        name: (each.log_densities.tolist(), each.error, each.pareto_k) for name, each in scores.by_model.items()
    }
    return v2.StoredScores(scores.kind, scores.lead, scores.pointwise.index.tolist(), by_model)


def _decode_scores(stored: v2.StoredScores) -> Scores:
    by_model = {
        name: PointwiseScores(np.array(stored.times), np.array(log_densities), error, pareto_k)
        for name, (log_densities, error, pareto_k) in stored.by_model.items()
    }
    return Scores(stored.kind, by_model, stored.lead)


def _encode_spec(spec: CrossingSpec, model_name: str) -> v2.StoredCrossing:
    return v2.StoredCrossing(model_name, spec.threshold, spec.definition, spec.direction, spec.horizon, spec.window)


def _decode_spec(stored: v2.StoredCrossing) -> CrossingSpec:
    return CrossingSpec(stored.threshold, stored.definition, stored.direction, stored.horizon, stored.window)


def _encode_fit(fit: Fit) -> v2.StoredFit:
    convergence = v2.StoredConvergence(**vars(fit.convergence))
    return v2.StoredFit(
        encode_model(fit.model),
        fit.log_evidence,
        fit.error,
        convergence,
        fit.seed,
        fit.seconds,
        fit.prior_probability,
        v2.StoredRecipe(**fit.recipe._asdict()) if fit.recipe else None,
    )


def _encode_series(series: Series) -> v2.StoredSeries:
    observed = series.observed
    return v2.StoredSeries(
        name=str(observed.name),
        unit=str(observed.unit),
        axis=str(observed.axis),
        calendar=bool(observed.calendar),
        baseline=str(observed.baseline),
        source=str(observed.source),
        vintage=str(observed.vintage),
        credit=str(observed.credit),
        notes=list(map(str, observed.notes)),
        width=observed.width,
        aggregation_width=series.width if series.original else None,
        member_names=list(series.member_names),
    )


def _decode_series(stored: v2.StoredSeries, arrays: dict[str, FloatArray]) -> Series:
    labels: dict[str, Any] = msgspec.structs.asdict(stored) | {"notes": tuple(stored.notes)}
    aggregation_width = labels.pop("aggregation_width")
    if member_names := tuple(labels.pop("member_names")):
        labels |= {"group": arrays["group"], "member_names": member_names}
    series = (JointSeries if member_names else Series)(
        arrays["time"], arrays["value"], arrays.get("error"), exposure=arrays.get("exposure"), **labels
    )
    return series.aggregate(aggregation_width) if aggregation_width else series
