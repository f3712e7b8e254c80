"""Did British coal-mine disasters decline steadily, or at one time?

The curves describe the log of the expected number of disasters a year.

    trendodds compare models/data/coal_disasters.csv --study models/coal_disasters.py --change 1860:1950
"""

import trendodds as to

LEVEL = to.Normal(0.5, 1)  # from one disaster in five years to a dozen a year
CHANGE = to.Normal(0, 1.5)  # over the century, up to a factor of 20 either way

TRENDS = {
    "constant": to.Constant(c0=LEVEL),
    "steady_decline": to.Line(origin=1900, scale=100, c0=LEVEL, c1=CHANGE),
    "sudden_decline": to.BrokenLine(
        step=True, level=LEVEL, slope0=0, slope1=0, step1=CHANGE, change1=to.Uniform(1856, 1956)
    ),
}

# Explosions in separate mines are nearly independent.
models = [to.Model(trend, to.Poisson(), name=name) for name, trend in TRENDS.items()]
