"""Detection of the layout and the time, in files with invented numbers."""

import numpy as np
import pytest

from trendodds import read


def get_month_midpoint(year, month):
    return year + (month - 0.5) / 12


def get_day_midpoint(year, day_of_year):
    return year + (day_of_year - 0.5) / (366 if year % 4 == 0 else 365)


def format_twelve_values(start, delimiter=" "):
    return delimiter.join(f"{start + index / 10:5.1f}" for index in range(12))


MONTH_NAMES = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
VALUES_1990, VALUES_1991 = format_twelve_values(1), format_twelve_values(2.2)
YEARS = [1990.5, 1991.5, 1992.5]
MONTHS = [get_month_midpoint(1990, 11), get_month_midpoint(1990, 12), get_month_midpoint(1991, 1)]
DAYS = [get_day_midpoint(1991, 30), get_day_midpoint(1991, 31), get_day_midpoint(1991, 32)]

# Each case is the text, the expected times and the options. All have the values 1.5, 2.5 and 4.25.
LAYOUTS = {
    "no header": ("1990,1.5\n1991,2.5\n1992,4.25", YEARS, {}),
    "value first": ("flow,year\n1.5,1990\n2.5,1991\n4.25,1992\n", YEARS, {}),
    "value named T": ("year,T\n1990,1.5\n1991,2.5\n1992,4.25\n", YEARS, {}),
    "value named sigma": ("t,sigma\n1990,1.5\n1991,2.5\n1992,4.25\n", YEARS, {}),
    "value named mm": ("year,mm\n1990,1.5\n1991,2.5\n1992,4.25\n", YEARS, {}),
    "split years": ("season,v\n2009/10,1.5\n2010/11,2.5\n2011/12,4.25\n", [2010, 2011, 2012], {}),
    "years around zero": ("time,y\n-1,1.5\n0,2.5\n1,4.25\n", [-0.5, 0.5, 1.5], {}),
    "six-digit years": ("year,y\n101990,1.5\n101991,2.5\n101992,4.25\n", np.add(YEARS, 1e5), {}),
    "descending times": ("year,v\n1992,4.25\n\n1991,2.5\n1990,1.5\n", YEARS, {}),
    "pandas index": (",year,v\n0,1990,1.5\n1,1991,2.5\n2,1992,4.25\n", YEARS, {}),
    "R row names": ('"year" "v"\n"1" 1990 1.5\n"2" 1991 2.5\n"3" 1992 4.25\n', YEARS, {}),
    "markdown": ("| year | v |\n|---|---|\n| 1990 | 1.5 |\n| 1991 | 2.5 |\n| 1992 | 4.25 |\n", YEARS, {}),
    "multiline header cell": ('year,"sea\nlevel"\n1990,1.5\n1991,2.5\n1992,4.25\n', YEARS, {}),
    "total row": ("Report 2024,\nyear,v\n1990,1.5\n1991,2.5\n1992,4.25\nTotal,8.25\n", YEARS, {}),
    "decimal commas": ("Jahr;Wert\n1990;1,5\n1991;2,5\n1992;4,25\n", YEARS, {}),
    "padded with tabs": ("year\tv\n1990\t\t1.5\n1991\t2.5\n1992\t\t4.25\n", YEARS, {}),
    "flag in some rows": ("1990 1.5\n1991 2.5\n1992 4.25 Provisional\n", YEARS, {}),
    "stacked tables": ("year,a\n1990,1.5\n1991,2.5\n1992,4.25\n\nyear,b\n1993,7\n1994,8\n", YEARS, {}),
    "stacked tables without headers": ("1990 1.5\n1991 2.5\n1992 4.25\n\n1990 7\n1991 8\n1992 9\n", YEARS, {}),
    "compact months": (
        "Title\nMissing: -999\nDate,Anomaly\n199011,1.5\n199012,2.5\n199101,4.25\n199102,-999\n",
        MONTHS,
        {},
    ),
    "month starts": (
        "observation_date,XYZ\n1990-10-01,.\n1990-11-01,1.5\n1990-12-01,2.5\n1991-01-01,4.25\n",
        MONTHS,
        {},
    ),
    "month ends": ("d,v\n30/11/1990,1.5\n31/12/1990,2.5\n31/01/1991,4.25\n", MONTHS, {}),
    "named months": ("year,month,v\n1990,November,1.5\n1990,December,2.5\n1991,January,4.25\n", MONTHS, {}),
    "month and year": ("Month,v\nNov 1990,1.5\nDec 1990,2.5\nJan 1991,4.25\n", MONTHS, {}),
    "months as 1990M11": ("period,v\n1990M11,1.5\n1990M12,2.5\n1991M01,4.25\n", MONTHS, {}),
    "unnamed months": ("1990 11 1.5\n1990 12 2.5\n1991 1 4.25\n", MONTHS, {}),
    "explicit component columns": ("a,b,c\n1990,11,1.5\n1990,12,2.5\n1991,1,4.25\n", MONTHS, {"time": "a,2"}),
    "quarters": ("q,v\n1990-Q3,1.5\n1990-Q4,2.5\n1991-Q1,4.25\n", [1990.625, 1990.875, 1991.125], {}),
    "year ends": ("date,v\n1990-12-31,1.5\n1991-12-31,2.5\n1992-12-31,4.25\n", YEARS, {}),
    "dates before 1677": ("date,v\n1659-01-01,1.5\n1660-01-01,2.5\n1661-01-01,4.25\n", [1659.5, 1660.5, 1661.5], {}),
    "month first": ("date,v\n1/30/1991,1.5\n1/31/1991,2.5\n2/1/1991,4.25\n", DAYS, {}),
    "explicit date order": (
        "date,v\n01/11/1990,1.5\n01/12/1990,2.5\n01/01/1991,4.25\n",
        MONTHS,
        {"time": "date:dmy"},
    ),
    "full month names": (
        'date,v\n"January 30, 1991",1.5\n"January 31, 1991",2.5\n"February 1, 1991",4.25\n',
        DAYS,
        {},
    ),
    "spaces in dates": ("date\tv\n30 Jan 1991\t1.5\n31 Jan 1991\t2.5\n1 Feb 1991\t4.25\n", DAYS, {}),
    "spreadsheet serial dates": ("date,v\n33268,1.5\n33269,2.5\n33270,4.25\n", DAYS, {}),
    "day of year": ("year,doy,v\n1991,30,1.5\n1991,31,2.5\n1991,32,4.25\n", DAYS, {}),
    "time-of-day column": (
        "date time v\n1991-01-01 00:00 1.5\n1991-01-01 06:00 2.5\n1991-01-01 12:00 4.25\n",
        1991 + np.array([0, 0.25, 0.5]) / 365,
        {},
    ),
    "station and compact dates": (
        "# STN : station\n# STN,YYYYMMDD,   TG\n\n  260,19910130,  1.5\n  260,19910131,  2.5\n  260,19910201, 4.25\n",
        DAYS,
        {},
    ),
    "start and end dates": (
        "STATIONS_ID;MESS_DATUM_BEGINN;MESS_DATUM_ENDE;QN_4;MO_TT;eor\n44;19901101;19901130;5;1.5;eor\n"
        "44;19901201;19901231;5;2.5;eor\n44;19910101;19910131;5;4.25;eor\n44;19910201;19910228;5;-999;eor\n",
        MONTHS,
        {},
    ),
    "units row and file lists": (
        "Year, Month, Day, Extent, Missing, Source Data\n"
        "YYYY, MM, DD, 10^6 sq km, 10^6 sq km, Source, see web\n"
        "1991, 01, 30, 1.5, 0.000, ['a.bin']\n1991, 01, 31, 2.5, 0.000, ['b.bin', 'c.bin']\n"
        "1991, 02, 01, 4.25, 0.000, ['d.bin']\n",
        DAYS,
        {},
    ),
    "gauge with flags": (
        " 1990.0417;  1.5; 0;000\n 1990.1250;-99999;99;000\n 1990.2083;  2.5; 0;000\n 1990.2917; 4.25; 0;000\n",
        [1990.0417, 1990.2083, 1990.2917],
        {},
    ),
    "ages": (
        "# core\ndepth_m\tage_gas_calBP\tco2_ppm\n9\t300\t1.5\n5\t200\t2.5\n2\t-40\t4.25\n",
        [1650, 1750, 1990],
        {},
    ),
    "ages in ka": ("Age (ka),d18O\n3,1.5\n2,2.5\n0.5,4.25\n", [-1050, -50, 1450], {}),
    "long table": (
        'Entity,Code,Year,v\nChad,TCD,1990,9\nChad,TCD,1991,9\n"Korea, South",,1990,1.5\n'
        '"Korea, South",,1991,2.5\n"Korea, South",,1992,4.25\n',
        YEARS,
        {"where": ["entity=korea, south"]},
    ),
    "year columns": (
        '"Source","Bank",\n\n"Country Name","Code","1989","1990","1991","1992",\n'
        '"Chad","TCD","7","8","9","6",\n"Peru","PER","","1.5","2.5","4.25",\n',
        YEARS,
        {"where": {"Code": "PER"}},
    ),
    "ranges of years": ("period,v\n1950-1954,1.5\n1955-1959,2.5\n1960-1964,4.25\n", [1952.5, 1957.5, 1962.5], {}),
    "revision dates": (
        "Revised,year,v\n2011-03-04,1990,1.5\n2011-03-04,1991,2.5\n2015-06-20,1992,4.25\n",
        YEARS,
        {},
    ),
    "year written once": (
        "year,month,v\n1990,Sep,\n,Oct,\n,Nov,1.5\n,Dec,2.5\n1991,Jan,4.25\n",
        MONTHS,
        {},
    ),
    "water years": (
        "water year,month,v\n1990,9,\n1991,10,\n1991,11,1.5\n1991,12,2.5\n1991,1,4.25\n",
        MONTHS,
        {},
    ),
    "months as M11": ("year,period,v\n1990,M11,1.5\n1990,M12,2.5\n1991,M01,4.25\n", MONTHS, {}),
    "commented names and units": (
        "#YY MM DD WSPD WTMP\n#yr mo dy m/s degC\n1991 01 30 7 1.5\n1991 01 31 8 2.5\n1991 02 01 6 4.25\n",
        DAYS,
        {"value": "wtmp"},
    ),
    "station number and latitude": (
        "Station number,Latitude (y),year,v\n86,51.5,1990,1.5\n86,51.5,1991,2.5\n86,51.5,1992,4.25\n",
        YEARS,
        {},
    ),
    "declared sentinel": (
        "# Missing or bad value flag: 5555.000\nyear,v\n1990,1.5\n1991,2.5\n1992,4.25\n1993,5555\n",
        YEARS,
        {},
    ),
    "prefixed components": (
        "obs_year,obs_month,lab_year,lab_month,value\n1990,11,1991,3,1.5\n1990,12,1991,3,2.5\n1991,1,1991,4,4.25\n",
        MONTHS,
        {},
    ),
    "prefixed abbreviations": ("SF6_YYYY SF6_MM SF6\n1990 11 1.5\n1990 12 2.5\n1991 1 4.25\n", MONTHS, {}),
    "unnamed days of the year": (
        "1991 30 1.5\n1991 31 2.5\n1991 90 4.25\n",
        [*DAYS[:2], get_day_midpoint(1991, 90)],
        {},
    ),
    "unnamed weeks": ("1991 1 1.5\n1991 2 2.5\n1991 52 4.25\n", 1991 + np.array([0.5, 1.5, 51.5]) / 53, {}),
    "first and last months": ("199001199012 1.5\n199101199112 2.5\n199201199212 4.25\n", YEARS, {}),
    "compact month ranges across years": (
        "199012199102 1.5\n199112199202 2.5\n199212199302 4.25\n",
        [get_month_midpoint(year, 1) for year in (1991, 1992, 1993)],
        {},
    ),
    "years AD": ("AD,v\n801,1.5\n850,2.5\n1400,4.25\n", [801.5, 850.5, 1400.5], {}),
    "ages defined in a comment": (
        "Ages: years before 1950\nBag,Age,v\n3,300,1.5\n2,200,2.5\n1,9,4.25\n",
        [1650, 1750, 1941],
        {"value": "v"},
    ),
    "adjacent numbers": ("year a v\n1990-10.5 1.5\n1991  2.5 2.5\n1992  3.5 4.25\n", YEARS, {"value": "v"}),
    "ranges between spaces": ("year layer v\n1990 0.5-1.5 1.5\n1991 0.5-1.5 2.5\n1992 0.5-1.5 4.25\n", YEARS, {}),
    "source and quality codes": (
        "STAID,SOUID,DATE,TX,Q_TX\n7,51,19910130,1.5,0\n7,51,19910131,2.5,0\n7,52,19910201,4.25,0\n",
        DAYS,
        {},
    ),
    "narrower metadata table": (
        "Place;Number;Height (m)\nPier;12;2.0\n\nFrom;To;Level;Grade\n1990-11-01;1990-11-30;1.5;G\n"
        "1990-12-01;1990-12-31;2.5;G\n1991-01-01;1991-01-31;4.25;G\n",
        MONTHS,
        {"value": "level"},
    ),
    "limits of a fitted line": (
        "year,v,Trend,High_Conf,Low_Conf\n1990,1.5,1.3,1.4,1.2\n1991,2.5,2.7,2.8,2.6\n1992,4.25,4.1,4.2,4.0\n",
        YEARS,
        {},
    ),
    "title with one word per column": ("Calendar year\nyr,v\n1990,1.5\n1991,2.5\n1992,4.25\n", YEARS, {"value": "v"}),
    "month named MTH": ("YR MTH v\n1990 11 1.5\n1990 12 2.5\n1991 1 4.25\n", MONTHS, {}),
    "minutes named mm": (
        "YY MM DD hh mm v\n1991 01 01 00 00 1.5\n1991 01 01 00 30 2.5\n1991 01 01 01 00 4.25\n",
        1991 + np.arange(3) / 48 / 365,
        {},
    ),
    "days since a date": (
        "v,time (days since 1650-1-1)\n1.5,124576\n2.5,124577\n4.25,124578\n",
        DAYS,
        {},
    ),
    "hours since a timestamp": ("hours since 1991-01-29 12:00:00,v\n24,1.5\n48,2.5\n72,4.25\n", DAYS, {}),
    "signed years": ("Year (negative is BCE),v\n-900,1.5\n-20,2.5\n40,4.25\n", [-899.5, -19.5, 40.5], {}),
    "title with a delimiter": ("Cored in,spring\n,\nTime (ka),v\n3,1.5\n2,2.5\n1,4.25\n", [-1050, -50, 950], {}),
    "columns listed in comments": (
        "# Column 1: year of visit\n# Column 2: its month\n# Column 3: v\n1990 11 1.5\n1990 12 2.5\n1991 1 4.25\n",
        MONTHS,
        {},
    ),
    "columns listed by number": (
        "HDR The columns\nHDR 1 orbit\nHDR 2 year+fraction of year\nHDR 3 height (mm) relative to a 9-year mean\n"
        "HDR End\n1501 1990.5 1.5\n1502 1991.5 2.5\n1503 1992.5 4.25\n",
        YEARS,
        {},
    ),
    "numbered notes": ("# 1. Errors are small\n# 2. Time is short\n1990 1.5\n1991 2.5\n1992 4.25\n", YEARS, {}),
    "explicit missing-value markers": (
        "year,v\n1989,-1\n1990,1.5\n1991,2.5\n1992,4.25\n1993,lost\n",
        YEARS,
        {"missing": [-1, "lost"]},
    ),
}


