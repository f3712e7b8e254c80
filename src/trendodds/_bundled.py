"""The location of the datasets, study files and notebooks that ship with the package."""

from pathlib import Path


def get_bundled_directory(name: str) -> Path:
    """Return a top-level directory of the repository. A wheel carries a copy inside the package."""
    package_directory = Path(__file__).parent
    installed = package_directory / "_resources" / name
    return installed if installed.is_dir() else package_directory.parents[1] / name
