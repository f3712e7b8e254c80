"""The compiled kernels and the BLAS thread limit."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from scipy import stats
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

import trendodds as to

from helpers import compute_dense_covariance

PARAMETERS = {"c0": 1.0, "sigma": 0.5, "ar_sd": 0.7, "ar_time": 2.0, "walk": 0.3}
SCRIPT = f"""
import numpy as np, trendodds as to
series = to.Series(np.arange(12.0), np.sin(np.arange(12)))
print(to.Model(to.Constant()).log_likelihood(series, **{PARAMETERS}))
print(to.fit(series, to.Model(to.Line(), to.White(sigma=0.5) + to.RandomWalk(walk=0.3))).log_evidence)
from trendodds.inference.mixture import Mixture
rng = np.random.default_rng(0)
print(Mixture.fit(rng.normal(size=(2, 40)), np.ones(40), 2, rng).sample(9, rng).log_prior_ratios.sum())
"""


def run_script(**environment):
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=os.environ | environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return [float(line) for line in process.stdout.split()]


def test_likelihood_is_correct_with_the_compiler_disabled():
    time = np.arange(12.0)
    matrix = compute_dense_covariance([to.AR1(), to.RandomWalk()], time, PARAMETERS) + 0.25 * np.eye(12)
    interpreted = run_script(NUMBA_DISABLE_JIT="1")
    assert interpreted[0] == pytest.approx(stats.multivariate_normal.logpdf(np.sin(time) - 1, cov=matrix))
    assert interpreted == pytest.approx(run_script())


def test_compiled_cache_is_invalidated_by_a_change_to_the_simd_module(tmp_path):
    shutil.copytree(Path(to.__file__).parent, tmp_path / "trendodds", ignore=shutil.ignore_patterns("__pycache__"))
    before = run_script(PYTHONPATH=str(tmp_path))
    (module,) = tmp_path.rglob("simd.py")
    module.write_text(module.read_text("utf-8").replace('"sqrt"', '"fabs"'), "utf-8")
    assert run_script(PYTHONPATH=str(tmp_path))[0] != pytest.approx(before[0])


def test_overlapping_fits_restore_the_blas_thread_count():
    """The first fit starts and ends before the second does."""
    first_started, second_started, first_finished = Event(), Event(), Event()

    def run_fit(started, awaited):
        def log_likelihood():
            started.set()
            assert awaited.wait(30)
            return 0.0

        fit(None, to.Likelihood(log_likelihood))

    fit = to.fit  # loads the BLAS libraries
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as executor:
        OpenBLASController.clear_controlling_thread()  # otherwise threadpoolctl ignores the other threads' limits
        first = executor.submit(run_fit, first_started, second_started)
        assert first_started.wait(30)
        second = executor.submit(run_fit, second_started, first_finished)
        first.result()
        first_finished.set()
        second.result()
        assert {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"} == {2}
