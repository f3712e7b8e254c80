import inspect
import io
import pkgutil
import re
from dataclasses import replace

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_hex
from matplotlib.text import Text

import trendodds as to
from trendodds import plot

from helpers import make_annual_times, make_monthly_times, make_noisy_series

SD = 0.5
HEIGHTS = np.linspace(0, 10, 41)


@pytest.fixture(autouse=True)
def _close_figures():
    plt.close("all")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def falling():
    """20 − 6·height, which is −52 at 12."""
    series = replace(
        make_noisy_series(HEIGHTS, 20 - 6 * HEIGHTS, SD), name="$x$", unit="a_b%$", axis="$\\height$", calendar=False
    )
    curves = {"line": to.Line(), "_flat $^$": to.Constant()}
    return to.compare(series, [to.Model(curve, to.White(), name=name) for name, curve in curves.items()])


@pytest.fixture(scope="module")
def backtest(falling):
    return to.backtest(falling.series, to.Model(to.Line(), to.White()), origins=[5, 7], rises=[-6])


def find_artist(ax, label):
    return next(each for each in ax.get_children() if str(each.get_label()).startswith(label))


def list_texts(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.figure.findobj(Text)]


PLOTS = {
    "record": lambda result, **ax: plot.record(result.series, **ax),
    "forecast": lambda result, **ax: plot.forecast(result, [-52, -55], **ax),
    "crossing": lambda result, **ax: plot.crossing(result.crossing(-52), **ax),
} | {
    name: getattr(plot, name)
    for name in (
        "evidence",
        "bayes_factors",
        "prior_curves",
        "posterior_curves",
        "residuals",
        "autocorrelation",
        "parameters",
        "pairs",
    )
}


@pytest.mark.parametrize("name", PLOTS)
def test_plot_draws_on_the_supplied_axes_without_mathtext_or_calendar_words(falling, name):
    figure, (ax, other) = plt.subplots(2)
    settings = dict(mpl.rcParams)
    axes = np.ravel(PLOTS[name](falling, ax=ax))
    assert {each.figure for each in axes} == {figure}
    assert axes[0].has_data() and not other.has_data()
    assert plt.get_fignums() == [figure.number] and dict(mpl.rcParams) == settings
    text = " ".join(list_texts(axes[0]))
    assert not re.search(r"(?<!\\)\$", text)
    assert not re.search(r"year|annual|month|date|when", text, re.IGNORECASE)


def test_labels_are_rendered_literally(falling):
    with mpl.rc_context({"svg.fonttype": "none"}):
        plot.record(falling.series).figure.savefig(svg := io.StringIO(), format="svg")
    assert ">$x$ (a_b%$)<" in svg.getvalue() and ">$\\height$<" in svg.getvalue()


def test_forecast_follows_the_line_and_ends_soon_after_the_crossing(falling):
    ax = plot.forecast(falling, -52)
    heights, median = find_artist(ax, "forecast: median").get_data()
    np.testing.assert_allclose(median, 20 - 6 * heights, atol=SD)
    band = find_artist(ax, "90% interval").get_paths()[0].vertices
    assert np.ptp(band[band[:, 0] == heights[0], 1]) == pytest.approx(2 * 1.645 * SD, rel=0.25)
    (dot,) = (line.get_xydata()[0] for line in ax.lines if len(line.get_xydata()) == 1)
    assert dot == pytest.approx([12, -52], abs=0.1)
    assert 12 < ax.get_xlim()[1] < 14


def test_crossing_shows_medians_and_probabilities_of_no_crossing(falling):
    ax = plot.crossing(falling.crossing(-52))
    assert [text.get_text() for text in ax.texts][:-1] == ["under 1%", "under 1%"]  # the improbable model has no row
    assert plot.crossing(falling.crossing(-52).by_model["_flat $^$"]).texts[0].get_text() == "over 99%"
    medians = [line.get_xdata()[0] for line in ax.lines if line.get_marker() == "o"]
    assert medians == pytest.approx([12, 12], abs=0.1)


