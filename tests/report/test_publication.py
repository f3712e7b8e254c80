"""What a journal, a referee and a narrow terminal need of the output."""

import html
import io
import re
import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import trendodds as to
from trendodds.report.document import Document, TableView
from trendodds.report.latex import format_latex
from trendodds.report.parameters import format_to_resolution
from trendodds.report.tables import Table
from trendodds.report.terminal import print_document

from helpers import make_noisy_series, write_csv

TIME = 1960.5 + np.arange(60)


@pytest.fixture(scope="module")
def result():
    series = make_noisy_series(TIME, 10 + 0.5 * (TIME - 1960), 1.0)
    return to.compare(to.Series(TIME, series.value, name="depth", unit="m"), sampler="adaptive", transform="identity")


@pytest.fixture(scope="module")
def report(result, tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    to.write_report(result, directory, threshold=45, at=2030, over=10, changes=[(1970, 2010)])
    return directory


def test_page_leads_with_the_question_and_numbers_its_figures(report):
    page = (report / "report.html").read_text("utf-8")
    assert "<h1>When does depth reach 45 m?</h1>" in page
    numbers = list(map(int, re.findall(r"Figure (\d+)\.", page)))
    assert numbers == list(range(1, len(list(report.glob("figures/*.png"))) + 1))
    assert re.findall(r'href="#(.*?)">(.*?)<', page) == re.findall(r'<h2 id="(.*?)">(.*?)<', page) != []
    assert {"rivals", "forecast_close_up"} <= {path.stem for path in report.glob("figures/*")}


def test_most_probable_years_are_those_of_the_true_line(report):
    years = pd.read_csv(report / "tables/crossing_years.csv", index_col="year")
    assert years["probability"].idxmax()[:4] in ("2028", "2029", "2030")
    np.testing.assert_allclose(years["by_end"].diff()[1:], years["probability"][1:])


def test_every_citation_has_a_bibtex_entry(report):
    page, entries = ((report / name).read_text("utf-8") for name in ("report.html", "references.bib"))
    cited = re.findall(r"\(([A-Z]\w+)(?: and \w+| et al\.)? (\d{4})\)", page)
    assert len(cited) >= 3
    assert {name.lower().replace("é", "e") + year for name, year in cited} == set(
        re.findall(r"@article\{(\w+),", entries)
    )


def test_pdf_figures_embed_no_type_3_font(report):
    contents = [path.read_bytes() for path in report.glob("figures/*.pdf")]
    assert all(b"/FontFile2" in each and b"/Type3" not in each for each in contents) and contents


def test_printed_command_reproduces_the_result_and_hides_directories(result, command, tmp_path, monkeypatch):
    arguments = write_csv(tmp_path / "my data.csv", result.series), "--models", "constant,line", "--no-robust"
    first = command("compare", *arguments, "--threshold", "45", "--seed", "3", "--json", "--out", tmp_path / "out")
    page = html.unescape((tmp_path / "out/report.html").read_text("utf-8"))
    assert str(tmp_path) not in page
    monkeypatch.chdir(tmp_path)
    refit, rewrite = (shlex.split(line)[1:] for line in re.findall(r'"preformatted">(trendodds .*?)<', page))
    assert command(*refit, "--json").json["crossings"] == first.json["crossings"]
    monkeypatch.chdir(tmp_path / "out")
    assert command(*rewrite, "--json").json["crossings"] == first.json["crossings"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_tables_fit_an_a4_article(report, tmp_path):
    names = [f"Warming_model_{index}:white+ar1+walk" for index in range(70)]
    wide = pd.DataFrame(np.full((70, 9), -123456.7), names, names[:9]).assign(remark="a long remark " * 6)
    tables = [path.read_text("utf-8") for path in report.glob("tables/*.tex")] + [format_latex(Table(wide))]
    source = r"\documentclass[a4paper]{article}\usepackage{booktabs}\begin{document}%s\end{document}"
    (tmp_path / "paper.tex").write_text(source % "\n".join(["", *tables]), "utf-8")
    arguments = "pdflatex", "-interaction=nonstopmode", "paper.tex"
    log = subprocess.run(arguments, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Output written" in log and b"Overfull" not in log
    assert tables[-1].count("-123457") == 70 * 9


def test_narrow_terminal_splits_no_name_and_loses_no_cell(result, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("COLUMNS", "80")
    table = Table(result.table().assign(crossing="2034.3 (2033.4 to 2035.4)"))
    print_document(Document("", [TableView(table)]), stream := Terminal())
    text = re.sub(r"\x1b\[[\d;]*m", "", stream.getvalue())
    assert max(map(len, text.splitlines())) <= 80
    assert all(cell in text for row in table.rows for cell in row)


@pytest.mark.parametrize(
    ("value", "width", "expected"),
    [(361.2345, 66.6, "361"), (0.012345, 0.0021, "0.0123"), (123456, 2300, "123500"), (1.234e-9, 2e-10, "1.23e-09")],
)
def test_numbers_are_rounded_by_their_uncertainty(value, width, expected):
    assert format_to_resolution(value, width) == expected


def test_parameters_have_the_units_that_their_formulas_imply(result):
    noise = to.White() + to.RandomWalk()
    fit = to.fit(result.series, to.Model(to.Quadratic(origin=2000), noise), sampler="adaptive")
    expected = {"c0": "m", "c1": "m/year", "c2": "m/year²", "sigma": "m", "walk": "m/√year"}
    assert {name: fit.format_unit(name) for name in fit.draws} == expected
    assert result["exponential"].format_unit("rate") == "per year"


def test_rivals_follow_the_series_and_then_diverge(result):
    lines = {line.get_label().split()[0]: line for line in to.plot.rivals(result, horizon=20).lines}
    assert lines["line"].get_xydata()[-1] == pytest.approx([2039.5, 49.75], abs=1.5)
    assert lines["constant"].get_xydata()[-1] == pytest.approx([2039.5, 39.75], abs=3)


def test_methods_claim_no_variance_trend_that_was_fixed_at_zero(tmp_path):
    series = make_noisy_series(TIME[:11], TIME[:11] - 1960, 0.3)  # too short to fit one
    to.write_report(to.fit(series, "constant", sampler="adaptive", transform="identity"), tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "a random walk" in page and "a trend in the variance" not in page
