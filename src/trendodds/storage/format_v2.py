"""The schema of format 2. Its keys are independent of the attributes of any class.

A key may be added if it has a default. Any other change needs a new format and a migration.

The arrays are `time`, `value` and optionally `error`, `exposure` and `group`; `draws_I` and `log_likelihood_I` for the
fit with index I; and `crossing_time_I` and `first_observed_time_I` for the crossing with index I.
"""

from math import inf
from typing import Any, Literal

import msgspec

FORMAT_NUMBER = 2


class Schema(msgspec.Struct, forbid_unknown_fields=True):
    """A JSON object in which an unknown key is an error."""


class StoredPrior(Schema):
    """A distribution, with its arguments in the order of `storage.models.PRIOR_FIELDS`."""

    tag: str
    arguments: list[Any]


class StoredScale(Schema):
    """The summary of the series to which a term is bound."""

    start: float
    end: float
    step: float
    mean: float
    sd: float
    local_noise_scale: float
    whole_sd: float


class StoredTermDescription(Schema):
    """What is known about a term whose class is not available."""

    role: Literal["curve", "latent", "independent"]
    name: str
    formula: str
    description: str
    component: Literal["trend", "seasonal", "transient"]
    trend_shape: Literal["none", "linear", "nonlinear", "stochastic"]
    is_standalone: bool
    dates: list[str]
    ordered: list[str]


class StoredMembership(Schema):
    """The role of a term in a joint model."""

    names: dict[str, str]
    member: str
    index: int
    scale: float
    weight: float


class StoredTerm(Schema):
    """A bound term. User code has no tag."""

    tag: str | None
    settings: dict[str, Any]
    description: StoredTermDescription | None
    priors: dict[str, StoredPrior]
    scale: StoredScale
    data_dependent: list[str]
    membership: StoredMembership | None = None


class StoredTransform(Schema):
    """A transform, with the arguments of its constructor."""

    tag: str
    arguments: list[float]


class StoredBounds(Schema):
    """The limits of the forecasts."""

    lower: float = -inf
    upper: float = inf
    is_assumed: bool = False


class StoredModel(Schema):
    """A bound model."""

    name: str
    transform: StoredTransform
    bounds: StoredBounds
    error_bars: bool
    curves: list[StoredTerm]
    noise: list[StoredTerm]


class StoredConvergence(Schema):
    """The diagnostics of an evidence estimate."""

    estimator: str
    converged: bool
    nested_log_evidence: float
    nested_error: float
    effective_sample_size: float
    pareto_k: float | None
    live_points: int
    likelihood_call_count: int


class StoredRecipe(Schema):
    """How a name or a bare curve was completed for the series."""

    curve_count: int
    noise_count: int
    harmonic_count: int | None
    is_robust: bool
    transform: str


class StoredFit(Schema):
    """The fit of one variant. The rows of its array of draws follow the order of the model's priors.

    The variants of a model are consecutive, and share its name.
    """

    model: StoredModel
    log_evidence: float
    error: float
    convergence: StoredConvergence
    seed: int
    seconds: float
    prior_probability: float = 1.0
    recipe: StoredRecipe | None = None


class StoredSeries(Schema):
    """The labels of the observations, and the bin width of their aggregation."""

    name: str
    unit: str
    axis: str
    calendar: bool
    baseline: str
    source: str
    vintage: str
    credit: str
    notes: list[str]
    width: float | None
    aggregation_width: float | None
    member_names: list[str] = msgspec.field(default_factory=list)


class StoredSeason(Schema):
    """The selection of the number of harmonics."""

    count: int
    probabilities: list[float]
    is_deferred: bool = False


class StoredWarning(Schema):
    """A warning, which is stored because the checks may need user code."""

    code: str
    message: str


class StoredCrossing(Schema):
    """The specification of one model's crossing times."""

    model: str
    threshold: float
    definition: str
    direction: str
    horizon: float
    window: float | None


class StoredPath(Schema):
    """The values of a covariate in a scenario."""

    time: list[float]
    value: list[float]


class StoredScenarios(Schema):
    """The paths by scenario and covariate, and the crossings under them, whose `model` is empty."""

    paths: dict[str, dict[str, StoredPath]]
    crossings: list[StoredCrossing]


class StoredReportOptions(Schema):
    """The options of the report that was written with the result."""

    level: float
    at: list[str]
    over: float | None
    changes: list[tuple[str, str]] = msgspec.field(default_factory=list)
    scenarios: StoredScenarios | None = None
    scores: list[str] = msgspec.field(default_factory=list)
    lead: float | None = None
    command: str = ""


class StoredScores(Schema):
    """One kind of cross-validation: the scored times, and by model the log densities, their error and Pareto k."""

    kind: str
    lead: float
    times: list[float]
    by_model: dict[str, tuple[list[float], float, float]]


class StoredResult(Schema):
    """A comparison."""

    versions: dict[str, str]
    series: StoredSeries
    fits: list[StoredFit]
    weights: dict[str, float]
    season: StoredSeason | None
    warnings: list[StoredWarning]
    crossings: list[StoredCrossing]
    report_options: StoredReportOptions
    selection_notes: list[str] = msgspec.field(default_factory=list)
    stacking_weights: dict[str, float] | None = None
    scores: list[StoredScores] = msgspec.field(default_factory=list)
