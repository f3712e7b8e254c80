import os

os.environ["MPLBACKEND"] = "Agg"
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import json

import pytest


@pytest.fixture(autouse=True, scope="session")
def _use_empty_cache(tmp_path_factory):
    """The tests see the bundled datasets, whatever the developer has downloaded."""
    os.environ["TRENDODDS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


class Outcome:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not strict JSON"))


@pytest.fixture
def command(capsys):
    """Run the command line in this process."""

    from trendodds.cli import main

    def run(*arguments):
        strings = [str(each) for each in arguments]
        if strings[0] in ("compare", "backtest", "validate", "sensitivity", "crosscheck") and "--jobs" not in strings:
            strings += ["--jobs", "1"]
        with pytest.raises(SystemExit) as exit_info:
            main(strings)
        return Outcome(exit_info.value.code, *capsys.readouterr())

    return run
