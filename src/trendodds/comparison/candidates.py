"""Expansion of names and bare curves into models, crossed with the noise models and the harmonic counts."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from trendodds._arguments import as_list, check_type, split_names
from trendodds.errors import InputError
from trendodds.forecast.conditions import list_covariate_names
from trendodds.model.model import Model
from trendodds.terms.base import Sum, Term
from trendodds.terms.latent.base import LatentTerm
from trendodds.terms.mean.base import Curve
from trendodds.terms.mean.covariate import Covariate
from trendodds.terms.mean.polynomial import Line, OptionalLine
from trendodds.terms.mean.seasonal import Harmonics
from trendodds.terms.observation.base import Independent, ObservationTerm
from trendodds.terms.observation.counts import CountTerm
from trendodds.terms.observation.gaussian import White
from trendodds.terms.registry import get_tag, list_term_names, make_named_term
from trendodds.terms.variance import VarianceTrend

type ModelLike = str | Term | Sum | Model
type NoiseLike = str | Term | Sum


class StructuralModel(NamedTuple):
    """A named model that is a curve plus a latent process."""

    curve_class: Callable[[], Curve]
    process: str  # is added to any noise that lacks it
    default_noise: str


DEFAULT_NOISE = "ar1+walk"
DEFAULT_CURVES = (
    "constant", "line", "quadratic", "cubic", "quartic", "exponential", "saturating", "exponential_stop", "logistic",
)  # fmt: skip
# These are noise models as much as curves, so they are among the defaults only if no noise is specified.
STRUCTURAL_MODELS = {
    "drifting_slope": StructuralModel(Line, "slope", "matern32+slope"),
    "damped_slope": StructuralModel(OptionalLine, "damped", "ar1+walk+damped"),
    "cycle": StructuralModel(OptionalLine, "cycle", "walk+cycle"),
}


@dataclass(frozen=True)
class CandidateModel:
    """An unbound model. Unless it is literal, a season, a transform and the robust terms may still be added."""

    model: Model
    harmonic_count: int | None  # None if it is to be selected by evidence
    has_explicit_noise: bool
    is_literal: bool = False
    is_robust: bool = False  # whether it gets a variance trend, outliers and level shifts

    @property
    def has_scalable_priors(self) -> bool:
        """Whether all terms are built in and have default priors, so that they apply on any scale."""
        return all(get_tag(term) and not any(term.priors.values()) for term in self.model.terms)

    def apply_family(self, family: str) -> CandidateModel:
        """Return a count model, in which the counts' own variation replaces a default white noise."""
        term = make_named_term(family, list_term_names(CountTerm), "`family`")
        if isinstance(self.model.count_term, type(term)):
            return self
        terms = [each for each in self.model.noise_terms if self.has_explicit_noise or not isinstance(each, White)]
        return replace(self, model=replace(self.model, noise=Sum((*terms, term))))

    def add_harmonics(self, count: int) -> Model:
        """Return the model with this number of annual harmonics."""
        return replace(self.model, curve=Sum(self.model.curves) + Harmonics(count)) if count else self.model


def expand_candidates(models: object, noise: object, harmonics: object, robust: bool | None) -> list[CandidateModel]:
    """Build the candidates from the arguments of `compare`."""
    noises, counts = split_names(noise), _parse_harmonic_counts(harmonics)
    defaults = [*DEFAULT_CURVES, *([] if noises else STRUCTURAL_MODELS)]
    requested = defaults if models is None else split_names(models)
    for value in requested:
        _check_specification("models", value, str | Term | Sum | Model)
    for value in noises:
        _check_specification("noise", value, str | Term | Sum)
    candidates = []
    for value in requested:
        if model := _as_complete_model(value):
            candidates.append(CandidateModel(model, 0, has_explicit_noise=model.noise is not None, is_literal=True))
        else:
            candidates += _cross_options(value, noises or [None], counts, robust)
    return candidates


def add_covariates(candidates: list[CandidateModel], covariates: object) -> list[CandidateModel]:
    """Apply the setting `covariates`: as a path where a model has that covariate, and otherwise as a further term."""
    if isinstance(covariates, Mapping):
        covariates = [Covariate(name, values) for name, values in covariates.items()]
    existing_names = list_covariate_names(candidate.model for candidate in candidates)
    paths, additions = {}, []
    for term in as_list(covariates):
        check_type("covariates", term, Covariate, "a mapping from names to series, or Covariate terms")
        if term.name in existing_names:
            paths[term.name] = term.lagged
        elif all(candidate.is_literal for candidate in candidates):
            message = f"No model has the covariate '{term.name}', and a Model is taken literally. Check `covariates`."
            raise InputError(message, "conflicting_arguments")
        else:
            additions.append(term)
    if not paths and not additions:
        return candidates

    def extend_model(candidate: CandidateModel) -> Model:
        model = candidate.model.with_paths(paths)
        return model if candidate.is_literal else replace(model, curve=Sum((*model.curves, *additions)))

    return [replace(candidate, model=extend_model(candidate)) for candidate in candidates]


