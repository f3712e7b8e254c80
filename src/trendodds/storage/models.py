"""Conversion between bound models and the schema. User code is described, and never stored or run."""

from msgspec.structs import asdict

from trendodds.model.model import Model
from trendodds.storage.format_v2 import (
    StoredBounds,
    StoredMembership,
    StoredModel,
    StoredPrior,
    StoredScale,
    StoredTerm,
    StoredTermDescription,
    StoredTransform,
)
from trendodds.storage.placeholders import make_placeholder
from trendodds.terms import priors
from trendodds.terms.base import Membership, Sum, Term
from trendodds.terms.bounds import Bounds
from trendodds.terms.mean.base import Curve
from trendodds.terms.observation.base import Independent
from trendodds.terms.registry import CLASSES_BY_TAG, get_tag
from trendodds.terms.scale import DataScale
from trendodds.terms.transforms import TRANSFORM_CLASSES, LogLink

# For each tag: the class, and its attributes in the order of its constructor.
PRIOR_FIELDS: dict[str, tuple[type[priors.Prior], tuple[str, ...]]] = {
    "normal": (priors.Normal, ("mean", "sd")),
    "uniform": (priors.Uniform, ("low", "high")),
    "log_uniform": (priors.LogUniform, ("low", "high")),
    "truncated_pareto": (priors.TruncatedPareto, ("low", "high", "shape")),
    "fixed": (priors.Fixed, ("value",)),
    "normal_mixture": (priors.NormalMixture, ("mean", "sds", "weights")),
    "signed_square": (priors.SignedSquare, ("limit",)),
    "spike_and_slab": (priors.SpikeAndSlab, ("probability", "sd", "is_certain")),
    "tabulated": (priors.TabulatedPrior, ("description", "quantiles")),
}


def encode_model(model: Model) -> StoredModel:
    """Describe a bound model."""
    curves, noise = [encode_term(term) for term in model.curves], [encode_term(term) for term in model.noise_terms]
    transform = StoredTransform(model.transform.name, list(vars(model.transform).values()))
    bounds = StoredBounds(model.bounds.lower, model.bounds.upper, model.bounds.is_assumed)
    return StoredModel(model.name, transform, bounds, model.error_bars, curves, noise)


def decode_model(stored: StoredModel) -> Model:
    """Construct a bound model. A term whose class is not registered becomes a placeholder."""
    curves, noise = Sum(tuple(map(_decode_term, stored.curves))), Sum(tuple(map(_decode_term, stored.noise)))
    transform = (TRANSFORM_CLASSES | {LogLink.name: LogLink})[stored.transform.tag](*stored.transform.arguments)
    bounds = Bounds(stored.bounds.lower, stored.bounds.upper, stored.bounds.is_assumed)
    return Model(curves, noise, name=stored.name, transform=transform, bounds=bounds, error_bars=stored.error_bars)


def encode_term(term: Term) -> StoredTerm:
    """Describe a bound term."""
    tag, scale = get_tag(term), term.record
    return StoredTerm(
        tag=tag,
        settings=term.get_settings() if tag else {},
        description=_describe_term(term),
        priors={name: _encode_prior(prior) for name, prior in term.priors.items() if prior},
        scale=StoredScale(
            scale.start, scale.end, scale.step, scale.mean, scale.sd, scale.local_noise_scale, scale.whole_sd
        ),
        data_dependent=sorted(term.data_dependent_parameters),
        membership=StoredMembership(**vars(term.membership)) if term.membership else None,
    )


def _decode_term(stored: StoredTerm) -> Term:
    if stored.tag in CLASSES_BY_TAG:
        term_class = CLASSES_BY_TAG[stored.tag]
        if set(stored.settings) != set(term_class.setting_names):
            raise ValueError(f"expected the settings {term_class.setting_names}, got {tuple(stored.settings)}")
        term = term_class.from_settings(stored.settings)
        if set(stored.priors) != set(term.parameters):
            raise ValueError(f"expected the parameters {term.parameters}, got {tuple(stored.priors)}")
    elif stored.description:
        term = make_placeholder(stored.description)
    else:
        raise ValueError(f"unknown term {stored.tag}")
    scale = stored.scale
    record = DataScale(
        scale.start, scale.end, scale.step, scale.mean, scale.sd, scale.local_noise_scale, scale.whole_sd
    )
    decoded_priors = {name: _decode_prior(prior) for name, prior in stored.priors.items()}
    membership = Membership(**asdict(stored.membership)) if stored.membership else None
    return term.with_binding(record, decoded_priors, stored.data_dependent).with_membership(membership)


def _describe_term(term: Term) -> StoredTermDescription:
    noise_role = "independent" if isinstance(term, Independent) else "latent"
    return StoredTermDescription(
        role="curve" if isinstance(term, Curve) else noise_role,  # type: ignore[arg-type]
        name=term.name,
        formula=term.formula,
        description=term.traits.description,
        component=term.traits.component,
        trend_shape=term.traits.trend_shape,
        is_standalone=term.traits.is_standalone,
        dates=list(term.dates) if isinstance(term, Curve) else [],
        ordered=list(term.ordered),
    )


def _encode_prior(prior: priors.Prior) -> StoredPrior:
    for tag, (prior_class, fields) in PRIOR_FIELDS.items():
        if type(prior) is prior_class:
            return StoredPrior(tag, [getattr(prior, field) for field in fields])
    quantiles = prior.quantile(priors.TABULATED_PROBABILITIES.clip(1e-9, 1 - 1e-9))
    return _encode_prior(priors.TabulatedPrior(str(prior), tuple(map(float, quantiles))))


def _decode_prior(stored: StoredPrior) -> priors.Prior:
    prior_class, _ = PRIOR_FIELDS[stored.tag]
    return prior_class(*(tuple(value) if isinstance(value, list) else value for value in stored.arguments))
