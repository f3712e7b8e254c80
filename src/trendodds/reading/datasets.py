"""The bundled datasets, and their updated copies in the cache."""

import os
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from trendodds._arguments import check_choice, check_type
from trendodds._bundled import get_bundled_directory
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.reading.options import ReadOptions
from trendodds.reading.pipeline import convert_table, prefix_errors
from trendodds.reading.text.decode import decode_text, read_bytes
from trendodds.reading.text.layout import parse_table


@dataclass(frozen=True)
class Dataset:
    """Metadata of a bundled dataset."""

    title: str
    url: str
    credit: str
    vintage: str
    quantity: str = "CO2"
    unit: str = "ppm"
    baseline: str = ""
    threshold: float | None = 450  # default threshold of the command line
    is_annual: bool = False  # an annual dataset has error bars, and its publisher includes the incomplete last year


_NOAA_URL = "https://gml.noaa.gov"
_IN_SITU_URL = _NOAA_URL + "/aftp/data/trace_gases/co2/in-situ/surface/txt/co2_{}_surface-insitu_1_ccgg_MonthlyData.txt"
_IN_SITU_CREDIT = "NOAA Global Monitoring Laboratory, doi:10.15138/yaf1-bk21"

DATASETS = {
    "mauna_loa": Dataset(
        title="Monthly mean CO2 at Mauna Loa, Hawaii",
        url=_NOAA_URL + "/webdata/ccgg/trends/co2/co2_mm_mlo.csv",
        credit="Xin Lan, NOAA Global Monitoring Laboratory, and Ralph Keeling, Scripps Institution of Oceanography",
        vintage="August 2026 release",
    ),
    "barrow": Dataset(
        title="Monthly mean CO2 at Barrow (Utqiaġvik), Alaska",
        url=_IN_SITU_URL.format("brw"),
        credit=_IN_SITU_CREDIT,
        vintage="2026 release",
    ),
    "south_pole": Dataset(
        title="Monthly mean CO2 at the South Pole",
        url=_IN_SITU_URL.format("spo"),
        credit=_IN_SITU_CREDIT,
        vintage="2026 release",
    ),
    "global_temperature": Dataset(
        title="Annual global mean temperature anomaly (HadCRUT5)",
        url="https://www.metoffice.gov.uk/hadobs/hadcrut5/data/HadCRUT.5.2.0.0/analysis/diagnostics/"
        "HadCRUT.5.2.0.0.analysis.summary_series.global.annual.csv",
        credit="HadCRUT5, Met Office Hadley Centre and Climatic Research Unit (Morice et al. 2021); "
        "British Crown copyright, Open Government Licence v3",
        vintage="HadCRUT.5.2.0.0",
        quantity="temperature anomaly",
        unit="°C",
        baseline="1961-1990",
        threshold=None,
        is_annual=True,
    ),
}


def load(name: str) -> Series:
    """Load a bundled dataset, from its updated copy if `update` has downloaded one.

    Parameters
    ----------
    name : {"mauna_loa", "barrow", "south_pole", "global_temperature"}
        Name of the dataset.

    Returns
    -------
    Series
        The observations. Its `vintage` identifies the copy that was read.

    Raises
    ------
    InputError
        If `name` is unknown, or the updated copy is unreadable.
    """
    return read_dataset(check_dataset_name(name), ReadOptions())


def check_dataset_name(name: object) -> str:
    """Return a key of `DATASETS`."""
    check_type("name", name, str, "the name of a dataset")
    return check_choice("dataset", name, DATASETS)


def get_bundled_path(name: str) -> Path:
    """Return the path of the copy that is installed with the package."""
    return get_bundled_directory("data") / f"{name}.csv"


def get_cache_path(name: str) -> Path:
    """Return the path of the updated copy, which need not exist."""
    return Path(os.environ.get("TRENDODDS_CACHE") or user_cache_path("trendodds")) / f"{name}.txt"


def read_dataset(name: str, options: ReadOptions) -> Series:
    """Read the updated copy of a dataset if there is one, and otherwise the bundled copy."""
    cache_path = get_cache_path(name)
    if not cache_path.is_file():
        return read_dataset_file(name, get_bundled_path(name), options)
    try:
        return read_download(name, cache_path, options)
    except InputError as error:
        message = f"{error} (This is the updated copy; delete {cache_path} to use the bundled one.)"
        raise InputError(message, error.code) from None


def read_download(name: str, path: Path, options: ReadOptions) -> Series:
    """Read a publisher's file with the time conventions of the bundled copy."""
    download_date = date.fromtimestamp(path.stat().st_mtime)
    series = replace(read_dataset_file(name, path, options), vintage=f"downloaded {download_date}")
    if DATASETS[name].is_annual:
        return _drop_incomplete_year(series, download_date.year)
    # Each month is placed at its midpoint, even if the file gives its start.
    return replace(series, time=(np.floor(series.time * 12 + 0.25) + 0.5) / 12)


def read_dataset_file(name: str, path: Path, options: ReadOptions) -> Series:
    """Read a file, and attach the metadata of the dataset `name`."""
    dataset = DATASETS[name]
    if not dataset.is_annual and options.error is None:
        options = replace(options, error="none")
    with prefix_errors(name):
        series = convert_table(parse_table(decode_text(read_bytes(path), options.sheet)), options, name)
    return replace(
        series,
        name=dataset.quantity if options.value is None else series.name,
        unit=dataset.unit,
        baseline=dataset.baseline,
        vintage=dataset.vintage,
        credit=dataset.credit,
    )


def _drop_incomplete_year(series: Series, download_year: int) -> Series:
    """Drop the last annual mean if it does not cover all months."""
    # The publisher widens the limits of an incomplete year, which identifies it even in the following January.
    has_wide_last_error = series.error is not None and series.error[-1] > 1.5 * np.median(series.error[-6:])
    if len(series) > 1 and (series.end > download_year or has_wide_last_error):
        note = f"Dropped {int(series.end)}, which was incomplete."
        return replace(series.select(series.time < series.end), notes=(*series.notes, note))
    return series
