"""The table of priors and posteriors, rounded to the digits that matter."""

from collections.abc import Iterator, Sequence
from math import floor, isfinite, log10

import pandas as pd

from trendodds.inference.fit import Fit
from trendodds.report.presenter import INTERVAL_COLUMNS
from trendodds.report.tables import Table
from trendodds.terms.priors import LogUniform, Normal, Prior, Uniform

FIXED_POINT_DECIMALS = range(-4, 7)  # outside this range, scientific notation is shorter


def tabulate_parameters(fits: Sequence[Fit], level: float) -> Table:
    """Tabulate the parameters of some fits. With several, the model is the first column."""
    names = ["model", "parameter"]
    frame = pd.concat({fit.name: fit.summary(level) for fit in fits}, names=names)
    rows = [row for fit in fits for row in _format_rows(fit, frame.loc[[fit.name]])]
    rounded = pd.DataFrame(rows, frame.index, ["unit", "prior", "scaled_from_record", *INTERVAL_COLUMNS])
    rounded = rounded[["unit", *INTERVAL_COLUMNS, "prior", "scaled_from_record"]]
    return Table(frame, displayed_frame=rounded if len(fits) > 1 else rounded.droplevel("model"))


def _format_rows(fit: Fit, summary: pd.DataFrame) -> Iterator[list[object]]:
    priors = fit.model.parameter_space.bound_priors
    for (name, prior), (_, row) in zip(priors.items(), summary.iterrows(), strict=True):
        is_scaled, width = row["scaled_from_record"], row["upper"] - row["lower"]
        estimates = [format_to_resolution(row[column], width) for column in INTERVAL_COLUMNS]
        yield [fit.format_unit(name), _round_prior(prior) if is_scaled else str(prior), is_scaled, *estimates]


def format_to_resolution(value: float, width: float) -> str:
    """Format a value down to the second significant digit of `width`."""
    if not (width > 0 and isfinite(width) and isfinite(value)):
        return f"{value:.6g}"
    decimal_count = 1 - floor(log10(width))
    if decimal_count in FIXED_POINT_DECIMALS:
        return f"{round(value, decimal_count):z.{max(decimal_count, 0)}f}"
    return f"{value:.{2 + max(floor(log10(abs(value) / width or 1)), 0)}e}"


def _round_prior(prior: Prior) -> str:
    match prior:
        case Normal():
            numbers = [format_to_resolution(each, prior.sd) if each else "0" for each in (prior.mean, prior.sd)]
        case LogUniform():
            numbers = [format_to_resolution(each, each) for each in prior.support]
        case Uniform():
            low, high = prior.support
            numbers = [format_to_resolution(each, (high - low) / 10) for each in (low, high)]
        case _:
            return str(prior)
    return f"{type(prior).__name__}({', '.join(numbers)})"
