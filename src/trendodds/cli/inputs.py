"""Conversion of command-line arguments to those of the library."""

import runpy
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trendodds._arguments import check_choice, check_number, split_names
from trendodds.cli.options import CrossingArguments, FitArguments, SourceArguments
from trendodds.comparison.candidates import ModelLike, get_model_name
from trendodds.comparison.run import merge_series
from trendodds.comparison.settings import CompareSettings, ModelsLike
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.forecast.conditions import list_covariate_names
from trendodds.forecast.crossing_spec import CrossingOptions
from trendodds.inference.estimators import QUICK_SAMPLER, Sampler
from trendodds.model.model import Model
from trendodds.reading import DATASETS, read, read_groups
from trendodds.reading.dispatch import is_netcdf_file, open_grid
from trendodds.reading.options import ReadOptions
from trendodds.terms.mean.covariate import Covariate

if TYPE_CHECKING:
    from trendodds.reading.netcdf.grid import Grid

MAX_RANGE_LENGTH = 10_000


def read_series(source: SourceArguments) -> Series:
    """Read the source, and select the time range."""
    return read(source.location, **_get_read_keywords(source)).between(source.start, source.end)


def read_series_groups(source: SourceArguments, by: str) -> dict[str, Series | InputError]:
    """Read each group of a long table, and select the time range. A group that fails has its error as its value."""
    groups = read_groups(source.location, by, **_get_read_keywords(source))
    for name, series in groups.items():
        if isinstance(series, Series):
            try:
                groups[name] = series.between(source.start, source.end)
            except InputError as error:
                groups[name] = error
    return groups


@contextmanager
def open_source_grid(source: SourceArguments) -> Iterator[Grid | None]:
    """Yield the grid of a netCDF file that holds several series after --where, and otherwise None."""
    if not is_netcdf_file(source.location):
        yield None
        return
    keywords = {name: value for name, value in _get_read_keywords(source).items() if name not in ("baseline", "unit")}
    with open_grid(source.location, ReadOptions(**keywords)) as grid:
        yield grid if grid.template.size > 1 else None


def read_joint_series(source: SourceArguments, by: str | None) -> Series:
    """Merge the groups of a long table, or several sources that are separated by commas."""
    if by:
        return merge_series(read_series_groups(source, by))
    locations = split_names(source.location)
    if len(locations) < 2:
        raise InputError("--joint needs several series. Give --by, or sources such as barrow,south_pole.")
    names = [Path(location).stem for location in locations]
    named = zip(names if len(set(names)) == len(names) else locations, locations, strict=True)
    return merge_series({name: read_series(replace(source, location=location)) for name, location in named})


def _get_read_keywords(source: SourceArguments) -> dict[str, Any]:
    keywords = {
        "time": ",".join(source.time),
        "value": source.value,
        "error": source.error,
        "error_level": source.error_level,
        "exposure": source.exposure,
        "sheet": source.sheet,
        "where": source.where,
        "missing": source.missing,
        "baseline": source.baseline,
        "unit": source.unit,
    }
    return {name: value for name, value in keywords.items() if value}


def resolve_thresholds(source: SourceArguments, thresholds: Sequence[float]) -> list[float]:
    """Return the distinct thresholds or, if there are none, the default of a bundled dataset."""
    if thresholds or source.location not in DATASETS or source.baseline or Path(source.location).is_file():
        return [check_number("threshold", threshold) for threshold in dict.fromkeys(thresholds)]
    default = DATASETS[source.location].threshold
    return [] if default is None else [default]


def build_crossing_options(crossing: CrossingArguments) -> CrossingOptions:
    """Validate the options that define a crossing."""
    return CrossingOptions(crossing.definition, crossing.direction, crossing.horizon, crossing.window)


