import numpy as np
import pytest
from scipy import stats

import trendodds as to

from helpers import make_annual_times, make_noisy_series

TIME = make_annual_times(40)
SERIES = make_noisy_series(TIME, 10 + 0.1 * np.arange(40), 0.3)
T = np.array([1950.5, 1960.0, 1989.5, 2000.0])


@pytest.mark.parametrize(
    ("curve", "parameters", "expected"),
    [
        (
            to.Quadratic(origin=1990, scale=10),
            {"c0": 1, "c1": 2, "c2": 3},
            np.polyval([3, 2, 1], (T - 1990) / 10),
        ),
        (to.Line(c1=to.Normal(0, 1)), {"c0": 1, "c1": 2}, 1 + 2 * (T - 1970)),
        (
            to.Exponential(origin=1990),
            {"baseline": 1, "amplitude": 2, "rate": 0.1},
            1 + 2 * np.exp(0.1 * (T - 1990)),
        ),
        (
            to.Saturating(origin=1950),
            {"baseline": 1, "amplitude": 2, "rate": 0.1},
            1 + 2 * np.exp(-0.1 * (T - 1950)),
        ),
        (to.Exponential(), {"level": 5, "rise": 2, "rate": 0}, 5 + 2 * (T - 1970) / 39),
        (
            to.ExponentialStop(origin=1990),
            {"baseline": 1, "amplitude": 2, "rate": 0.1, "stop": 1970},
            1 + 2 * np.exp(0.1 * (np.minimum(T, 1970) - 1990)),
        ),
        (
            to.Saturating(),
            {"level": 5, "rise": 2, "rate": 0.1},
            4 + 2 * (1 - np.exp(-0.1 * (T - 1950.5))) / (1 - np.exp(-3.9)),
        ),
        (
            to.ExponentialStop(),
            {"level": 5, "rise": 2, "rate": 0.1, "stop": 1970.5},
            [4, 4 + 2 * np.expm1(0.95) / np.expm1(2), 6, 6],
        ),
        (
            to.Quadratic(),
            {"c0": 1, "c1": 2, "c2": 3},
            1 + 2 * (T - 1970) / 19.5 + 3 * (1.5 * ((T - 1970) / 19.5) ** 2 - 0.5),
        ),
        (
            to.BrokenLine(2),
            {"level": 1, "slope0": 2, "change1": 1955.5, "slope1": 0, "change2": 1980, "slope2": -1},
            [1, 11, 1.5, -9],
        ),
        (
            to.GrowingHarmonics(1, 4),
            {"sin1": 0, "cos1": 3, "growth": 0.01},
            3 * (1 + 0.01 * (T - 1970)) * np.cos(np.pi * T / 2),
        ),
        (to.Covariate("x", to.Series([1900, 2100], [0, 400]), lag=5), {"x": 3}, 6 * (T - 1970)),
        (to.Logistic(), {"level": 0, "rise": 2, "midpoint": 1960, "rate": 0.2}, np.tanh(0.1 * (T - 1960))),
        (
            to.BrokenLine(step=True),
            {"level": 1, "slope0": 2, "change1": 1970.5, "slope1": -1, "step1": 5},
            [1, 20, 27, 16.5],
        ),
        (
            to.Harmonics(1, period=4),
            {"sin1": 2, "cos1": 3},
            2 * np.sin(np.pi * T / 2) + 3 * np.cos(np.pi * T / 2),
        ),
    ],
)
def test_curve_matches_its_formula(curve, parameters, expected):
    theta = {name: np.array([float(value)]) for name, value in parameters.items()}
    assert to.Model(curve).bind(SERIES).mean(T, theta)[:, 0] == pytest.approx(expected, abs=1e-9)


def test_with_priors_and_bind_leave_the_original_unchanged():
    model = to.Model(to.Exponential())
    bound = model.with_priors(rate=to.LogUniform(0.01, 0.1)).bind(SERIES)
    assert model.priors["rate"] is None
    assert bound.priors["rate"] == to.LogUniform(0.01, 0.1)
    assert bound.priors["level"] == to.Normal(SERIES.value.mean(), 2 * SERIES.value.std())
    assert bound.parameter_space.data_dependent_names == set(bound.priors) - {"rate"}
    assert bound.bind(SERIES.between(end=1970)).priors == bound.priors


def test_repeated_term_gets_suffixed_parameter_names():
    assert list(to.Model(noise=to.AR1() + to.AR1()).priors) == ["ar_sd", "ar_time", "ar_sd_2", "ar_time_2"]


def test_change_points_are_ordered_uniforms():
    limits = to.Uniform(1960, 1980)
    draws = (
        to.Model(to.BrokenLine(3, change1=limits, change2=limits, change3=limits))
        .bind(SERIES)
        .parameter_space.sample_prior(4000, np.random.default_rng(0))
    )
    assert ((draws["change1"] < draws["change2"]) & (draws["change2"] < draws["change3"])).all()
    for rank in (1, 2, 3):
        assert stats.kstest(limits.cdf(draws[f"change{rank}"]), stats.beta(rank, 4 - rank).cdf).pvalue > 0.001


