"""Time and peak memory of every command and its Python call, on real and simulated series.

    python benchmarks/interfaces.py [commands] [sizes] [batch] [release] [files FILE ...]

Each figure is one whole process, start-up included, but for the column "in Python". It needs Linux.
"""

import compileall
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import trendodds as to

ROOT = Path(__file__).parents[1]
RELEASE_COMMIT = "a63584554ed6d40d96fe3d0bbec471964748db58"

# A child starts with its parent's peak memory, so a small intermediate process launches it.
MEASUREMENT_SCRIPT = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(f"\\n{time.perf_counter() - started:8.2f} s{usage.ru_maxrss / 1024:7.0f} MB")
sys.exit(os.waitstatus_to_exitcode(status))
"""


def time_command(label, *arguments, call=None, **environment):
    """Run it, print a row, and return its output."""
    command_line = [sys.executable, "-c", MEASUREMENT_SCRIPT, sys.executable, "-m", "trendodds", *map(str, arguments)]
    process = subprocess.run(command_line, capture_output=True, text=True, check=True, env=os.environ | environment)
    output, _, row = process.stdout.rstrip().rpartition("\n")
    if call:
        start_time = time.perf_counter()
        call()
        row += f"{time.perf_counter() - start_time:8.2f} s in Python"
    print(f"{label:52}{row}", flush=True)
    return output


def time_commands(directory):
    time_command("--help", "--help")
    time_command("compare, first run", "compare", NUMBA_CACHE_DIR=str(directory / "cold"))
    to.compare("global_temperature", jobs=2)
    time_command("compare", "compare", call=lambda: to.compare("mauna_loa", jobs=2).crossing(450))
    time_command("compare --jobs 1", "compare", "--jobs", 1, call=lambda: to.compare("mauna_loa").crossing(450))
    time_command("compare --out", "compare", "--out", directory / "out")
    time_command(
        "report --threshold 500",
        "report",
        directory / "out",
        "--threshold",
        500,
        call=lambda: to.reopen(directory / "out").crossing(500),
    )
    time_command("inspect", "inspect", call=lambda: to.load("mauna_loa"))
    time_command("data list", "data", "list")
    time_command("examples", "examples", directory / "examples")
    time_command("validate", "validate", call=lambda: to.validate("mauna_loa"))
    time_command("crosscheck", "crosscheck", call=lambda: to.cross_check(to.fit("mauna_loa", "quadratic")))
    time_command("sensitivity", "sensitivity", call=lambda: to.sensitivity("mauna_loa", threshold=450, jobs=2))
    time_command("compare --joint", "compare", "barrow,mauna_loa,south_pole", "--joint")
    time_command("backtest", "backtest", call=lambda: to.backtest("mauna_loa", jobs=2))


def time_against_release(directory):
    """Run each command alternately with this code and with the last release. Both have bytecode, as if installed."""
    release = directory / "release"
    subprocess.run(["git", "archive", "--output", directory / "release.zip", RELEASE_COMMIT], cwd=ROOT, check=True)
    shutil.unpack_archive(directory / "release.zip", release)
    sources = release / "src", ROOT / "src"

    def time_source(source, command):
        start_time, environment = time.perf_counter(), os.environ | {"PYTHONPATH": str(source)}
        subprocess.run([sys.executable, "-m", "trendodds", command], env=environment, capture_output=True, check=True)
        return time.perf_counter() - start_time

    for source in sources:
        compileall.compile_dir(source, quiet=1)
        time_source(source, "compare")  # compiles the kernels
    time_source(sources[1], "sensitivity")  # and those of its other noise models
    for command, run_count in {"compare": 9, "backtest": 1, "sensitivity": 1}.items():
        seconds = np.array([[time_source(source, command) for source in sources] for _ in range(run_count)])
        released, current = np.median(seconds, axis=0)
        ratio = np.median(seconds[:, 1] / seconds[:, 0])
        print(f"{command:12} released {released:5.1f} s, now {current:5.1f} s, ratio {ratio:.2f}", flush=True)


def simulate_table(count, seed=0):
    t = 1960 + 60 * (np.arange(count) + 0.5) / count
    noise = to.White(sigma=0.3) + to.AR1(ar_sd=0.3, ar_time=0.5) + to.RandomWalk(walk=0.2)
    value = (t - 1960) + 0.01 * (t - 1960) ** 2 + 2 * np.sin(2 * np.pi * t)
    return pd.DataFrame({"time": t, "value": value + to.Model(noise=noise).simulate(t, seed=seed).value})


def time_sizes(directory):
    for count in (1000, 2000, 20_000, 200_000):
        simulate_table(count).to_csv(path := directory / "simulated.csv", index=False)
        time_command(f"compare, {count:,} points", "compare", path, "--threshold", 120)
        single_model_options = ["--models", "quadratic", "--harmonics", 1, "--average", "none", "--jobs", 1]
        time_command("  one model, not averaged", "compare", path, "--threshold", 120, *single_model_options)


def time_batch(directory):
    pd.concat([simulate_table(240, seed).assign(station=f"s{seed}") for seed in range(40)]).to_csv(
        directory / "long.csv", index=False
    )
    for jobs in (1, 2):
        time_command(
            f"40 series of 240 points, --jobs {jobs}",
            "compare",
            directory / "long.csv",
            "--by",
            "station",
            "--threshold",
            120,
            "--jobs",
            jobs,
        )


def time_files(paths):
    for path in paths:
        series = to.read(path)
        threshold = 450 if "co2" in path else series.value.max() + series.value.std() / 2
        output = time_command(
            f"{Path(path).name} ({len(series):,})",
            "compare",
            path,
            "--threshold",
            threshold,
            "--json",
            call=lambda path=path, threshold=threshold: to.compare(path, jobs=2).crossing(threshold),
        )
        print("   ", {key: json.loads(output)["crossings"][0][key] for key in ("lower", "median", "upper")})


if __name__ == "__main__":
    command_line = sys.argv[1:] or ["commands", "sizes", "batch"]
    split = command_line.index("files") if "files" in command_line else len(command_line)
    sections = {"commands": time_commands, "sizes": time_sizes, "batch": time_batch, "release": time_against_release}
    with TemporaryDirectory() as directory:
        for section in command_line[:split]:
            sections[section](Path(directory))
    time_files(command_line[split + 1 :])
