"""The netCDF-4 container of a saved result: a format number, a JSON description, arrays and a checksum."""

import warnings
from collections.abc import Mapping
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import h5netcdf
import numpy as np

from trendodds._typing import FloatArray
from trendodds.errors import InputError

# netCDF stores a dimension without a coordinate as an HDF5 dataset whose name attribute starts with this.
DIMENSION_MARKER = b"This is a netCDF dimension but not a netCDF variable"


class Container(NamedTuple):
    """The verified contents of a file."""

    format_number: int
    description: str
    arrays: dict[str, FloatArray]


def serialize_container(container: Container, dimensions: Mapping[str, tuple[str, ...]]) -> bytes:
    """Build the file in memory, because HDF5 can crash the process after a failed write."""
    buffer = BytesIO()
    with h5netcdf.File(buffer, "w") as file:
        checksum = compute_checksum(container.description, container.arrays)
        file.attrs.update(
            trendodds_format=container.format_number, description=container.description, checksum=checksum
        )
        for name, array in container.arrays.items():
            sizes = dict(zip(dimensions[name], array.shape, strict=True))
            file.dimensions.update({key: size for key, size in sizes.items() if key not in file.dimensions})
            file.create_variable(name, dimensions[name], data=array)
    return buffer.getvalue()


def parse_container(content: bytes, path: Path, max_format_number: int) -> Container:
    """Parse a file and verify its checksum. `path` is for error messages."""
    import pyfive  # slow to import

    try:
        # The HDF5 library can loop for ever on a damaged heap. pyfive is pure Python, and raises an exception.
        with warnings.catch_warnings(action="ignore"), pyfive.File(BytesIO(content)) as file:
            format_number = int(np.squeeze(file.attrs["trendodds_format"]))
            if format_number <= max_format_number:
                description, checksum = (file.attrs[key].decode() for key in ("description", "checksum"))
                datasets = {name: file[name] for name in file}
                arrays = {
                    name: np.array(dataset[...])
                    for name, dataset in datasets.items()
                    if not dataset.attrs.get("NAME", b"").startswith(DIMENSION_MARKER)
                }
                is_intact = compute_checksum(description, arrays) == checksum
    except Exception as error:  # damage can cause any kind of exception in the parser
        raise make_corruption_error(path, repr(error)) from None
    if format_number > max_format_number:
        message = (
            f"{path} has format {format_number}, and this trendodds reads up to {max_format_number}. Upgrade trendodds."
        )
        raise InputError(message, "unsupported_format")
    if not is_intact:
        raise make_corruption_error(path, "its checksum does not match")
    return Container(format_number, description, arrays)


def compute_checksum(text: str, arrays: Mapping[str, FloatArray]) -> str:
    """Compute the SHA-256 digest of a text and of arrays in the order of their names."""
    digest = sha256(text.encode())
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name], "<f8").tobytes())
    return digest.hexdigest()


def make_corruption_error(path: Path, cause: str) -> InputError:
    """Build the error for a file that cannot be parsed."""
    message = f"{path} is damaged or is not a trendodds result ({cause}). Restore a copy, or run compare again."
    return InputError(message, "corrupt_result")
