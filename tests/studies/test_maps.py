"""The adaptive estimator against nested sampling, and batches on grids."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import trendodds as to
from trendodds.reading.netcdf import grid
from trendodds.studies.summary import SummaryRequest

from helpers import REFERENCE, get_error, load_study, make_annual_times, make_noisy_series

SLOPES = np.array([[0.0, 0.02, 0.03], [0.04, 0.02, 0.02]])


@pytest.fixture(scope="module")
def field():
    """Lines that start at zero. One cell is empty, and one constant."""
    values = SLOPES * np.arange(40)[:, None, None] + np.random.default_rng(0).normal(0, 0.02, (40, 2, 3))
    values[:, 1, 1], values[:, 1, 2] = np.nan, 1.0
    coordinates = {"time": pd.date_range("1980", periods=40, freq="YS"), "lat": [10.0, 20], "lon": [0.0, 5, 10]}
    return xr.DataArray(values, coordinates, name="tas", attrs={"units": "K"})


@pytest.fixture(scope="module")
def maps(field):
    return to.batch(field, "constant,line", threshold=2)


def test_adaptive_evidences_match_the_independent_reference_values():
    result = to.compare("mauna_loa", list(load_study("reference.py").values()), sampler="adaptive")
    table = result.table()
    assert ((table["log_evidence"] - REFERENCE["log_evidence"][table.index]).abs() <= 3 * table["error"] + 0.05).all()
    assert table["error"].max() <= 0.2


@pytest.mark.parametrize("seed", range(8))
def test_adaptive_estimator_leaves_the_noise_mode_of_the_previous_model(seed):
    # A line needs white noise and a large walk. For a quadratic, that mode is 10 nats below the one with AR(1) noise.
    models, name = load_study("reference.py"), "quadratic:ar1+walk:2"
    fit = to.compare("mauna_loa", [models["line:ar1+walk:2"], models[name]], sampler="adaptive", seed=seed)[name]
    assert fit.log_evidence == pytest.approx(REFERENCE["log_evidence"][name], abs=0.5)


def test_adaptive_estimator_falls_back_on_nested_sampling_for_a_narrow_ring():
    ring = to.Likelihood(
        lambda x, y: -(((np.hypot(x, y) - 1) / 1e-3) ** 2) / 2, x=to.Uniform(-2, 2), y=to.Uniform(-2, 2)
    )
    fit = to.fit(None, ring, sampler=to.Sampler("adaptive", target_error=0.2))
    assert fit.log_evidence == pytest.approx(np.log(2 * np.pi * 1e-3 * np.sqrt(2 * np.pi) / 16), abs=3 * fit.error)


def test_map_has_the_true_dates_and_a_reason_for_each_bad_cell(maps):
    assert maps["median"].dims == ("lat", "lon") and maps["probability"].dims == ("model", "lat", "lon")
    assert maps["median"].to_numpy().ravel()[:4] == pytest.approx([np.inf, *(1980.5 + 2 / SLOPES.ravel()[1:4])], abs=40)
    assert maps["median"].sel(lat=20, lon=0) == pytest.approx(2030.5, abs=0.7)
    assert maps["growth"].to_numpy().ravel()[:4] == pytest.approx(SLOPES.ravel()[:4], abs=0.002)
    assert maps["best"].to_numpy().tolist() == [["constant", "line", "line"], ["line", "", ""]]
    assert maps["probability_trend"][0, 0] < 0.5 and maps["probability_trend"][1, 0] > 0.99
    assert "missing" in maps["status"].item(4) and "constant" in maps["status"].item(5)
    assert maps[["median", "growth", "probability"]].isel(lat=1, lon=[1, 2]).to_dataarray().isnull().all()


def test_cell_does_not_depend_on_its_neighbours_their_order_or_the_slabs(field, maps, monkeypatch):
    monkeypatch.setattr(grid, "MAX_SLAB_CELLS", 1)
    part = field.isel(lon=[2, 0]).transpose("lon", "time", "lat")
    actual = to.batch(part, "constant,line", threshold=2, jobs=2)
    xr.testing.assert_identical(actual.transpose(..., "lat", "lon"), maps.isel(lon=[2, 0]))


def test_command_writes_netcdf_and_maps_and_resumes(field, maps, tmp_path, command, monkeypatch):
    field.to_netcdf(tmp_path / "grid.nc", engine="h5netcdf")
    arguments = "compare", tmp_path / "grid.nc", "--value", "tas", "--models", "constant,line", "--threshold", 2
    assert "--out" in command(*arguments).err
    summarize_all, sizes = SummaryRequest.summarize_all, []

    def interrupt_second_task(self, sources):
        sizes.append(len(sources))
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return summarize_all(self, sources)

    monkeypatch.setattr(SummaryRequest, "summarize_all", interrupt_second_task)
    assert command(*arguments, "--out", tmp_path / "out").status
    outcome = command(*arguments, "--out", tmp_path / "out", "--json")
    assert sizes == [4, 1, 1] and "4 cells are done" in outcome.err and outcome.json["status"]["ok"] == 4
    with xr.open_dataset(tmp_path / "out/maps.nc") as written:
        xr.testing.assert_equal(written.drop_vars("status"), maps.drop_vars("status"))
        assert written.attrs["Conventions"].startswith("CF") and written["median"].attrs["units"] == "year"
    figures = {path.stem for path in (tmp_path / "out/figures").glob("*.png")}
    assert figures == {"median", "probability_not_reached", "probability_trend", "growth", "best"}
    assert not (tmp_path / "out/.unfinished").exists()


def test_several_thresholds_and_one_spatial_dimension_are_reported(field, tmp_path):
    maps = to.batch(field.isel(lat=0), "line", threshold=[2, 3])
    assert maps["median"].dims == ("threshold", "lon")
    assert "two dimensions" in str(get_error(to.plot.grid, maps, "growth"))
    to.write_report(maps, tmp_path)
    assert (tmp_path / "maps.nc").exists()


@pytest.mark.parametrize(
    ("keywords", "lead"),
    [
        ({"window": 10}, 5),
        ({"definition": "trend"}, 5),
        ({"definition": "first-touch"}, 5),
        ({"definition": "last-below"}, 4),
    ],
)
def test_backtest_scores_every_definition_on_a_nearly_exact_line(keywords, lead):
    time = make_annual_times(60)
    study = to.backtest(
        make_noisy_series(time, time - 1950, 0.01), "line:white", origins=[1980, 1990], rises=[4.6], **keywords
    )
    rows = study.select_forecasts("crossing", "average")
    expected = {"running-mean": 4.6 - 4.5, "trend": 4.6}.get(study.definition, lead)
    assert (rows["outcome"] - rows["origin"]).tolist() == pytest.approx([expected] * 2, abs=0.05)
    assert rows["crps"].max() < 0.05


def test_backtest_and_sensitivity_follow_the_derivatives_of_a_parabola(command, tmp_path):
    time = make_annual_times(60)
    series = make_noisy_series(time, 0.01 * (time - 1950) ** 2, 0.05)
    study = to.backtest(series, "line:white,quadratic:white", origins=[1980, 1990], over=10, transform="identity")
    assert study.select_forecasts("acceleration", "average")["outcome"].tolist() == pytest.approx([0.02] * 2, rel=0.02)
    assert study.select_forecasts("growth", "average")["median"].tolist() == pytest.approx([0.61, 0.81], rel=0.02)
    assert study.table("acceleration")["crps"]["line:white"] == pytest.approx(0.02, rel=0.02)
    to.write_report(study, tmp_path / "backtest")
    assert (tmp_path / "backtest/tables/acceleration_scores.csv").exists()

    study = to.sensitivity(series, "quadratic", at=1990, over=10, changes=[(1960, 1970)], transform="identity")
    assert study.quantities["acceleration at 1990"]["median"].tolist() == pytest.approx(
        [0.02] * len(study.variants), rel=0.1
    )
    assert "the change from 1960 to 1970" in study.conclusion
    to.write_report(study, tmp_path / "sensitivity")
    assert (tmp_path / "sensitivity/tables/quantity_4.csv").exists()
