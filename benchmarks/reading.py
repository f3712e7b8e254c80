"""Time `trendodds.read` against `pandas.read_csv` on clean files of a million rows."""

import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from trendodds import read

ROW_COUNT = 1_000_000


def make_tables() -> dict[str, pd.DataFrame]:
    """Build one table for each representation of the time."""
    value = np.round(np.linspace(300, 420, ROW_COUNT) + np.random.default_rng(1).normal(0, 1, ROW_COUNT), 3)
    days = np.datetime64("1700-01-01", "s") + np.arange(ROW_COUNT) * np.timedelta64(1, "D")
    index = pd.DatetimeIndex(days)
    time_columns = {
        "decimal years": {"time": np.round(np.linspace(1900, 2020, ROW_COUNT), 6)},
        "ISO dates": {"date": np.datetime_as_string(days, "D")},
        "year, month, day": {"year": index.year, "month": index.month, "day": index.day},
    }
    return {name: pd.DataFrame(columns | {"co2": value}) for name, columns in time_columns.items()}


def measure_seconds(read_file: Callable[[Path], object], path: Path) -> float:
    """Return the shortest of five run times."""
    return min(timeit.repeat(partial(read_file, path), number=1, repeat=5))


def main() -> None:
    """Print the run times and their ratio for each table."""
    print(f"{'time given as':18}{'read_csv':>10}{'read':>10}{'ratio':>8}")
    with TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        for name, table in make_tables().items():
            table.to_csv(path, index=False)
            assert len(read(path)) == ROW_COUNT
            pandas_seconds, read_seconds = measure_seconds(pd.read_csv, path), measure_seconds(read, path)
            print(f"{name:18}{pandas_seconds:9.2f}s{read_seconds:9.2f}s{read_seconds / pandas_seconds:8.1f}")


if __name__ == "__main__":
    main()