def test_evidence_and_bayes_factors_match_the_closed_form():
    # One known variance and a Normal(0, s) level: the evidence of n zeros is ∝ 1 / √(1 + n s²).
    series = to.Series(make_annual_times(4), np.array([1.0, -1, 1, -1]))
    models = [to.Model(to.Constant(c0=to.Normal(0, s)), to.White(sigma=1.0), name=f"s{s}") for s in (1, 10)]
    result, factor = to.compare(series, models), np.log(401 / 5) / 2
    fits, evidences = (each.get_offsets()[:, 0].data for each in plot.evidence(result).collections[1:])
    assert evidences == pytest.approx([0, -factor])
    assert fits - evidences == pytest.approx([(np.log(k) - 1 + 1 / k) / 2 for k in (5, 401)], abs=0.05)
    cells = {text.get_position(): text.get_text() for text in plot.bayes_factors(result).texts}
    assert cells == {(1, 0): f"+{factor:.1f}", (0, 1): f"−{factor:.1f}"}


def test_model_color_is_equal_in_all_figures(falling):
    dots = plot.evidence(falling).collections[2].get_facecolors()
    for name, dot in zip(falling.probabilities, dots, strict=True):
        curves = plot.posterior_curves(falling[name]).collections[0].get_colors()[0]
        assert to_hex(curves) == to_hex(dot) == to_hex(plot.residuals(falling[name]).lines[1].get_color())
    assert to_hex(dots[0]) != to_hex(dots[1])


def test_sensitivity_distinguishes_equal_colors_by_hatching():
    models = [to.Model(to.Line(), to.White(), name=name) for name in "abcdefgh"]  # more than the palette has colours
    ax = plot.sensitivity(to.sensitivity(make_noisy_series(make_annual_times(20), np.arange(20.0), SD), models))
    assert len({(each.get_facecolor(), each.get_hatch()) for each in ax.get_legend().get_patches()}) == 8


def test_prior_curves_have_the_mean_and_sd_of_the_prior(falling):
    ax = plot.prior_curves(to.Constant(c0=to.Normal(3, 2)), falling.series, count=400)
    levels = np.array([segment[0, 1] for segment in ax.collections[0].get_segments()])
    assert (levels.mean(), levels.std()) == pytest.approx((3, 2), abs=0.3)


def test_residuals_and_autocorrelation_show_alternating_noise():
    alternation = np.resize([1.0, -1.0], 100)
    fit = to.fit(to.Series(make_annual_times(100), 7 + alternation), to.Model(to.Constant(), to.White()))
    np.testing.assert_allclose(plot.residuals(fit).lines[1].get_ydata(), alternation, atol=0.1)
    lags, correlations = find_artist(plot.autocorrelation(fit), "residuals").get_data()
    np.testing.assert_allclose(correlations, (-1) ** lags * (1 - lags / 100))


def test_season_recovers_a_simulated_sine():
    time = make_monthly_times(96)
    series = make_noisy_series(time, time + 3 * np.sin(2 * np.pi * time), 0.1)
    ax = plot.season(to.fit(series, to.Model(to.Line() + to.Harmonics(1), to.White())))
    for label, tolerance in (("median", 0.06), ("observed", 0.4)):
        phase, value = find_artist(ax, label).get_data()
        np.testing.assert_allclose(value, 3 * np.sin(2 * np.pi * phase), atol=tolerance)


def test_parameters_draws_prior_and_posterior_on_one_scale():
    fit = to.fit(None, to.Likelihood(lambda x, y: -((y - 5) ** 2) / 2, x=to.Uniform(0, 1), y=to.Uniform(0, 100)))
    uninformed_ratio, informed_ratio = (
        find_artist(ax, "prior").get_ydata().mean() / find_artist(ax, "posterior").get_data().values.mean()
        for ax in plot.parameters(fit)
    )
    assert uninformed_ratio == pytest.approx(1, abs=0.05) and informed_ratio < 0.25


def test_change_density_peaks_at_the_simulated_change_point():
    time = make_annual_times(60)
    ax = plot.change(to.fit(make_noisy_series(time, abs(time - 1985), 0.5), to.Model(to.BrokenLine(), to.White())))
    density, edges, _ = ax.patches[0].get_data()
    assert density @ np.diff(edges) == pytest.approx(1)
    assert edges[density.argmax()] == pytest.approx(1985, abs=1)


