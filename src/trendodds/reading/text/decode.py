"""Conversion of text files, gzip files and workbooks to text."""

import csv
import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path

from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from trendodds.errors import InputError, make_unknown_name_error

type SheetRows = Sequence[Sequence[object]]

MAX_BYTES = 200_000_000
MIN_DATA_SHEET_ROWS = 3  # rows with a number; a sheet with fewer holds only notes

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_GZIP_SIGNATURE = b"\x1f\x8b"
_ZIP_SIGNATURE = b"PK\x03\x04"  # xlsx and ods
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # xls
_LONE_QUOTE = re.compile(r'^([^"\n]+)"(?=[^"\n]*$)', re.MULTILINE)
_MULTILINE_CELL = re.compile(r'"(?<![^,;\t\n]")[^"\n,;\t][^"\n]{0,300}\n[^"]{0,1000}"(?![^,;\t\n])')


def decode_text(data: bytes, sheet: str | int | None) -> str:
    """Return the text of a file or of a worksheet, with Unix line breaks."""
    if data.startswith((_ZIP_SIGNATURE, _OLE_SIGNATURE)):
        return _convert_workbook_to_csv(data, sheet)
    if sheet is not None:
        raise InputError("`sheet` applies only to a workbook, and this file is not one.", "conflicting_arguments")
    # The detector scores columns of digits and signs as noise, so its noise threshold is disabled.
    text = str(from_bytes(data, cp_isolation=_ENCODINGS, threshold=100).best() or "")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    _check_plain_text(text)
    if '"' in text:
        text = _MULTILINE_CELL.sub(lambda cell: cell[0].replace("\n", " "), text)
        text = _LONE_QUOTE.sub(r"\1″", text)  # a ditto mark or an inch sign, which opens no quotation
    return text


def read_bytes(path: Path | None) -> bytes:
    """Read and decompress a file, or standard input if `path` is None."""
    try:
        if path is None:
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            _check_size(path.stat().st_size)
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        if data.startswith(_GZIP_SIGNATURE):
            with gzip.GzipFile(fileobj=io.BytesIO(data)) as gzip_file:
                data = gzip_file.read(MAX_BYTES + 1)
    except EOFError, zlib.error, gzip.BadGzipFile:
        raise InputError("The gzip file is truncated or corrupt. Download it again.", "unreadable_file") from None
    except OSError as error:
        message = f"Cannot open the file: {error.strerror}. Give the path of a readable file."
        raise InputError(message, "unreadable_file") from None
    _check_size(len(data))
    return data


def _check_size(byte_count: int) -> None:
    """Reject more than `MAX_BYTES`."""
    if byte_count > MAX_BYTES:
        message = f"The content exceeds the limit of {MAX_BYTES // 10**6} MB. Remove unneeded rows or columns."
        raise InputError(message, "limit_exceeded")


def _check_plain_text(text: str) -> None:
    """Reject an empty text, binary data, HTML, XML and JSON."""

    def make_error(offset: int, reason: str) -> InputError:
        """Build the error for the line that contains a character offset."""
        line_number = text.count("\n", 0, offset) + 1
        return InputError(f"Line {line_number} {reason}", "unreadable_file")

    if not text or text.isspace():
        raise InputError("The file is empty. Download or export it again.", "unreadable_file")
    if binary := re.search(r"[\x00-\x08]|^%PDF", text[:4096]):
        raise make_error(binary.start(), "holds binary data, not text. Export the table as CSV or xlsx.")
    if markup := re.match(r"\s*(?P<opening><[!?a-zA-Z]+[\s>-]|\{\s*\"|\[\s*[\[{])", text):
        format_name = "HTML or XML" if markup["opening"].startswith("<") else "JSON"
        reason = f"starts {format_name}, not a table. Download the data as CSV or plain text."
        raise make_error(markup.start("opening"), reason)
    if "\0" in text:
        raise make_error(text.index("\0"), "holds binary data, so the file is corrupt. Download it again.")


def _convert_workbook_to_csv(data: bytes, sheet: str | int | None) -> str:
    """Convert the requested worksheet, or the only one with numbers, to CSV."""
    sheets = _read_sheets(data, sheet)
    candidates = [name for name, rows in sheets.items() if _is_data_sheet(rows)] or list(sheets)
    if not candidates:
        raise InputError("The workbook has no worksheet. Save the table again as xlsx or CSV.", "unreadable_file")
    if len(candidates) > 1:
        message = f"The workbook has several sheets: {', '.join(candidates)}. Choose one with `sheet`."
        raise InputError(message, "ambiguous_table")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_format_cell, row) for row in sheets[candidates[0]])
    return text.getvalue()


def _read_sheets(data: bytes, sheet: str | int | None) -> dict[str, SheetRows]:
    """Read the requested worksheet, or all visible ones if `sheet` is None."""
    try:
        if data.startswith(_ZIP_SIGNATURE):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                _check_size(sum(member.file_size for member in archive.infolist()))
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            sheets = [metadata for metadata in workbook.sheets_metadata if metadata.typ == SheetTypeEnum.WorkSheet]
            names = [metadata.name for metadata in sheets if metadata.visible == SheetVisibleEnum.Visible]
            if sheet is not None:
                names = [_find_sheet_name(str(sheet), [metadata.name for metadata in sheets])]
            worksheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}
            return {name: worksheet.to_python(skip_empty_area=False) for name, worksheet in worksheets.items()}
    except CalamineError, zipfile.BadZipFile:
        raise InputError(
            "This is an archive or a corrupt workbook. Extract it, or save the table again as xlsx or CSV.",
            "unreadable_file",
        ) from None


def _find_sheet_name(sheet_key: str, names: list[str]) -> str:
    """Return the name of the sheet with this name (in any case) or number."""
    names_by_key = {str(number): name for number, name in enumerate(names, 1)}
    names_by_key |= {name.lower(): name for name in names}
    if sheet_key.lower() not in names_by_key:
        raise make_unknown_name_error("`sheet`", sheet_key, names)
    return names_by_key[sheet_key.lower()]


def _is_data_sheet(rows: SheetRows) -> bool:
    """Return whether enough rows hold a number."""
    return sum(any(type(cell) in (int, float) for cell in row) for row in rows) >= MIN_DATA_SHEET_ROWS


def _format_cell(cell: object) -> str:
    """Format a worksheet cell on one line, with no decimals for an integer and one format for all dates."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    elif type(cell) is date:
        cell = datetime.combine(cell, time.min)
    return " ".join(str(cell).split())
