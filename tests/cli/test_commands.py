import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import trendodds as to
from trendodds.comparison.candidates import STRUCTURAL_MODELS
from trendodds.terms.base import Term
from trendodds.terms.registry import list_term_names

from helpers import ROOT, make_annual_times, make_noisy_series, write_csv

SERIES = make_noisy_series(make_annual_times(50), np.arange(50.0), 0.5)


def run_python(*arguments, cwd=None, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, cwd=cwd, env=os.environ | environment
    )


def test_default_command_prints_the_documented_json(command):
    outcome = command("compare", "--json")
    summary = outcome.json
    assert (summary["data"]["n"], summary["data"]["start"]) == (821, pytest.approx(1958 + 2.5 / 12))
    names = {model["name"] for model in summary["models"]}
    assert names >= {
        "constant",
        "line",
        "quadratic",
        "cubic",
        "quartic",
        "exponential",
        "saturating",
        "exponential_stop",
    }
    assert sum(model["probability"] for model in summary["models"]) == pytest.approx(1)
    assert all(
        model["log_evidence_error"] <= 0.05 and model["seconds"] > 0 and len(model["crossings"]) == 1
        for model in summary["models"]
    )
    (crossing,) = summary["crossings"]
    assert (crossing["threshold"], crossing["definition"], crossing["level"]) == (450, "annual-mean", 0.9)
    assert [crossing[key] for key in ("lower", "median", "upper")] == [crossing["percentiles"][k] for k in (4, 49, 94)]
    assert 2032.4 < crossing["median"] < 2035.4  # Rasmussen's independent 95% interval
    assert (len(crossing["percentiles"]), summary["warnings"]) == (99, [])


def test_compare_json_has_null_for_a_threshold_beyond_the_horizon(command):
    summary = command(
        "compare",
        "--until",
        2000,
        "--from",
        "1990-06",
        "--models",
        "line:white:1",
        "--threshold",
        380,
        "--threshold",
        900,
        "--json",
    ).json
    assert (summary["data"]["n"], summary["data"]["end"]) == (127, pytest.approx(2000 + 11.5 / 12))
    assert [each["median"] is None for each in summary["crossings"]] == [False, True]


def test_output_of_a_study_file_is_kept_out_of_the_json(command, tmp_path):
    study = tmp_path / "my study.py"
    study.write_text(
        "import trendodds as to\nprint('hello')\nmodels = [to.Line(), to.Model(to.Constant(), name='flat')]"
    )
    summary = command("compare", "global_temperature", "--study", study, "--models", "flat", "--json").json
    assert ([model["name"] for model in summary["models"]], summary["crossings"]) == (["flat"], [])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("compare --models quadratc", "'quadratic'"),
        ("compare --noise ar2", "'ar1'"),
        ("compare mauna_lao", "'mauna_loa'"),
        ("compare global_temperature --threshold 1 --definition anual", "'annual-mean'"),
        ("compare global_temperature --threshold nan", "--threshold"),
        ("compare global_temperature --threshold 2 --horizon 1e9 --models line", "--definition trend"),
        ("compare global_temperature --harmonics 2", "--harmonics"),
        ("compare --horizon 1e12 --models line:white:0", "--horizon"),
        ("compare --level 90", "--level"),
        ("compare --jobs 0", "--jobs"),
        ("compare --seed -1", "--seed"),
        ("compare --live-points 10", "--live-points"),
        ("compare --until 1958-06", "--models constant,line"),
        ("compare --from 2030", "2030"),
        ("compare --until soon", "'soon'"),
        ("compare --weight line", "--weight line=2"),
        ("compare --weight line=-1", "--weight must"),
        ("backtest --origins 1:x", "--origins '1:x'"),
        ("validate --train-until 2010 --validate-until 2000", "--validate-until"),
        ("compare --until 200013", "'200013'"),
        ("compare global_temperature --direction sideways", "--direction 'sideways'"),
        ("compare --from 2026-01 --models line:white:0 --window 1", "--definition trend"),
        ("compare --by site --at 2030", "--where"),
        ("compare --over 10", "--at"),
        ("sensitivity --threshold 1 --threshold 2", "--threshold"),
        ("report nowhere", "nowhere"),
    ],
)
def test_invalid_input_gives_one_message_and_status_2(command, arguments, expected):
    outcome = command(*arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("Error:")) == (2, "", 1)
    assert expected in outcome.err and "`" not in outcome.err


@pytest.mark.parametrize("until", ["2000-06", "2000/6", "200006", "20000630", "2000.5"])
def test_until_accepts_each_date_format(command, until):
    assert command("inspect", "--until", until, "--json").json["end"] == pytest.approx(2000 + 5.5 / 12)


@pytest.fixture
def line_arguments(tmp_path):
    """SERIES as a file, and the model that generated it."""
    return [write_csv(tmp_path / "line.csv", SERIES), "--models", "line", "--noise", "white"]


def test_validate_reports_the_noise_sd_as_test_error(command, line_arguments):
    test_rmse = command("validate", *line_arguments, "--json").json["test_rmse"]
    assert test_rmse == pytest.approx(0.5, abs=0.25)
    assert f"{test_rmse:.3g}" in command("validate", *line_arguments).out


def test_backtest_includes_the_end_of_a_range_of_origins(command, line_arguments):
    summary = command("backtest", *line_arguments, "--origins", "1980:1990:10", "--json").json
    assert {row["origin"] for row in summary["forecasts"]} == {1980.5, 1990.5}
    assert summary["crps"] < 1


