"""Publishers' files, against the expected values in the SOURCES.md of their directory."""

import re
from calendar import isleap
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from trendodds import InputError, read

DATA_DIRECTORY = Path(__file__).parents[3] / "shared" / "data" / "files"
pytestmark = pytest.mark.skipif(not DATA_DIRECTORY.is_dir(), reason="the publishers' files are not redistributed")

OPTIONS_BY_PREFIX = {
    "nsidc": {"value": "extent"},
    "datahub_gcb": {"value": "Total"},
    "rcmip": {"value": "CO2"},
    "uwyo": {"time": "HGHT", "value": "TEMP"},
    "nist_strd_longley": {"time": "x6", "value": "y"},
    "nist": {"time": "x", "value": "y"},
    "williams": {"time": "x", "value": "y"},
}


def load_expected_values():
    lines = (DATA_DIRECTORY / "SOURCES.md").read_text(encoding="utf-8").splitlines() if DATA_DIRECTORY.is_dir() else []
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("| `")]
    return [pytest.param(name.strip("`"), *cells[-4:], id=name.strip("`")) for name, *cells in rows]


def parse_midpoint(time_text, is_calendar):
    if decimal := re.search(r"\((.*)\)", time_text):
        return float(decimal[1])
    if season := re.fullmatch(r"([A-Z]{3}) (\d+)", time_text):
        return int(season[2]) + ("DJFMAMJJASONDJ".index(season[1]) + 0.5) / 12
    if re.fullmatch(r"\d{4}-\d\d-\d\d", time_text):
        day = date.fromisoformat(time_text)
        return day.year + (day.timetuple().tm_yday - 0.5) / (366 if isleap(day.year) else 365)
    if re.fullmatch(r"\d{4}-\d\d", time_text):
        return int(time_text[:4]) + (int(time_text[5:]) - 0.5) / 12
    return float(time_text) + (0.5 if is_calendar and time_text.isdecimal() else 0)


@pytest.mark.parametrize(("name", "error_column", "valid_count", "first_point", "last_point"), load_expected_values())
def test_read_matches_published_count_and_end_points(name, error_column, valid_count, first_point, last_point):
    options = next((options for prefix, options in OPTIONS_BY_PREFIX.items() if name.startswith(prefix)), {})
    series = read(DATA_DIRECTORY / name, **options)
    assert len(series) == int(valid_count.split()[0])
    assert (series.error is None) == (error_column == "none")
    for point in first_point, last_point:
        time_text, value = point.split(": ")
        is_at_time = np.abs(series.time - parse_midpoint(time_text, series.calendar)) < 1e-8
        assert np.isclose(series.value[is_at_time], float(value), rtol=1e-12).any()


@pytest.mark.parametrize(
    ("name", "sigma", "unit", "baseline"),
    [
        ("berkeley_land_ocean_annual_2024.txt", 0.032 / 1.96, "°C", "1951-1980"),
        ("hadcrut5_global_annual_2025.csv", (1.1235325 - 0.9765924) / 3.92, "deg C", "1961-1990"),
        ("noaa_co2_mlo_monthly_2026-07.txt", 0.25, "", ""),
        ("datahub_co2_mlo_monthly_2026-06.csv", 0.15, "", ""),
        ("csiro_sea_level_monthly_2013.csv", 9.0, "mm", ""),
    ],
)
def test_read_matches_published_error_unit_and_baseline(name, sigma, unit, baseline):
    series = read(DATA_DIRECTORY / name)
    assert (series.error[-1], series.unit, series.baseline) == (
        pytest.approx(sigma, rel=1e-4),
        unit,
        baseline,
    )


def test_read_rejects_published_file_with_two_quantities():
    with pytest.raises(InputError, match="'extent', 'area'") as raised:
        read(DATA_DIRECTORY / "nsidc_arctic_september_extent_2024.csv")
    assert (raised.value.code, raised.value.parameter) == ("ambiguous_table", "value")
