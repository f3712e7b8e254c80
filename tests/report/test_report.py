import html
import inspect
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import trendodds as to

from helpers import make_annual_times, make_noisy_series, write_csv

TIME = make_annual_times(40)
RISING = make_noisy_series(TIME, TIME - 1950, 0.3)  # 50 in 2000
LINE = to.Model(to.Line(), to.White(), name="line")
NAMES = ["<script>alert(1)</script>", "=1+1", "a_b%$", "$x$"]


def read_page(directory):
    return html.unescape((directory / "report.html").read_text("utf-8"))


def assert_csv_equals(path, expected):
    pd.testing.assert_frame_equal(pd.read_csv(path, index_col=0), expected, check_dtype=False)


@pytest.fixture(scope="module")
def result():
    script, formula, symbols, mathematics = NAMES
    series = replace(
        RISING,
        name=script,
        unit=mathematics,
        source=symbols + "x" * 80,
        credit="A. Keeper",
        vintage="May edition",
    )
    return to.compare(series, [replace(LINE, name=formula), to.Model(to.Constant(), to.White(), name=script)])


@pytest.fixture(scope="module")
def output_directory(result, tmp_path_factory):
    to.write_report(result, path := tmp_path_factory.mktemp("report"), threshold=50, at=1980, over=10)
    return path


def test_report_sections_run_from_the_crossing_to_the_credit(output_directory):
    text = read_page(output_directory).partition("<main>")[2]
    parts = ["reaches 50", "not a statement about policy", ">Why<", ">How far to trust it<", ">The priors<"]
    offsets = [text.index(part) for part in [*parts, ">Methods<", "importance sampling", "Credit: A. Keeper"]]
    assert offsets == sorted(offsets) and "May edition" in text


def test_report_tables_match_the_simulated_line(output_directory):
    forecast = pd.read_csv(output_directory / "tables/forecast.csv", index_col="year")
    assert forecast.index[0] == 1990
    assert forecast.loc[2009, "median"] == pytest.approx(59.5, abs=0.5)
    crossings = pd.read_csv(output_directory / "tables/crossings.csv", index_col="model")
    assert crossings["median"].tolist() == pytest.approx([2000, 2000, np.inf], abs=0.5)
    assert list(crossings.index) == ["average", "'=1+1", NAMES[0]]
    assert {path.suffix for path in output_directory.glob("tables/models.*")} == {".csv", ".md", ".tex"}
    assert to.reopen(output_directory).best.name == "=1+1"


def test_report_of_a_reopened_result_is_identical(output_directory, tmp_path):
    to.write_report(to.reopen(output_directory), tmp_path, threshold=50, at=1980, over=10)
    names = [
        path.relative_to(output_directory) for path in (*output_directory.glob("*/*"), output_directory / "report.html")
    ]
    assert [name for name in names if (tmp_path / name).read_bytes() != (output_directory / name).read_bytes()] == []
    assert b"CreationDate" not in (output_directory / "figures/forecast.pdf").read_bytes()


def test_write_report_rejects_a_directory_with_other_results(result, output_directory):
    with pytest.raises(to.InputError) as caught:
        to.write_report(result, output_directory)
    assert (caught.value.code, caught.value.parameter) == ("output_conflict", "overwrite")


def test_write_report_tabulates_and_saves_the_requested_date(command, output_directory):
    medians = pd.read_csv(output_directory / "tables/at.csv", index_col="quantity")["median"]
    assert medians.to_dict() == pytest.approx({"value": RISING.value[30], "growth": 1, "acceleration": 0}, abs=0.02)
    (repeated,) = command("report", output_directory, "--json").json["at"]
    assert (repeated["date"], repeated["over"]) == ("1980", 10)


@pytest.mark.parametrize("parameter", list(inspect.signature(to.write_report).parameters))
def test_write_report_names_an_argument_of_the_wrong_type(result, tmp_path, parameter):
    with pytest.raises(to.InputError) as caught:
        to.write_report(**{"result": result, "path": tmp_path, "at": 1980, parameter: object()})
    assert (caught.value.parameter, list(tmp_path.iterdir())) == (parameter, [])


@pytest.mark.parametrize("parameter", ["threshold", "at", "over"])
def test_write_report_rejects_comparison_options_for_a_series(tmp_path, parameter):
    with pytest.raises(to.InputError) as caught:
        to.write_report(RISING, tmp_path, **{parameter: 1})
    assert (caught.value.code, caught.value.parameter) == ("conflicting_arguments", parameter)


