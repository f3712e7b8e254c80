"""The export of a table to LaTeX, within the text area of an A4 article."""

from collections.abc import Iterator, Sequence
from itertools import batched
from textwrap import wrap

from trendodds.report.tables import Table

# The text of \documentclass[a4paper]{article} is 345 pt wide, and a digit of \footnotesize is 4.25 pt.
TEXT_WIDTH = 345.0
DIGIT_WIDTH = 4.25
COLUMN_GAP = 6.0
RELATIVE_WIDTHS = dict.fromkeys(" .,:;()[]|'!iljft-", 0.72) | dict.fromkeys("mwMW%+−<>=&@#", 1.9)
UPPERCASE_WIDTH = 1.55
MAX_CELL_LENGTH = 26  # longer text is wrapped
MAX_LINE_COUNT = 48  # of one tabular, which cannot break across pages
# The special characters of LaTeX, and the symbols in formulas and units that pdfLaTeX lacks.
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # these would modify the \\ of the previous row
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"−": "$-$", "Σ": r"$\Sigma$", "π": r"$\pi$", "σ": r"$\sigma$", "μ": r"$\mu$", "δ": r"$\delta$"}
    | {"Δ": r"$\Delta$", "‰": r"\textperthousand{}", "₂": r"\textsubscript{2}", "₄": r"\textsubscript{4}"}
    | {"√": r"$\surd$"}
)

type Cell = list[str]  # its lines


def format_latex(table: Table) -> str:
    """Export as booktabs tables. One that is too wide or too long is split, and each part repeats the labels."""
    lengths = table.measure_columns(MAX_CELL_LENGTH)
    header, *rows = (list(map(_wrap_cell, row, lengths, strict=True)) for row in (table.header, *table.rows))
    widths = [max(map(_estimate_width, column)) + COLUMN_GAP for column in zip(header, *rows, strict=True)]
    lines_per_row = max((len(cell) for row in rows for cell in row), default=1)
    parts = [
        "\n".join(_format_tabular(header, batch, columns, table.is_numeric))
        for batch in list(batched(rows, max(MAX_LINE_COUNT // lines_per_row, 1), strict=False)) or [()]
        for columns in table.group_columns(widths, TEXT_WIDTH)
    ]
    preamble = "% Needs \\usepackage{booktabs}\n{\\footnotesize\\setlength{\\tabcolsep}{3pt}%\n"
    return preamble + "\n\\par\\medskip\n".join(parts) + "\\par}\n"


def _wrap_cell(text: str, length: int) -> Cell:
    return wrap(text, max(length, 1), break_on_hyphens=False) or [""]


def _estimate_width(cell: Cell) -> float:
    return DIGIT_WIDTH * max(
        sum(RELATIVE_WIDTHS.get(each, UPPERCASE_WIDTH if each.isupper() else 1.04) for each in line) for line in cell
    )


def _format_tabular(
    header: Sequence[Cell], rows: Sequence[Sequence[Cell]], columns: Sequence[int], is_numeric: Sequence[bool]
) -> Iterator[str]:
    alignments = ["r" if is_numeric[column] else "l" for column in columns]

    def format_row(row: Sequence[Cell], position: str) -> str:
        cells = []
        for column, alignment in zip(columns, alignments, strict=True):
            text = r"\\".join(line.translate(ESCAPES) for line in row[column])
            stacked = rf"\begin{{tabular}}[{position}]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}"
            cells.append(stacked if len(row[column]) > 1 else text)
        return " & ".join(cells) + r" \\"

    yield rf"\noindent\begin{{tabular}}{{{''.join(alignments)}}}"
    yield from (r"\toprule", format_row(header, "b"), r"\midrule")
    yield from (format_row(row, "t") for row in rows)
    yield from (r"\bottomrule", r"\end{tabular}")
