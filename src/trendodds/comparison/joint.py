"""The models of several series: what they share, and what each has of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np

from trendodds._typing import FloatArray
from trendodds.comparison.candidates import CandidateModel
from trendodds.comparison.detection import MAX_OPTIONAL_COUNT, Detection, detect_events
from trendodds.comparison.harmonics import select_harmonics
from trendodds.comparison.learned_priors import apply_learned_priors
from trendodds.data.joint import JointSeries
from trendodds.errors import InputError
from trendodds.model.mixture import ModelMixture
from trendodds.model.model import Model
from trendodds.terms.base import Membership, Sum, Term
from trendodds.terms.bounds import Bounds
from trendodds.terms.latent.base import LatentTerm
from trendodds.terms.latent.integrated import AR1
from trendodds.terms.mean.base import Curve
from trendodds.terms.mean.polynomial import Constant, Line
from trendodds.terms.mean.seasonal import Harmonics, summarize_seasonal_series
from trendodds.terms.observation.gaussian import White
from trendodds.terms.observation.outliers import Outliers
from trendodds.terms.priors import Fixed, Normal, SpikeAndSlab
from trendodds.terms.scale import DataScale

SHARING_STRUCTURES = {
    "shared": "one trend",
    "slopes": "one trend with a slope deviation for each series",
    "independent": "independent trends",
}
SLOPE_DEVIATION_SD = 0.25  # over half the span, in standard deviations of the common signal
SHARED_NOISE_STEPS = 0.1  # the time scale of the white noise that simultaneous observations share
MIN_OWN_VARIANCE_FRACTION = 0.05
MIN_OVERLAP = 8
MAX_SERIES_WITH_OPTIONAL_SLOPES = 4  # the cost of a likelihood doubles with each


class JointBuilder:
    """Builds each candidate under every structure of sharing, with priors scaled from the mean of the series."""

    def __init__(self, series: JointSeries, candidates: Sequence[CandidateModel], bounds: Bounds, seed: int) -> None:
        self.series, self.bounds, self.names = series, bounds, series.member_names
        is_robust, members = any(each.is_robust for each in candidates), series.members.values()
        for name, member in series.members.items():
            Model(Constant(), White(), name=name).check_series(member)
        self.detections = [detect_events(member) if is_robust else Detection(member) for member in members]
        self.cleaned = JointSeries.merge(
            {name: each.cleaned for name, each in zip(self.names, self.detections, strict=True)}
        )
        self.harmonic_counts = [0] * len(self.names)
        if any(each.harmonic_count is None for each in candidates):
            self.harmonic_counts = [select_harmonics(each.cleaned, seed).count for each in self.detections]
        common = self.cleaned.get_target()
        scale = summarize_seasonal_series(common, [Harmonics(max(self.harmonic_counts))])
        self.scale = replace(scale, start=series.start, end=series.end)

    def build_mixture(self, candidate: CandidateModel) -> ModelMixture:
        """Bind a candidate under the three structures, at equal prior probabilities."""
        model = candidate.model
        if not model.is_gaussian or model.is_dense or not model.transform.is_linear or not model.curves:
            raise InputError(
                "A joint model needs a curve, no transform, and Gaussian noise in state-space form. "
                f"'{model.name}' lacks one of those. Change it, or transform the values beforehand.",
                "invalid_model",
            )
        model = model.with_terms(term.bind(self.scale) for term in model.terms)
        model = apply_learned_priors(model) if candidate.is_robust else model
        variants = []
        for structure in ("slopes", "shared", "independent"):  # the first is near both others, so it starts them well
            terms = [*self._build_curves(model, candidate, structure), *self._build_noise(model, structure)]
            terms += self._event_terms if candidate.is_robust else []
            curves = Sum(tuple(term for term in terms if isinstance(term, Curve)))
            noise = Sum(tuple(term for term in terms if not isinstance(term, Curve)))
            variants.append(
                replace(model, curve=curves, noise=noise, bounds=model.bounds if candidate.is_literal else self.bounds)
            )
            variants[-1].check_series(self.series)
        return ModelMixture(tuple(variants), (1 / len(variants),) * len(variants))

    def _build_curves(self, model: Model, candidate: CandidateModel, structure: str) -> Iterator[Term]:
        theta = model.parameter_space.sample_prior(1, np.random.default_rng(0))
        for curve, named in zip(model.curves, model.parameter_space.named_terms, strict=False):
            if not (curve.traits.period or (curve.trend and structure == "independent")):
                yield curve
                continue
            # Each member has coefficients of its own. A nonlinear parameter, such as a rate, stays common.
            _, columns = curve.design(self.series.time[:2, None], named.select_parameters(theta))
            if len(self.names) > MAX_SERIES_WITH_OPTIONAL_SLOPES:
                curve = curve.with_slabs()
            for index, member in enumerate(self.names):
                names = {key: f"{name}[{member}]" if key in columns else name for key, name in named.names.items()}
                yield self._assign(curve, index, names)
        unused = Fixed(0)
        for index, member in enumerate(self.names):
            offset = Normal(float(self.cleaned.aligned.effects[:, index].mean()), self.scale.whole_sd)
            term: Term = Constant().with_binding(self.scale, {"c0": offset}, ["c0"])
            yield self._assign(term, index, {"c0": f"offset[{member}]"})
            if structure == "slopes":
                deviation = Normal(0, SLOPE_DEVIATION_SD * self.scale.sd)
                term = Line().with_binding(self.scale, {"c0": unused, "c1": deviation}, ["c1"])
                yield self._assign(term, index, {"c0": "deviation_at_middle", "c1": f"slope_deviation[{member}]"})
            count = self.harmonic_counts[index] if candidate.harmonic_count is None else candidate.harmonic_count
            if count:
                yield self._assign(Harmonics(count).bind(DataScale.from_series(self.detections[index].cleaned)), index)

    def _build_noise(self, model: Model, structure: str) -> Iterator[Term]:
        white, indices = White().bind(self.scale), range(len(self.names))
        for term, names in model.parameter_space.named_terms[len(model.curves) :]:
            if isinstance(term, White):
                white = term
            elif isinstance(term, LatentTerm) and term.traits.component == "trend" and structure == "independent":
                yield from (self._assign(term, index, dict(names)) for index in indices)
            else:
                yield term
        priors = {"ar_sd": white.priors["sigma"] or Fixed(0), "ar_time": Fixed(SHARED_NOISE_STEPS * self.series.step)}
        shared_white = AR1().with_binding(self.scale, priors, ["ar_sd"] if white.data_dependent_parameters else [])
        yield shared_white.with_membership(Membership({"ar_sd": "shared_sigma", "ar_time": "shared_sigma_time"}))
        for term in [white, AR1().bind(self.scale)] if model.latent_terms else [white]:
            own_names = {name: f"own_{name}" for name in term.parameters}
            yield from (self._assign(term, index, own_names, self._own_noise_scales[index]) for index in indices)

    def _assign(self, term: Term, index: int, names: dict[str, str] | None = None, scale: float = 1.0) -> Term:
        names = names or {name: f"{name}[{self.names[index]}]" for name in term.parameters}
        return term.with_membership(Membership(names, self.names[index], index, float(scale), 1 / len(self.names)))

    @cached_property
    def _event_terms(self) -> list[Term]:
        """The outliers and level shifts that the first pass selects in each member alone."""
        selected = [(index, term) for index, each in enumerate(self.detections) for term in each.selected_terms]
        is_certain, terms = sum(len(term.parameters) for _, term in selected) > MAX_OPTIONAL_COUNT, []
        for index, term in selected:
            priors = {
                name: replace(prior, is_certain=is_certain)
                for name, prior in term.priors.items()
                if isinstance(prior, SpikeAndSlab)
            }
            if isinstance(term, Outliers):  # their rows are not consecutive in the merged series, so a pair is split
                member_rows, time = np.flatnonzero(self.series.group == index), self.series.time
                found = [
                    (member_rows[row], name) for name, rows in term.find_rows(time[member_rows]).items() for row in rows
                ]
                rows = np.array([row for row, _ in found])
                term = Outliers(
                    time[rows].tolist(), (rows - np.searchsorted(time, time[rows])).tolist(), [1] * len(rows)
                )
                priors = {f"outlier{number}": priors[name] for number, (_, name) in enumerate(found, start=1)}
            terms.append(self._assign(term.with_priors(**priors).bind(self.scale), index))
        return terms

    @cached_property
    def _own_noise_scales(self) -> FloatArray:
        """Estimate the relative size of each member's own noise, by the three-cornered hat where members overlap."""
        increments, indices = np.diff(self.cleaned.aligned.anomalies, axis=0), range(len(self.names))
        totals = np.array([DataScale.from_series(each.cleaned).local_noise_scale for each in self.detections]) ** 2
        pairwise = np.full((len(indices), len(indices)), np.nan)
        for first, second in combinations(indices, 2):
            differences = increments[:, first] - increments[:, second]
            if np.isfinite(differences).sum() >= MIN_OVERLAP:
                pairwise[first, second] = pairwise[second, first] = np.nanvar(differences) / 2
        variances = totals.copy()
        for index in indices:
            estimates = (pairwise[index, :, None] + pairwise[index] - pairwise) / 2
            if np.isfinite(estimates).any():
                variances[index] = max(np.nanmedian(estimates), MIN_OWN_VARIANCE_FRACTION * totals[index])
        return np.sqrt(variances / variances.mean())


def get_sharing_structure(model: Model) -> str:
    """Return the key in `SHARING_STRUCTURES` of a joint model."""
    if "deviation_at_middle" in model.priors:
        return "slopes"
    return "shared" if any(curve.trend and not curve.membership for curve in model.curves) else "independent"
