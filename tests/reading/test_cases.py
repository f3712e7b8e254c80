"""Small invented files of the kinds that publishers write, and variations of each kind."""

import shlex
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import trendodds as to
from trendodds import read

from helpers import get_error

CASES_DIRECTORY = Path(__file__).parent / "cases"
CASES = pd.read_csv(CASES_DIRECTORY / "expected.tsv", sep="\t", index_col="file", keep_default_na=False)
LEVELS = 100 + np.arange(30) + np.random.default_rng(0).integers(-1, 2, 30)


def format_table(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize("name", CASES.index.drop("december_as_month_00.csv"))
def test_file_reads_as_expected(name, command):
    data = command("inspect", CASES_DIRECTORY / name, *shlex.split(CASES["options"][name]), "--json").json
    actual = [data[key] for key in ("n", "start", "end", "first_value", "last_value")]
    assert actual == pytest.approx(CASES.loc[name].iloc[1:].tolist(), abs=6e-4, rel=0)


def test_month_zero_is_an_error_that_names_its_line():
    assert "Line 13" in str(get_error(read, CASES_DIRECTORY / "december_as_month_00.csv"))


def test_labelled_row_of_units_gives_each_column_its_own():
    units = [read(CASES_DIRECTORY / "units_row_with_label.txt", value=column).unit for column in ("gas-A", "gas-B", 5)]
    assert units == ["ppt", "ppb", ""]


@pytest.mark.parametrize("time", [None, "YYYYMMDD,HH"])
def test_compact_date_takes_its_hour_column(time):
    series = read(CASES_DIRECTORY / "compact_date_and_morning_hours.csv", time=time, value="T")
    assert series.time[:2] == pytest.approx(2015 + (62 + np.array([6, 12]) / 24) / 365, abs=1e-9, rel=0)


def test_compact_date_is_never_taken_for_a_year(write_file):
    path = write_file(format_table(a=[20150304] * 3, b=[1, 2, 3], c=[4, 5, 6], v=[1.5, 2.5, 3.5]))
    assert get_error(read, path, time="a,b,c", value="v").code == "malformed_table"


@pytest.mark.parametrize("date_format", ["%d-%b-%y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%y-%m-%d", "%b %d, %y"])
@pytest.mark.parametrize(("first_year", "count"), [(1997, 30), (2005, 30), (1921, 200), (1895, 340)])
def test_two_digit_years_end_in_the_latest_past_century(write_file, date_format, first_year, count):
    dates = pd.date_range(f"{first_year}-03-14", periods=count, freq="137D")
    series = read(write_file(format_table(date=dates.strftime(date_format), v=np.arange(count) / 8)))
    assert series.time == pytest.approx(read(pd.Series(0.5, dates)).time, abs=1e-9, rel=0)
    assert "two-digit" in series.describe()


def test_two_digit_years_in_months_and_in_their_own_column(write_file):
    dates = pd.date_range("1998-01", periods=48, freq="MS")
    expected = 1998 + (np.arange(48) + 0.5) / 12
    for columns in {"month": dates.strftime("%b-%y")}, {"year": dates.year % 100, "month": dates.month}:
        assert read(write_file(format_table(**columns, v=np.arange(48) / 8))).time == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("78115 b", 78115),
        ("2.5 ep", 2.5),
        ("2.5 (p)", 2.5),
        ("(2.5)", -2.5),
        ("(3)", -3),
        ("2.5-", -2.5),
        ("(1,234.5)", -1234.5),
    ],
)
def test_annotated_number(write_file, cell, expected):
    assert read(write_file(format_table(year=[2001, 2002, 2003], v=["1.5", cell, "3.5"]))).value[1] == expected


@pytest.mark.parametrize("cell", ["5 k", "5 M", "<3", "2.5-3.5", "(-2.5)"])
def test_error_does_not_suggest_discarding_a_cell_that_has_a_number(write_file, cell):
    error = get_error(read, write_file(format_table(year=[2001, 2002, 2003, 2004], v=["1.5", cell, "3.5", "4.5"])))
    assert "Line 3" in str(error)
    assert "`missing`" not in str(error)


@pytest.mark.parametrize("annual_count", [3, 60])
def test_mixed_resolutions_give_the_finest(write_file, annual_count):
    quarters, months = pd.period_range("2012", periods=8, freq="Q"), pd.period_range("2012", periods=24, freq="M")
    labels = [*map(str, range(2014 - annual_count, 2014)), *quarters.strftime("%Y Q%q"), *months.strftime("%Y %b")]
    series = read(write_file(format_table(period=labels, v=np.arange(len(labels)) + 0.5)))
    assert series.time == pytest.approx(2012 + (np.arange(24) + 0.5) / 12, rel=1e-12)
    assert f"left out {annual_count + 8}" in series.describe()


def test_lone_quotation_mark_in_the_value_column_is_an_error(write_file):
    assert "Line 3" in str(get_error(read, write_file('year,v\n2001,1.5\n2002,"\n2003,2.5\n2004,3.5\n')))


