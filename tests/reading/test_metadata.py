"""Names, units, baselines and quality flags that a file states."""

import pytest

from trendodds import read


@pytest.mark.parametrize(
    ("text", "expected_label"),
    [
        ("Index in .01 degrees Celsius\nyear,v\n1990,15\n1991,25\n", "v (0.01 °C)"),
        ("W = wind in 0.1 m/s\nTM : warmth in 0.1 &#176;C\n\nyear,TM\n1990,15\n1991,25\n", "TM (0.1 °C)"),
    ],
)
def test_read_detects_scaled_unit_in_comments(write_file, text, expected_label):
    assert read(write_file(text)).label == expected_label


def test_read_takes_names_from_numbered_column_list(write_file):
    series = read(write_file("# Column 1: year\n# Column 2: ice (Gt)\n# Column 3: error\n1990 1 9\n1991 2 8\n"))
    assert (series.name, series.unit, series.error.tolist()) == ("ice", "Gt", [9, 8])


def test_read_detects_baseline_in_comments(write_file):
    series = read(write_file("# Reference for anomalies 1971-2000\nyear,v\n1990,1.5\n1991,2.5\n"))
    assert series.baseline == "1971-2000"


@pytest.mark.parametrize(("column", "expected_baseline"), [("temp", ""), ("ano", "1961-1990")])
def test_read_assigns_baseline_only_to_anomaly_column(write_file, column, expected_baseline):
    path = write_file("# ano: relative to 1961-1990\nyear,temp,ano\n1990,14.5,0.5\n1991,14.25,0.25\n")
    assert read(path, value=column).baseline == expected_baseline


def test_note_names_varying_quality_flag(write_file):
    series = read(write_file("year,v,qcflag\n1990,1.5,...\n1991,9.5,R..\n1992,2.5,...\n"))
    assert any("'qcflag'" in note and "`where`" in note for note in series.notes)


def test_note_names_alternative_value_column(write_file):
    series = read(write_file("year,mean,peak\n1990,1.5,3\n1991,2.5,4\n"))
    assert any("'peak'" in note and "`value`" in note for note in series.notes)
