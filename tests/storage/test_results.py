import json
import shutil
import signal
import subprocess
import sys
import time

import h5netcdf
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trendodds as to
from trendodds.errors import MissingUserCodeError
from trendodds.storage.container import compute_checksum, parse_container
from trendodds.storage.output_directory import OutputDirectory

from helpers import ROOT, get_error, make_annual_times, make_monthly_times, make_noisy_series, write_csv

SERIES = make_noisy_series(make_annual_times(50), np.arange(50.0), 0.5)
STUDY = """import pathlib, trendodds as to
pathlib.Path(__file__).with_name("ran").touch()
curve = to.Function(lambda t, a: a * (t - {origin}), a=to.Uniform(0, 2))
models = [to.Model(curve, to.White(), name="mine"), to.Line()]
"""


def test_reopened_result_gives_the_same_new_crossing(tmp_path):
    t = make_monthly_times(60)
    series = to.Series(t, make_noisy_series(t, t - 1990, 0.1).value, np.full(60, 0.05), unit="°C", baseline="1850-1900")
    index = to.Covariate("index", (make_monthly_times(400), np.sin(np.arange(400))), trend=False)
    models = [
        "log_line",
        "cubic:matern32:1",
        "exponential_stop:white",
        to.Model(to.BrokenLine(2) + index, to.White(sigma=stats.halfnorm(0, 1))),
        to.Model(to.Line(c1=1) + to.GrowingHarmonics(1), to.StudentT()),
    ]
    result = to.compare(series, models, weights={"log_line": 2})
    to.save(result, tmp_path / "result.nc")
    again = to.reopen(tmp_path)
    assert repr(again) == repr(result)
    assert [repr(fit.model) for fit in again.fits.values()] == [repr(fit.model) for fit in result.fits.values()]
    assert np.array_equal(again.crossing(18).values, result.crossing(18).values)
    with pytest.raises(to.InputError, match="already exists"):
        to.save(result, tmp_path / "result.nc")


def test_report_runs_user_code_only_if_supplied(command, tmp_path):
    study, out = tmp_path / "study.py", tmp_path / "out"
    study.write_text(STUDY.format(origin=1950.5))
    first = command(
        "compare",
        write_csv(tmp_path / "a.csv", SERIES),
        "--study",
        study,
        "--threshold",
        60,
        "--out",
        out,
        "--json",
    ).json
    (tmp_path / "ran").unlink()
    assert command("report", out, "--json", "--out", tmp_path / "again").json == first
    refused = command("report", out, "--threshold", 70)
    assert (refused.status, "--study" in refused.err, (tmp_path / "ran").exists()) == (2, True, False)
    assert command("report", out, "--threshold", 70, "--study", study, "--json").json["crossings"][0][
        "median"
    ] == pytest.approx(2020.5, abs=1)
    with pytest.raises(MissingUserCodeError, match="No model supplied"):
        to.reopen(out, to.Function(lambda t, a: a * (t - 1900), a=to.Uniform(0, 2)))


def test_reopen_rejects_damaged_and_newer_files(tmp_path):
    path = tmp_path / "result.nc"
    to.save(to.compare(SERIES, "line:white"), path)
    whole = path.read_bytes()
    for damaged in (b"", b"text", whole[: len(whole) // 2], whole[:-9000] + bytes(100) + whole[-8900:]):
        path.write_bytes(damaged)
        with pytest.raises(to.InputError, match="damaged"):
            to.reopen(path)
    path.write_bytes(whole)
    with h5netcdf.File(path, "a") as file:
        file.attrs["trendodds_format"] = 99
    with pytest.raises(to.InputError, match=r"format 99.*Upgrade"):
        to.reopen(path)


def test_other_results_are_replaced_only_with_overwrite(command, tmp_path):
    out = tmp_path / "out"
    arguments = ["compare", write_csv(tmp_path / "a.csv", SERIES), "--models", "line:white", "--out", out]
    assert command(*arguments, "--threshold", 60).status == 0
    (out / "notes.txt").write_text("mine")
    before = (out / "result.nc").read_bytes()
    refused = command(*arguments, "--seed", 1)
    assert (refused.status, "--overwrite" in refused.err, (out / "result.nc").read_bytes()) == (
        2,
        True,
        before,
    )
    assert command(*arguments, "--seed", 1, "--overwrite").status == 0
    assert to.reopen(out).best.seed == 1
    assert (out / "notes.txt").exists()
    assert not list(out.glob("*/crossing*"))


def remove_timings(summary):
    return summary | {"models": [model | {"seconds": 0} for model in summary["models"]]}


@pytest.mark.parametrize("pattern", [".unfinished/*.nc", "figures/.*-partial"])
def test_killed_run_leaves_no_partial_file_and_resumes(command, tmp_path, pattern):
    out = tmp_path / "out"
    arguments = [
        "compare",
        write_csv(tmp_path / "a.csv", SERIES),
        "--models",
        "line,cubic,exponential_stop",
        "--threshold",
        "60",
        "--json",
        "--jobs",
        "1",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "trendodds", *arguments, "--out", out], stdout=subprocess.DEVNULL
    ) as process:
        while not any(out.glob(pattern)):
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))
    kept = [to.reopen(path) for path in out.glob(".unfinished/[!.]*.nc")]
    resumed = command(*arguments, "--out", out)
    assert f"{len(kept)} of 3 models are done" in resumed.err
    assert remove_timings(resumed.json) == remove_timings(command(*arguments).json)
    assert json.loads((out / "summary.json").read_text()) == resumed.json
    assert [path.name for path in out.rglob(".*")] == [".trendodds.json"]