@pytest.mark.parametrize(("text", "expected_times", "options"), LAYOUTS.values(), ids=LAYOUTS)
def test_read_detects_layout(write_file, text, expected_times, options):
    series = read(write_file(text), **options)
    assert series.value.tolist() == [1.5, 2.5, 4.25]
    np.testing.assert_allclose(series.time, expected_times, rtol=0, atol=1e-9)
    assert series.calendar
    assert series.error is None


@pytest.mark.parametrize(
    "text",
    [
        f"Mean temperature\n\n     {MONTH_NAMES} Year\n1990 {VALUES_1990} 7.7\n1991 {VALUES_1991} 7.7\n",
        f" 1990 1991\n1990 {VALUES_1990}\n1991 {VALUES_1991}\n1992{' -99.90' * 12}\n  -99.9\n Index 3\n",
        f" 1990  1991\n 1990 {VALUES_1990}\n 1991 {VALUES_1991}\n",
        f"Year,{','.join(map(str, range(1, 13)))}\n"
        f"1990,{format_twelve_values(1, ',')}\n1991,{format_twelve_values(2.2, ',')}\n",
        f"1990 {VALUES_1990}\n1990{' 81' * 12}\n1991 {VALUES_1991}\n1991{' 84' * 12}\n",
        f"year {MONTH_NAMES}\n1990 {VALUES_1990}\n1991 {VALUES_1991}\n1992{'-999.9' * 12}\n",
        f"ann {MONTH_NAMES} year\n7.7 {VALUES_1990} 1990\n7.7 {VALUES_1991} 1991\n",
        f"year {MONTH_NAMES.lower()} win ann\n1990 {VALUES_1990} --- 7.7\n1991 {VALUES_1991} 1.0 7.7\n",
    ],
)
def test_read_melts_month_columns(write_file, text):
    series = read(write_file(text))
    np.testing.assert_allclose(series.value, 1 + np.arange(24) / 10)
    np.testing.assert_allclose(series.time, 1990 + (np.arange(24) + 0.5) / 12, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("name", "labels"), [("Water year", (1991, 1992)), ("Season", ("1990-91", "1991/92"))])
