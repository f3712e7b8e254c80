"""The default weights and hyperpriors that were chosen on real series. benchmarks/default_priors.py scores them."""

from trendodds.model.model import Model
from trendodds.terms.base import Term
from trendodds.terms.priors import TruncatedPareto
from trendodds.terms.registry import get_tag

# Any other model or transform has the weight 1. The models' weights apply only to the default list. A model that
# another one contains must not weigh much less than that one, or it could not win on data that follow it.
MODEL_WEIGHTS = {
    "constant": 2.5,
    "line": 2.5,
    "quadratic": 4.0,
    "cubic": 0.5,
    "quartic": 0.5,
    "exponential": 3.0,
    "logistic": 0.5,
    "drifting_slope": 0.2,
    "damped_slope": 2.5,
    "cycle": 0.1,
}
TRANSFORM_WEIGHTS = {"log": 0.01}
# By tag of the term: a parameter whose log-uniform prior is multiplied by x^(−shape), and that shape. Large values of
# these parameters extrapolate the last few observations, and real series rarely continue so.
PARETO_SHAPES = {"exponential": ("rate", 1.0), "slope_walk": ("slope_walk", 0.5), "damped_slope": ("slope_time", 1.0)}


def apply_learned_priors(model: Model) -> Model:
    """Replace the default priors that `PARETO_SHAPES` lists, in a bound model."""
    return model.with_terms(map(_tilt_prior, model.terms))


def _tilt_prior(term: Term) -> Term:
    name, shape = PARETO_SHAPES.get(get_tag(term) or "", ("", 0.0))
    if name not in term.data_dependent_parameters:
        return term
    priors = {each: prior for each, prior in term.priors.items() if prior}
    priors[name] = TruncatedPareto(*priors[name].support, shape)
    return term.with_binding(term.record, priors, term.data_dependent_parameters)
