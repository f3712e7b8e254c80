"""The bundled datasets, and their updates from a loopback server."""

from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest

from trendodds import InputError, load, read
from trendodds.reading import update


@pytest.fixture
def serve_text(monkeypatch):
    """Return a function that sets the response of a loopback server, and returns its URL."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    response = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(response["status"])
            self.send_header("Content-Length", str(response["content_length"]))
            self.end_headers()
            self.wfile.write(response["body"])

    def set_response(text, status=200, missing_byte_count=0):
        body = text.encode()
        response.update(body=body, status=status, content_length=len(body) + missing_byte_count)
        return f"http://127.0.0.1:{server.server_port}/file.csv"

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield set_response
        server.shutdown()


@pytest.fixture
def corrupt_cache_path(cache_directory):
    cache_directory.mkdir()
    path = cache_directory / "barrow.txt"
    path.write_text("<html>Moved</html>")
    return path


def format_noaa_file(times, values):
    rows = (
        f"{int(time)},{int(time % 1 * 12) + 1},{time - 0.004:.4f},{value:.2f},0.2\n"
        for time, value in zip(times, values, strict=True)
    )
    return "# CO2\nyear,month,decimal date,average,unc\n" + "".join(rows)


@pytest.mark.parametrize(
    ("name", "count", "start", "unit", "has_error_bars"),
    [
        ("mauna_loa", 821, 1958 + 2.5 / 12, "ppm", False),
        ("barrow", 628, 1973 + 7.5 / 12, "ppm", False),
        ("south_pole", 591, 1975 + 0.5 / 12, "ppm", False),
        ("global_temperature", 176, 1850.5, "°C", True),
    ],
)
def test_load_returns_bundled_dataset(name, count, start, unit, has_error_bars):
    series = load(name)
    assert (len(series), series.start, series.unit) == (count, pytest.approx(start), unit)
    assert series.credit
    assert (series.error is not None) == has_error_bars


@pytest.mark.parametrize(
    ("function", "expected_code"), [(load, "unknown_name"), (update, "unknown_name"), (read, "unreadable_file")]
)
def test_error_suggests_closest_dataset_name(function, expected_code):
    with pytest.raises(InputError, match="'mauna_loa'") as raised:
        function("Mauna-Loa")
    assert raised.value.code == expected_code


def test_read_applies_options_to_dataset():
    series = read("global_temperature", baseline="1850-1900", error="none")
    assert series.between(1850, 1900).value.mean() == pytest.approx(0, abs=1e-12)
    assert (series.baseline, series.error) == ("1850-1900", None)


def test_read_prefers_file_to_dataset_of_same_name(write_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file("1990,1\n1991,2\n", "barrow")
    assert read("barrow").value.tolist() == [1, 2]


def test_load_reports_path_of_corrupt_cached_copy(corrupt_cache_path):
    with pytest.raises(InputError) as raised:
        load("barrow")
    assert raised.value.code == "unreadable_file"
    assert str(corrupt_cache_path) in str(raised.value)


def test_update_replaces_corrupt_cached_copy(serve_text, request):
    bundled = load("barrow")
    cache_path = request.getfixturevalue("corrupt_cache_path")
    text = format_noaa_file(bundled.time, bundled.value)
    update("barrow", serve_text(text))
    assert cache_path.read_text() == text


def test_update_places_months_at_midpoints(serve_text):
    bundled = load("mauna_loa")
    times = 1958 + (np.arange(2, 824) + 0.5) / 12  # one month more than the bundled copy
    update("mauna_loa", serve_text(format_noaa_file(times, [*bundled.value, 427.5])))
    updated = load("mauna_loa")
    np.testing.assert_allclose(updated.time, times, rtol=0, atol=1e-9)
    assert (updated.value[-1], updated.error, updated.vintage) == (427.5, None, f"downloaded {date.today()}")


def test_update_drops_incomplete_year(serve_text):
    bundled = load("global_temperature")
    years = np.arange(1850, max(date.today().year, 2026) + 1)
    values = np.interp(years + 0.5, bundled.time, bundled.value)
    rows = (f"{year},{value},{value - 0.196},{value + 0.196}\n" for year, value in zip(years, values, strict=True))
    updated = update("global_temperature", serve_text("Time,Anomaly,Lower (2.5%),Upper (97.5%)\n" + "".join(rows)))
    assert updated.end == years[-1] - 0.5
    np.testing.assert_allclose(updated.error, 0.1, rtol=1e-4)


@pytest.mark.parametrize("fault", ["server error", "truncated body", "HTML", "earlier end", "different values"])
def test_update_keeps_cached_copy_after_invalid_download(serve_text, cache_directory, fault):
    bundled = load("barrow")
    valid_text = format_noaa_file(bundled.time, bundled.value)
    update("barrow", serve_text(valid_text))
    responses = {
        "server error": {"text": valid_text, "status": 500},
        "truncated body": {"text": valid_text, "missing_byte_count": 100},
        "HTML": {"text": "<html>Moved</html>"},
        "earlier end": {"text": format_noaa_file(bundled.time[:-3], bundled.value[:-3])},
        "different values": {"text": format_noaa_file(bundled.time, bundled.value * 5)},
    }
    with pytest.raises(InputError) as raised:
        update("barrow", serve_text(**responses[fault]))
    assert raised.value.code == "download_failed"
    assert [path.read_text() for path in cache_directory.iterdir()] == [valid_text]