def test_crosscheck_reports_agreement(command, line_arguments):
    assert command("crosscheck", *line_arguments, "--json").json["agree"] is True


def test_sensitivity_reports_the_crossing_of_the_line(command, line_arguments):
    base, *_ = command("sensitivity", *line_arguments, "--threshold", 60, "--json").json["variants"]
    assert base["median"] == pytest.approx(2010.5, abs=1)


def test_inspect_prints_the_last_value(command, tmp_path):
    path = write_csv(tmp_path / "line.csv", SERIES)
    assert command("inspect", path, "--json").json["last_value"] == pytest.approx(SERIES.value[-1])
    assert f"{SERIES.value[-1]:.8g}" in command("inspect", path).out


def test_data_list_prints_the_vintage(command):
    assert "HadCRUT" in command("data", "list").out


def test_at_is_computed_once_for_the_terminal_the_json_and_the_report(command, line_arguments, tmp_path, monkeypatch):
    calls, compute_at = [], to.Comparison.at
    monkeypatch.setattr(to.Comparison, "at", lambda *arguments: calls.append(arguments) or compute_at(*arguments))
    outcome = command("compare", *line_arguments, "--at", 1990, "--out", tmp_path / "out")
    (date,) = json.loads((tmp_path / "out/summary.json").read_text())["at"]
    assert date["growth"]["median"] == pytest.approx(1, abs=0.05)
    assert f"growth: {date['growth']['median']:.4g}" in outcome.out
    assert len(calls) == 1


def test_batch_shows_flags_in_the_error_of_a_series(command, tmp_path):
    (path := tmp_path / "long.csv").write_text("site,year,y\na,2000,1\na,2001,3\nb,2000,2\nb,2001,5\n")
    arguments = ["compare", path, "--by", "site", "--models", "quartic"]
    assert ["--models constant,line" in row["error"] for row in command(*arguments, "--json").json["series"]] == [
        True,
        True,
    ]
    assert "--models" in command(*arguments).out


def test_help_lists_every_registered_model_and_noise(command):
    names = {*list_term_names(Term), *STRUCTURAL_MODELS}
    assert {"line", "white", "ar1"} <= names <= set(re.findall(r"\w+", command("compare", "--help").out))


def test_terminal_prints_user_names_without_markup_or_control_characters(command, tmp_path):
    study = tmp_path / "study.py"
    study.write_text(r"import trendodds as to; models = [to.Model(to.Line(), name='[bold]a_b%$[/x]\x1b[2J')]")
    out = command(
        "compare", write_csv(tmp_path / "=1+1.csv", SERIES, "<script>"), "--study", study, "--threshold", 60
    ).out
    assert all(name in out for name in ("[bold]a_b%$[/x]?[2J", "=1+1.csv", "<script>"))


def test_compare_with_workers_prints_to_a_cp1252_console_without_report_imports(command, tmp_path):
    directory = tmp_path / "my data"
    directory.mkdir()
    path = write_csv(directory / "a series.csv", SERIES, "CO₂")
    process = run_python(
        "-X",
        "importtime",
        "-m",
        "trendodds",
        "compare",
        path,
        "--threshold",
        60,
        "--priors",
        "--jobs",
        2,
        PYTHONIOENCODING="cp1252",
    )
    assert process.returncode == 0, process.stderr
    median = command("compare", path, "--threshold", 60, "--json").json["crossings"][0]["median"]
    assert f"  {median:.1f} (90% interval" in process.stdout.decode("cp1252")
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.decode("cp1252").splitlines()}
    assert "numba" in imported
    assert not {"matplotlib", "jinja2", "arviz", "h5netcdf"} & imported


def test_help_imports_no_numerical_library():
    process = run_python("-X", "importtime", "-m", "trendodds", "compare", "--help")
    assert b"--threshold" in process.stdout
    assert b"numpy" not in process.stderr


def test_compilation_is_announced_once_and_needs_no_writable_cache(tmp_path):
    """The only cache locator that numba is given does not apply to files."""
    arguments = ["-m", "trendodds", "compare", "global_temperature", "--models", "line:white", "--jobs", 1]
    process = run_python(*arguments, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator", NUMBA_CACHE_DIR=str(tmp_path))
    assert (process.returncode, process.stderr.count(b"Compiling")) == (0, 1)


def test_wheel_runs_in_an_empty_directory_with_its_bundled_files(tmp_path):
    build = run_python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    assert build.returncode == 0, build.stderr
    site, empty = tmp_path / "site packages", tmp_path / "empty"
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site, "zip")
    empty.mkdir()
    location = run_python("-c", "import trendodds; print(trendodds.__file__)", cwd=empty, PYTHONPATH=str(site))
    assert str(site) in location.stdout.decode()
    for arguments in (
        ["compare", "--models", "line:white:1", "--jobs", 1, "--out", "out"],
        ["examples", "class"],
    ):
        process = run_python("-m", "trendodds", *arguments, cwd=empty, PYTHONPATH=str(site))
        assert process.returncode == 0, process.stderr
    assert len(list(empty.glob("class/notebooks/*.ipynb"))) == 8
    assert all(
        path.exists()
        for path in (
            empty / "class/models/co2_450.py",
            empty / "out/report.html",
            site / "trendodds/py.typed",
        )
    )