def build_settings(fitting: FitArguments, default_method: str = "tuned") -> CompareSettings:
    """Build the keywords that `compare` and every study accept."""
    method: Any = fitting.sampler or default_method
    default_error = (QUICK_SAMPLER if method == QUICK_SAMPLER.method else Sampler()).target_error
    target_error = default_error if fitting.target_error is None else fitting.target_error
    try:
        weights = {name: float(weight) for name, weight in (text.rsplit("=", 1) for text in fitting.weights)}
    except ValueError:
        raise InputError("Cannot read --weight. Write it like --weight line=2.") from None
    covariates = read_covariates(fitting.covariates)
    for name in fitting.transient:
        check_choice("--covariate", name, covariates)
    return {
        "noise": fitting.noise,
        "harmonics": fitting.harmonics,
        "family": fitting.family.lower().replace("-", "_"),
        "transform": fitting.transform.lower(),
        "covariates": [
            Covariate(name, values, trend=name not in fitting.transient) for name, values in covariates.items()
        ],
        "bounds": fitting.bounds,
        "robust": fitting.robust,
        "weights": weights,
        "average": fitting.average,
        "sampler": Sampler(method, fitting.live_points, target_error),
        "seed": fitting.seed,
    }


def read_covariates(texts: Sequence[str]) -> dict[str, Series]:
    """Read the values of --covariate: the column of that name, or else the only column of values."""
    covariates = {}
    for text in texts:
        name, _, location = text.partition("=")
        if not name or not location or name in covariates:
            raise InputError(f"Cannot read --covariate '{text}'. Write NAME=FILE, once for each name.")
        covariates[name] = _read_column(location, name) or _read_path(location)
    return covariates


def read_scenarios(paths: Sequence[Path], models: Sequence[Model]) -> dict[str, dict[str, Series]]:
    """Read the values of --scenario. Each is named after its file, and has a column for one or more covariates."""
    names, scenarios = list_covariate_names(models), {}
    if not names:
        raise InputError("--scenario gives the future of covariates, and no model has one. Add --covariate.")
    for path in paths:
        columns = {name: series for name in names if (series := _read_column(path, name))}
        if not columns and len(names) > 1:
            raise InputError(f"{path} has no column named {' or '.join(names)}. Rename its columns.", "malformed_table")
        is_ambiguous = sum(other.stem == path.stem for other in paths) > 1
        scenarios[str(path) if is_ambiguous else path.stem] = columns or {names[0]: _read_path(path)}
    return scenarios


def _read_path(location: str | Path, value: str | None = None) -> Series:
    return read(location, value=value, error="none", missing="NaN")  # with a marker, a zero is never taken for a gap


def _read_column(location: str | Path, name: str) -> Series | None:
    try:
        return _read_path(location, name)
    except InputError as error:
        if error.code != "unknown_name":
            raise
        return None


def select_models(fitting: FitArguments) -> ModelsLike:
    """Return the names in --models, or the models of the study file that they select."""
    if not fitting.study:
        return fitting.models
    models = load_study_models(fitting.study)
    if fitting.models is None:
        return models
    by_name = {get_model_name(model): model for model in models}
    return [by_name[check_choice("model", name, by_name)] for name in split_names(fitting.models)]


def load_study_models(path: Path) -> list[ModelLike]:
    """Run a study file, and return its variable `models`."""
    with redirect_stdout(sys.stderr):
        models = runpy.run_path(str(path)).get("models")
    if not models or isinstance(models, dict):
        raise InputError(f"{path} defines no list named models. Add one, such as models = [to.Line(), …].")
    return split_names(models)


def parse_numbers(flag: str, text: str | None) -> list[float] | None:
    """Parse a list such as 10,20,30, or an inclusive range such as 1980:2020:2 whose step is 1 by default."""
    if text is None:
        return None
    try:
        if ":" not in text:
            return [float(part) for part in text.split(",")]
        first, last, step = map(float, (f"{text}:1" if text.count(":") == 1 else text).split(":"))
        count = min(int((last - first) / step + 1e-9) + 1, MAX_RANGE_LENGTH)
    except ValueError, ZeroDivisionError, OverflowError:
        raise InputError(f"Cannot read {flag} '{text}'. Write numbers like 10,20,30 or 1980:2020:2.") from None
    return [first + index * step for index in range(count)]


def parse_date_pairs(texts: Sequence[str], series: Series) -> tuple[tuple[str, str], ...]:
    """Parse and validate the values of --change."""
    pairs = []
    for text in texts:
        if text.count(":") != 1:
            raise InputError(f"Cannot read --change '{text}'. Write two dates, like 2010:2025.")
        start, end = text.split(":")
        for when in start, end:
            series.parse_period(when)
        pairs.append((start, end))
    return tuple(pairs)
