"""Saving and reopening a comparison. A result file holds numbers and JSON, and never code."""

import json
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import msgspec

from trendodds._arguments import as_list, check_flag, check_type
from trendodds.comparison.result import Comparison
from trendodds.comparison.settings import ModelsLike
from trendodds.errors import InputError
from trendodds.forecast.first_passage import sample_crossings
from trendodds.inference.variants import combine_by_name
from trendodds.storage import format_v1, format_v2
from trendodds.storage.atomic import read_file, write_files
from trendodds.storage.container import parse_container
from trendodds.storage.encoding import (
    decode_comparison,
    decode_crossings,
    decode_fits,
    decode_report_options,
    serialize_result,
)
from trendodds.storage.output_directory import RESULT_FILE
from trendodds.storage.report_options import ReportOptions
from trendodds.storage.user_code import Definition, attach_user_code


class SavedResult(NamedTuple):
    """A reopened comparison, and the options of its report. Their specs are all saved crossings, latest first."""

    comparison: Comparison
    report_options: ReportOptions


def save(result: Comparison, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write the data, models, priors, draws and computed crossings to a netCDF file, atomically.

    Parameters
    ----------
    result : Comparison
        The result to save.
    path : path-like
        The file to write.
    overwrite : bool, default False
        Whether an existing file may be replaced.
    """
    check_type("result", result, Comparison, "a comparison, such as Comparison(fit)")
    check_type("path", path, str | PathLike, "a path")
    if not check_flag("overwrite", overwrite) and Path(path).exists(follow_symlinks=False):
        raise InputError(f"{path} already exists. Choose another name, or pass `overwrite=True`.", "output_conflict")
    write_files({Path(path): serialize_result(result)})


def reopen(path: str | PathLike[str], models: ModelsLike = None) -> Comparison:
    """Open a saved comparison without refitting. No code is run unless `models` supplies it.

    Parameters
    ----------
    path : path-like
        A result file, or an output directory that holds one.
    models : Model, curve, or a sequence of them, optional
        The user-defined models, as they were when the result was computed. New forecasts of those need them.

    Returns
    -------
    Comparison
        The saved result.
    """
    return load_result(path, models).comparison


def load_result(path: str | PathLike[str], models: ModelsLike = None) -> SavedResult:
    """Open a result file of any format."""
    check_type("path", path, str | PathLike, "a path")
    path = Path(path, RESULT_FILE) if Path(path).is_dir() else Path(path)
    if not path.is_file():
        message = f"There is no saved result at {path}. Give a result file, or the output directory of a comparison."
        raise InputError(message, "unreadable_file")
    container = parse_container(read_file(path), path, format_v2.FORMAT_NUMBER)
    try:
        if container.format_number == 1:
            stored, arrays = format_v1.migrate_result(container.description, container.arrays)
        else:
            stored, arrays = (
                msgspec.convert(json.loads(container.description), format_v2.StoredResult),
                container.arrays,
            )
        saved_fits, crossing_cache = decode_fits(stored, arrays), decode_crossings(stored, arrays)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} has contents that this trendodds does not know ({error}). "
            "Upgrade trendodds, or run compare again.",
            "unsupported_format",
        ) from None

    # A name refers to built-in terms, so it supplies no code.
    definitions = [model for model in as_list(models) if not isinstance(model, str)]
    for definition in definitions:
        check_type("models", definition, Definition.__value__, "models or curves")
    specs = tuple(dict.fromkeys(spec for spec, _ in crossing_cache))
    fits = combine_by_name([attach_user_code(fit, definitions) for fit in saved_fits])
    for fit, saved_fit in zip(fits, combine_by_name(saved_fits), strict=True):
        # Supplied code was verified only within the observed range, so it recomputes its crossings.
        if fit.model is not saved_fit.model:
            crossing_cache |= {(spec, fit.name): samples for spec, samples in sample_crossings(fit, specs).items()}
    return SavedResult(
        decode_comparison(stored, fits, crossing_cache), decode_report_options(stored.report_options, specs)
    )