@pytest.mark.parametrize("row_step", [1, -1])
def test_read_converts_years_that_start_in_october(write_file, name, labels, row_step):
    rows = [f"{label},{format_twelve_values(start, ',')}" for label, start in zip(labels, (1, 2.2), strict=True)]
    series = read(write_file("\n".join([",".join([name, *np.roll(MONTH_NAMES.split(), 3)]), *rows[::row_step], ""])))
    np.testing.assert_allclose(series.value, 1 + np.arange(24) / 10)
    np.testing.assert_allclose(series.time, 1990 + (np.arange(9, 33) + 0.5) / 12, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "year,Q1,Q2,Q3,Q4\n1990,1,2,3,4\n",
        "date,v\n1990-01-01,1\n1990-04-01,2\n1990-07-01,3\n1990-10-01,4\n",
        "date,v\n1990-03-31,1\n1990-06-30,2\n1990-09-30,3\n1990-12-31,4\n",
    ],
)
def test_read_places_quarters_at_midpoints(write_file, text):
    assert read(write_file(text)).time.tolist() == [1990.125, 1990.375, 1990.625, 1990.875]


@pytest.mark.parametrize(("year", "day_count"), [(900, 365), (1900, 365), (2000, 366), (2023, 365), (2024, 366)])
@pytest.mark.parametrize("date_format", ["{:04d}-{:02d}-{:02d}", "{:04d}/{}/{}", "{},{},{}"])
def test_read_follows_gregorian_leap_years(write_file, year, day_count, date_format):
    header = "year,month,day,v" if "," in date_format else "date,v"
    rows = [date_format.format(year, month, day) + ",1.5" for month, day in [(2, 27), (3, 1), (12, 31)]]
    series = read(write_file("\n".join([header, *rows, ""])))
    days_of_year = np.array([58, day_count - 305, day_count])
    np.testing.assert_allclose(series.time, year + (days_of_year - 0.5) / day_count, rtol=0, atol=1e-9)


