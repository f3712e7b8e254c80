import pytest

from trendodds.cli.commands import command_group
from trendodds.cli.flags import translate_message
from trendodds.errors import InputError


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Increase `live_points`.", "Increase --live-points."),
        ('`definition="trend"`', "--definition trend"),
        ("`missing=-1`", "--missing=-1"),
        ("`overwrite=True`", "--overwrite"),
        ("`weights` or `threshold`", "--weight or --threshold"),
        ("`url`", "--url"),
        ('`where="site=Cape Grim"`', "--where 'site=Cape Grim'"),
        ("`fits` and `origin=1990`", "fits and origin=1990"),
        ("The column '`time`' in a`seed`.csv", "The column '`time`' in a`seed`.csv"),
        ("The series' `error` of 'a'", "The series' --error of 'a'"),
    ],
)
def test_translate_message_replaces_only_parameter_references(message, expected):
    assert translate_message(message, command_group) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [("missing_user_code", "--study"), ("model_mismatch", "--study"), ("invalid_value", "--models")],
)
def test_flag_for_models_depends_on_the_error_code(code, expected):
    assert translate_message(InputError("`models`", code), command_group) == expected
