"""The cells of a gridded variable, read one slab at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np
import xarray as xr

from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.reading.netcdf.convert import DatasetReader

MAX_SLAB_CELLS = 1024
MAX_SLAB_VALUES = 2_000_000

type Cell = tuple[tuple[int, ...], Series | InputError]  # its indices, and its series or why there is none


@dataclass(frozen=True, eq=False)
class Grid:
    """A variable with a time axis and any number of other dimensions."""

    reader: DatasetReader
    source_name: str

    @property
    def variable(self) -> xr.DataArray:
        """The values, which may not be loaded."""
        return self.reader.dataset[self.reader.value]

    @property
    def template(self) -> xr.DataArray:
        """The variable at one time, with the coordinates that do not depend on time."""
        (dimension,) = self.reader.dataset[self.reader.axis].dims
        if dimension not in self.variable.dims:
            message = f"'{self.reader.value}' does not run along '{self.reader.axis}'. Choose another `value`."
            raise InputError(message, "conflicting_arguments")
        timed_names = [name for name, each in self.variable.coords.items() if dimension in each.dims]
        return self.variable.drop_vars(timed_names).isel({dimension: 0})

    def iterate_slabs(self) -> Iterator[list[Cell]]:
        """Load rectangular parts of the grid in turn, so that memory does not grow with its size."""
        reader, sizes = self.reader, {str(name): size for name, size in self.template.sizes.items()}
        capacity, extents = max(min(MAX_SLAB_CELLS, MAX_SLAB_VALUES // len(reader.time)), 1), list[int]()
        for size in reversed(sizes.values()):
            extents.insert(0, max(min(size, capacity // prod(extents)), 1))
        names = [reader.axis, reader.value, *reader.errors, *filter(None, [reader.exposure])]
        for corner in product(*(range(0, size, extent) for size, extent in zip(sizes.values(), extents, strict=True))):
            slices = {
                name: slice(start, start + extent) for name, start, extent in zip(sizes, corner, extents, strict=True)
            }
            slab = replace(reader, dataset=reader.dataset[names].isel(slices).compute())
            offsets = np.ndindex(*(slab.dataset.sizes[name] for name in sizes))
            yield [
                (tuple(np.add(corner, each).tolist()), self._read_cell(slab, dict(zip(sizes, each, strict=True))))
                for each in offsets
            ]

    def _read_cell(self, slab: DatasetReader, indices: dict[str, int]) -> Series | InputError:
        try:
            return slab.read_series(self.source_name, indices)
        except InputError as error:
            return InputError("Every value is missing.", error.code) if error.code == "insufficient_data" else error
