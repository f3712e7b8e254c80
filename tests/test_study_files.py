"""The study files against published evidences and plain least squares, and the lessons' exercises."""

import json
import re
import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import trendodds as to

from helpers import ROOT, get_shared_file, load_study

# The post's five models, integrated apart from this package: with the Gaussian likelihood, and with its own.
EVIDENCES = pd.DataFrame(
    {"gaussian": [-114.05, 31.50, 77.54, 76.89, 76.98], "post": [34.12, 55.01, 101.16, 100.71, 76.98]},
    index=["constant", "quintic", "exponential", "exponential_stop", "correlated_noise"],
)
ANSWERS = runpy.run_path(str(ROOT / "notebooks/answers.py"))
LESSONS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.fixture
def berkeley():
    """The post's years, values and errors."""
    rows = np.loadtxt(get_shared_file("berkeley_land_ocean_annual_headerless_2014.txt"))
    return pd.DataFrame(
        {
            "year": rows[:, 0].astype(int),
            "anomaly": (rows[:, 1] + rows[:, 5]) / 2,
            "sigma": np.sqrt((rows[:, 2] / 2) ** 2 + rows[:, 6] / 2),
        }
    )


def test_pause_study_matches_the_gaussian_evidences(berkeley, command, tmp_path):
    berkeley.to_csv(tmp_path / "post.csv", index=False)
    actual = command("compare", tmp_path / "post.csv", "--study", ROOT / "models/warming_pause.py", "--json")
    evidences = {model["name"]: model["log_evidence"] for model in actual.json["models"]}
    assert evidences == pytest.approx(EVIDENCES["gaussian"].to_dict(), abs=0.2)


def test_pause_study_matches_the_published_evidences_under_their_likelihood(berkeley):
    def posts_likelihood(series, residuals):
        """Squared residuals are weighted by 2/σ, where a Gaussian has 1/σ²."""
        return -np.sum(residuals**2 / series.error + np.log(2 * np.pi * series.error**2) / 2)

    models = [  # the post's Gaussian process has the usual likelihood
        replace(model, noise=to.Likelihood(posts_likelihood)) if model.curves else model
        for model in load_study("warming_pause.py").values()
    ]
    whole_years = to.Series(berkeley["year"], berkeley["anomaly"], berkeley["sigma"])
    evidences = to.compare(whole_years, models).table()["log_evidence"].to_dict()
    assert evidences == pytest.approx(EVIDENCES["post"].to_dict(), abs=0.2)


def test_quintic_time_is_scaled_to_the_bound_series():
    series = to.load("global_temperature").between(1900, 2000)
    quintic = load_study("warming_pause.py")["quintic"].bind(series)
    only_x = {f"c{k}": np.array([float(k == 1)]) for k in range(6)}
    assert quintic.mean(series.time, only_x)[:, 0] == pytest.approx(np.linspace(-0.5, 0.5, 101))


def test_stop_is_undecided_in_2012_and_ruled_out_later():
    models, series = list(load_study("warming_pause_correlated.py").values()), to.load("global_temperature")
    then, now = to.compare(series.between(end=2012), models), to.compare(series, models)
    assert 1 / 3 < then.bayes_factor("exponential", "exponential_stop") < 3
    assert now.bayes_factor("exponential", "exponential_stop") > 100
    assert now.best.name == "exponential"
    assert max(then.probabilities["constant"], now.probabilities["constant"]) < 0.01


def test_pause_curve_is_constant_during_the_pause():
    pause = load_study("warming_pause_correlated.py")["exponential_pause"].bind("global_temperature")
    theta = {"baseline": 0.0, "amplitude": 1.0, "rate": 0.02, "stop": 2000.0, "length": 15.0}
    curve = pause.mean(np.array([1990.0, 2000, 2015, 2025]), {k: np.array([v]) for k, v in theta.items()})
    assert curve[:, 0] == pytest.approx(np.exp([-0.2, 0, 0, 0.2]))


