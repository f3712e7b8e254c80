import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest

import trendodds as to

from helpers import get_error, make_annual_times, make_monthly_times, make_noisy_series

T = make_annual_times(70)
X = np.linspace(0, 1, 70)
CURVED = make_noisy_series(T, 3 * X + 4 * X**2, 0.3)
MODEL_NAMES = ["constant", "line", "quadratic", "exponential"]


@pytest.fixture(scope="module")
def base():
    return to.compare(CURVED, MODEL_NAMES)


@pytest.mark.parametrize(
    ("factor", "offset", "shift"),
    [(1e20, 0, 0), (1e-9, 0, 0), (-1, 0, 0), (1, 1e7, 0), (1, 0, -1900), (1e80, 0, 0)],
)
def test_compare_is_invariant_to_unit_offset_sign_and_time_origin(base, factor, offset, shift):
    result = to.compare(to.Series(T + shift, CURVED.value * factor + offset), MODEL_NAMES)
    for name, fit in base.fits.items():
        assert result[name].log_evidence + 70 * np.log(abs(factor)) == pytest.approx(fit.log_evidence, abs=0.15)
    probabilities = [0.05, 0.5, 0.95]
    crossing, quantiles = result.crossing(9 * factor + offset), base.crossing(9).quantile(probabilities)
    # 0.02 is about two standard errors of a difference between probabilities from 4,000 paths.
    assert [1 - crossing.probability_above(each + shift) for each in quantiles] == pytest.approx(
        probabilities, abs=0.02
    )


@pytest.mark.parametrize(
    ("truth", "winners"),
    [
        (lambda x: 0 * x, {"constant"}),
        (lambda x: 5 * x, {"line"}),
        (lambda x: 12 * (x - 0.4) ** 2, {"quadratic", "cubic", "quartic"}),
        (lambda x: 30 * (x - 0.1) * (x - 0.5) * (x - 0.9), {"cubic", "quartic"}),
        (lambda x: 0.1 * np.exp(4 * x), {"exponential"}),
        (lambda x: 5 * np.exp(-6 * x), {"saturating"}),
        (lambda x: np.exp(3 * np.minimum(x, 0.6)), {"exponential_stop"}),
    ],
    ids=["flat", "line", "parabola", "cubic", "growth", "decay", "stop"],
)
def test_default_models_select_the_true_curve_and_cover_its_future(truth, winners):
    result = to.compare(make_noisy_series(T, truth(X), 0.1, seed=3))
    assert result.best.name in winners
    assert result.verdict.trend == (winners != {"constant"})
    lower, upper = result.value(2029, "trend").interval(0.95)
    assert lower < truth(79 / 69) < upper


def test_seeded_result_is_independent_of_other_models_and_of_the_executor(base):
    custom_model = to.Model(to.Function(lambda t, a: a * (t - 1950), a=to.Uniform(0, 1)), to.White())
    alone = to.compare(CURVED, [custom_model, "quadratic"])
    with ThreadPoolExecutor(2) as threads, ProcessPoolExecutor(1, get_context("spawn")) as processes:
        for jobs in (2, threads, processes):
            result = to.compare(CURVED, ["quadratic", custom_model], jobs=jobs)
            assert result[custom_model.name].log_evidence == alone[custom_model.name].log_evidence
            assert result["quadratic"].log_evidence == base["quadratic"].log_evidence
            assert np.array_equal(
                result.crossing(9).by_model["quadratic"].values, base.crossing(9).by_model["quadratic"].values
            )
    assert to.fit(CURVED, "quadratic", seed=1).log_evidence != base["quadratic"].log_evidence


def make_models_with_evidences(**log_evidences):
    return [
        to.Model(noise=to.Likelihood(lambda value=value: value), name=name) for name, value in log_evidences.items()
    ]


def test_probabilities_and_bayes_factors_follow_from_known_evidences():
    result = to.compare(None, make_models_with_evidences(a=0.0, b=np.log(4)), weights={"a": 2})
    assert result.probabilities == pytest.approx({"b": 2 / 3, "a": 1 / 3})
    assert result.bayes_factor("b", "a") == pytest.approx(4)
    assert result.log_bayes_factors().loc["a", "b"] == pytest.approx(-np.log(4))
    assert "Too close to call" in result.verdict.text
    assert "strongly favour b (98%), by 40 to 1" in result.reweighted({"a": 0.1}).verdict.text


def test_verdict_is_too_close_within_the_numerical_error():
    fits = [replace(fit, error=1.0) for fit in to.compare(None, make_models_with_evidences(a=0.0, b=2.5)).fits.values()]
    assert "within the numerical error" in to.Comparison(fits).verdict.text


