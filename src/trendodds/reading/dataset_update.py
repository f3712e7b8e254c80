"""Download and validation of the current version of a bundled dataset."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from trendodds._arguments import check_type
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.reading import datasets
from trendodds.reading.options import ReadOptions

DOWNLOAD_TIMEOUT_SECONDS = 30
MIN_LENGTH_RATIO = 0.95  # of the download to the current copy


def update(name: str, url: str | None = None) -> Series:
    """Download the current version of a bundled dataset into the cache, where `load` finds it.

    The cache is the directory in the environment variable TRENDODDS_CACHE, or else the user's cache directory.

    Parameters
    ----------
    name : {"mauna_loa", "barrow", "south_pole", "global_temperature"}
        Name of the dataset.
    url : str, optional
        URL of the file. The default is the publisher's.

    Returns
    -------
    Series
        The updated dataset.

    Raises
    ------
    InputError
        If an argument is invalid, or the download fails or is inconsistent with the current copy. The cache is
        then unchanged.
    """
    import pooch  # slow to import

    datasets.check_dataset_name(name)
    check_type("url", url, str | None, "a string")
    url = url or datasets.DATASETS[name].url
    cache_path = datasets.get_cache_path(name)
    current = _load_current_copy(name)
    # With streaming, pooch leaves the connection open after an HTTP error.
    download_file = pooch.HTTPDownloader(timeout=DOWNLOAD_TIMEOUT_SECONDS, stream=False)
    try:
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache_path.parent) as temporary_directory:
            download_path = Path(temporary_directory) / cache_path.name
            download_file(url, str(download_path), None)
            _check_download(datasets.read_download(name, download_path, ReadOptions()), current)
            download_path.replace(cache_path)
    except (OSError, ValueError) as error:  # requests raises OSError, and InputError is a ValueError
        raise InputError(
            f"Could not update {name} from {url}: {str(error).rstrip('.')}. "
            "The current copy is unchanged. Try again later, or give another `url`.",
            "download_failed",
        ) from None
    return datasets.load(name)


def _load_current_copy(name: str) -> Series:
    """Load a dataset, from the bundled copy if the cached one is corrupt, so that an update can replace it."""
    try:
        return datasets.load(name)
    except InputError:
        return datasets.read_dataset_file(name, datasets.get_bundled_path(name), ReadOptions())


def _check_download(download: Series, current: Series) -> None:
    """Require that `download` extends `current`, with at most small revisions."""
    last_period_start = current.end - current.step / 2
    if download.end < last_period_start or len(download) < MIN_LENGTH_RATIO * len(current):
        raise InputError(
            f"it has {len(download):,} values up to {download.format_time(download.end)}, "
            f"but the current copy has {len(current):,} up to {current.format_time(current.end)}",
            "download_failed",
        )
    revisions = np.abs(np.interp(current.time, download.time, download.value) - current.value)
    median_increment = np.median(np.abs(np.diff(current.value)))
    new_increments = np.abs(np.diff(download.value[download.time > last_period_start]))
    if np.median(revisions) > median_increment or (new_increments > np.ptp(current.value) / 2).any():
        raise InputError("its values do not match those of the current copy", "download_failed")
