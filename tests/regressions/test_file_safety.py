"""No file of the user's is lost, and a failed write or a damaged file gives one clear error."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import trendodds as to

from helpers import ROOT, make_annual_times, make_noisy_series, write_csv

SERIES = make_noisy_series(make_annual_times(50), np.arange(50.0), 0.5)
OPTIONS = ["--models", "line:white", "--threshold", "60", "--jobs", "1"]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("template")
    write_csv(directory / "data.csv", SERIES)
    subprocess.run(
        [sys.executable, "-m", "trendodds", "compare", "data.csv", *OPTIONS, "--out", "out"],
        cwd=directory,
        check=True,
        capture_output=True,
    )
    return directory


@pytest.fixture
def output_directory(template, tmp_path, monkeypatch):
    """The output of a finished comparison, with its data.csv in the working directory."""
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Path("out")


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("[!.]*") if path.is_file()}


def test_command_does_not_replace_its_own_input(command, output_directory):
    before, source = read_tree(output_directory), output_directory / "tables/forecast.csv"
    Path("link.csv").symlink_to(source)
    for path in (source, "link.csv"):
        outcome = command("compare", path, "--value", "median", *OPTIONS, "--out", output_directory, "--overwrite")
        assert (outcome.status, "is an input" in outcome.err) == (2, True)
    assert read_tree(output_directory) == before


def test_write_report_does_not_replace_its_own_input(output_directory):
    series = to.read(output_directory / "tables/forecast.csv", value="median")
    with pytest.raises(to.InputError, match="is an input"):
        to.write_report(series, output_directory, overwrite=True)


@pytest.mark.parametrize("name", ["report.html", "summary.json", "result.nc", "tables/models.csv"])
def test_overwrite_preserves_a_file_that_the_user_wrote(command, tmp_path, name):
    path = tmp_path / "out" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    source = write_csv(tmp_path / "data.csv", SERIES)
    outcome = command("compare", source, *OPTIONS, "--out", tmp_path / "out", "--overwrite")
    assert (outcome.status, name in outcome.err) == (2, True)
    assert [each.read_text() for each in (tmp_path / "out").rglob(name)] == ["mine"]


@pytest.mark.parametrize("arguments", [["compare", "data.csv", *OPTIONS], ["inspect", "data.csv", "--overwrite"]])
def test_edited_output_is_neither_replaced_nor_deleted(command, output_directory, arguments):
    (output_directory / "tables/models.tex").write_text("edited")
    outcome = command(*arguments, "--out", output_directory)
    assert (output_directory / "tables/models.tex").read_text() == "edited"
    assert (outcome.status, "models.tex has changed" in outcome.err) == (2, True)


def test_user_file_among_the_checkpoints_is_preserved(command, output_directory):
    (output_directory / ".unfinished").mkdir()
    (output_directory / ".unfinished/notes.txt").write_text("mine")
    assert command("compare", "data.csv", *OPTIONS, "--out", output_directory).status == 0
    assert [path.name for path in output_directory.glob(".unfinished/*")] == ["notes.txt"]


def test_failed_write_prints_the_result_and_one_error_and_keeps_the_old_output(output_directory, monkeypatch):
    before = read_tree(output_directory)
    monkeypatch.setenv("NUMBA_CACHE_DIR", "numba")  # an empty cache, whose writing fails too
    arguments = ["compare", "data.csv", *OPTIONS, "--seed", "1", "--out", "out", "--overwrite", "--json"]
    process = subprocess.run(
        [sys.executable, "-m", "trendodds", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (51_200, 51_200)),
        capture_output=True,
        text=True,
    )
    (message,) = (line for line in process.stderr.splitlines() if not line.startswith("Compiling"))
    assert (process.returncode, message.startswith("Error: Cannot write")) == (2, True)
    assert json.loads(process.stdout)["crossings"][0]["median"] == pytest.approx(2010.5, abs=1)
    assert read_tree(output_directory) == before
    assert not list(output_directory.rglob("*-partial"))


@pytest.mark.parametrize("arguments", [["report", "out"], ["compare", "data.csv", *OPTIONS, "--out", "out"]])
def test_locked_result_is_reported_as_locked(output_directory, arguments):
    with h5py.File(output_directory / "result.nc", "a", locking=True):
        process = subprocess.run([sys.executable, "-m", "trendodds", *arguments], capture_output=True, text=True)
    assert (process.returncode, "locked by another program" in process.stderr) == (2, True)


def test_damaged_result_is_rejected_or_intact(tmp_path):
    """In a subprocess, because a loop inside a C library cannot be interrupted."""
    script = """
import pathlib, sys, trendodds as to
original, path = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2])
content, expected = original.read_bytes(), to.reopen(original).table()
for offset in [10144, *range(0, 24_000, 200)]:
    path.write_bytes(content[:offset] + bytes(64) + content[offset + 64 :])
    try:
        assert to.reopen(path).table().equals(expected)
    except to.InputError as error:
        assert "damaged" in str(error)
        print(offset)
"""
    arguments = [sys.executable, "-c", script, ROOT / "tests/release/format_1.nc", tmp_path / "damaged.nc"]
    process = subprocess.run(arguments, capture_output=True, text=True, timeout=60)
    assert (process.stderr, process.stdout.split()[0]) == ("", "10144")