def test_validation_shows_the_validation_errors(falling):
    ax = plot.validation(to.validate(falling.series, "constant,line"))
    # The constant is the training mean, at a height of 3, and is scored around a height of 7.
    constant_error, line_error = find_artist(ax, "validation").get_ydata()
    assert constant_error == pytest.approx(25, abs=1) and line_error < 2 * SD


def test_backtest_shows_the_forecast_error_at_each_origin(backtest):
    np.testing.assert_allclose(plot.backtest(backtest).collections[1].get_offsets().data, [[5, 0], [7, 0]], atol=0.3)


def test_pairs_shows_the_draws_of_each_pair(falling):
    draws, panels = falling.best.draws, plot.pairs(falling, ["c1", "sigma", "c0"])
    for index, (x, y) in {(0, 0): ("c1", "sigma"), (1, 0): ("c1", "c0"), (1, 1): ("sigma", "c0")}.items():
        expected = np.column_stack([draws[x], draws[y]])[:2000]
        np.testing.assert_array_equal(panels[index].collections[0].get_offsets(), expected)
    assert [panel.get_xlabel().split()[0] for panel in panels[1]] == ["c1", "sigma"]
    assert [panel.get_ylabel().split()[0] for panel in panels[:, 0]] == ["sigma", "c0"]
    assert not panels[0, 1].axison


def test_parameters_uses_a_log_axis_for_a_log_uniform_prior(falling):
    slope_panel, sigma_panel = plot.parameters(falling, ["c1", "sigma"])
    assert (slope_panel.get_xscale(), sigma_panel.get_xscale()) == ("linear", "log")
    heights, edges, _ = find_artist(sigma_panel, "posterior").get_data()
    assert edges[heights.argmax()] == pytest.approx(SD, rel=0.3)


@pytest.mark.parametrize(
    ("name", "arguments", "code"),
    [("season", {}, "invalid_model"), ("change", {}, "invalid_model"), ("pairs", {"names": ["x"]}, "unknown_name")],
)
def test_plot_rejects_a_model_without_the_plotted_part(falling, name, arguments, code):
    with pytest.raises(to.InputError) as caught:
        getattr(plot, name)(falling, **arguments)
    assert caught.value.code == code


@pytest.mark.parametrize("name", plot.__all__)
def test_plot_names_its_first_parameter_if_the_type_is_wrong(name):
    function = getattr(plot, name)
    with pytest.raises(to.InputError) as caught:
        function(3, **({"scenarios": {}} if name == "scenarios" else {}))
    assert caught.value.parameter == next(iter(inspect.signature(function).parameters))


@pytest.mark.parametrize(
    ("name", "parameter"),
    [
        (name, parameter)
        for name in plot.__all__
        for parameter in list(inspect.signature(getattr(plot, name)).parameters)[1:]
        if name != "scenarios" and (parameter != "ax" or name not in ("validation", "sensitivity", "season", "change"))
    ],
)
def test_plot_names_an_option_of_the_wrong_type(falling, backtest, name, parameter):
    maps = xr.Dataset({"median": (("y", "x"), np.eye(2)), "status": (("y", "x"), np.full((2, 2), "ok"))})
    subjects = {"record": falling.series, "crossing": falling.crossing(-52), "backtest": backtest, "grid": maps}
    with pytest.raises(to.InputError) as caught:
        getattr(plot, name)(subjects.get(name, falling), **{parameter: object()})
    assert (caught.value.parameter, plt.get_fignums()) == (parameter, [])


def test_prior_curves_of_an_unfitted_model_requires_a_series():
    with pytest.raises(to.InputError) as caught:
        plot.prior_curves(to.Line())
    assert caught.value.parameter == "series"


def test_parameters_rejects_too_few_axes(falling):
    _, axes = plt.subplots(2)
    with pytest.raises(to.InputError) as caught:
        plot.parameters(falling, ax=axes)
    assert caught.value.parameter == "ax"


def test_no_submodule_has_the_name_of_a_plot_function():
    assert not {module.name for module in pkgutil.iter_modules(plot.__path__)} & set(plot.__all__)
