"""The terminal renderer."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from typing import TextIO

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.text import Text

from trendodds.data.formatting import replace_control_characters
from trendodds.report.document import (
    BAR_CHARACTER,
    Answer,
    Block,
    Deferred,
    Document,
    Heading,
    Paragraph,
    TableView,
    select_blocks,
)
from trendodds.report.tables import Table

PIPE_WIDTH = 240  # wide enough that no table cell wraps
MAX_CELL_LENGTH = 36
COLUMN_GAP = 2
RICH_STYLES = {"lead": "bold", "note": "dim", "warning": "yellow"}

type Renderable = Text | rich.table.Table


def print_document(document: Document, stream: TextIO) -> None:
    """Print a document. If a block fails, nothing is printed."""
    console = Console(file=stream, highlight=False, width=None if stream.isatty() else PIPE_WIDTH)
    bar_character = BAR_CHARACTER if console.encoding.startswith("utf") else "#"
    renderables = list(_render_blocks(document.blocks, bar_character, console.width))
    for renderable in dropwhile(lambda each: each == Text(), renderables):
        console.print(renderable, soft_wrap=isinstance(renderable, Text) and not console.is_terminal)


def sanitize_text(text: str) -> str:
    """Replace the control characters that a terminal would interpret, apart from line feeds."""
    return "\n".join(replace_control_characters(line, "?") for line in text.split("\n"))


def _render_blocks(blocks: Iterable[Block], bar_character: str, width: int) -> Iterator[Renderable]:
    """Yield the renderables of each block, after an empty line as a separator."""
    for block in select_blocks(blocks, "terminal"):
        match block:
            case Deferred():
                yield from _render_blocks(block.build(), bar_character, width)
            case Heading():
                yield from (Text(), _make_text(block.text, "bold"))
            case Answer():
                yield from (Text(), _make_text(f"{block.title}:"), _make_text(f"  {block.text}", "bold"))
            case Paragraph(style="detail"):
                yield _make_text(f"  {block.text}")
            case Paragraph(style="preformatted"):
                yield from (Text(), _make_text(textwrap.indent(block.text.replace(BAR_CHARACTER, bar_character), "  ")))
            case Paragraph():
                text = f"Warning: {block.text}" if block.style == "warning" else block.text
                yield from (Text(), _make_text(text, RICH_STYLES.get(block.style, "")))
            case TableView():
                yield Text()
                if block.caption:
                    yield _make_text(block.caption)
                yield from _render_table(block.table, width)


def _make_text(text: str, style: str = "") -> Text:
    return Text(sanitize_text(text), style)  # unlike a string, a Text is not parsed as markup


def _render_table(table: Table, max_width: int) -> Iterator[Renderable]:
    """If the table is too wide, wrap it at spaces, and then move whole columns to further tables."""
    widths = [max(map(cell_len, column)) for column in zip(table.header, *table.rows, strict=True)]
    if sum(widths) + COLUMN_GAP * (len(widths) - 1) > max_width:
        widths = table.measure_columns(MAX_CELL_LENGTH)
    for number, columns in enumerate(
        table.group_columns([each + COLUMN_GAP for each in widths], max_width + COLUMN_GAP)
    ):
        rendered = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for column in columns:
            justify: JustifyMethod = "right" if table.is_numeric[column] else "left"
            rendered.add_column(Text(table.header[column]), justify=justify, overflow="fold", max_width=widths[column])
        for row in table.rows:
            rendered.add_row(*(Text(row[column]) for column in columns))
        yield from (Text(), rendered) if number else (rendered,)
