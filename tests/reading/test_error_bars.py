"""Detection and scaling of error bars."""

import numpy as np
import pytest

from trendodds import read


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("v,unc", "5,0.1", {}),
        ("v (m),error (mm)", "5,100", {}),
        ("v (ppb),unc (ppt)", "5,100", {}),
        ("v,error (%)", "5,2", {}),
        ("v (%),error (%)", "5,0.1", {}),
        ("v,v_2sigma", "5,0.2", {}),
        ("NH,NHse", "5,0.1", {}),
        ("v,total_unc,lower_bias,upper_bias", "5,0.1,4.99,5.01", {}),
        ("v,err_lower,err_upper", "5,0.05,0.15", {"error_level": "1sigma"}),
        ("v,err_lower,err_upper", "5,4.9,5.1", {"error_level": "1sigma"}),
        ("v,2.5th percentile,97.5th percentile", "5,4.804,5.196", {}),
        ("v,ci95", "5,0.196", {}),
        ("v,lower,upper", "5,4.804,5.196", {}),
        ("v,Lower (5%),Upper (95%)", "5,4.8355,5.1645", {}),
        ("a,a_err,v,v_err", "1,9,5,0.1", {"value": "v"}),
        ("v,a,b", "5,4.804,5.196", {"error": "a,b", "error_level": 95}),
        ("v,a", "5,0.196", {"error": 3, "error_level": 0.95}),
    ],
)
def test_read_converts_error_bars_to_one_sigma(write_file, header, cells, options):
    series = read(write_file(f"year,{header}\n1990,{cells}\n1991,{cells}\n"), **options)
    np.testing.assert_allclose(series.error, 0.1, rtol=1e-3)


@pytest.mark.parametrize(("name", "error", "is_used"), [("sd", 2, True), ("sd", 50, False), ("error", 50, True)])
def test_read_ignores_standard_deviation_far_above_that_of_values(write_file, name, error, is_used):
    rows = "".join(f"{1990 + index},{index},{error}\n" for index in range(12))
    series = read(write_file(f"year,v,{name}\n{rows}"))
    assert (series.error is not None) == is_used


def test_read_imputes_unknown_errors_with_median(write_file):
    series = read(write_file("year,v,err\n1990,1,0.1\n1991,2,0\n1992,3,-9.99\n1993,4,0.3\n1994,5,\n"))
    np.testing.assert_allclose(series.error, [0.1, 0.2, 0.2, 0.3, 0.2])
    assert "3 unknown" in series.describe()


def test_note_names_error_level_parameter_for_default_level(write_file):
    assert "`error_level`" in read(write_file("year,v,err\n1990,1,0.1\n1991,2,0.1\n")).describe()
