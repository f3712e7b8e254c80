"""Did global warming stop, or pause? The question of warming_pause.py, with fitted, correlated noise.

This is the study to trust. A warm year is usually followed by another, and error bars know nothing of that.
Every model here has the same noise, so only the trends are on trial. The priors are for anomalies in °C
against a baseline in the twentieth century. Add `--until 2012` for the evidence at the height of the debate.

    trendodds compare global_temperature --study models/warming_pause_correlated.py
"""

import numpy as np

import trendodds as to

NOISE = to.White(sigma=to.LogUniform(0.01, 0.3)) + to.AR1(
    ar_sd=to.LogUniform(0.02, 0.5),  # El Niño and large eruptions move a year by 0.1 to 0.3 °C
    ar_time=to.LogUniform(0.5, 30),  # the upper ocean remembers for months, the deeper ocean for decades
)

GROWTH = {
    "baseline": to.Normal(-0.3, 0.5),  # before industry it was a few tenths of a degree cooler
    "amplitude": to.Normal(0.7, 0.5),  # the warming by 2000: about 2 W/m² at 0.4 °C for each
    "rate": to.LogUniform(0.005, 0.05),  # like emissions, it doubles in 14 to 140 years
}
PAUSE_START = to.Uniform(1995, 2005)  # the pause is said to begin with the El Niño of 1998, or soon after

# Anything shorter than a decade is weather, and the claim was never for more than two.
PAUSE = {**GROWTH, "stop": PAUSE_START, "length": to.Uniform(10, 20)}


class Pause(to.Curve):
    """Exponential warming whose clock stands still for `length` years, and then runs on."""

    formula = "baseline + amplitude·exp(rate·(t − 2000)), with t held for length years from stop on"
    dates = ("stop",)

    def default_priors(self, record):
        return PAUSE

    def design(self, t, theta):
        clock = t - np.clip(t - theta["stop"], 0, theta["length"])
        return 0.0, {"baseline": 1.0, "amplitude": np.exp(theta["rate"] * (clock - 2000))}


TRENDS = {
    "constant": to.Constant(c0=to.Normal(0, 0.5)),  # no warming at all: only the noise wanders
    "exponential": to.Exponential(origin=2000, **GROWTH),
    "exponential_stop": to.ExponentialStop(origin=2000, stop=PAUSE_START, **GROWTH),
    "exponential_pause": Pause(**PAUSE),
}

models = [to.Model(trend, NOISE, name=name) for name, trend in TRENDS.items()]
