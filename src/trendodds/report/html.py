"""The HTML renderer, which also produces the files of the figures and tables."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from warnings import catch_warnings

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.layout_engine import TightLayoutEngine

from trendodds import __version__
from trendodds._parallel import Jobs, run_tasks
from trendodds.errors import InputError
from trendodds.plot.style import ReportFigure
from trendodds.report.document import Block, Deferred, Document, Figure, TableFile, select_blocks
from trendodds.report.latex import format_latex
from trendodds.report.presenter import MessageTranslator
from trendodds.storage.output_directory import REPORT_FILE

DPI = 200
NARROW_WIDTH_INCHES = 4.6


@dataclass(frozen=True)
class Image(Block):
    """A figure that has been drawn."""

    caption: str
    base64_png: str
    base64_narrow_png: str


@dataclass(frozen=True)
class Omission(Block):
    """The figures and tables that failed for one reason."""

    reason: str
    descriptions: list[str]


def render_files(document: Document, translate: MessageTranslator = str, jobs: Jobs = 1) -> dict[str, bytes]:
    """Render report.html and the files of its figures and tables, by relative name."""
    builder = _PageBuilder(translate)
    builder.add_blocks(document.blocks)
    builder.export_figures(jobs)
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    template = environment.get_template("report.html.jinja")
    page = template.render(title=document.title, subtitle=document.subtitle, blocks=builder.blocks, version=__version__)
    return builder.files | {REPORT_FILE: page.encode()}


class _PageBuilder:
    """Evaluates a document into files, and blocks that the template can display."""

    def __init__(self, translate: MessageTranslator) -> None:
        self.translate = translate
        self.blocks: list[Block] = []
        self.files: dict[str, bytes] = {}
        self._omissions: dict[str, Omission] = {}
        self._drawn_figures: list[tuple[int, Figure, ReportFigure]] = []  # with the index of each among the blocks

    def add_blocks(self, blocks: Iterable[Block]) -> None:
        for block in select_blocks(blocks, "html"):
            match block:
                case Deferred():
                    self._add_deferred(block)
                case Figure():
                    self._add_figure(block)
                case TableFile():
                    self._add_table_files(block)
                case _:
                    self.blocks.append(block)

    def _add_deferred(self, deferred: Deferred) -> None:
        try:
            self.add_blocks(deferred.build())
        except InputError as error:
            if not deferred.description:
                raise
            self._add_omission(deferred.description, error)

    def _add_figure(self, figure: Figure) -> None:
        canvas = ReportFigure()
        try:
            figure.draw(ax=canvas.add_subplot())
        except InputError as error:
            self._add_omission(f"the {figure.name.replace('_', ' ')} figure", error)
            if figure.fallback:
                self._add_figure(figure.fallback)
            return
        self._drawn_figures.append((len(self.blocks), figure, canvas))
        self.blocks.append(figure)

    def export_figures(self, jobs: Jobs) -> None:
        """Replace each figure by its image, and add its files."""
        tasks = [partial(_export_figure, canvas) for _, _, canvas in self._drawn_figures]
        for (index, figure, _), (png, pdf, narrow_png) in zip(self._drawn_figures, run_tasks(tasks, jobs), strict=True):
            self.files |= {f"figures/{figure.name}.png": png, f"figures/{figure.name}.pdf": pdf}
            self.blocks[index] = Image(figure.caption, b64encode(png).decode(), b64encode(narrow_png).decode())

    def _add_table_files(self, file: TableFile) -> None:
        self.files[f"tables/{file.name}.csv"] = file.table.to_csv().encode()
        if not file.is_csv_only:
            self.files[f"tables/{file.name}.md"] = file.table.to_markdown().encode()
            self.files[f"tables/{file.name}.tex"] = format_latex(file.table).encode()

    def _add_omission(self, description: str, error: InputError) -> None:
        reason = self.translate(error)
        if reason not in self._omissions:
            self._omissions[reason] = Omission(reason, [])
            self.blocks.append(self._omissions[reason])
        self._omissions[reason].descriptions.append(description)


def _export_figure(canvas: ReportFigure) -> tuple[bytes, bytes, bytes]:
    """Render a figure as a PNG, as a PDF, and as a PNG for narrow screens."""
    png, pdf, narrow_png = BytesIO(), BytesIO(), BytesIO()
    FigureCanvasAgg(canvas)  # pickling for a worker drops it
    TightLayoutEngine(pad=0.5).execute(canvas)  # the slowest step, which savefig would repeat for each format
    canvas.savefig(png, format="png", dpi=DPI, metadata={"Software": None})
    with rc_context({"pdf.fonttype": 42}):  # TrueType, because publishers reject Type 3 fonts
        canvas.savefig(pdf, format="pdf", dpi=DPI, metadata={"CreationDate": None})
    canvas.set_figwidth(NARROW_WIDTH_INCHES)  # a phone would shrink the text of the wide figure too much
    with catch_warnings(action="ignore"):  # if the labels leave no room, the tight bounding box still holds them
        TightLayoutEngine(pad=0.5).execute(canvas)
    canvas.savefig(narrow_png, format="png", dpi=DPI, metadata={"Software": None}, bbox_inches="tight")
    return png.getvalue(), pdf.getvalue(), narrow_png.getvalue()
