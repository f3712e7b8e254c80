"""The code, the parameter and the quoted input of each error about a file."""

import gzip
from typing import NamedTuple

import pytest

from trendodds import InputError, read

ANNUAL_ROWS = "".join(f"{year},{year / 7:.2f}\n" for year in range(1950, 1990))


class Case(NamedTuple):
    content: str | bytes
    pattern: str | None = None  # line numbers and offending values in the message
    parameter: str | None = None


CASES_BY_CODE = {
    "unreadable_file": {
        "empty": Case(""),
        "binary": Case(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "Line 3 "),
        "HTML": Case("\n<!DOCTYPE html>\n<p>1990 1.5</p>", "Line 2 .*HTML"),
        "JSON": Case('{"year": 1990}', "Line 1 .*JSON"),
        "truncated gzip": Case(gzip.compress(ANNUAL_ROWS.encode())[:-20], "gzip"),
        "corrupt workbook": Case(b"PK\x03\x04 and no more", "workbook"),
    },
    "limit_exceeded": {"long line": Case("year,v\n" + "1," * 60_000, "Line 2 .*100,000")},
    "malformed_table": {
        "header only": Case("year,v\n", "line 1 .*'year,v'"),
        "truncated between cells": Case("year,month,v\n1990,1,1.5\n1990,2,2.5\n1990,3", "line 4 .*'1990,3'"),
        "truncated time": Case("year,v\n1990,1.5\n1991,2.5\n19", "line 4 .*'19'"),
        "truncated value": Case(ANNUAL_ROWS[:-5], "line 40 .*'1989,28'"),
        "infinite value": Case("year,v\n1990,1\n1991,inf\n1992,3\n", "Line 3 .*'inf'", "missing"),
        "malformed first value": Case("year,v\n1990,1.5x\n1991,2\n1992,3\n", "Line 2 .*'1.5x'"),
        "two decimal commas": Case("year;v\n1990;1,5\n1991;8,401,91\n1992;2,5\n", "Line 3 .*'8,401,91'"),
        "text as year": Case("year,v\n1990,1\nlater,2\n1992,3\n", "Line 3 .*'later'", "time"),
        "month 13": Case("year,month,v\n1990,10,1\n1990,11,1\n1990,12,2\n1990,13,3\n", "Line 5 .*'1990 13'", "time"),
        "30 February": Case("date,v\n1990-01-30,1\n1990-02-30,2\n1990-03-02,3\n", "Line 3 .*'1990-02-30'", "time"),
        "29 February 1900": Case("year,month,day,v\n1900,2,28,1\n1900,2,29,2\n", "Line 3 .*'1900 2 29'", "time"),
        "truncated ISO year": Case("date,v\n1990-01-30,1\n90-02-03,2\n1990-03-02,3\n", "Line 3 .*'90-02-03'", "time"),
        "impossible origin": Case("days since 1990-02-30,v\n1,1\n2,2\n", "1990-02-30"),
        "extra cell": Case("year,v\n1990,1.5\n1991,2,5\n1992,3.5\n", "Line 3 .*3 cells"),
        "absent unaligned cell": Case("1990 1.5 7.25\n1991 8.5\n1992 12.5 9.1\n", "Line 2 .*2 cells"),
        "unclosed quote": Case('year,v,note\n1990,1,a\n1991,"2,b\n1992,3,c\n', "Line 3 "),
        "empty time column": Case("year,level,unc\n,1,0.1\n,2,0.1\n", "Line 2 .*'year'", "time"),
        "no time column": Case("mean,unc\n1,0.1\n2,0.1\n", parameter="time"),
        "no value column": Case("year,month\n1990,1\n1990,2\n", "'year', 'month'", "value"),
    },
    "ambiguous_table": {
        "date order": Case("date,v\n01/02/1990,1\n03/04/1990,2\n", "'01/02/1990'.*`time=\"date:dmy\"`", "time"),
        "decimal or thousands comma": Case("year\tv\n1990\t1,234\n1991\t1,567\n", "'1,234'"),
        "decimal or delimiting comma": Case("year,v\n1990,1,5\n1991,2,25\n", "Line 2 "),
        "two quantities": Case("year,rain,sun\n1990,1,2\n1991,3,4\n", "'rain', 'sun'", "value"),
        "minimum and maximum": Case("year,min,max\n1990,1,22\n1991,3,24\n", "'min', 'max'", "value"),
        "two anomalies": Case("year,east,anom,west,anom\n1990,21,1,25,2\n1991,22,2,27,4\n", "'east'.*'west'", "value"),
        "two sites": Case("site,year,v\nA,1990,1\nA,1991,2\nB,1990,3\nB,1991,4\n", 'A, B.*`where="site=A"`', "where"),
        "one row per site": Case("site,year,v\nA,1990,1\nB,1990,3\n", '`where="site=A"`', "where"),
        "two times": Case("year,entered,v\n1990,2011-03-14,1\n1991,2012-05-20,2\n", "'year', 'entered'", "time"),
        "year starting in July": Case("year,month,v\n1990,12,1\n1990,1,2\n1990,6,3\n1991,7,4\n", "month 7"),
    },
    "insufficient_data": {"empty value column": Case("year,month,v\n1990,1,\n1990,2,\n", "'v'", "value")},
}


@pytest.mark.parametrize(
    ("expected_code", "case"),
    [pytest.param(code, case, id=name) for code, cases in CASES_BY_CODE.items() for name, case in cases.items()],
)
def test_read_rejects_invalid_file(write_file, expected_code, case):
    with pytest.raises(InputError, match=case.pattern) as raised:
        read(write_file(case.content))
    assert (raised.value.code, raised.value.parameter) == (expected_code, case.parameter)
    assert str(raised.value).startswith("table.csv: ")
    assert "--" not in str(raised.value)


@pytest.mark.parametrize("invalid_index", [20_000, 39_990])
@pytest.mark.parametrize("cell", ["inf", "1.5x", "1,5"])
def test_read_reports_invalid_line_in_large_file(write_file, invalid_index, cell):
    rows = [f"{1990 + index / 4000:.5f},{cell if index == invalid_index else index}\n" for index in range(40_000)]
    with pytest.raises(InputError, match=f"Line {invalid_index + 2} ") as raised:
        read(write_file("time,v\n" + "".join(rows)))
    assert raised.value.code == "malformed_table"


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_read_rejects_path_that_is_not_a_file(tmp_path, name):
    with pytest.raises(InputError) as raised:
        read(tmp_path / name)
    assert raised.value.code == "unreadable_file"
