"""Standard input, workbooks and the size limit."""

import gzip
import io
import sys
from datetime import date

import openpyxl
import pytest

from trendodds import InputError, read
from trendodds.reading.text import decode


@pytest.fixture
def workbook_path(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["A sheet of notes"])
    for name, offset in ("North", 0), ("South", 10):
        sheet = workbook.create_sheet(name)
        data_rows = [[date(1990, month, 1), month + offset] for month in (1, 2, 3)]
        for row in ["Levels"], [], ["date", "level (mm)"], *data_rows:
            sheet.append(row)
    workbook.save(tmp_path / "workbook.xlsx")
    return tmp_path / "workbook.xlsx"


@pytest.mark.parametrize("sheet", ["south", 3])
def test_read_selects_sheet_by_name_or_number(workbook_path, sheet):
    series = read(workbook_path, sheet=sheet)
    assert (series.value.tolist(), series.unit, series.start) == ([11, 12, 13], "mm", 1990 + 0.5 / 12)


@pytest.mark.parametrize(("sheet", "expected_code"), [(None, "ambiguous_table"), ("East", "unknown_name")])
def test_read_lists_sheets_if_none_is_selected(workbook_path, sheet, expected_code):
    with pytest.raises(InputError, match="North, South") as raised:
        read(workbook_path, sheet=sheet)
    assert (raised.value.code, raised.value.parameter) == (expected_code, "sheet")


@pytest.mark.parametrize("encode", [bytes, gzip.compress])
def test_read_rejects_content_above_size_limit(write_file, monkeypatch, encode):
    monkeypatch.setattr(decode, "MAX_BYTES", 10**6)
    with pytest.raises(InputError, match=" 1 MB") as raised:
        read(write_file(encode(b"1990,1\n" * 200_000)))
    assert raised.value.code == "limit_exceeded"


def test_read_decompresses_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"1990,1.5\n1991,2.5\n"))))
    series = read("-")
    assert (series.value.tolist(), series.source) == ([1.5, 2.5], "standard input")
