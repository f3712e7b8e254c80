r"""When does CO2 reach 450 ppm under three paths of emissions?

An emitted tonne leaves the air over years to millennia, so CO2 falls once emissions are near zero. A regression on
cumulative emissions could only level off. The sinks here do not weaken as the climate warms.

    trendodds compare mauna_loa --study models/co2_scenarios.py --threshold 450 --scenario models/data/growth.csv \
        --scenario models/data/constant.csv --scenario models/data/net_zero_2050.csv
"""

from pathlib import Path

import numpy as np

import trendodds as to

HISTORY = to.read(Path(__file__).parent / "data/emissions.csv")
# The inventory ends before the CO2 record does, so its last value stands for two more years.
EMISSIONS = to.Series(np.append(HISTORY.time, HISTORY.end + np.array([1, 2])), np.pad(HISTORY.value, (0, 2), "edge"))

# Fractions of a pulse and their e-folding times in years: the multi-model mean of Joos et al. (2013).
SINKS = [(0.2173, np.inf), (0.2240, 394.4), (0.2824, 36.54), (0.2763, 4.304)]

RESPONSES = {
    "sinks": SINKS,
    "fast_sinks": [(fraction, time_scale / 2) for fraction, time_scale in SINKS],
    "slow_sinks": [(fraction, time_scale * 2) for fraction, time_scale in SINKS],
}

# 2.12 GtC in the air make 1 ppm. The inventory and the fractions are each uncertain by about a tenth.
PPM_PER_GTC = to.Normal(1 / 2.12, 0.07)

LEVEL = to.Constant(c0=to.Normal(360, 50)) + to.Harmonics(3, each=to.Normal(0, 4))

# As in co2_450.py.
NOISE = (
    to.White(sigma=to.LogUniform(0.02, 2))
    + to.AR1(ar_sd=to.LogUniform(0.05, 3), ar_time=to.LogUniform(0.1, 10))
    + to.RandomWalk(walk=to.LogUniform(0.05, 2))
)

models = [
    to.Model(LEVEL + to.Covariate("emissions", EMISSIONS, prior=PPM_PER_GTC, response=response), NOISE, name=name)
    for name, response in RESPONSES.items()
]