def test_prior_predictive_has_the_analytic_mean_and_sd():
    draws = to.Model(to.Constant(c0=to.Normal(5, 3)), to.White(sigma=4)).prior_predictive(SERIES, 4000)
    assert (draws.mean(), draws.std()) == pytest.approx((5, 5), abs=0.15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: to.fit(None, to.Likelihood(lambda series, a: 0, a=1)), "describes a series"),
        (lambda: to.fit(None, "line"), "describes a series"),
        (lambda: to.Uniform(3, 1), "reversed"),
        (lambda: to.Uniform(0, np.inf), "improper"),
        (lambda: to.LogUniform(0, 1), "improper"),
        (lambda: to.Normal(0, -1), "above zero"),
        (lambda: to.Line(c1=stats.gamma(-1)), "not a proper"),
        (lambda: to.Line(c1="wide"), "Give Normal"),
        (lambda: to.Exponential(rat=1), "Did you mean 'rate'"),
        (lambda: to.Model(to.Line()).with_priors(sigm=1), "Did you mean 'sigma'"),
        (lambda: to.White(sigma=to.Normal(0, 1)), "cannot be negative"),
        (lambda: to.Model(to.White()), "not a curve"),
        (lambda: to.Model(to.Line(), to.StudentT() + to.AR1()), "not Gaussian"),
        (lambda: to.Function(lambda t, a, b: a, a=1), "'b' of function has no prior"),
        (lambda: to.Function(lambda t, slope: t, slop=1), "Did you mean 'slope'"),
        (lambda: to.fit(SERIES.between(end=1955), "quartic"), "too few"),
        (lambda: to.fit(to.Series(TIME, np.ones(40)), "line"), "constant"),
        (lambda: to.Series(TIME, np.full(40, np.inf)), "infinite"),
        (lambda: to.fit(SERIES, to.Model(to.Line(), to.ErrorBars())), "needs error bars"),
        (lambda: to.fit(SERIES, to.Model(to.Line(), to.RandomWalk())), "Add White"),
        (lambda: to.fit(to.Series(TIME, SERIES.value - 12), "log_line"), "above zero"),
        (lambda: to.fit(SERIES, to.BrokenLine(2, change1=to.Uniform(1950, 1980))), "must ascend"),
        (lambda: to.fit(make_noisy_series(make_annual_times(1001), 0, 1), "line:squared_exponential"), "at most 1,000"),
        (lambda: to.fit(make_noisy_series(make_annual_times(250_001), 0, 1), "line:white"), "at most 250,000"),
        (lambda: to.fit(SERIES, to.Function(lambda t, a: np.log(a * t), a=to.Normal(0, 1))), "is NaN at a=-"),
        (lambda: to.fit(None, to.Likelihood(lambda a: np.nan, a=to.Normal(0, 1))), "is NaN at a="),
        (lambda: to.fit(None, to.Likelihood(lambda a: -np.inf, a=to.Normal(0, 1))), "zero at all but 0"),
    ],
)
def test_invalid_model_is_rejected_with_its_cause(call, message):
    with pytest.raises(to.InputError, match=message):
        call()


@pytest.mark.parametrize("jobs", [1, 2])
def test_exception_in_user_code_names_the_model_and_the_parameters(jobs):
    def failing_curve(t, a):
        return t / 0.0 if a < 0 else {}["missing"]

    models = [to.Model(to.Function(failing_curve, a=to.Uniform(1, 2)), name=f"mine{k}") for k in range(2)]
    with pytest.raises(KeyError) as caught:
        to.compare(SERIES, models, jobs=jobs)
    notes = " ".join(caught.value.__notes__)
    assert "failing_curve at a=1." in notes
    assert "'mine" in notes
    assert "failing_curve" in str(caught.getrepr(chain=True))


def test_covariate_lag_delays_its_effect():
    pulse = to.Covariate("x", to.Series(np.arange(1900.0, 2100), np.arange(1900, 2100) == 1955), lag=5)
    values = to.Model(pulse).bind(SERIES).mean(np.arange(1951.0, 1990), {"x": np.ones(1)})
    assert 1951 + values.argmax() == 1960


class OffsetLine(to.Curve):
    def default_priors(self, record):
        return {"level": to.Normal(0, 20)}

    def design(self, t, theta):
        return 0.1 * (t - 1950.5), {"level": 1}


@pytest.mark.parametrize(
    "curve", [OffsetLine(), to.Function(lambda t: 0.1 * (t - 1950.5)) + to.Constant(c0=to.Normal(0, 20))]
)
def test_evidence_includes_an_offset_that_depends_on_no_parameter(curve):
    expected = stats.multivariate_normal.logpdf(SERIES.value, 0.1 * np.arange(40), 400 + 0.09 * np.eye(40))
    assert to.fit(SERIES, to.Model(curve, to.White(sigma=0.3))).log_evidence == pytest.approx(expected)


def test_model_sorts_its_terms_into_four_parts():
    line, walk, white = to.Line(), to.RandomWalk(), to.White()
    model = to.Model(line, walk + white, log=True)
    assert (model.curves, model.latent_terms, model.observation_terms) == ((line,), (walk,), (white,))
    assert model.transform.apply_forward(np.e) == pytest.approx(1)


def test_term_is_immutable():
    with pytest.raises(AttributeError, match="immutable"):
        to.Harmonics(2).count = 3