@pytest.mark.parametrize("suffix", ["", ":00.000", "Z", "+09:00"])
def test_read_ignores_time_zone_of_iso_timestamp(write_file, suffix):
    series = read(write_file(f"date,v\n1991-01-01T00:00,1\n1991-01-01T06:00{suffix},2\n1991-01-01T12:00,3\n"))
    np.testing.assert_allclose(series.time, 1991 + np.array([0, 0.25, 0.5]) / 365, rtol=0, atol=1e-9)


def test_read_drops_row_with_empty_iso_date(write_file):
    series = read(write_file("date,v\n1991-01-30,1\n,9\n1991-01-31,2\n1991-02-01,3\n"))
    assert series.value.tolist() == [1, 2, 3]
    np.testing.assert_allclose(series.time, DAYS, rtol=0, atol=1e-9)


def test_read_skips_metadata_rows_above_header(write_file):
    rows = "".join(f"Harbour,{year},{year - 1950}\n" for year in range(1950, 1970))
    series = read(write_file("Station,Opened,Height\nHarbour,1853,63\n\nSite,Year,Level\n" + rows))
    assert (series.name, series.value.tolist()) == ("Level", list(range(20)))


def test_read_treats_sparse_numbers_in_year_range_as_non_calendar_axis(write_file):
    series = read(write_file("rpm,power\n1100,50\n1500,70\n2400,90\n"))
    assert (series.calendar, series.time.tolist()) == (False, [1100, 1500, 2400])


