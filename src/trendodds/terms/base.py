"""What all terms share: named priors, traits, binding to a series, and addition."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self

from trendodds._frozen import FrozenDict
from trendodds._typing import Parameters
from trendodds.errors import InputError, make_unknown_name_error
from trendodds.terms.priors import Normal, Prior, PriorLike, SpikeAndSlab, as_prior
from trendodds.terms.scale import DataScale

# No series equals both in any field, so a prior that depends on the data differs under at least one of them.
PROBE_SCALES = (DataScale(), DataScale(1.25, 8.5, 0.125, 3.5, 1.75, 0.375, 2.25))

type Component = Literal["trend", "seasonal", "transient"]
type TrendShape = Literal["none", "linear", "nonlinear", "stochastic"]


@dataclass(frozen=True, kw_only=True)
class TermTraits:
    """The facts about a term that forecasts, verdicts and reports use in place of its class.

    Attributes
    ----------
    description : str
        Noun phrase for the methods paragraph.
    component : {"trend", "seasonal", "transient"}, default "transient"
        The underlying level is the sum of the "trend" terms. A transient latent process is stationary.
    trend_shape : {"none", "linear", "nonlinear", "stochastic"}, default "none"
        What the term contributes to the verdict on the trend. "stochastic" is a slope that varies randomly.
    is_differentiable : bool, default True
        Whether the term contributes to the instantaneous growth rate.
    period : float, optional
        Period of a seasonal term.
    time_scale_parameter : str, optional
        For a smooth stationary process, its correlation time. Such a process can stand in for a trend.
    is_standalone : bool, default False
        Whether the term without a curve is a complete model, and not zero-mean noise.
    is_structural : bool, default False
        Whether a noise term stays in its model when a sensitivity analysis replaces the noise.
    """

    description: str
    component: Component = "transient"
    trend_shape: TrendShape = "none"
    is_differentiable: bool = True
    period: float | None = None
    time_scale_parameter: str | None = None
    is_standalone: bool = False
    is_structural: bool = False


@dataclass(frozen=True)
class Membership:
    """The role of a term in a joint model of several series.

    Attributes
    ----------
    names : dict
        The model's name for each parameter. Terms that use the same name share that parameter.
    member, index : str, int
        The series that the term belongs to. By default it belongs to all.
    scale : float
        Multiplies the amplitude of a noise term.
    weight : float
        The weight of the member in the forecast: 1 or 0 for one series, and equal weights for their mean.
    """

    names: Mapping[str, str]
    member: str = ""
    index: int = -1
    scale: float = 1.0
    weight: float = 1.0


class Dimension(NamedTuple):
    """The unit of a parameter, as powers of the units of the values and of the axis."""

    value_power: int = 0
    time_power: float = 0.0


VALUE, TIME, RATE, SLOPE = Dimension(1, 0), Dimension(0, 1), Dimension(0, -1), Dimension(1, -1)


class Term(ABC):
    """An immutable part of a model, with named parameters.

    Parameters
    ----------
    **priors : Prior, float or SciPy distribution
        Priors by parameter name. The others are scaled from the series by `default_priors`.

    Attributes
    ----------
    record : DataScale
        Summary of the series to which the term is bound.
    smooth : bool, default False
        True declares a unimodal posterior, for which few live points suffice.
    positive : tuple of str
        Parameters that cannot be negative. The first one of a noise term is its amplitude.
    ordered : tuple of str
        Parameters that must ascend.
    dimensions : dict
        The `Dimension` of each parameter that has one, by its name without any final digits.
    unscaled_parameters : tuple of str
        Parameters whose priors a sensitivity analysis must not widen.
    setting_names : tuple of str
        The constructor arguments other than priors. Each is kept in the attribute of that name.
    """

    record = DataScale()
    is_bound = False
    membership: Membership | None = None
    data_dependent_parameters: frozenset[str] = frozenset()
    smooth = False
    positive: tuple[str, ...] = ()
    ordered: tuple[str, ...] = ()
    dimensions: Mapping[str, Dimension] = FrozenDict()
    unscaled_parameters: tuple[str, ...] = ()
    setting_names: tuple[str, ...] = ()

    def __init__(self, **priors: PriorLike) -> None:
        self._priors = self._check_priors(priors)

    def __setattr__(self, name: str, value: object) -> None:
        if "_priors" in vars(self) and hasattr(self, name):
            raise AttributeError(f"A term is immutable, so '{name}' cannot be changed. Construct a new term.")
        super().__setattr__(name, value)

    @property
    @abstractmethod
    def traits(self) -> TermTraits:
        """The statistical role of this term. A subclass may define it as a class attribute."""

    def default_priors(self, record: DataScale) -> Mapping[str, PriorLike]:
        """Declare the parameters and their default priors.

        Parameters
        ----------
        record : DataScale
            Summary of the series, with `start`, `end`, `span`, `middle`, `step`, `mean`, `sd` and `whole_sd`.

        Returns
        -------
        dict
            A prior for each parameter name.
        """
        return {}

    @property
    def name(self) -> str:
        """The default name in a model. It labels the model's random stream."""
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(self).__name__).lower()

    @property
    def formula(self) -> str:
        """The mathematical form, for reports."""
        return self.name

    @property
    def parameters(self) -> tuple[str, ...]:
        """The parameter names."""
        return tuple(self._priors if self.is_bound else self.default_priors(self.record))

    @property
    def priors(self) -> Mapping[str, Prior | None]:
        """The prior of each parameter, or None for one that will be scaled from the series."""
        if self.is_bound:
            return FrozenDict(self._priors)
        return FrozenDict({name: self._priors.get(name) for name in _probe_default_priors(self)[0]})

    @property
    def terms(self) -> tuple[Term, ...]:
        """The term itself, so that a term can stand wherever a `Sum` can."""
        return (self,)

    def with_priors(self, **priors: PriorLike) -> Self:
        """Return a copy in which the named parameters have these priors."""
        checked = self._check_priors(priors)
        data_dependent = self.data_dependent_parameters - set(checked)
        return self._copy_with(_priors=self._priors | checked, data_dependent_parameters=data_dependent)

    def with_slabs(self) -> Self:
        """Return a copy in which each spike-and-slab prior is replaced by its slab."""
        slabs = {name: Normal(0, prior.sd) for name, prior in self._priors.items() if isinstance(prior, SpikeAndSlab)}
        return self._copy_with(_priors=self._priors | slabs)

    def bind(self, record: DataScale) -> Self:
        """Return a copy whose default priors are scaled from `record`. A bound term is returned unchanged."""
        if self.is_bound:
            return self
        defaults = self._make_default_priors(record)
        probes = _probe_default_priors(self)
        data_dependent = {name for name in defaults if any(defaults[name] != probe[name] for probe in probes)}
        return self.with_binding(record, defaults | self._priors, data_dependent - set(self._priors))

    def unbind(self) -> Self:
        """Return a copy without its default priors, so that another series can scale them."""
        defaults = self.default_priors(self.record)
        priors = {
            name: prior
            for name, prior in self._priors.items()
            if name not in self.data_dependent_parameters and prior != defaults.get(name)
        }
        return self._copy_with(is_bound=False, _priors=priors, data_dependent_parameters=frozenset())

    def with_binding(self, record: DataScale, priors: Mapping[str, Prior], data_dependent: Iterable[str]) -> Self:
        """Return a bound copy with exactly these priors."""
        return self._copy_with(
            record=record, is_bound=True, _priors=dict(priors), data_dependent_parameters=frozenset(data_dependent)
        )

    def with_membership(self, membership: Membership | None) -> Self:
        """Return a copy with this role in a joint model."""
        return self._copy_with(membership=membership)

    def get_dimension(self, name: str) -> Dimension:
        """Return the dimension of a parameter, for labels."""
        return self.dimensions.get(name.rstrip("0123456789"), Dimension())

    def get_settings(self) -> dict[str, Any]:
        """Return the JSON-compatible values from which `from_settings` constructs this term."""
        return {name: getattr(self, name) for name in self.setting_names}

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Construct an unbound term from the output of `get_settings`."""
        return cls(**settings)

    def _make_default_priors(self, record: DataScale) -> dict[str, Prior]:
        return {name: as_prior(prior, name) for name, prior in self.default_priors(record).items()}

    def _copy_with(self, **attributes: Any) -> Self:
        duplicate = object.__new__(type(self))
        vars(duplicate).update(vars(self), **attributes)
        return duplicate

    def _check_priors(self, priors: Mapping[str, PriorLike]) -> dict[str, Prior]:
        for name in priors:
            if name not in self.parameters:
                raise make_unknown_name_error(f"{self.name} parameter", name, self.parameters)
        checked = {name: as_prior(prior, name) for name, prior in priors.items() if prior is not None}
        for name in self.positive:
            if name in checked and checked[name].support[0] < 0:
                raise InputError(
                    f"'{name}' cannot be negative, but its prior {checked[name]} allows that. "
                    "Use LogUniform, or another prior above zero.",
                    "invalid_model",
                )
        return checked

    def __add__(self, other: Term | Sum) -> Sum:
        return Sum(self.terms) + other

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={prior}' for name, prior in self._priors.items())})"


@dataclass(frozen=True)
class Sum:
    """Terms joined by `+`."""

    terms: tuple[Term, ...] = ()

    def __add__(self, other: Term | Sum) -> Sum:
        if not isinstance(other, Term | Sum):
            message = f"Cannot add {other!r} to a model term. Wrap a function in trendodds.Function."
            raise InputError(message, "invalid_model")
        return Sum(self.terms + other.terms)

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.terms)) or "0"


@lru_cache(maxsize=128)  # a batch binds the same terms to every series
def _probe_default_priors(term: Term) -> list[dict[str, Prior]]:
    return [term._make_default_priors(scale) for scale in PROBE_SCALES]


def count_draws(theta: Parameters) -> int:
    """Return the number of draws in a batch of parameters."""
    return max(map(len, theta.values()), default=1)
