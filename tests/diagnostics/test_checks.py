from dataclasses import replace

import numpy as np
import pytest

import trendodds as to

from helpers import make_annual_times, make_noisy_series

TIME = make_annual_times(150)
LINE = make_noisy_series(TIME, 0.05 * np.arange(150), 0.3)


def get_warning_codes(series, models=None, threshold=None):
    result = to.compare(series, models)
    return {warning.code for warning in result.warnings(*result.crossings(threshold))}


@pytest.mark.parametrize("models", [None, to.Model(to.Line(c1=to.Uniform(0, 10)), to.White())])
def test_warnings_are_empty_for_correct_model(models):
    assert get_warning_codes(LINE, models, threshold=9) == set()


def test_autocorrelated_residuals_give_a_warning():
    series = make_noisy_series(TIME, 0.05 * TIME + np.sin(TIME / 2), 0.2)
    assert "residual_autocorrelation" in get_warning_codes(series, "line:white")


@pytest.mark.parametrize(
    ("prior", "code"), [(to.Uniform(0, 0.04), "prior_boundary"), (to.Normal(0.03, 0.004), "prior_tail")]
)
def test_prior_that_excludes_the_true_slope_gives_a_warning(prior, code):
    assert code in get_warning_codes(LINE, to.Model(to.Line(c1=prior), to.White()))


def test_understated_error_bars_give_a_warning():
    assert "overdispersion" in get_warning_codes(replace(LINE, error=np.full(150, 0.1)), "line:errors")


@pytest.mark.parametrize(("slope", "models"), [(0, "constant,line,quadratic"), (1 / 22, "line")])
def test_shape_that_no_curve_has_gives_a_warning(slope, models):
    series = make_noisy_series(TIME, slope * TIME + np.sin(TIME / 8), 0.03)
    assert "unexplained_shape" in get_warning_codes(series, models)


def test_distant_crossing_gives_a_warning():
    assert get_warning_codes(LINE, "line", threshold=16) == {"distant_crossing"}


def test_emcee_recovers_a_known_posterior_and_gives_no_evidence():
    model = to.Likelihood(
        lambda a, b: -((a - 1) ** 2) / 0.02 - (b - a) ** 2 / 0.5, a=to.Uniform(-5, 5), b=to.Uniform(-9, 9)
    )
    chains = to.mcmc(None, model)
    assert chains.converged
    assert (chains.draws["a"].mean(), chains.draws["a"].std()) == pytest.approx((1, 0.1), abs=0.01)
    assert chains.draws["b"].std() == pytest.approx(np.hypot(0.1, 0.5), abs=0.04)
    with pytest.raises(to.InputError, match="ratios"):
        _ = chains.log_evidence


def test_cross_check_accepts_a_correct_fit_and_detects_a_shifted_one():
    fit = to.fit(LINE, "line:white")
    assert to.cross_check(fit)["agree"].all()
    shifted = replace(fit, draws=fit.draws | {"c1": fit.draws["c1"] + fit.draws["c1"].std()})
    assert to.cross_check(shifted)["agree"].to_dict() == {"c0": True, "c1": False, "sigma": True}