def get_model_name(value: ModelLike) -> str:
    """Return the name that a specification has in a comparison, before any suffix for noise or harmonics."""
    if isinstance(value, str):
        return value
    return (_as_complete_model(value) or Model(value)).name  # type: ignore[arg-type]


def parse_noise(text: str) -> Sum:
    """Parse names joined by "+". White noise is added, unless a term is not Gaussian or "errors" stands alone."""
    names = [name.strip() for name in text.lower().split("+")]
    choices = list_term_names(ObservationTerm) + list_term_names(LatentTerm) + list_term_names(VarianceTrend)
    terms = tuple(make_named_term(name, choices, "`noise`") for name in names)
    if names == ["errors"] or any(isinstance(term, White | Independent | CountTerm) for term in terms):
        return Sum(terms)
    return Sum((White(), *terms))


def _as_complete_model(value: ModelLike) -> Model | None:
    """Return the model if `value` is one that is taken literally."""
    if isinstance(value, Term) and value.traits.is_standalone:
        return Model(noise=value)
    return value if isinstance(value, Model) else None


def _check_specification(parameter: str, value: object, allowed_types: object) -> None:
    if not isinstance(value, allowed_types):  # type: ignore[arg-type]
        remedy = f"Write {value.__name__}()." if isinstance(value, type) else "Wrap a plain function in Function."
        raise InputError(f"{value!r} in `{parameter}` is not a name, a term or a model. {remedy}", "invalid_model")


def _parse_harmonic_counts(harmonics: object) -> Sequence[int | None]:
    if harmonics is None or str(harmonics) == "auto":
        return [None]
    counts = [str(count) for count in split_names(harmonics)]
    if not all(count.isdecimal() for count in counts):
        raise InputError(f"Cannot read '{harmonics}' as `harmonics`. Give whole numbers, such as 0,1,2, or auto.")
    return [int(count) for count in counts]


def _cross_options(
    value: str | Term | Sum, noises: Sequence[NoiseLike | None], counts: Sequence[int | None], robust: bool | None
) -> Iterator[CandidateModel]:
    """Combine a curve with each noise and each harmonic count. The name shows the options that vary."""
    shows_noise, shows_count, structural_model = len(noises) > 1, False, None
    if isinstance(value, str):
        match = re.fullmatch(r"(?P<name>[^:]+)(?::(?P<noise>[^:]+))?(?::(?P<count>\d+))?", value.strip().lower())
        if not match:
            raise InputError(f"Cannot read '{value}' in `models`. Write it like line or line:ar1+walk:2.")
        name = match["name"].replace("-", "_")
        curve_name = name.removeprefix("log_")
        curve: Term
        if structural_model := STRUCTURAL_MODELS.get(curve_name):
            curve = structural_model.curve_class()
        else:
            curve = make_named_term(curve_name, [*list_term_names(Curve), *STRUCTURAL_MODELS], "model")
        model = Model(curve, name=name, log=name.startswith("log_"))
        if match["noise"]:
            noises, shows_noise = [match["noise"]], True
        if match["count"]:
            counts, shows_count = [int(match["count"])], True
    else:
        model = Model(value)
        if any(curve.traits.period == 1 for curve in model.curves):
            counts = [0]
    shows_count = shows_count or len(counts) > 1
    for noise, count in product(noises, counts):
        terms, noise_label = _build_noise(noise, structural_model)
        name_parts = [model.name]
        if shows_noise or shows_count:
            name_parts.append(noise_label)
        if shows_count:
            name_parts.append(str(count))
        candidate = replace(model, noise=terms, name=":".join(name_parts))
        is_independent = any(isinstance(term, Independent) for term in terms.terms)
        is_robust = (noise is None if robust is None else robust) and not is_independent and not candidate.is_dense
        yield CandidateModel(candidate, count, noise is not None, is_robust=is_robust)


def _build_noise(noise: NoiseLike | None, structural_model: StructuralModel | None) -> tuple[Term | Sum, str]:
    """Return the noise terms of a candidate, and their label in its name."""
    if noise is None:
        noise = structural_model.default_noise if structural_model else DEFAULT_NOISE
    terms = parse_noise(noise) if isinstance(noise, str) else noise
    label = noise.lower() if isinstance(noise, str) else "+".join(term.name for term in noise.terms)
    if structural_model:
        process = make_named_term(structural_model.process, list_term_names(LatentTerm), "`noise`")
        if not any(isinstance(term, type(process)) for term in terms.terms):
            terms += process
    return terms, label
