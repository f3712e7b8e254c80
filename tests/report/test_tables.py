import csv
import io

import numpy as np
import pandas as pd
import pytest

from trendodds.report.latex import format_latex
from trendodds.report.tables import Table


def make_table(name):
    return Table(pd.DataFrame({name: [-3.2], "note": [name]}, pd.Index([name], name="model")))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("=1+1", "'=1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("-2+3", "'-2+3"),
        (" +A1", "' +A1"),
        ("-3.2", "-3.2"),
        ('a,"b"', 'a,"b"'),
        ("a_b%$", "a_b%$"),
    ],
)
def test_csv_escapes_formulas_but_not_negative_numbers(name, expected):
    rows = list(csv.reader(io.StringIO(make_table(name).to_csv())))
    assert rows == [["model", expected, "note"], [expected, "-3.2", expected]]


@pytest.mark.parametrize(
    ("name", "markdown", "latex"),
    [
        ("<script>", "&lt;script&gt;", r"\textless{}script\textgreater{}"),
        ("a_b%$", r"a\_b%\$", r"a\_b\%\$"),
        ("$x$", r"\$x\$", r"\$x\$"),
        ("a|b&c", r"a\|b&amp;c", r"a\textbar{}b\&c"),
        (r"\input{x}", r"\\input{x}", r"\textbackslash{}input\{x\}"),
        ("[a]\nb", r"\[a\] b", "{[}a{]} b"),
    ],
)
def test_markdown_and_latex_escape_special_characters(name, markdown, latex):
    assert make_table(name).to_markdown().splitlines()[1:] == [
        "| --- | ---: | --- |",
        f"| {markdown} | -3.2 | {markdown} |",
    ]
    assert rf"{latex} & -3.2 & {latex} \\" in format_latex(make_table(name)).splitlines()
    assert r"\begin{tabular}{lrl}" in format_latex(make_table(name))


def test_formats_apply_to_rows_but_not_to_csv():
    frame = pd.DataFrame({"x": [1 / 3, np.nan, np.inf], "ok": [True, False, True]}).rename_axis("row")
    table = Table(frame, {"x": ".2f"})
    assert table.rows == [["0", "0.33", "yes"], ["1", "", "no"], ["2", "inf", "yes"]]
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(table.to_csv()), index_col="row"), frame)