def test_read_aligns_fixed_width_rows_with_blank_cells(write_file):
    text = "height  wind  temp\n    10   3.0  20.5\n   500        17.0\n   900   8.0  14.5\n"
    series = read(write_file(text), time="height", value="temp")
    assert (series.value.tolist(), series.time.tolist()) == ([20.5, 17, 14.5], [10, 500, 900])
    assert (series.calendar, series.axis) == (False, "height")


@pytest.mark.parametrize(
    ("text", "expected_values"),
    [("year,doy\n1990,95\n1991,99\n", [95, 99]), ("height,T\n10,21\n500,17\n", [21, 17])],
)
def test_read_uses_second_of_two_columns_as_value_despite_time_name(write_file, text, expected_values):
    assert read(write_file(text)).value.tolist() == expected_values


@pytest.mark.parametrize("inserted_line", ["", "\n", "# note\n", "1995.5,\n", "1995.5,NA\n"])
def test_read_skips_line_without_value_in_large_file(write_file, inserted_line):
    rows = [f"{1990 + index / 4000:.5f},{index}\n" for index in range(40_000)]
    series = read(write_file("".join(["time,v\n", *rows[:20_000], inserted_line, *rows[20_000:]])))
    np.testing.assert_array_equal(series.value, np.arange(40_000))


def test_read_detects_thousands_point_from_same_column(write_file):
    assert read(write_file("year;v\n1990;963\n1991;1.120\n")).value.tolist() == [963, 1120]


def test_read_does_not_detect_thousands_point_from_other_column(write_file):
    assert read(write_file("year;v;n\n1990;1.125;365\n1991;1.250;365\n")).value.tolist() == [1.125, 1.25]
