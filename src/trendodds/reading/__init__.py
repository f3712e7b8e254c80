"""Conversion of files, pandas objects and arrays to a Series.

`dispatch` selects an adapter by the type of the source: `text` for a file, `pandas_source` for data in memory. Both
produce a `Table` of raw cells. `pipeline` reshapes and filters it, and `schema` infers what its columns mean.
"""

from trendodds.reading.dataset_update import update
from trendodds.reading.datasets import DATASETS, Dataset, load
from trendodds.reading.dispatch import read, read_groups

__all__ = ["DATASETS", "Dataset", "load", "read", "read_groups", "update"]