@pytest.mark.parametrize("count", [0, 1, 3])
def test_harmonic_selection_finds_the_true_count(count):
    t = make_monthly_times(180)
    season = sum(np.sin(2 * np.pi * k * t + k) / k for k in range(1, count + 1))
    assert to.compare(make_noisy_series(t, 0.2 * t + season, 0.2), "line").season.count == count


def test_models_are_the_product_of_curves_noises_and_harmonics():
    result = to.compare(
        make_noisy_series(make_monthly_times(60), 0, 1), "constant,line", noise="white,ar1", harmonics=[0, 1]
    )
    assert set(result.fits) == {f"{c}:{n}:{h}" for c in ("constant", "line") for n in ("white", "ar1") for h in (0, 1)}
    assert list(result["line:ar1:1"].draws) == ["c0", "c1", "sin1", "cos1", "sigma", "ar_sd", "ar_time"]


def test_comparison_rejects_fits_of_different_observations(base):
    with pytest.raises(to.InputError, match="different observations"):
        to.Comparison([base["line"], to.fit(CURVED.between(end=2000), "quadratic")])


def test_crossing_from_twelve_months_has_no_upper_limit():
    result = to.compare(to.load("mauna_loa").between(2020, 2020))
    assert result.crossing(450).interval()[1] == np.inf
    assert result.season.count == 0


@pytest.mark.parametrize("sd", [0, 1e-3, 1e-2, 0.1])
@pytest.mark.parametrize("season", [0, 1])
def test_line_is_selected_at_any_noise_level(sd, season):
    t = make_monthly_times(120)
    result = to.compare(make_noisy_series(t, t + season * np.sin(2 * np.pi * t), sd), "line,quadratic,drifting_slope")
    assert result.best.name == "line"


def test_verdict_finds_no_trend_in_a_smooth_oscillation():
    result = to.compare(make_noisy_series(make_annual_times(200), np.sin(np.arange(200) / 5), 0.02))
    assert (result.best.name, result.verdict.trend) == ("cycle", False)


def test_entry_points_accept_a_pandas_series():
    table = pd.Series(CURVED.value, range(1950, 2020))
    assert to.Model(to.Line(), to.White()).simulate(table).time.tolist() == T.tolist()
    assert to.least_squares(table, "constant").rmse(table) == pytest.approx(CURVED.value.std())


def test_sampler_can_be_given_by_name():
    convergence = to.fit(CURVED, "constant:white", sampler="plain").convergence
    assert (convergence.estimator, convergence.live_points) == ("plain", 500)


@pytest.mark.parametrize(
    ("settings", "parameter", "remedy"),
    [
        ({"models": to.Line}, "models", "Line()"),
        ({"noise": to.AR1}, "noise", "AR1()"),
        ({"models": abs}, "models", "Function"),
    ],
)
def test_class_or_function_in_place_of_a_term_gets_a_remedy(settings, parameter, remedy):
    error = get_error(to.compare, CURVED, **settings)
    assert (error.code, error.parameter, remedy in str(error)) == ("invalid_model", parameter, True)


def test_comparison_is_immutable_and_can_be_pickled(base):
    for name in ("fits", "season", "probabilities", "verdict"):
        with pytest.raises(AttributeError):
            setattr(base, name, None)
    assert pickle.loads(pickle.dumps(base)).table().equals(base.table())


def test_fitting_a_series_does_not_import_the_reader():
    script = """
import sys, trendodds as to
to.compare(to.Series(range(20), [x % 3 for x in range(20)]), "line:white").crossing(5)
print([name for name in sys.modules if name.startswith("trendodds.reading")])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_trend_bayes_factor_is_independent_of_seasonal_amplitude():
    t = make_monthly_times(300)
    all_series = (make_noisy_series(t, size * np.cos(2 * np.pi * t) + 0.03 * t, 0.5) for size in (0, 12, 100))
    odds = [
        np.log(to.compare(each, "constant,line", harmonics=1).bayes_factor("line", "constant")) for each in all_series
    ]
    assert odds[0] > 1 and odds[1:] == pytest.approx([odds[0]] * 2, abs=0.3)


def test_hourly_data_are_aggregated_only_with_a_diurnal_cycle():
    days = (np.arange(480) - 2.5) / 24  # from late one evening
    t = 2023 + days / 365
    cyclic = to.compare(make_noisy_series(t, days / 10 + 3 * np.cos(2 * np.pi * days), 0.3), "constant,line")
    assert (len(cyclic.series), cyclic.best.name) == (21, "line")
    assert cyclic.crossing(0.5).median == pytest.approx(2023 + 5 / 365, abs=1 / 365)
    assert len(to.fit(make_noisy_series(t, 10 * days, 0.3), "line").series) == 480
