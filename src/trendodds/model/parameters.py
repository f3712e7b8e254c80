"""The parameters of a sum of terms: their names, their priors, and the map from the unit cube."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from trendodds._frozen import FrozenDict
from trendodds._typing import FloatArray, Parameters
from trendodds.data.joint import JointSeries
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.terms.base import Term
from trendodds.terms.priors import Fixed, Normal, NormalMixture, Prior


class NamedTerm(NamedTuple):
    """A term, with the model-level name of each of its parameters."""

    term: Term
    names: Mapping[str, str]

    def select_parameters(self, theta: Parameters) -> dict[str, FloatArray]:
        """Select the term's parameters from those of the model, under the term's own names."""
        return {local_name: theta[name] for local_name, name in self.names.items() if name in theta}

    def select_noise_parameters(self, theta: Parameters) -> dict[str, FloatArray]:
        """Select the parameters of a noise term, with its amplitude scaled for its member of a joint model."""
        selected, membership = self.select_parameters(theta), self.term.membership
        if membership and membership.scale != 1:
            selected[self.term.positive[0]] = membership.scale * selected[self.term.positive[0]]
        return selected

    def compute_loading(self, series: Series | None) -> FloatArray | float:
        """Compute the term's factor in each row of a joint series or, without one, in the forecast."""
        membership = self.term.membership
        if not membership or not membership.member:
            return 1.0
        return (
            (series.group == membership.index)[:, None] * 1.0 if isinstance(series, JointSeries) else membership.weight
        )


class ParameterSpace:
    """Gives every parameter of some terms a unique name. A repeated term gets the suffix _2, _3, and so on."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self.named_terms: list[NamedTerm] = []
        priors: dict[str, Prior | None] = {}
        for term in terms:
            term_priors = term.priors
            suffixes = ("" if number == 1 else f"_{number}" for number in count(1))
            suffix = next(each for each in suffixes if not any(name + each in priors for name in term_priors))
            names = term.membership.names if term.membership else {name: name + suffix for name in term_priors}
            self.named_terms.append(NamedTerm(term, names))
            priors |= {names[name]: prior for name, prior in term_priors.items()}
        self.priors = FrozenDict(priors)

    @cached_property
    def bound_priors(self) -> Mapping[str, Prior]:
        """The priors, which requires every term to be bound."""
        if not all(term.is_bound for term, _ in self.named_terms):
            raise InputError("The model is not bound to a series. Call bind(series) first.", "invalid_model")
        return {name: prior for name, prior in self.priors.items() if prior is not None}

    @cached_property
    def free_priors(self) -> Mapping[str, Prior]:
        """The priors of the parameters that are not fixed."""
        return {name: prior for name, prior in self.bound_priors.items() if not isinstance(prior, Fixed)}

    @cached_property
    def fixed_values(self) -> Parameters:
        """The values of the fixed parameters, each of shape (1,)."""
        return {name: np.array([prior.value]) for name, prior in self.bound_priors.items() if isinstance(prior, Fixed)}

    @property
    def data_dependent_names(self) -> set[str]:
        """The parameters whose priors were scaled from the series."""
        return {names[name] for term, names in self.named_terms for name in term.data_dependent_parameters}

    def transform_prior(self, priors: Mapping[str, Prior], unit_points: FloatArray) -> dict[str, FloatArray]:
        """Map points of shape (draw_count, len(priors)) from the unit cube to `priors`, and add the fixed values."""
        probabilities = dict(zip(priors, unit_points.T, strict=True))
        for group in self._exchangeable_groups:
            if probabilities.keys() >= set(group):
                upper_limit = np.ones(len(unit_points))
                for rank in range(len(group), 0, -1):  # order statistics, from the largest down
                    name = group[rank - 1]
                    upper_limit = probabilities[name] = upper_limit * probabilities[name] ** (1 / rank)
        theta, log_weights = dict(self.fixed_values), None
        for name, prior in priors.items():
            if isinstance(prior, NormalMixture):
                log_weights = np.log(prior.weights) if log_weights is None else log_weights
                theta[name], log_weights = prior.compute_conditional_quantile(log_weights, probabilities[name])
            else:
                theta[name] = prior.quantile(probabilities[name])
        return theta

    def sample_prior(self, draw_count: int, rng: np.random.Generator) -> dict[str, FloatArray]:
        """Sample every parameter from the joint prior."""
        return self.transform_prior(self.bound_priors, rng.random((draw_count, len(self.priors))))

    def compute_log_priors(self, theta: Parameters) -> dict[str, FloatArray]:
        """Compute a term for each free parameter, given the earlier ones, so that they sum to the joint log prior."""
        log_priors, log_weights = {}, None
        for name, prior in self.free_priors.items():
            if isinstance(prior, NormalMixture):
                log_weights = np.log(prior.weights)[:, None] if log_weights is None else log_weights
                log_joint = log_weights + [Normal(prior.mean, sd).compute_log_density(theta[name]) for sd in prior.sds]
                log_priors[name] = np.logaddexp.reduce(log_joint)
                log_weights = log_joint - log_priors[name]
            else:
                log_priors[name] = prior.compute_log_density(theta[name])
        for group in self._exchangeable_groups:  # k ordered values have k! times the density
            log_priors |= {
                name: log_priors[name] + np.log(rank) for rank, name in enumerate(group, 1) if name in log_priors
            }
        return log_priors

    @cached_property
    def _exchangeable_groups(self) -> list[list[str]]:
        """The groups of ordered parameters that share one prior, and so are order statistics."""
        groups: list[list[str]] = []
        for term, names in self.named_terms:
            group = [names[name] for name in term.ordered]
            priors = [self.bound_priors[name] for name in group]
            if len(group) > 1 and all(prior == priors[0] for prior in priors):
                groups += [] if group in groups else [group]
            elif any(earlier.support[1] > later.support[0] for earlier, later in pairwise(priors)):
                raise InputError(
                    f"{', '.join(group)} must ascend, but their priors overlap. "
                    "Give them all the same prior, or consecutive ranges.",
                    "invalid_model",
                )
        return groups
