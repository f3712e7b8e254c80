"""A new curve and a new latent process are one class each, and need no other change."""

import numpy as np
import pytest
from scipy import stats

import trendodds as to
from trendodds.terms import registry
from trendodds.terms.base import TermTraits
from trendodds.terms.latent.base import StateSpaceTerm

from helpers import get_error, make_annual_times, make_noisy_series

TIME = make_annual_times(50)
SERIES = make_noisy_series(TIME, 10 * np.log(TIME - 1940), 0.05)


class Logarithm(to.Curve):
    def default_priors(self, record):
        return {"level": to.Normal(0, 30), "gain": to.Normal(0, 30)}

    def design(self, t, theta):
        return 0, {"level": 1, "gain": np.log(t - 1940)}


class RandomDrift(StateSpaceTerm):
    """A random walk whose drift is an unknown constant, which is the second state."""

    traits = TermTraits(description="a walk with a random drift", component="trend", trend_shape="stochastic")
    positive = ("step_sd", "drift_sd")

    def default_priors(self, record):
        return {"step_sd": to.LogUniform(0.001, 0.1), "drift_sd": to.LogUniform(0.001, 0.1)}

    def compute_transition(self, time_step, theta):
        return [[1, time_step], [0, 1]]

    def compute_process_covariance(self, time_step, theta):
        return [[theta["step_sd"] ** 2 * time_step, 0], [0, 0]]

    def compute_initial_covariance(self, theta):
        return [[0, 0], [0, theta["drift_sd"] ** 2]]


MODEL = to.Model(Logarithm(), to.White() + RandomDrift(), name="custom")


def assert_covers(crossing, expected):
    lower, upper = crossing.interval(0.99)
    assert lower < expected < upper < lower + 5


@pytest.fixture(scope="module")
def result():
    return to.compare(SERIES, [MODEL, to.Model(to.Line(), to.White())])


@pytest.mark.parametrize(
    "other_noise", [to.White(sigma=0.0), to.SquaredExponential(gp_sd=0, gp_time=1)], ids=["kalman", "dense"]
)
def test_evidence_matches_the_dense_gaussian(other_noise):
    t, x = TIME - TIME[0], np.log(TIME - 1940)
    covariance = (
        900 * (1 + np.outer(x, x)) + 0.02**2 * np.minimum.outer(t, t) + 0.03**2 * np.outer(t, t) + 0.05**2 * np.eye(50)
    )
    model = to.Model(Logarithm(), to.White(sigma=0.05) + RandomDrift(step_sd=0.02, drift_sd=0.03) + other_noise)
    assert to.fit(SERIES, model).log_evidence == pytest.approx(
        stats.multivariate_normal.logpdf(SERIES.value, cov=covariance)
    )


def test_forecasts_follow_the_true_curve(result):
    assert result.best.name == "custom"
    for definition in ("annual-mean", "trend"):
        assert_covers(result.crossing(10 * np.log(70), definition), 2010)
    assert result.growth(1990.0).median == pytest.approx(10 / 50, rel=0.05)


def test_report_describes_the_new_terms_and_reopens_with_their_code(result, tmp_path):
    to.write_report(result, tmp_path, threshold=43)
    assert "a walk with a random drift" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "figures/forecast.png").exists()
    assert to.reopen(tmp_path).verdict == result.verdict
    assert get_error(to.reopen(tmp_path).crossing, 44).code == "missing_user_code"
    assert to.reopen(tmp_path, MODEL).crossing(44).median == result.crossing(44).median


def test_registered_terms_are_requested_by_name_and_reopen_without_code(monkeypatch, tmp_path):
    for name, term_class in (("logarithm", Logarithm), ("drift", RandomDrift)):
        monkeypatch.setitem(registry.CLASSES_BY_TAG, name, None)  # so that the registration is undone
        monkeypatch.setitem(registry._FACTORIES_BY_NAME, name, None)
        registry.register_term(name)(term_class)
    to.save(to.compare(SERIES, "logarithm:drift"), tmp_path / "result.nc")
    assert_covers(to.reopen(tmp_path).crossing(10 * np.log(70)), 2010)
