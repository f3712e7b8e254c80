"""The settings of a comparison, and their application to a series."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypedDict

import numpy as np
import pandas as pd

import trendodds
from trendodds._arguments import check_choice, check_flag, check_integer, check_number, check_type, split_names
from trendodds.comparison.aggregation import aggregate_series
from trendodds.comparison.candidates import CandidateModel, ModelLike, NoiseLike, add_covariates, expand_candidates
from trendodds.comparison.domain import check_bounds, infer_bounds
from trendodds.comparison.family import FAMILIES, check_common_measure, resembles_small_counts
from trendodds.comparison.harmonics import HarmonicSelection, select_harmonics
from trendodds.comparison.joint import JointBuilder
from trendodds.comparison.learned_priors import MODEL_WEIGHTS
from trendodds.comparison.variants import VariantBuilder
from trendodds.data.formatting import join_words
from trendodds.data.joint import JointSeries
from trendodds.data.sampling import is_sub_annual
from trendodds.data.series import Series, SeriesLike, as_series
from trendodds.errors import InputError
from trendodds.inference.estimators import QUICK_SAMPLER, Sampler
from trendodds.inference.variants import select_variant
from trendodds.model.mixture import ModelMixture
from trendodds.model.model import Model
from trendodds.terms.bounds import Bounds
from trendodds.terms.transforms import TRANSFORM_CLASSES

type ModelsLike = ModelLike | Sequence[ModelLike] | None

MAX_MODELS = 200


class CompareSettings(TypedDict, total=False):
    """The keywords that `compare` and every study accept. `compare` documents them."""

    noise: NoiseLike | Sequence[NoiseLike] | None
    harmonics: int | str | Sequence[int] | None
    weights: Mapping[str, float] | Sequence[float] | pd.Series | None
    family: str
    exposure: Any
    covariates: Any
    transform: str
    bounds: tuple[float | None, float | None] | str
    robust: bool | None
    average: str | float
    sampler: Sampler | str
    seed: int


@dataclass(frozen=True)
class BoundCandidates:
    """Everything that is needed to fit a comparison."""

    series: Series  # after any aggregation
    mixtures: list[ModelMixture]
    weights: Mapping[str, float]
    season: HarmonicSelection | None
    notes: tuple[str, ...] = ()

    @property
    def models(self) -> list[Model]:
        """Every variant of every model."""
        return [model for mixture in self.mixtures for model in mixture.variants]

    def map_models(self, function: Callable[[Model], Model]) -> Self:
        """Return a copy in which `function` has been applied to every variant of every model."""
        return replace(self, mixtures=[mixture.map_variants(function) for mixture in self.mixtures])

    def get_only_mixture(self) -> ModelMixture:
        """Return the model of a call that takes exactly one."""
        if len(self.mixtures) > 1:
            message = f"`model` and the settings define {len(self.mixtures)} models. Give one, or use compare."
            raise InputError(message, "conflicting_arguments")
        return self.mixtures[0]

    def get_only_model(self) -> Model:
        """Return the best variant of the model of a call that takes exactly one."""
        return select_variant(self.get_only_mixture(), self.series)


@dataclass(frozen=True, eq=False)
class ComparisonConfig:
    """The models and settings of a comparison, validated as far as that needs no data."""

    models: ModelsLike = None
    noise: NoiseLike | Sequence[NoiseLike] | None = None
    harmonics: int | str | Sequence[int] | None = None
    weights: Mapping[str, float] | Sequence[float] | pd.Series | None = None
    transform: str = "auto"
    bounds: tuple[float | None, float | None] | str = "auto"
    robust: bool | None = None
    average: str | float = "auto"
    sampler: Sampler = field(default_factory=Sampler)
    seed: int = 0
    family: str = "auto"
    exposure: Any = None
    covariates: Any = None

    @classmethod
    def from_settings(
        cls, models: ModelsLike, settings: CompareSettings, default_sampler: Sampler | None = None
    ) -> Self:
        """Build the configuration from the arguments of an entry point."""
        arguments: dict[str, Any] = {"sampler": default_sampler or Sampler()} | dict(settings)
        for name in arguments:
            if name not in CompareSettings.__annotations__:
                raise InputError(
                    f"'{name}' is not one of the settings, which are {', '.join(CompareSettings.__annotations__)}. "
                    "Options for a file go to trendodds.read, and a threshold to the result's crossing method.",
                    "unknown_name",
                )
        if isinstance(arguments.get("sampler"), str):
            is_quick = arguments["sampler"] == QUICK_SAMPLER.method
            arguments["sampler"] = QUICK_SAMPLER if is_quick else Sampler(arguments["sampler"])
        return cls(models, **arguments)

    def __post_init__(self) -> None:
        check_integer("seed", self.seed, 0)
        check_type("sampler", self.sampler, Sampler, "a Sampler, 'tuned', 'plain' or 'adaptive'")
        check_choice("`transform`", self.transform, ["auto", *TRANSFORM_CLASSES])
        check_choice("`family`", self.family, FAMILIES)
        if self.robust is not None:
            check_flag("robust", self.robust)
        self._parse_bounds()
        self._check_options_apply()
        if not 0 < len(self.candidates) <= MAX_MODELS:
            message = f"`models` must define between 1 and {MAX_MODELS} models, got {len(self.candidates)}."
            raise InputError(message, "limit_exceeded")
        for name, count in Counter(candidate.model.name for candidate in self.candidates).items():
            if count > 1:
                message = f"{count} `models` are named '{name}'. Remove the duplicates, or use Model(…, name=…)."
                raise InputError(message, "conflicting_arguments")
        self._resolve_weights()
        check_common_measure([candidate.model for candidate in self.candidates])

    @cached_property
    def candidates(self) -> list[CandidateModel]:
        """The unbound models."""
        candidates = expand_candidates(self.models, self.noise, self.harmonics, self.robust)
        candidates = add_covariates(candidates, self.covariates)
        if self.family in ("auto", "gaussian"):
            return candidates
        return [candidate.apply_family(self.family) for candidate in candidates]

    def read_series(self, source: SeriesLike) -> Series:
        """Convert the argument `series` of an entry point, with the setting `exposure`."""
        return as_series(source) if self.exposure is None else trendodds.read(source, exposure=self.exposure)

    def resolve_family(self, series: Series) -> Self:
        """Replace the family "auto". Small counts get a count model unless another setting implies a Gaussian one."""
        if self.family != "auto" or any(candidate.model.count_term for candidate in self.candidates):
            return self
        is_open = (
            self.transform == "auto"
            and str(self.average) in ("auto", "none")
            and all(
                each.has_scalable_priors
                and each.model.transform.is_linear
                and not (each.is_literal or each.has_explicit_noise)
                for each in self.candidates
            )
        )
        has_exposure = series.exposure is not None and not any(each.is_literal for each in self.candidates)
        if has_exposure or (is_open and resembles_small_counts(series) and self._aggregate(series) is series):
            return replace(self, family="negative_binomial")
        return self._gaussian_config

    def bind_candidates(self, series: Series) -> BoundCandidates:
        """Aggregate the series if necessary, select the harmonics, and scale the default priors."""
        if isinstance(series, JointSeries):
            return self._bind_jointly(series)
        if (config := self.resolve_family(series)) is not self:
            return config.bind_candidates(series)
        series = self._aggregate(series)
        candidates, notes = self._select_applicable(series)
        if any(candidate.harmonic_count for candidate in candidates) and not is_sub_annual(series):
            message = "The sampling of this series cannot show an annual cycle. Omit `harmonics`, or give 0."
            raise InputError(message, "unsuitable_data")
        if bounds := self._parse_bounds():
            check_bounds(series, bounds)
        # A list that names a transform, as in "line,log_line", compares the scales itself.
        names_transform = any(not each.model.transform.is_linear and not each.is_literal for each in candidates)
        transform = "identity" if names_transform and self.transform == "auto" else self.transform
        builder, season = VariantBuilder(series, transform, bounds), None
        if any(candidate.harmonic_count is None for candidate in candidates):
            is_robust = any(candidate.is_robust for candidate in candidates)
            season = select_harmonics(builder.prepare_seasonal_series(candidates), self.seed)
            season = replace(season, is_deferred=season.is_deferred and is_robust)
        mixtures, weights = [builder.build_mixture(each, season) for each in candidates], self._resolve_weights()
        return BoundCandidates(series, mixtures, {each.name: weights[each.name] for each in mixtures}, season, notes)

    def disable_automatic_terms(self) -> Self:
        """Return a copy that adds no count model, no transform and no robust terms, unless they were requested."""
        transform = "identity" if self.transform == "auto" else self.transform
        is_count = any(candidate.model.count_term for candidate in self.candidates)
        return replace(self, transform=self.transform if is_count else transform, robust=bool(self.robust))

    @cached_property
    def _gaussian_config(self) -> Self:
        """One copy serves every series of a batch, so that its candidates are expanded once."""
        return replace(self, family="gaussian")

    def _bind_jointly(self, series: JointSeries) -> BoundCandidates:
        if self.transform not in ("auto", "identity"):
            raise InputError("A joint model takes no `transform`. Transform the values beforehand.", "invalid_model")
        members = {name: replace(self._aggregate(each), original=None) for name, each in series.members.items()}
        notes = []
        if sum(map(len, members.values())) < len(series):
            series = JointSeries.merge(members)
            notes.append(f"Fitted as {len(series):,} means (`average`).")
        builder = JointBuilder(series, self.candidates, self._parse_bounds() or infer_bounds(series), self.seed)
        if any(builder.harmonic_counts):
            counts = join_words(
                f"{count} for {name}" for name, count in zip(members, builder.harmonic_counts, strict=True)
            )
            notes.append(f"Annual harmonics, chosen by evidence: {counts}.")
        mixtures = [builder.build_mixture(candidate) for candidate in self.candidates]
        return BoundCandidates(series, mixtures, self._resolve_weights(), None, tuple(notes))

    def _aggregate(self, series: Series) -> Series:
        models, average = [candidate.model for candidate in self.candidates], self.average
        if any(model.count_term for model in models):
            if str(average) not in ("auto", "none"):
                message = "A count model needs whole numbers, and `average` gives means. Omit it, or sum the counts."
                raise InputError(message, "conflicting_arguments")
            return series
        if str(average) == "auto" and any(candidate.has_explicit_noise for candidate in self.candidates):
            average = "none"  # an explicit noise model describes the observations themselves
        return aggregate_series(series, models, average)

    def _select_applicable(self, series: Series) -> tuple[list[CandidateModel], tuple[str, ...]]:
        """Reject unsuitable data, but only omit a default model that has too many parameters, with a note."""
        applicable, omitted_names = [], []
        for candidate in self.candidates:
            try:
                check = (
                    candidate.model.bind
                    if candidate.is_literal or series.is_placeholder
                    else candidate.model.check_series
                )
                check(series)
                applicable.append(candidate)
            except InputError as error:
                # Without at least a constant and a line, there is nothing to compare.
                if error.code != "insufficient_data" or self.models is not None or len(applicable) < 2:
                    raise
                omitted_names.append(candidate.model.name)
        if not omitted_names:
            return applicable, ()
        return applicable, (f"Not fitted, as {len(series)} observations are too few: {join_words(omitted_names)}.",)

    def _parse_bounds(self) -> Bounds | None:
        return None if str(self.bounds) == "auto" else Bounds.parse(self.bounds)

    def _check_options_apply(self) -> None:
        if any(candidate.model.count_term for candidate in self.candidates):
            if self.family == "gaussian":
                raise InputError('`family="gaussian"` conflicts with a count term. Omit one.', "conflicting_arguments")
            if self.transform not in ("auto", "log"):
                raise InputError("A count `family` has the log link. Omit `transform`.", "conflicting_arguments")
        if not self.candidates or not all(candidate.is_literal for candidate in self.candidates):
            return
        has_harmonics = any(str(count) not in ("0", "auto") for count in split_names(self.harmonics))
        if split_names(self.noise) or has_harmonics or self.robust or self.transform not in ("auto", "identity"):
            message = "A Model is taken literally. Omit `noise`, `harmonics`, `transform` and `robust`."
            raise InputError(message, "conflicting_arguments")

    def _resolve_weights(self) -> dict[str, float]:
        names, weights = [candidate.model.name for candidate in self.candidates], self.weights
        has_labels = isinstance(weights, pd.Series) and weights.index.dtype.kind not in "iu"
        if isinstance(weights, list | tuple | np.ndarray | pd.Series) and not has_labels:
            if np.shape(np.asarray(weights, dtype=object)) != (len(names),):
                raise InputError(f"`weights` must have one number for each of the {len(names)} models.")
            weights = dict(zip(names, weights, strict=True))
        learned_weights = MODEL_WEIGHTS if self.models is None else {}
        return update_weights({name: learned_weights.get(name.split(":")[0], 1.0) for name in names}, weights)


def update_weights(defaults: Mapping[str, float], weights: Any) -> dict[str, float]:
    """Validate prior weights by model name, and take the others from `defaults`."""
    updated = dict(defaults)
    if weights is not None:
        check_type("weights", weights, Mapping | pd.Series, "a mapping from model names to numbers")
        for name, weight in weights.items():
            updated[check_choice("model", name, updated)] = check_number("weights", weight, 0)
    if not any(updated.values()):
        raise InputError("`weights` must include a value above zero.")
    return updated
