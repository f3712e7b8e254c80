import io
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from trendodds.errors import InputError
from trendodds.report.document import Answer, Deferred, Document, Figure, Heading, Paragraph, TableView
from trendodds.report.html import render_files
from trendodds.report.tables import Table
from trendodds.report.terminal import print_document

TABLE = Table(pd.DataFrame({"x": [1 / 3]}), {"x": ".2f"})
BLOCKS = [Heading("first"), Answer("second", "third"), Paragraph("fourth", "preformatted"), TableView(TABLE, "fifth")]


def render_terminal(blocks):
    print_document(Document("title", blocks), stream := io.StringIO())
    return stream.getvalue()


def render_html(blocks):
    return render_files(Document("title", blocks))["report.html"].decode().partition("<main>")[2]


def raise_input_error(**_):
    raise InputError("The reason.")


@pytest.mark.parametrize("render", [render_terminal, render_html])
def test_renderer_shows_every_block_in_order(render):
    text = render(BLOCKS)
    offsets = [text.index(part) for part in ("first", "second", "third", "fourth", "fifth", "0.33")]
    assert offsets == sorted(offsets)


def test_terminal_evaluates_no_figure_and_no_html_block():
    blocks = [Figure("name", "caption", raise_input_error), Deferred(raise_input_error, medium="html"), Paragraph("a")]
    assert render_terminal(blocks) == "a\n"


def test_terminal_prints_nothing_if_a_block_fails():
    with pytest.raises(InputError):
        print_document(Document("title", [*BLOCKS, Deferred(raise_input_error)]), stream := io.StringIO())
    assert stream.getvalue() == ""


def test_html_merges_omissions_with_one_reason():
    text = render_html([Figure("first", "caption", raise_input_error), Deferred(raise_input_error, "the second table")])
    assert "the first figure, the second table. The reason." in text


def test_figures_that_another_job_exports_are_identical():
    def draw_line(ax):
        ax.plot([1, 2], [3, 5])
        ax.yaxis.set_major_formatter(lambda value, _: f"{value:g} K")

    document = Document("title", [Figure(name, "caption", draw_line) for name in "ab"])
    with ThreadPoolExecutor(1) as executor:  # which pickles each figure, as for a worker process
        assert render_files(document, jobs=executor) == render_files(document)
