"""netCDF files and xarray objects."""

import gzip

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import trendodds as to
from trendodds import read, read_groups

from helpers import get_error

CALENDARS = ["standard", "proleptic_gregorian", "noleap", "360_day", "all_leap", "julian"]


@pytest.fixture
def grid():
    values = np.arange(24 * 3 * 4, dtype=float).reshape(24, 3, 4)
    coordinates = {
        "time": pd.date_range("2000", periods=24, freq="MS"),
        "lat": [47.5, 52.5, 57.5],
        "lon": [0.0, 90, 180, 270],
    }
    return xr.DataArray(values, coordinates, name="tas", attrs={"units": "K", "long_name": "air temperature"})


def build_period_dataset(rng, values, first_year, frequency):
    """Annual or monthly values in a random calendar, with their times at a random position in each period."""
    calendar, unit = str(rng.choice(CALENDARS)), rng.choice(["days", "hours", "seconds"])
    edges = xr.date_range(
        f"{first_year}-01-01", periods=len(values) + 1, freq=frequency, calendar=calendar, use_cftime=True
    )
    offsets = (edges - edges[0]).total_seconds().to_numpy() / pd.Timedelta(f"1 {unit}").total_seconds()
    attributes = {"units": f"{unit} since {first_year}-01-01", "calendar": calendar}
    style, dataset = (
        rng.choice(["start", "middle", "end with bounds", "count"]),
        xr.Dataset({"level": ("time", values)}),
    )
    times = {"start": offsets[:-1], "middle": (offsets[:-1] + offsets[1:]) / 2}.get(style, offsets[1:])
    if style == "end with bounds":
        dataset["time_bnds"], attributes["bounds"] = (
            (("time", "nv"), np.column_stack([offsets[:-1], offsets[1:]])),
            "time_bnds",
        )
    elif style == "count":
        times, attributes["units"] = (
            np.arange(len(values)),
            f"{'months' if frequency == 'MS' else 'years'} since {first_year}-01-01",
        )
    return dataset.assign_coords(time=("time", times, attributes))


@pytest.mark.parametrize("seed", range(60))
def test_csv_pandas_and_netcdf_give_one_series(tmp_path, seed):
    rng = np.random.default_rng(seed)
    count, first_year, frequency = rng.integers(15, 60), rng.integers(1700, 2100), rng.choice(["YS", "MS", "D", "6h"])
    dates, values = (
        pd.date_range(f"{first_year}-01-01", periods=count, freq=frequency),
        rng.normal(20, 3, count).round(2),
    )
    values[rng.choice(count, 2)] = np.nan
    table = pd.Series(values, dates, name="level").rename_axis("time")
    table.to_csv(tmp_path / "series.csv")
    dataset = (
        build_period_dataset(rng, values, first_year, frequency)
        if frequency[-1] == "S"
        else table.to_xarray().to_dataset()
    )
    encoding = [{}, {"_FillValue": -999.0}, {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -32767}][
        rng.integers(3)
    ]
    dataset.to_netcdf(tmp_path / "series.nc", engine=rng.choice(["scipy", "h5netcdf"]), encoding={"level": encoding})
    expected, sources = read(table), [tmp_path / "series.csv", tmp_path / "series.nc", dataset]
    if not dataset["time"].attrs.get("units", "").startswith(("months", "years")):
        sources.append(xr.decode_cf(dataset, decode_times=xr.coders.CFDatetimeCoder(use_cftime=True)))
    for series in map(read, sources):
        assert series.time == pytest.approx(expected.time, abs=1e-9, rel=0)
        assert series.value == pytest.approx(values[np.isfinite(values)], abs=1e-6)


@pytest.mark.parametrize(("calendar", "day_count"), [("360_day", 360), ("noleap", 365), ("all_leap", 366)])
def test_days_are_fractions_of_their_calendars_year(calendar, day_count):
    time = xr.Variable("time", np.arange(800), {"units": "days since 2003-01-01", "calendar": calendar})
    series = read(xr.DataArray(np.arange(800.0), {"time": time}, "time"))
    assert series.time == pytest.approx(2003 + (np.arange(800) + 0.5) / day_count, abs=1e-9, rel=0)


