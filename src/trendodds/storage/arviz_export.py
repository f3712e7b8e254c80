"""Export of a fit to ArviZ."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from trendodds import __version__
from trendodds._arguments import check_choice, check_flag
from trendodds._rng import make_rng
from trendodds._typing import FloatArray, Parameters
from trendodds.comparison.result import Comparison, as_comparison, as_fit
from trendodds.errors import InputError
from trendodds.forecast.predictive import MAX_ARRAY_SIZE
from trendodds.inference.fit import Fit
from trendodds.model.pointwise import Conditioning, compute_pointwise_log_likelihood

CHAIN_COUNT = 4  # ArviZ's R-hat needs several
MAX_DENSE_DRAWS_PER_CHAIN = 25
MAX_POINTWISE_SIZE = 40_000_000  # rows × draws, which is 320 MB
SAMPLE_DIMENSIONS = ("chain", "draw")


def to_arviz(
    fit: Fit | Comparison, *, predictive: bool = True, pointwise: Conditioning | None = "loo", each_model: bool = False
) -> Any:
    """Export a posterior in ArviZ's layout.

    The draws are split into four chains. They are not Markov chains, so R-hat does not apply: see `Fit.convergence`.

    Parameters
    ----------
    fit : Fit or Comparison
        A comparison stands for its best fit, and a fit for its most probable variant.
    predictive : bool, default True
        Whether to simulate a series from each draw. For a long series, only the first draws of each chain are used.
    pointwise : {"loo", "sequential", None}, default "loo"
        The group log_likelihood holds the density of each observation given all others, as `arviz.loo` needs; or given
        the earlier ones, which sum to the joint likelihood, as `arviz.psense_summary` needs. With independent noise
        they are equal. None omits the group, as does a series of over 10,000 observations.
    each_model : bool, default False
        Whether to export every model of a comparison, as `arviz.compare` needs.

    Returns
    -------
    xarray.DataTree, or a dict of them by model name
        The groups posterior, prior, log_prior, log_likelihood, observed_data, and both predictive ones.
    """
    check_flag("predictive", predictive)
    if pointwise is not None:
        check_choice("`pointwise`", pointwise, ("loo", "sequential"))
    if check_flag("each_model", each_model):
        return {name: _export_fit(each, predictive, pointwise) for name, each in as_comparison(fit, "fit").fits.items()}
    return _export_fit(as_fit(fit), predictive, pointwise)


def _export_fit(fit: Fit, predictive: bool, pointwise: Conditioning | None) -> xr.DataTree:
    model, series, space = fit.model, fit.series, fit.model.parameter_space
    if reserved := sorted(set(SAMPLE_DIMENSIONS) & set(fit.draws)):
        raise InputError(f"ArviZ reserves the name '{reserved[0]}'. Rename that parameter.", "invalid_model")
    axis = "time" if series.calendar else "position"

    def build_group(variables: dict[str, Any], **attributes: Any) -> xr.Dataset:
        library = {"inference_library": "trendodds", "inference_library_version": __version__}
        group = xr.Dataset(variables, attrs=library | attributes)
        return group.assign_coords(
            {name: series.time if name == axis else np.arange(size) for name, size in group.sizes.items()}
        )

    def build_parameter_group(draws: Mapping[str, FloatArray], **attributes: Any) -> xr.Dataset:
        return build_group(
            {name: (SAMPLE_DIMENSIONS, _split_into_chains(draws[name])) for name in space.free_priors}, **attributes
        )

    def build_value_group(values: FloatArray) -> xr.Dataset:
        return build_group({"value": ((*SAMPLE_DIMENSIONS, axis), _split_into_chains(values.T))})

    prior_draws: Parameters = space.sample_prior(fit.draw_count, make_rng(fit.seed, fit.name, "prior"))
    groups = {
        "posterior": build_parameter_group(
            fit.draws, model=fit.name, log_evidence=fit.log_evidence, log_evidence_error=fit.error
        ),
        "prior": build_parameter_group(prior_draws),
        "log_prior": build_parameter_group(space.compute_log_priors(fit.draws)),
    }
    if model.is_bare_likelihood:
        return xr.DataTree.from_dict(groups)
    groups["observed_data"] = build_group({"value": (axis, series.value)})
    is_factorized = not any(term.traits.is_standalone for term in model.noise_terms)
    if pointwise and is_factorized and len(series) * fit.draw_count <= MAX_POINTWISE_SIZE:
        log_likelihoods = compute_pointwise_log_likelihood(model, series, fit.draws, fit.draw_count, pointwise)
        groups["log_likelihood"] = build_value_group(log_likelihoods)
    if predictive:
        chain_length = fit.draw_count // CHAIN_COUNT
        max_length = min(MAX_DENSE_DRAWS_PER_CHAIN, chain_length) if model.is_dense else chain_length
        count = CHAIN_COUNT * int(np.clip(MAX_ARRAY_SIZE // len(series) // CHAIN_COUNT, 1, max_length))
        rng = make_rng(fit.seed, fit.name, "export")
        for name, draws in (("posterior_predictive", fit.draws), ("prior_predictive", prior_draws)):
            with np.errstate(all="ignore"):
                values = model.sample_values(series, {key: each[:count] for key, each in draws.items()}, rng)
            groups[name] = build_value_group(values)
    return xr.DataTree.from_dict(groups)


def _split_into_chains(draws: FloatArray) -> FloatArray:
    """Assign draws to the chains in rotation, so that the first draws are the start of every chain."""
    length = len(draws) // CHAIN_COUNT
    return draws[: CHAIN_COUNT * length].reshape(length, CHAIN_COUNT, *draws.shape[1:]).swapaxes(0, 1)
