"""The building blocks of a model: priors, transforms, curves, latent processes and observation terms."""

# Importing a module registers its terms.
from trendodds.terms import variance  # noqa: F401
from trendodds.terms.latent import cycle, damped_slope, integrated, squared_exponential  # noqa: F401
from trendodds.terms.mean import covariate, growth, piecewise, polynomial, seasonal, shifts  # noqa: F401
from trendodds.terms.observation import counts, gaussian, outliers, student_t  # noqa: F401
