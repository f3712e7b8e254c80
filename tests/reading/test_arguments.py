"""Validation of the arguments of read, read_groups, load and update."""

from functools import partial

import numpy as np
import pytest

from trendodds import InputError, load, read, read_groups
from trendodds.reading import update

TABLE = "site,year,flow,error\n" + "".join(f"A,{year},{year / 7:.2f},0.1\n" for year in range(1950, 1990))
OPTIONS = ["time", "value", "error", "error_level", "sheet", "where", "missing", "baseline", "unit"]
WRONG_TYPE_ARGUMENTS = {
    "object": object(),
    "function": len,
    "nested list": [[1, 2], [3, 4]],
    "matrix": np.ones((2, 2)),
    "dict": {"unknown": [1]},
}


@pytest.fixture(params=WRONG_TYPE_ARGUMENTS.values(), ids=WRONG_TYPE_ARGUMENTS)
def wrong_type_argument(request):
    return request.param


@pytest.fixture(params=[read, partial(read_groups, by="site")], ids=["read", "read_groups"])
def read_source(request):
    return request.param


@pytest.mark.parametrize("parameter", OPTIONS)
def test_readers_reject_option_of_wrong_type(write_file, read_source, parameter, wrong_type_argument):
    with pytest.raises(InputError) as raised:
        read_source(write_file(TABLE), **{parameter: wrong_type_argument})
    assert raised.value.parameter == parameter


@pytest.mark.parametrize(
    "source",
    [
        3,
        object(),
        b"table.csv",
        {(1990, 1.5), (1991, 2.5)},
    ],
    ids=lambda source: type(source).__name__,
)
def test_readers_reject_source_of_unknown_type(read_source, source):
    with pytest.raises(InputError, match=type(source).__name__) as raised:
        read_source(source)
    assert (raised.value.code, raised.value.parameter) == ("invalid_value", "source")


@pytest.mark.parametrize("parameter", ["time", "value", "error"])
def test_read_rejects_keyword_array_of_wrong_type(parameter, wrong_type_argument):
    arrays = {"time": [1990, 1991], "value": [1.5, 2.5], "error": [0.1, 0.1]}
    with pytest.raises(InputError) as raised:
        read(**arrays | {parameter: wrong_type_argument})
    assert (raised.value.code, raised.value.parameter) == ("invalid_value", parameter)


def test_read_groups_rejects_by_of_wrong_type(write_file, wrong_type_argument):
    with pytest.raises(InputError) as raised:
        read_groups(write_file(TABLE), wrong_type_argument)
    assert raised.value.parameter == "by"


@pytest.mark.parametrize(
    ("function", "parameter"), [(load, "name"), (update, "name"), (partial(update, "barrow"), "url")]
)
def test_dataset_functions_reject_argument_of_wrong_type(function, parameter, wrong_type_argument):
    with pytest.raises(InputError) as raised:
        function(wrong_type_argument)
    assert (raised.value.code, raised.value.parameter) == ("invalid_value", parameter)


@pytest.mark.parametrize(
    ("options", "expected_code", "expected_parameter", "pattern"),
    [
        ({"value": "flwo"}, "unknown_name", "value", "'flwo'.*'flow'"),
        ({"value": ["flow", "error"]}, "invalid_value", "value", "'flow', 'error'"),
        ({"time": 9}, "unknown_name", "time", "'9'"),
        ({"time": "year", "value": "year"}, "conflicting_arguments", "time", "'year'"),
        ({"error": "2,3,4"}, "invalid_value", "error", "2,3,4"),
        ({"where": "year"}, "invalid_value", "where", "'year'"),
        ({"where": {"year": 3}}, "insufficient_data", "where", "'3'"),
        ({"error_level": 2}, "invalid_value", "error_level", "got 2"),
        ({"error": "none", "error_level": 95}, "conflicting_arguments", "error_level", None),
        ({"sheet": "a"}, "conflicting_arguments", "sheet", None),
        ({"baseline": "1850-1900"}, "insufficient_data", "baseline", "1850-1900"),
        ({"baseline": "soon"}, "invalid_value", "baseline", "'soon'"),
    ],
)
def test_read_rejects_invalid_option(write_file, options, expected_code, expected_parameter, pattern):
    with pytest.raises(InputError, match=pattern) as raised:
        read(write_file(TABLE), **options)
    assert (raised.value.code, raised.value.parameter) == (expected_code, expected_parameter)


def test_read_rejects_baseline_on_non_calendar_axis(write_file):
    with pytest.raises(InputError, match="height") as raised:
        read(write_file("height,v\n10,21\n500,17\n"), baseline="10-500")
    assert (raised.value.code, raised.value.parameter) == ("unsuitable_data", "baseline")
