"""Properties of the reader on random layouts: round trips, and the effect of corruption."""

import gzip
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from trendodds import InputError, read

DATE_FORMATS = ["%Y-%m-%d", "%d.%m.%Y", "%Y/%m/%d", "%m/%d/%Y", "%d-%b-%Y", "%Y%m%d", "%Y-%m-%dT00:00:00Z"]
CORRUPTING_CHARACTERS = '0199,,;."\n\n \t-e#:/x'


@dataclass(frozen=True)
class RandomFile:
    """The parts of a file, with the time and the value (NaN if missing) of each row in file order."""

    preamble: list[str]
    rows: list[str]
    footer: list[str]
    line_break: str
    encoding: str
    is_compressed: bool
    times: np.ndarray
    values: np.ndarray

    def encode(self):
        data = self.line_break.join([*self.preamble, *self.rows, *self.footer, ""]).encode(self.encoding)
        return gzip.compress(data, mtime=0) if self.is_compressed else data


def choose_one(rng, *choices):
    return choices[rng.integers(len(choices))]


def make_time_columns(rng, row_count):
    """Return the time columns by name, and the decimal years that they denote."""
    first_year = int(rng.integers(1700, 2000))
    resolution = choose_one(rng, "years", "decimal", "months", "days")
    if resolution == "years":
        years = np.arange(first_year, first_year + row_count)
        return {"year": years}, years + 0.5
    if resolution == "decimal":
        times = np.round(first_year + np.cumsum(rng.uniform(0.01, 1, row_count)), 4)
        return {"time": times}, times
    dates = pd.date_range(f"{first_year}-01-01", periods=row_count, freq="MS" if resolution == "months" else "5D")
    components = {"year": dates.year, "month": dates.month}
    if resolution == "months":
        date_format = choose_one(rng, "%Y-%m", "%Y%m", *DATE_FORMATS)
        times = dates.year + (dates.month - 0.5) / 12
    else:
        components["day"] = dates.day
        date_format = choose_one(rng, *DATE_FORMATS)
        times = dates.year + (dates.day_of_year - 0.5) / (365 + dates.is_leap_year)
    return choose_one(rng, components, {"date": dates.strftime(date_format)}), times.to_numpy()


def make_random_file(rng):
    row_count = int(rng.integers(30, 80))
    columns, times = make_time_columns(rng, row_count)
    values = np.round(rng.normal(choose_one(rng, 0, 20, 400), 1.5, row_count), 2)
    delimiter = choose_one(rng, ",", ", ", ";", "\t", " ", "   ")
    is_missing = rng.random(row_count) < 0.1
    marker = choose_one(rng, "NaN", "NA", "***", "-99.99", "-9999", "" if delimiter.strip(" ") else "nan")
    columns["level"] = np.where(is_missing, marker, values.astype(str))
    rows = [delimiter.join(map(str, cells)) for cells in zip(*columns.values(), strict=True)]
    if delimiter in (";", "\t") and "date" not in columns and rng.random() < 0.5:
        rows = [row.replace(".", ",") for row in rows]
    header = choose_one(rng, "", "# ", "% ") + choose_one(rng, str.lower, str.upper)(delimiter.join(columns))
    order = choose_one(rng, np.arange(row_count), np.arange(row_count)[::-1], rng.permutation(row_count))
    title = choose_one(rng, [], ["Niveau à Sète, 2024"], ["# Station 12", "# 43.4 N 3.7 E", ""])
    return RandomFile(
        preamble=[*title, header],
        rows=[rows[index] for index in order],
        footer=choose_one(rng, [], [""], ["", "Source: our own survey of 2024"]),
        line_break=choose_one(rng, "\n", "\r\n", "\r"),
        encoding=choose_one(rng, "utf-8", "utf-8-sig", "utf-16", "cp1252"),
        is_compressed=choose_one(rng, False, False, True),
        times=times[order],
        values=np.where(is_missing, np.nan, values)[order],
    )


def assert_other_rows_unchanged_or_error(path, times, values, corrupt_index):
    """Require an InputError, or a series with every valid row other than `corrupt_index` and at most one more."""
    try:
        series = read(path)
    except InputError as error:
        assert error.code in ("malformed_table", "ambiguous_table")
        return
    is_expected = ~np.isnan(values) & (np.arange(len(values)) != corrupt_index)
    is_same_time = np.isclose(times[is_expected, None], series.time, rtol=0, atol=1e-9)
    is_same_value = np.isclose(values[is_expected, None], series.value, rtol=1e-13, atol=0)
    assert (is_same_time & is_same_value).any(axis=1).all()
    assert len(series) <= is_expected.sum() + 1


@pytest.mark.parametrize("seed", range(200))
def test_read_recovers_series_from_random_layout(write_file, seed):
    file = make_random_file(np.random.default_rng(seed))
    series = read(write_file(file.encode()))
    order = np.argsort(file.times)
    order = order[~np.isnan(file.values[order])]
    np.testing.assert_allclose(series.time, file.times[order], rtol=0, atol=1e-9)
    np.testing.assert_allclose(series.value, file.values[order], rtol=1e-13)


@pytest.mark.parametrize("seed", range(400))
def test_corrupt_row_leaves_other_rows_unchanged_or_raises(write_file, seed):
    rng = np.random.default_rng(seed)
    file = make_random_file(rng)
    corrupt_index = rng.integers(len(file.rows))
    characters = list(file.rows[corrupt_index])
    for index in rng.integers(len(characters), size=rng.integers(1, 4)):
        characters[index] = choose_one(rng, *CORRUPTING_CHARACTERS)
    rows = file.rows.copy()
    rows[corrupt_index] = "".join(characters)
    path = write_file(replace(file, rows=rows).encode())
    assert_other_rows_unchanged_or_error(path, file.times, file.values, corrupt_index)


@pytest.mark.parametrize("seed", range(200))
def test_corrupt_bytes_raise_only_input_error(write_file, seed):
    rng = np.random.default_rng(seed)
    data = bytearray(make_random_file(rng).encode()[: choose_one(rng, 30, 80, 200, 5000)])
    for index in rng.integers(len(data), size=rng.integers(1, 12)):
        data[index] = choose_one(rng, *CORRUPTING_CHARACTERS.encode(), 0xFF)
    try:
        read(write_file(bytes(data)))
    except InputError as error:
        assert str(error).startswith("table.csv: ")


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e20, 0), (1e-9, 0), (-1, 0), (1, 1e6), (1, -1000), (1, -100), (100, 0)]
)
@pytest.mark.parametrize("seed", range(5))
def test_read_preserves_values_under_affine_transformation(write_file, scale, offset, seed):
    walk = np.random.default_rng(seed).normal(0, 0.2, 60).cumsum()
    values = np.round(np.r_[walk - walk.mean(), -0.99, 0.01, 0.1, 1], 2) * scale + offset
    text = "".join(f"{1900 + index},{value}\n" for index, value in enumerate(values))
    np.testing.assert_allclose(read(write_file(text)).value, values, rtol=1e-13)
