"""A description of output that is independent of the renderer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from trendodds.report.tables import Table

type Medium = Literal["terminal", "html"]

BAR_CHARACTER = "█"


@dataclass(frozen=True)
class Block:
    """A part of a document. With a `medium`, the other renderer skips it."""

    medium: Medium | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Heading(Block):
    """The title of a section."""

    text: str


@dataclass(frozen=True)
class Contents(Block):
    """Links to all headings, which only HTML shows."""


@dataclass(frozen=True)
class Paragraph(Block):
    """Text without markup. An empty paragraph is skipped, and a "detail" continues the previous block."""

    text: str
    style: Literal["plain", "lead", "note", "warning", "detail", "preformatted", "reference"] = "plain"


@dataclass(frozen=True)
class Answer(Block):
    """An emphasized result under its title."""

    title: str
    text: str


@dataclass(frozen=True)
class TableView(Block):
    """A displayed table. With `collapsed_label`, HTML shows only that label until the reader expands it."""

    table: Table
    caption: str = ""
    collapsed_label: str = ""


@dataclass(frozen=True)
class TableFile(Block):
    """A table that is written to tables/NAME.csv and, unless `is_csv_only`, to NAME.md and NAME.tex."""

    name: str
    table: Table
    is_csv_only: bool = False


@dataclass(frozen=True)
class Figure(Block):
    """A figure that only the HTML renderer draws, by `draw(ax=...)`. If that fails, it draws `fallback`."""

    name: str
    caption: str
    draw: Callable[..., object]
    fallback: Figure | None = None


@dataclass(frozen=True)
class Deferred(Block):
    """Blocks that are computed only if rendered. With a `description`, HTML reports an InputError as an omission."""

    build: Callable[[], Iterable[Block]]
    description: str = ""


@dataclass(frozen=True)
class Document:
    """The blocks of one result. Only HTML shows the title."""

    title: str
    blocks: Sequence[Block]
    subtitle: str = ""


def select_blocks(blocks: Iterable[Block], medium: Medium) -> list[Block]:
    """Return the blocks that a renderer shows."""
    selected = [block for block in blocks if block.medium in (None, medium)]
    return [block for block in selected if not isinstance(block, Paragraph) or block.text]
