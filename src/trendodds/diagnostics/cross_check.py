"""Comparison of a posterior with that of an independent sampler."""

import numpy as np
import pandas as pd

from trendodds._arguments import check_type
from trendodds.errors import InputError
from trendodds.inference.fit import Fit
from trendodds.inference.mcmc import run_emcee
from trendodds.terms.priors import SpikeAndSlab

MAX_MEDIAN_SHIFT = 0.1  # as a fraction of the 80% interval
MAX_WIDTH_RATIO = 1.25


def cross_check(fit: Fit) -> pd.DataFrame:
    """Sample the posterior of a fit again with emcee, and compare the marginals.

    Parameters
    ----------
    fit : Fit
        A fit with at least one free parameter.

    Returns
    -------
    pandas.DataFrame
        For each parameter: both medians, their shift as a fraction of the 80% interval, the ratio of those intervals'
        widths, emcee's diagnostics, and whether the samplers agree.
    """
    check_type("fit", fit, Fit, "one fit, such as result.best")
    # The quantiles of a spike-and-slab posterior jump between zero and the slab, so they cannot be compared.
    free_priors = fit.model.parameter_space.free_priors.items()
    if not (priors := {name: prior for name, prior in free_priors if not isinstance(prior, SpikeAndSlab)}):
        raise InputError("A cross-check needs a `fit` with free parameters.", "invalid_model")
    chains, rows = run_emcee(fit.model, fit.series, fit.seed), {}
    for name, prior in priors.items():
        # Prior probabilities put a parameter that spans decades on a fair scale.
        nested_draws, emcee_draws = prior.cdf(fit.draws[name]), prior.cdf(chains.draws[name])
        if not nested_draws.std():
            nested_draws, emcee_draws = fit.draws[name], chains.draws[name]
        # Quantiles, because a few draws on a distant ridge would dominate a standard deviation.
        lower, median, upper = np.quantile(nested_draws, [0.1, 0.5, 0.9])
        emcee_lower, emcee_median, emcee_upper = np.quantile(emcee_draws, [0.1, 0.5, 0.9])
        rows[name] = {
            "nested_median": np.median(fit.draws[name]),
            "emcee_median": np.median(chains.draws[name]),
            "shift": (emcee_median - median) / (upper - lower) if upper > lower else 0.0,
            "width_ratio": (emcee_upper - emcee_lower) / (upper - lower) if upper > lower else 1.0,
        }
    table = pd.DataFrame(rows).T.join(chains.diagnostics).rename_axis("parameter")
    has_similar_width = table["width_ratio"].between(1 / MAX_WIDTH_RATIO, MAX_WIDTH_RATIO)
    return table.assign(agree=(table["shift"].abs() < MAX_MEDIAN_SHIFT) & has_similar_width & chains.converged)
