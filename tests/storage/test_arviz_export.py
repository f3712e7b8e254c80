import arviz
import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats

import trendodds as to

from helpers import make_annual_times, make_noisy_series


@pytest.fixture(scope="module")
def fit():
    model = to.Model(to.Constant(c0=to.Normal(0, 100)), noise=to.White(sigma=2.0))
    return to.fit(make_noisy_series(make_annual_times(100), 5.0, 2.0), model)


def test_arviz_summary_matches_the_conjugate_posterior(fit):
    summary = arviz.summary(to.to_arviz(fit), round_to=4)
    assert list(summary.index) == ["c0"]  # a fixed parameter has no posterior
    assert float(summary.loc["c0", "mean"]) == pytest.approx(fit.series.value.mean(), abs=0.02)
    assert float(summary.loc["c0", "sd"]) == pytest.approx(2 / np.sqrt(100), rel=0.05)


def test_each_predictive_series_comes_from_its_own_draw(fit):
    data = to.to_arviz(fit)
    np.testing.assert_array_equal(data.observed_data["value"], fit.series.value)
    np.testing.assert_array_equal(data.observed_data["time"], fit.series.time)
    noise = data.posterior_predictive["value"] - data.posterior["c0"]
    assert float(noise.std()) == pytest.approx(2, rel=0.02)
    # Against another draw's level, the mean of the noise would scatter √3 times as widely.
    assert float(noise.mean("time").std()) == pytest.approx(2 / np.sqrt(100), rel=0.1)


def test_export_has_the_groups_and_dimensions_of_arviz(fit):
    sizes = {name: dict(group.sizes) for name, group in to.to_arviz(fit).children.items()}
    draws = {"chain": 4, "draw": 1000}
    by_draw = dict.fromkeys(["posterior", "prior", "log_prior"], draws)
    by_observation = dict.fromkeys(
        ["log_likelihood", "posterior_predictive", "prior_predictive"], draws | {"time": 100}
    )
    assert sizes == by_draw | by_observation | {"observed_data": {"time": 100}}


def test_bare_likelihood_exports_no_observations():
    data = to.to_arviz(to.fit(None, to.Likelihood(lambda x: -((x - 1) ** 2) / 2, x=to.Uniform(-9, 9))))
    assert float(data.posterior["x"].mean()) == pytest.approx(1, abs=0.1)
    assert not hasattr(data, "posterior_predictive")


def test_to_arviz_rejects_a_series(fit):
    with pytest.raises(to.InputError, match="`fit`"):
        to.to_arviz(fit.series)


def test_arviz_loo_and_compare_match_the_conjugate_closed_form(fit):
    values, null = fit.series.value, to.Model(to.Constant(c0=to.Normal(0, 0.01)), to.White(sigma=2.0), name="null")
    others_mean = (values.sum() - values) / 99
    expected = stats.norm.logpdf(values, others_mean, 2 * np.sqrt(1 + 1 / 99)).sum()
    assert arviz.loo(to.to_arviz(fit)).elpd == pytest.approx(expected, abs=0.1)
    table = arviz.compare(to.to_arviz(to.Comparison([fit, to.fit(fit.series, null)]), each_model=True), round_to="none")
    assert table.index.tolist() == [fit.name, "null"]
    shrunken_mean = 99 * others_mean / (99 + 4 / 0.01**2)
    assert table["elpd"]["null"] == pytest.approx(stats.norm.logpdf(values, shrunken_mean, 2).sum(), abs=0.1)


def test_arviz_psense_finds_a_conflict_only_under_a_narrow_wrong_prior(fit):
    narrow = to.fit(fit.series, fit.model.with_priors(c0=to.Normal(4, 0.2)))
    wide_summary, narrow_summary = (arviz.psense_summary(to.to_arviz(each)).loc["c0"] for each in (fit, narrow))
    assert wide_summary["prior"] < 0.005 < 0.05 < wide_summary["likelihood"]
    assert min(narrow_summary["prior"], narrow_summary["likelihood"]) > 0.1


def test_arviz_plots_the_prior_beside_the_posterior(fit):
    data = to.to_arviz(fit)
    assert float(data.prior["c0"].std()) == pytest.approx(100, rel=0.05)
    assert float(data.prior_predictive["value"].std()) == pytest.approx(100, rel=0.05)
    curves = arviz.plot_prior_posterior(data, backend="matplotlib").viz["dist"]["c0"]
    peaks = [curves.sel(group=group).item().get_ydata().max() for group in ("prior", "posterior")]
    pyplot.close("all")
    assert peaks == pytest.approx([stats.norm.pdf(0, 0, sd) for sd in (100, 0.2)], rel=0.15)


def test_sequential_terms_sum_to_the_likelihood_and_log_priors_to_the_joint_prior(fit):
    model = to.Model(to.Cubic(), to.White(sigma=stats.gamma(4)) + to.AR1(ar_sd=to.LogUniform(0.1, 3), ar_time=2))
    fit = to.fit(fit.series, model)
    data, draws, priors = to.to_arviz(fit, pointwise="sequential", predictive=False), fit.draws, fit.model.priors
    assert data.log_likelihood["value"].sum("time").T.to_numpy().ravel() == pytest.approx(fit.log_likelihoods)
    densities = [stats.norm.pdf(draws[name][:, None], 0, priors[name].sds) for name in ("c2", "c3")]
    expected = np.log(np.prod(densities, axis=0) @ priors["c2"].weights) + stats.gamma(4).logpdf(draws["sigma"])
    expected += stats.loguniform(0.1, 3).logpdf(draws["ar_sd"])
    total = sum(data.log_prior[name] for name in ("c2", "c3", "sigma", "ar_sd"))
    assert total.T.to_numpy().ravel() == pytest.approx(expected, abs=1e-4)
