"""The options that commands share, in groups. A command receives each group as one typed container."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click import option

from trendodds._worker_pool import MAX_JOBS

type Callback = Callable[..., None]
type Decorator = Callable[[Callback], Callback]


@dataclass(frozen=True)
class SourceArguments:
    """The data source, and how to read it."""

    location: str
    time: tuple[str, ...]
    value: str | None
    error: str | None
    error_level: str | None
    exposure: str | None
    sheet: str | None
    where: tuple[str, ...]
    missing: tuple[str, ...]
    baseline: str | None
    unit: str | None
    start: str | None
    end: str | None


@dataclass(frozen=True)
class FitArguments:
    """The models, and how and where to fit them."""

    models: str | None
    noise: str | None
    harmonics: str | None
    family: str
    transform: str
    bounds: str
    robust: bool | None
    study: Path | None
    covariates: tuple[str, ...]
    transient: tuple[str, ...]
    weights: tuple[str, ...]
    average: str
    sampler: str | None
    live_points: int | None
    target_error: float | None
    seed: int
    jobs: int | None
    scheduler: str | None


@dataclass(frozen=True)
class CrossingArguments:
    """The thresholds, and how their crossings are defined and reported."""

    thresholds: tuple[float, ...]
    definition: str | None
    direction: str | None
    window: float | None
    horizon: float | None
    level: float


@dataclass(frozen=True)
class DetailArguments:
    """The optional parts of the output of a comparison."""

    at: tuple[str, ...]
    over: float | None
    changes: tuple[str, ...]
    scenarios: tuple[Path, ...]
    scores: str | None
    lead: float | None
    weighting: str | None
    priors: bool

    def check_none_requested(self) -> None:
        """Reject these options in a command on many series."""
        if any(vars(self).values()):
            flags = "--at, --change, --scenario, --scores, --weights and --priors"
            raise click.UsageError(f"{flags} describe one series. Select it with --where.")


@dataclass(frozen=True)
class OutputArguments:
    """The format and the destination of the output."""

    as_json: bool = False
    out: Path | None = None
    overwrite: bool = False


def group_options(keyword: str, container: type, *options: Decorator) -> Decorator:
    """Make a decorator that adds `options`, and passes their values as one `container` under `keyword`."""

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def collect_values(**arguments: Any) -> None:
            values = {field.name: arguments.pop(field.name) for field in fields(container)}
            callback(**arguments, **{keyword: container(**values)})

        decorated: Callback = collect_values
        for add_option in reversed(options):
            decorated = add_option(decorated)
        return decorated

    return decorate


add_study_option = option(
    "--study",
    metavar="FILE.py",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Run this Python file, which defines a list named models.",
)
add_covariate_option = option(
    "--covariate",
    "covariates",
    metavar="NAME=FILE",
    multiple=True,
    help="Add a regressor to the models or, if they have one of that name, give its path.",
)
add_threshold_option = option(
    "--threshold", "thresholds", type=float, multiple=True, help="May be repeated. [default: 450 on the CO2 datasets]"
)
add_level_option = option(
    "--level", type=float, default=0.9, show_default=True, help="The probability inside each interval."
)
add_at_option = option(
    "--at", metavar="DATE", multiple=True, help="Also give the value, growth rate and acceleration then."
)
add_over_option = option(
    "--over", type=float, metavar="YEARS", help="Average that growth and acceleration over this interval."
)
add_change_option = option(
    "--change", "changes", metavar="FROM:TO", multiple=True, help="Also give the change of the underlying level."
)
add_json_option = option("--json", "as_json", is_flag=True, help="Print strict JSON and nothing else.")

add_source_options = group_options(
    "source",
    SourceArguments,
    click.argument("location", metavar="[SOURCE]", default="mauna_loa"),
    option(
        "--time", metavar="COL", multiple=True, help="Time column(s), by name or from 1. COL:dmy or COL:mdy for dates."
    ),
    option("--value", metavar="COL", help="The column of values."),
    option("--error", metavar="COL", help="The column of error bars, two columns of limits, or 'none'."),
    option("--error-level", metavar="LEVEL", help="What the error bars cover, such as 95% or 1sigma."),
    option("--exposure", metavar="COL", help="For counts: the column of survey effort, population or the like."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    option("--where", metavar="COL=VALUE", multiple=True, help="Keep only these rows of a long table."),
    option("--missing", metavar="VALUE", multiple=True, help="A marker of missing values."),
    option("--baseline", metavar="FROM-TO", help="Subtract the mean of these years, such as 1850-1900."),
    option("--unit", help="The unit of the values, for labels."),
    option("--from", "start", metavar="DATE", help="Use the series from this year, month or day on."),
    option("--until", "end", metavar="DATE", help="Use it up to and including this one."),
)
add_fit_options = group_options(
    "fitting",
    FitArguments,
    option(
        "--models",
        metavar="A,B,...",
        help="constant, line, quadratic, cubic, quartic, exponential, saturating, exponential_stop, logistic, "
        "drifting_slope, damped_slope and cycle (the defaults); quintic, polynomial_N, power_law, broken_line, "
        "broken_line_N, stepped_line, stepped_line_N; log_ before any; or a study's names.",
    ),
    option(
        "--noise",
        metavar="A,B+C,...",
        help="Sums of white, ar1, walk, slope, damped, cycle, matern32, matern52, squared_exponential and "
        "variance_trend; or student, or errors. [default: ar1+walk, and every sum includes white]",
    ),
    option("--harmonics", metavar="N,M,...", help="Numbers of annual harmonics. [default: chosen by evidence]"),
    option(
        "--family",
        default="auto",
        metavar="NAME",
        help="gaussian, poisson or negative_binomial. [default: the last for small counts, else gaussian]",
    ),
    option(
        "--transform",
        default="auto",
        metavar="NAME",
        help="identity, sqrt, log or logit. [default: chosen by evidence]",
    ),
    option(
        "--bounds",
        default="auto",
        metavar="LOW,HIGH",
        help="Limits of the forecasts, or none. [default: 0 if no value is negative, and 100 for a percentage]",
    ),
    option(
        "--robust/--no-robust",
        default=None,
        help="Allow for a changing variance, outliers and level shifts. [default: unless --noise is given]",
    ),
    add_study_option,
    add_covariate_option,
    option(
        "--transient", metavar="NAME", multiple=True, help="This --covariate is no part of the trend, like El Niño."
    ),
    option(
        "--weight",
        "weights",
        metavar="MODEL=W",
        multiple=True,
        help="A model's prior weight. [default: 1, or as learned]",
    ),
    option("--average", default="auto", help="Fit means: auto, none, day, week, month, year or a bin width."),
    option("--sampler", help="tuned, plain or adaptive. [default: adaptive for many fits, else tuned]"),
    option("--live-points", type=int, help="Of nested sampling. A multimodal posterior needs more."),
    option("--target-error", type=float, help="Of each log evidence. [default: 0.2 if adaptive, else 0.04]"),
    option("--seed", type=int, default=0, show_default=True),
    option(
        "--jobs",
        type=click.IntRange(1, MAX_JOBS),
        help="Processes. It never changes the result. [default: the cores, up to 4]",
    ),
    option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
)
add_crossing_options = group_options(
    "crossing",
    CrossingArguments,
    add_threshold_option,
    option(
        "--definition", metavar="NAME", help="annual-mean (default), trend, first-touch, last-below or running-mean."
    ),
    option("--direction", metavar="up|down", help="[default: from the start of the series towards the threshold]"),
    option("--window", type=float, metavar="YEARS", help="Of running-mean. [default: 20]"),
    option("--horizon", type=float, metavar="YEARS", help="Length of the forecast. [default: twice the series' span]"),
    add_level_option,
)
add_detail_options = group_options(
    "details",
    DetailArguments,
    add_at_option,
    add_over_option,
    add_change_option,
    option(
        "--scenario",
        "scenarios",
        metavar="FILE",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Future values of the covariates, in columns of their names. May be repeated.",
    ),
    option("--scores", metavar="loo,lfo", help="Also cross-validate: leave-one-out, leave-future-out or both."),
    option("--lead", type=float, metavar="YEARS", help="Of leave-future-out. [default: a tenth of the span]"),
    option(
        "--weights",
        "weighting",
        type=click.Choice(["evidence", "stacking"], case_sensitive=False),
        help="How the forecasts of the models are averaged. [default: evidence]",
    ),
    option("--priors", is_flag=True, help="Also show every model's formula, priors and posterior."),
)
add_output_options = group_options(
    "output",
    OutputArguments,
    add_json_option,
    option(
        "--out",
        metavar="DIR",
        type=click.Path(file_okay=False, path_type=Path),
        help="Write a report, figures and tables.",
    ),
    option("--overwrite", is_flag=True, help="Let --out replace other results."),
)
