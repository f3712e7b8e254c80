"""What release 0.1.0 promised: its files open, its names and JSON keys exist, and its models give its numbers."""

import inspect
import json
from operator import attrgetter

import numpy as np
import pytest
from release import snapshots

import trendodds as to


def load_snapshot(name):
    return json.loads((snapshots.DIRECTORY / f"{name}.json").read_text("utf-8"))


FIXTURES, INTERFACE, SEEDED = map(load_snapshot, ("fixtures", "interface", "seeded_results"))


def reopen_fixture(name, models=None):
    return to.reopen(snapshots.DIRECTORY / f"format_1_{name}.nc", models)


def assert_compatible(function, released_parameters, name):
    """Every call that the released signature allowed is still allowed, with the same defaults."""
    parameters = snapshots.describe_signature(function)
    positional = [each[0] for each in released_parameters if each[1]]
    assert [each[0] for each in parameters if each[1]][: len(positional)] == positional, name
    defaults = {each[0]: each[2] for each in parameters}
    has_keywords = any(each.kind is each.VAR_KEYWORD for each in inspect.signature(function).parameters.values())
    for parameter, _, default in released_parameters:
        assert parameter in defaults or has_keywords, f"{name}({parameter})"
        assert default is None or defaults.get(parameter, default) == default, f"{name}({parameter})"
    required = {parameter for parameter, default in defaults.items() if default is None}
    assert required <= {each[0] for each in released_parameters}, name


@pytest.mark.parametrize("name", FIXTURES)
def test_format_1_fixture_reopens_whole_and_survives_saving_again(name, tmp_path):
    expected = FIXTURES[name]
    to.save(reopen_fixture(name), tmp_path / "result.nc")
    for result in (reopen_fixture(name), to.reopen(tmp_path)):
        actual = snapshots.describe_result(result, expected["threshold"])
        assert actual == expected | {"probabilities": pytest.approx(expected["probabilities"])}


@pytest.mark.parametrize(
    ("name", "models"),
    [
        ("built_in", None),
        ("averaged", None),
        ("user_code", snapshots.make_user_models()),
        ("no_data", snapshots.make_coin_model()),
    ],
)
def test_reopened_models_reproduce_their_stored_log_likelihoods(name, models):
    for fit in reopen_fixture(name, models).fits.values():
        series = None if name == "no_data" else fit.series
        np.testing.assert_allclose(fit.model.log_likelihood(series, **fit.draws), fit.log_likelihoods, atol=1e-5)


def test_reopened_models_equal_their_definitions_outside_the_observed_range():
    result, time = reopen_fixture("built_in"), np.linspace(2006, 2020, 9)
    for model in snapshots.make_built_in_models():
        fit, expected = result[model.name], model.bind(snapshots.make_series())
        for trend_only in (False, True):
            np.testing.assert_allclose(
                fit.model.mean(time, fit.draws, trend_only=trend_only),
                expected.mean(time, fit.draws, trend_only=trend_only),
            )


def test_first_format_1_fixture_reopens():
    """It holds a line and a user function, fitted to 3 + 2·(t − 1950.5) with noise 0.01."""
    result = to.reopen(snapshots.DIRECTORY / "format_1.nc")
    assert {"line", "quadratic", "exponential", "mine"} <= set(result.fits)
    assert result.series.value == pytest.approx(3 + 2 * np.arange(40), abs=0.05)
    assert result.crossing(103).median == pytest.approx(2000.5, abs=0.2)
    assert to.Comparison([result["line"]]).crossing(123).median == pytest.approx(2010.5, abs=0.3)


def test_released_functions_keep_their_signatures():
    assert set(INTERFACE["names"]) <= set(to.__all__)
    for name, parameters in INTERFACE["signatures"].items():
        assert_compatible(attrgetter(name)(to), parameters, name)


def test_released_members_keep_their_signatures():
    instances = snapshots.make_public_objects()
    for name, parameters in INTERFACE["members"].items():
        owner, member = name.split(".")
        assert member in dir(instances[owner]), name
        if parameters is not None:
            assert_compatible(getattr(instances[owner], member), parameters, name)


def test_released_json_keys_exist(tmp_path):
    actual = snapshots.describe_json_keys(tmp_path / "long.csv")
    missing = {command: set(keys) - set(actual[command]) for command, keys in load_snapshot("json_keys").items()}
    assert missing == {command: set() for command in actual}


@pytest.mark.parametrize("case", SEEDED["cases"])
def test_results_agree_with_the_release_within_their_monte_carlo_errors(case):
    actual = snapshots.make_seeded_cases()[case]()
    for name, (expected, error) in SEEDED["cases"][case].items():
        assert actual[name][0] == pytest.approx(expected, abs=6 * error + 1e-6), name
