"""Binding of a candidate to a series, as a mixture over its transforms and its possible seasons."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from math import prod

from trendodds.comparison.candidates import CandidateModel
from trendodds.comparison.detection import Detection, detect_events
from trendodds.comparison.domain import choose_logit_bounds, infer_bounds, list_plausible_transforms
from trendodds.comparison.harmonics import HarmonicSelection
from trendodds.comparison.learned_priors import TRANSFORM_WEIGHTS, apply_learned_priors
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.model.mixture import ModelMixture, Recipe
from trendodds.model.model import Model
from trendodds.terms.base import Sum, Term
from trendodds.terms.bounds import Bounds
from trendodds.terms.mean.base import Curve
from trendodds.terms.observation.counts import compute_log_rates
from trendodds.terms.priors import SpikeAndSlab
from trendodds.terms.transforms import Identity, LogLink, Transform, make_transform
from trendodds.terms.variance import VarianceTrend

MIN_ROWS_FOR_VARIANCE_TREND = 12


class VariantBuilder:
    """Builds the variants of every candidate for one series, and shares the detection of events between them.

    Parameters
    ----------
    series : Series
        The data.
    transform : str
        "auto", or the name of the transform of every candidate that is not literal.
    bounds : Bounds or None
        The bounds of every candidate. By default they are inferred, for the candidates that are not literal.
    """

    def __init__(self, series: Series, transform: str, bounds: Bounds | None) -> None:
        self.series, self.transform_name, self.explicit_bounds = series, transform, bounds
        self.bounds = bounds or infer_bounds(series)
        self._detections: dict[Transform, Detection] = {}

    def detect_events(self, transform: Transform) -> Detection:
        """Return the candidates for outliers and level shifts on the scale of `transform`."""
        if transform not in self._detections:
            transformed = self._transform_series(transform)
            self._detections[transform] = detect_events(transformed, allows_variance_trend=transform != LogLink())
        return self._detections[transform]

    def prepare_seasonal_series(self, candidates: Sequence[CandidateModel]) -> Series:
        """Return the series on which the number of harmonics is selected."""
        transform = LogLink() if any(candidate.model.count_term for candidate in candidates) else Identity()
        if any(candidate.is_robust for candidate in candidates):
            return self.detect_events(transform).cleaned
        return self._transform_series(transform)

    def build_mixture(self, candidate: CandidateModel, season: HarmonicSelection | None) -> ModelMixture:
        """Bind each variant for which the series has enough observations."""
        if candidate.is_literal:
            model = replace(candidate.model, bounds=self.explicit_bounds or candidate.model.bounds)
            return ModelMixture((model.bind(self.series),))
        count_probabilities: Mapping[int, float] = {candidate.harmonic_count or 0: 1.0}
        if season and candidate.harmonic_count is None:
            count_probabilities = season.get_variant_probabilities(candidate.is_robust)
        variants, weights = [], []
        for transform, (count, weight) in product(self._list_transforms(candidate), count_probabilities.items()):
            model = replace(candidate.add_harmonics(count), transform=transform, bounds=self.bounds)
            try:
                for variant, probability in self._bind_variants(model, is_robust=candidate.is_robust):
                    variants.append(variant)
                    weights.append(weight * probability * TRANSFORM_WEIGHTS.get(transform.name, 1.0))
            except InputError as error:
                if error.code != "insufficient_data" or not variants:
                    raise
        model, is_open = candidate.model, self.transform_name == "auto" and candidate.has_scalable_priors
        transform_name = "auto" if is_open and model.transform.is_linear else variants[0].transform.name
        recipe = Recipe(
            len(model.curves), len(model.noise_terms), candidate.harmonic_count, candidate.is_robust, transform_name
        )
        return ModelMixture(tuple(variants), tuple(weight / sum(weights) for weight in weights), recipe)

    @cached_property
    def _plausible_transforms(self) -> list[Transform]:
        return list_plausible_transforms(self.series, self.detect_events(Identity()).cleaned.value, self.bounds)

    def _list_transforms(self, candidate: CandidateModel) -> list[Transform]:
        if candidate.model.transform != Identity():
            return [candidate.model.transform]
        if self.transform_name != "auto":
            return [make_transform(self.transform_name, choose_logit_bounds(self.series, self.bounds))]
        return self._plausible_transforms if candidate.has_scalable_priors else [Identity()]

    def _transform_series(self, transform: Transform) -> Series:
        if transform == LogLink():
            return compute_log_rates(self.series)
        return Model(transform=transform).transform_series(self.series).series

    def _bind_variants(self, model: Model, *, is_robust: bool) -> Iterator[tuple[Model, float]]:
        """Yield the bound forms of a model on one scale, with their prior probabilities."""
        if not is_robust:
            yield model.bind(self.series), 1.0
        elif not model.count_term:
            yield self._bind_robustly(model), 1.0
        else:
            # One Laplace approximation cannot cover a count both with and without an outlier, so each is a variant.
            model.check_series(self.series)
            detection = self.detect_events(LogLink())
            events = [
                prior
                for term in detection.selected_terms
                for prior in term.priors.values()
                if isinstance(prior, SpikeAndSlab)
            ]
            yield self._add_events(model, [], detection), prod(1 - prior.probability for prior in events)
            if events:
                terms = [term.with_slabs() for term in detection.selected_terms]
                yield self._add_events(model, terms, detection), prod(prior.probability for prior in events)

    def _bind_robustly(self, model: Model) -> Model:
        """Add the variance trend and the candidate events, and scale the priors from the series without outliers."""
        model.check_series(self.series)
        detection = self.detect_events(model.transform)
        has_variance_trend = any(isinstance(term, VarianceTrend) for term in model.noise_terms)
        if not has_variance_trend:
            is_fixed = detection.has_constant_variance or len(self.series) < MIN_ROWS_FOR_VARIANCE_TREND
            model = replace(model, noise=Sum(model.noise_terms) + VarianceTrend(variance_trend=0 if is_fixed else None))
        return self._add_events(model, detection.candidate_terms, detection)

    def _add_events(self, model: Model, terms: Sequence[Term], detection: Detection) -> Model:
        curves = Sum((*model.curves, *(term for term in terms if isinstance(term, Curve))))
        noise = Sum((*model.noise_terms, *(term for term in terms if not isinstance(term, Curve))))
        model = apply_learned_priors(replace(model, curve=curves, noise=noise).scale_priors(detection.cleaned))
        return model.link_to_exposure(self.series)
