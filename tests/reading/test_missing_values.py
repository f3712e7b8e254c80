"""Detection of sentinels."""

import numpy as np
import pytest

from trendodds import read


def format_annual_rows(values):
    return "".join(f"{1990 + index},{value:.2f}\n" for index, value in enumerate(values))


@pytest.mark.parametrize(
    ("other_values", "expected_count"),
    [
        pytest.param([*(0.13 * np.arange(20)), 5], 0, id="non-negative fractions"),
        pytest.param([*(0.13 * np.arange(20)), -0.4], 3, id="another negative value"),
        pytest.param([*range(20), 5], 3, id="integers"),
    ],
)
def test_read_drops_minus_one_only_among_non_negative_fractions(write_file, other_values, expected_count):
    series = read(write_file("year,v\n" + format_annual_rows([*other_values, -1, -1, -1])))
    assert len(series) == len(other_values) + expected_count


@pytest.mark.parametrize(
    ("values", "expected_count", "expected_argument"),
    [([*np.arange(0.5, 9), -1], "1 value ", "`missing=-1`"), ([0, 0, 0, 41.5, 44.25], "3 values ", "`missing=0`")],
)
def test_note_names_suspected_sentinel(write_file, values, expected_count, expected_argument):
    series = read(write_file(format_annual_rows(values)))
    assert series.value.tolist() == values
    assert any(expected_count in note and expected_argument in note for note in series.notes)


def test_notes_do_not_suspect_zeros_among_small_values(write_file):
    assert "`missing" not in read(write_file(format_annual_rows([0, 0, 0, 0.5, 44.25]))).describe()


@pytest.mark.parametrize("marker", ["", "NaN", "-999"])
def test_read_does_not_report_missing_last_value_as_truncation(write_file, marker):
    assert len(read(write_file(format_annual_rows(np.arange(2000, 2040) / 7) + f"2030,{marker}"))) == 40


@pytest.mark.parametrize("rows", [[0], [7, 20, 21], [38, 39]])
def test_zeros_far_below_a_smooth_series_are_gaps_unless_a_marker_is_given(write_file, rows):
    values = 100 + np.arange(40) + np.random.default_rng(0).normal(size=40).round(2)
    values[rows] = 0
    path = write_file(format_annual_rows(values))
    assert read(path).value.tolist() == pytest.approx(np.delete(values, rows))
    assert f"Dropped {len(rows)} missing (0)" in read(path).describe()
    assert len(read(path, missing="NA")) == 40


@pytest.mark.parametrize("seed", range(5))
def test_zeros_among_counts_rainfall_and_a_decline_are_kept(write_file, seed):
    rng = np.random.default_rng(seed)
    rainfall = rng.exponential(20, 60) * (rng.random(60) > 0.1)
    for values in rng.poisson(3, 60), rainfall.round(1), np.arange(56.0, -4, -1).clip(0):
        assert len(read(write_file(format_annual_rows(values)))) == 60
