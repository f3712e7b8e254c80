"""Did global warming stop? The five models of Kevin Gullikson's "Is there really a pause in global warming?".

The models and their priors are the post's, for anomalies in °C. The likelihood is the Gaussian one, with the
record's error bars as the only noise. On the post's Berkeley Earth data the evidence does not favour a stop.

Error bars say how well each year was measured, and leave out the weather. HadCRUT's are far smaller than its
scatter from year to year, so there this study rewards the one model that can follow the weather, and the
checks warn of it. The study to trust is warming_pause_correlated.py.

    trendodds compare global_temperature --study models/warming_pause.py --until 2014
"""

import numpy as np

import trendodds as to

# Meant to say nothing. They allow swings of thousands of degrees, and the evidence charges for that.
COEFFICIENTS = {f"c{k}": to.Uniform(-1e4, 1e4) for k in range(6)}


class Quintic(to.Curve):
    formula = "Σ ck·x^k up to degree 5, with x from −½ to ½ over the record"
    smooth = True

    def default_priors(self, record):
        return COEFFICIENTS

    def design(self, t, theta):
        x = (t - self.record.middle) / self.record.span
        return 0.0, {f"c{k}": x**k for k in range(6)}


def exponential(t, floor, rate, year, stop=np.inf):
    return floor + np.exp(rate * (np.minimum(t, stop) - year))


GROWTH = {
    "floor": to.Uniform(-1, 0),  # before industry it was up to a degree cooler than the baseline
    "rate": to.Uniform(0, 0.1),  # the warming takes at least seven years to double
    "year": to.Uniform(1500, 2500),  # when it reaches one degree: left wide open
}
STOP = to.Uniform(1990, 2020)  # around the claimed pause, or still to come when the post was written

# The post's covariance is a·exp(−Δt² / 2τ), with ln a from −10 to 5 and ln τ from −5 to 20. Here gp_sd is √a
# and gp_time is √τ: from 0.007 to 12 °C, and from a month to 22,000 years.
GAUSSIAN_PROCESS = to.SquaredExponential(
    gp_sd=to.LogUniform(np.exp(-5), np.exp(2.5)), gp_time=to.LogUniform(np.exp(-2.5), np.exp(10))
)

ERROR_BARS = to.ErrorBars()

models = [
    to.Model(to.Constant(c0=to.Uniform(-25, 25)), ERROR_BARS, name="constant"),  # any climate on Earth
    to.Model(Quintic(), ERROR_BARS, name="quintic"),
    to.Model(to.Function(exponential, **GROWTH), ERROR_BARS, name="exponential"),
    to.Model(to.Function(exponential, **GROWTH, stop=STOP), ERROR_BARS, name="exponential_stop"),
    to.Model(noise=ERROR_BARS + GAUSSIAN_PROCESS, name="correlated_noise"),
]