def test_physical_priors_match_a_published_450_ppm_interval():
    result = to.compare("mauna_loa", list(load_study("co2_450.py").values()))
    assert result.probabilities["line"] + result.probabilities["exponential_stop"] < 1e-3
    # Carl Rasmussen's Gaussian process gives November 2033 ± 18 months, at 95%.
    assert result.crossing(450, horizon=50).interval(0.95) == pytest.approx((2032.4, 2035.4), abs=0.6)


def test_steady_warming_crossing_matches_least_squares():
    series = to.read("global_temperature", baseline="1850-1900").between(1970, 2025)
    result = to.compare(series, list(load_study("warming_1p5.py").values()))
    dates = {name: each.median for name, each in result.crossing(1.5, "running-mean").by_model.items()}
    slope, intercept = np.polyfit(series.time, series.value, 1)
    assert dates["steady"] == pytest.approx((1.5 - intercept) / slope, abs=1.5)
    assert series.end < dates["gradual_change"] < dates["steady"] - 1
    assert 0.1 < result.probabilities["steady"] < 0.9  # annual means alone do not settle a speed-up


@pytest.mark.parametrize("name", ["co2_450", "warming_pause", "warming_pause_correlated", "warming_1p5"])
def test_study_priors_do_not_depend_on_the_data(name):
    for model in load_study(f"{name}.py").values():
        assert not model.bind("global_temperature").parameter_space.data_dependent_names


@pytest.mark.parametrize("name", ANSWERS["EXERCISES"])
def test_exercise_accepts_its_solution_and_rejects_wrong_answers(name, capsys):
    def get_feedback(answer):
        ANSWERS["check"](name, answer)
        return capsys.readouterr().out

    ANSWERS["solution"](name)
    scope = {"np": np, "to": to}
    exec(capsys.readouterr().out, scope)
    right = scope["answer"]
    assert get_feedback(right).startswith(f"{name}: right.")
    tripled = (lambda *arguments: 3 * right(*arguments)) if callable(right) else 3 * right
    for wrong in (tripled, 0, np.nan, "quadratic", [], [1, 2], {}):
        assert get_feedback(wrong).startswith(f"{name}: not quite.")
    assert get_feedback(...) == f"{name}: not answered yet.\n"


def test_lessons_contain_every_exercise_once_and_in_order():
    cells = [cell for path in LESSONS for cell in json.loads(path.read_text("utf-8"))["cells"]]
    text = "".join("".join(cell["source"]) for cell in cells)
    requested, checked = re.findall(r"\*\*Exercise (\w+)", text), re.findall(r'check\("(\w+)"', text)
    assert requested == checked == list(ANSWERS["EXERCISES"])


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_stored_lesson_has_figures_and_no_error_output(path):
    cells = json.loads(path.read_text("utf-8"))["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 3
    assert not [each for each in outputs if each["output_type"] == "error" or each.get("name") == "stderr"]


SLIDERS = runpy.run_path(str(ROOT / "notebooks/sliders.py"))


@pytest.mark.parametrize("name", SLIDERS["RANGES"])
def test_each_slider_draws_the_evidence_of_the_dense_normal_distribution(name):
    panel = SLIDERS["make_sliders"]()
    slider = next(each for each in panel.kwargs_widgets if each.description == name)
    for value in slider.options[0], slider.options[-1]:
        settings = {each.description: each.value for each in panel.kwargs_widgets} | {name: value}
        x, y = SLIDERS["simulate_parabola"](settings["point_count"], settings["noise_sd"])
        design = np.vander(x, settings["degree"] + 1)
        covariance = settings["prior_width"] ** 2 * design @ design.T + settings["noise_sd"] ** 2 * np.eye(len(x))
        expected = -(y @ np.linalg.solve(covariance, y) + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
        figure = SLIDERS["draw_razor"](**settings)
        assert figure.axes[1].lines[-1].get_xydata()[0] == pytest.approx([settings["degree"], expected], rel=1e-4)
