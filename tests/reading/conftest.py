import pytest


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    """Use an empty dataset cache, and return its path."""
    monkeypatch.setenv("TRENDODDS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes to a file, and returns its path."""

    def write_content(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content
