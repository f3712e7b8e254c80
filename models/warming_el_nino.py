r"""When does warming pass 1.5 °C, once El Niño is allowed for?

El Niño explains much of the scatter between years, so the trend is measured more sharply. It is no part of the trend,
and its future is simulated from its past. The index begins in 1979. Eruptions and the Sun stay in the noise.

    trendodds compare global_temperature --study models/warming_el_nino.py --baseline 1850-1900 --from 1980 \
        --threshold 1.5 --definition running-mean
"""

from pathlib import Path

import trendodds as to

EL_NINO = to.Covariate(
    "enso",
    Path(__file__).parent / "data/enso_index.csv",
    prior=to.Normal(0.1, 0.05),  # a strong event has an index of 2, and warms a year by about 0.2 °C
    lag=to.Uniform(0, 0.75),  # the Pacific's heat takes some months to spread
    trend=False,
)

# The other priors have the reasons given in warming_1p5.py.
NOISE = to.White(sigma=to.LogUniform(0.01, 0.3)) + to.AR1(
    ar_sd=to.LogUniform(0.02, 0.3), ar_time=to.LogUniform(0.5, 10)
)
RATE = to.Normal(0.02, 0.015)
LINE = {"origin": 2000, "c0": to.Normal(0.8, 0.5), "c1": RATE}

TRENDS = {
    "steady": to.Line(**LINE),
    "gradual_change": to.Quadratic(**LINE, c2=to.Normal(0, 0.0002)),
    "sudden_change": to.BrokenLine(level=to.Normal(0.5, 0.5), slope0=RATE, slope1=RATE, change1=to.Uniform(1990, 2015)),
}

models = [to.Model(trend + EL_NINO, NOISE, name=name) for name, trend in TRENDS.items()]
