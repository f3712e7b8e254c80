"""The choice between a Gaussian model and a count model."""

from collections.abc import Sequence

import numpy as np

from trendodds.comparison.domain import is_measurement
from trendodds.data.formatting import join_words
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.model.model import Model
from trendodds.model.validation import MAX_COUNT_OBSERVATIONS
from trendodds.terms.registry import get_tag

FAMILIES = ("auto", "gaussian", "poisson", "negative_binomial")
MAX_MEDIAN_COUNT = 50  # larger counts are nearly normal on the scale of their square root
MIN_DISPERSION_INDEX = 0.4  # whole numbers that vary much less than Poisson counts are rounded measurements


def resembles_small_counts(series: Series) -> bool:
    """Return whether the values are small non-negative integers that scatter as counts do."""
    counts = series.value
    if series.error is not None or is_measurement(series) or not 3 < len(series) <= MAX_COUNT_OBSERVATIONS:
        return False
    if counts.min() < 0 or (counts % 1).any() or np.median(counts) > MAX_MEDIAN_COUNT:
        return False
    # A second difference of Poisson counts has 6 times their mean as its variance, whatever the trend.
    local_means = (counts[:-2] + 4 * counts[1:-1] + counts[2:]) / 6
    indices = np.diff(counts, 2)[local_means > 0] ** 2 / (6 * local_means[local_means > 0])
    return bool(len(indices) and np.minimum(indices, 5).mean() > MIN_DISPERSION_INDEX)  # the cap limits an outlier


def check_common_measure(models: Sequence[Model]) -> None:
    """Refuse to compare a probability mass with a density. A user's own likelihood may be either."""
    masses = [model.name for model in models if model.count_term]
    densities = [model.name for model in models if not model.count_term and all(map(get_tag, model.observation_terms))]
    if masses and densities:
        raise InputError(
            f"The evidence of {join_words(masses)} is a probability of counts, and that of {join_words(densities)} a "
            "density, so they cannot be compared. Give all `models` a count `family`, or none.",
            "conflicting_arguments",
        )