def test_where_selects_the_nearest_point_across_the_date_line(grid, tmp_path, command):
    series = read(grid, where={"lat": 53, "lon": -80})
    assert series.value.tolist() == grid[:, 1, 3].to_numpy().tolist()
    assert (series.name, series.unit) == ("air temperature", "K")
    assert "lat = 52.5 and lon = 270" in series.describe()
    grid.to_netcdf(tmp_path / "grid.nc", engine="h5netcdf")
    data = command("inspect", tmp_path / "grid.nc", "--where", "lat=52.5", "--where", "LON=270", "--json").json
    assert data["first_value"] == series.value[0]


def test_leftover_dimensions_and_absent_points_are_errors(grid):
    assert "'lat' and 'lon'" in str(get_error(read, grid))
    assert "'lon'" in str(get_error(read, grid.transpose(), where="lat=50"))
    for where in {"lat": -30, "lon": 0}, {"lat": "north", "lon": 0}, {"height": 2}, {"time": "2000-01-01"}:
        assert get_error(read, grid, where=where).parameter == "where"


def test_stations_are_selected_by_name_or_position_and_read_as_groups():
    coordinates = {"year": np.arange(2000, 2010), "site": ["Alert", "Mace Head"], "lat": ("site", [82.5, 53.3])}
    stations = xr.DataArray(np.arange(20.0).reshape(10, 2), coordinates, ("year", "site"))
    for series in (
        read(stations, where="site=mace head"),
        read(stations, where="lat=53"),
        read_groups(stations, "site")["Mace Head"],
    ):
        assert (series.start, series.value[0], len(series)) == (2000.5, 1, 10)
    assert "'site'" in str(get_error(read, stations))


def test_variable_and_its_standard_error(grid):
    value = grid[:, 0, 0].assign_attrs(ancillary_variables="spread", valid_max=270.0)
    error = xr.full_like(value, 0.5).drop_attrs().assign_attrs(standard_name="air_temperature standard_error")
    dataset = xr.Dataset({"tas": value, "spread": error})
    assert read(dataset).error.tolist() == [0.5] * 23
    assert read(dataset, error="none").error is None
    assert get_error(read, dataset.assign(pr=2 * value)).parameter == "value"
    assert read(dataset.assign(pr=2 * value), value="PR").value[1] == 24


def test_axis_that_is_not_time():
    series = read(xr.DataArray([15.0, 8.5, 2.0], {"height": [0, 1000, 2000]}))
    assert (series.calendar, series.axis, series.time.tolist()) == (False, "height", [0, 1000, 2000])
    assert get_error(read, xr.DataArray([1.0, 2.0, 4.0])).parameter == "time"


def test_time_without_an_origin_is_an_error():
    time = xr.Variable("time", np.arange(5), {"units": "days"})
    assert "days since" in str(get_error(read, xr.DataArray(np.arange(5.0), {"time": time}, "time")))


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_gzipped_file_is_read_and_truncated_file_is_an_error(grid, tmp_path, engine):
    grid[:, 0, 0].to_netcdf(tmp_path / "point.nc", engine=engine)
    data = (tmp_path / "point.nc").read_bytes()
    (tmp_path / "point.nc.gz").write_bytes(gzip.compress(data))
    assert len(read(tmp_path / "point.nc.gz")) == 24
    (tmp_path / "point.nc").write_bytes(data[: len(data) // 2])
    assert get_error(read, tmp_path / "point.nc").code == "unreadable_file"


def test_compare_takes_a_data_array(grid):
    assert to.compare(grid[:, 0, 0] + np.sin(np.arange(24)), "line", harmonics=0).growth().median == pytest.approx(
        144, rel=0.01
    )


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_size_limit_does_not_apply_to_netcdf(grid, tmp_path, monkeypatch, engine):
    grid.to_netcdf(tmp_path / "grid.nc", engine=engine)
    for module in "dispatch", "text.decode":
        monkeypatch.setattr(f"trendodds.reading.{module}.MAX_BYTES", 100)
    assert read(tmp_path / "grid.nc", where=["lat=47.5", "lon=90"]).value[:2].tolist() == [1, 13]