def test_checkpoints_are_invalidated_by_code_seed_and_data(command, tmp_path, monkeypatch):
    from trendodds.storage.checkpoints import Checkpoints

    monkeypatch.setattr(Checkpoints, "delete_files", lambda self: None)
    monkeypatch.setattr(OutputDirectory, "write_files", lambda self, contents: None)
    study, data = tmp_path / "study.py", write_csv(tmp_path / "a.csv", SERIES)
    arguments = ["compare", data, "--study", study, "--out", tmp_path / "out", "--overwrite"]
    study.write_text(STUDY.format(origin=1950.5))
    command(*arguments)
    study.write_text(STUDY.format(origin=1950))
    assert "1 of 2 models are done" in command(*arguments).err
    assert "models are done" not in command(*arguments, "--seed", 1).err
    assert "models are done" not in command(*arguments, "--from", 1955).err


def test_report_keeps_the_saved_options_that_are_not_overridden(command, tmp_path):
    path, out = write_csv(tmp_path / "line.csv", SERIES), tmp_path / "out"
    requested = ["--threshold", 60, "--direction", "down", "--definition", "trend", "--level", 0.68, "--at", 2010]
    first = command("compare", path, "--models", "line:white", *requested, "--out", out, "--json").json
    assert command("report", out, "--json").json == first
    again = command("report", out, "--horizon", 50, "--threshold", 60, "--threshold", 70, "--json").json["crossings"]
    assert [[each[key] for key in ("direction", "definition", "level", "horizon")] for each in again] == [
        ["down", "trend", 0.68, 50],
        ["up", "trend", 0.68, 50],
    ]
    row = pd.read_csv(out / "tables/crossings.csv").iloc[0]
    assert (row["direction"], row["level"], row["already_crossed"]) == ("down", 0.68, 1950.5)


def test_report_omits_derived_quantities_that_need_missing_code(command, tmp_path):
    (study := tmp_path / "study.py").write_text(STUDY.format(origin=1950))
    path, out = write_csv(tmp_path / "line.csv", SERIES), tmp_path / "out"
    requested = ["--study", study, "--models", "mine", "--threshold", 60, "--at", 1990, "--over", 10, "--json"]
    first = command("compare", path, *requested, "--out", out).json
    assert pd.read_csv(out / "tables/at.csv", index_col=0)["median"]["growth"] == pytest.approx(1, abs=0.02)
    again = command("report", out, "--json")
    assert again.json["crossings"] == first["crossings"] and "--study" in again.err
    command("report", out, "--study", study, "--threshold", 70, "--out", out, "--overwrite")
    assert [each["threshold"] for each in command("report", out, "--json").json["crossings"]] == [70, 60]


def test_concurrent_runs_do_not_share_a_directory(tmp_path):
    earlier, later = OutputDirectory(tmp_path, "one"), OutputDirectory(tmp_path, "another")
    later.write_files({"summary.json": b"later"})
    with pytest.raises(to.InputError, match="Another run"):
        earlier.write_files({"summary.json": b"earlier"})
    assert (tmp_path / "summary.json").read_text() == "later"


def get_term(description, fit_index):
    model = description["fits"][fit_index]["model"]
    return model.get("curve", model.get("curves"))[-1]


@pytest.mark.parametrize("format_number", [1, 2])
@pytest.mark.parametrize(
    "edit",
    [
        lambda description: description.update(extra=1),
        lambda description: description["series"].update(extra=1),
        lambda description: description["fits"][0]["convergence"].pop("converged"),
        lambda description: get_term(description, 1)["settings"].update(
            is_trend=get_term(description, 1)["settings"].pop("trend")
        ),
        lambda description: get_term(description, 0)["settings"].update(c0=1),
        lambda description: get_term(description, 0)["priors"].pop("c0"),
    ],
    ids=["top level", "series", "missing", "renamed setting", "extra setting", "missing prior"],
)
def test_reopen_rejects_an_unknown_or_missing_key(tmp_path, format_number, edit):
    path = shutil.copy(ROOT / "tests/release/format_1_built_in.nc", tmp_path / "result.nc")
    if format_number == 2:
        to.save(to.reopen(path), path, overwrite=True)
    container = parse_container(path.read_bytes(), path, 2)
    assert container.format_number == format_number
    edit(description := json.loads(container.description))
    with h5netcdf.File(path, "a") as file:
        text = json.dumps(description)
        file.attrs.update(description=text, checksum=compute_checksum(text, container.arrays))
    assert get_error(to.reopen, path).code == "unsupported_format"


def test_result_without_parameters_reopens(tmp_path):
    to.save(to.compare(None, to.Likelihood(lambda: -2.0)), tmp_path / "result.nc")
    assert to.reopen(tmp_path).log_evidence == -2