def test_hidden_sheet_is_read_only_on_request(tmp_path):
    workbook = openpyxl.Workbook()
    hidden = workbook.create_sheet("lookup")
    hidden.sheet_state = "hidden"
    for year in range(2001, 2006):
        workbook.active.append([year, 1.5])
        hidden.append([year, 9.5])
    workbook.save(tmp_path / "book.xlsx")
    assert [read(tmp_path / "book.xlsx", sheet=sheet).value[0] for sheet in (None, "lookup")] == [1.5, 9.5]


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("qc_flag", "ok", "rejected"),
        ("Quality", "good", "BAD"),
        ("status", "", "invalid"),
        ("valid", True, False),
        ("is_rejected", 0, 1),
    ],
)
def test_rejected_rows_are_dropped_and_counted(write_file, name, good, bad):
    series = read(write_file(format_table(year=range(2000, 2030), value=LEVELS, **{name: [good] * 27 + [bad] * 3})))
    assert series.value.tolist() == LEVELS[:27].tolist()
    assert "Dropped 3" in series.describe()


def test_rejected_rows_can_be_selected_and_other_flags_are_listed(write_file):
    assert len(read(CASES_DIRECTORY / "flag_rejected.csv", where="qc_flag=rejected")) == 3
    series = read(write_file(format_table(year=range(2000, 2030), value=LEVELS, flag=["A", "B", "not bad"] * 10)))
    assert len(series) == 30
    assert "(A, B, not bad)" in series.describe()


def test_minus_one_far_below_integers_is_a_gap(write_file):
    values = np.where(np.arange(30) == 7, -1, LEVELS)
    assert len(read(write_file(format_table(year=range(2000, 2030), v=values)))) == 29
    assert len(read(write_file(format_table(year=range(2000, 2030), v=np.arange(30) - 1)))) == 30


def test_lone_distant_time_is_an_error_with_a_way_through():
    error = get_error(read, CASES_DIRECTORY / "year_typo.csv")
    assert "Line 54" in str(error)
    assert '`time="year:literal"`' in str(error)
    assert read(CASES_DIRECTORY / "year_typo.csv", time="year:literal").end == 2102.5


@pytest.mark.parametrize("seed", range(10))
def test_record_that_thins_out_is_read(write_file, seed):
    ages = np.cumsum(np.geomspace(1, 3000, 80) * np.random.default_rng(seed).lognormal(0, 0.5, 80))
    assert len(read(write_file(format_table(age_bp=ages, co2=np.linspace(280, 200, 80))))) == 80


@pytest.mark.parametrize(
    "names",
    [
        ("ch4_sd", "n", "uncertainty"),
        ("sd", "n", "combined_unc"),
        ("std", "se", "combined uncertainty"),
        ("ch4_stdev", "n", "u_c"),
    ],
)
def test_combined_uncertainty_is_preferred_to_a_standard_deviation(write_file, names):
    others = dict(zip(names, (0.25, 3, 0.75), strict=True))
    assert set(
        read(write_file(format_table(year=range(2000, 2030), ch4=LEVELS + 0.5, **others)), value="ch4").error
    ) == {0.75}


@pytest.mark.parametrize(
    ("index", "first_midpoint"),
    [
        (pd.period_range("2001", periods=8, freq="Y-JUN"), 2001.0),  # July 2000 to June 2001
        (pd.period_range("2001Q1", periods=8, freq="Q-JAN"), 2000 + 2.5 / 12),  # February to April 2000
        (pd.period_range("2001-03", periods=8, freq="2M"), 2001.25),
        (pd.date_range("2001-09-30", periods=8, freq="YE-SEP"), 2001.25),
        (pd.date_range("2001-10-01", periods=8, freq="YS-OCT", tz="UTC"), 2002.25),
        (pd.date_range("2001-12-01", periods=8, freq="QS-DEC"), 2002 + 0.5 / 12),
        (pd.date_range("2001-02-28", periods=8, freq="QE-NOV"), 2001 + 0.5 / 12),
        (pd.date_range("2001-03-01", periods=8, freq="D"), 2001 + 59.5 / 365),
    ],
)
def test_pandas_labels_stand_for_the_middles_of_their_periods(index, first_midpoint):
    values = np.arange(8.0)
    sources = pd.Series(values, index), pd.DataFrame({"v": values}, index), (index, values)
    for series in *map(read, sources), to.Series(index, values):
        assert series.start == pytest.approx(first_midpoint, abs=1e-9, rel=0)


def test_series_converts_datetimes_and_drops_masked_values():
    months = np.arange("2001-01", "2001-05", dtype="M8[M]").astype("M8[us]")
    series = to.Series(
        months, np.ma.masked_equal([1.0, -999, 3, 4], -999), np.ma.array([1, 2, 3, 4], mask=[0, 0, 0, 1])
    )
    assert series.time == pytest.approx([2001 + 0.5 / 12, 2001 + 2.5 / 12], rel=1e-12)
    assert (series.value.tolist(), series.error.tolist()) == ([1, 3], [1, 3])
    assert get_error(to.Series, months - months[0], np.arange(4)).parameter == "time"


def test_crossing_of_daily_data_is_a_calendar_date():
    days = pd.date_range("2026-01-01", periods=80)
    values = np.arange(80) + np.random.default_rng(0).normal(0, 0.01, 80)
    crossing = to.compare(pd.Series(values, days), "line", noise="white").crossing(109)
    assert crossing.describe().startswith(str(date.fromordinal(date(2026, 1, 1).toordinal() + 109)))