@pytest.mark.parametrize("width", [1280, 360])
def test_report_renders_in_a_browser_without_errors_requests_or_overflow(output_directory, width):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on the path")
    from playwright.sync_api import sync_playwright

    url, events = (output_directory / "report.html").as_uri(), []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": width, "height": 800})
        for kind in ("console", "pageerror", "dialog"):
            tab.on(kind, lambda event: events.append(event))
        tab.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
        tab.goto(url)
        tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert events == [url]
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.evaluate("document.scripts.length") == 0
        images = tab.evaluate("[...document.images].map(each => each.naturalWidth > 0)")
        assert images == [True] * len(list(output_directory.glob("figures/*.png")))
        assert all(name in tab.inner_text("main") for name in NAMES)


def test_methods_paragraph_describes_the_plain_sampler(tmp_path):
    to.write_report(to.fit(RISING, LINE, sampler=to.Sampler("plain", live_points=50)), tmp_path)
    assert "over all parameters" in read_page(tmp_path) and "50 live points" in read_page(tmp_path)
    assert "importance sampling" not in read_page(tmp_path)


def test_report_without_user_code_keeps_the_saved_crossing(tmp_path):
    curve = to.Function(lambda t, a: a * (t - 1950), a=to.Normal(1, 1))
    result = to.compare(RISING, to.Model(curve, to.White(sigma=0.3), name="own"))
    result.crossing(50)
    to.save(result, tmp_path / "own.nc")
    to.write_report(to.reopen(tmp_path / "own.nc"), tmp_path, threshold=50)
    assert "Left out: the forecast figure, the forecast close up figure" in read_page(
        tmp_path
    ) and "`models`" in read_page(tmp_path)
    assert {path.stem for path in tmp_path.glob("figures/*")} == {"record", "crossing", "parameters"}


def test_report_of_a_bare_likelihood_has_only_the_parameters_figure(tmp_path):
    to.write_report(to.fit(None, to.Likelihood(lambda x: -(x**2) / 2, x=to.Uniform(-9, 9))), tmp_path)
    assert "likelihood with no curve" in read_page(tmp_path)
    assert {path.stem for path in tmp_path.glob("figures/*")} == {"parameters"}


def test_report_omits_the_forecast_if_a_covariate_has_no_future_values(tmp_path):
    driver = to.Covariate("driver", make_noisy_series(TIME, 0.0, 1.0, seed=1))
    to.write_report(to.fit(RISING, to.Model(to.Line() + driver, to.White())), tmp_path)
    assert "needs future values of the covariate" in read_page(tmp_path)
    assert not (tmp_path / "tables/forecast.csv").exists() and (tmp_path / "figures/residuals.png").exists()


@pytest.mark.parametrize(
    ("arguments", "run_study", "figure", "table"),
    [
        ("backtest --origins 1975,1980", partial(to.backtest, origins=[1975, 1980]), "backtest", "crossing_scores"),
        ("validate --method bayes", partial(to.validate, method="bayes"), "validation", "scores"),
        ("sensitivity --threshold 50", partial(to.sensitivity, threshold=50), "sensitivity", "variants"),
    ],
    ids=["backtest", "validate", "sensitivity"],
)
def test_study_command_writes_the_table_of_the_study(command, tmp_path, arguments, run_study, figure, table):
    source, out = write_csv(tmp_path / "rising.csv", RISING), tmp_path / "out"
    outcome = command(*arguments.split(), source, "--models", "line", "--noise", "white", "--out", out)
    assert outcome.status == 0, outcome.err
    study = run_study(source, "line", noise="white")
    assert_csv_equals(out / f"tables/{table}.csv", study.table())
    assert study.conclusion in outcome.out and study.conclusion in read_page(out)
    assert (out / f"figures/{figure}.pdf").read_bytes().startswith(b"%PDF")


def test_sensitivity_report_without_a_threshold_holds_the_probabilities(tmp_path):
    study = to.sensitivity(RISING, LINE)
    to.write_report(study, tmp_path)
    assert_csv_equals(tmp_path / "tables/probabilities.csv", study.probabilities)
    assert (tmp_path / "figures/sensitivity.png").exists()


def test_batch_report_names_the_series_that_failed(tmp_path):
    table = to.batch({"rising": RISING, "short": RISING.select(np.arange(2))}, LINE, threshold=50)
    to.write_report(table, tmp_path)
    assert "short: " in read_page(tmp_path) and "not a statement about policy" in read_page(tmp_path)
    assert pd.read_csv(tmp_path / "tables/results.csv")["median"][0] == pytest.approx(2000, abs=0.5)


def test_inspect_writes_the_cleaned_series_without_pyplot_or_arviz(tmp_path):
    source, out = write_csv(tmp_path / "rising.csv", RISING), tmp_path / "out"
    run = [sys.executable, "-X", "importtime", "-m", "trendodds", "inspect", source, "--out", out]
    imported = subprocess.run(run, capture_output=True, check=True).stderr
    assert b"matplotlib.figure" in imported and b"pyplot" not in imported and b"arviz" not in imported
    np.testing.assert_allclose(pd.read_csv(out / "tables/series.csv"), np.column_stack([TIME, RISING.value]))
