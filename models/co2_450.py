"""When does CO2 reach 450 ppm? Five trends, with priors from the carbon cycle, not scaled from the record.

What is known of the carbon cycle was partly learnt from these records, so the priors are kept wide. They
suit any of the three bundled CO2 records.

    trendodds compare mauna_loa --study models/co2_450.py --threshold 450 --horizon 50
"""

import trendodds as to

# Powers of decades since 1990.
POWERS = [
    to.Normal(350, 50),  # ice cores give 280 ppm before industry, and a quarter more had been added
    to.Normal(15, 10),  # about 7 GtC a year was emitted, half stays in the air, and 2.12 GtC make 1 ppm
    to.Normal(0, 3),  # emissions that change by 2% a year bend the curve by about 1.5 ppm
    to.Normal(0, 0.5),  # the same growth, one order further on, gives about 0.1; allow several times that
]

GROWTH = {
    "baseline": to.Normal(280, 30),  # the ice cores' level, loosened because growth has not been steady
    "amplitude": to.Normal(70, 40),  # the excess over it in 1990
    "rate": to.LogUniform(0.005, 0.05),  # like an economy, the excess doubles in 14 to 140 years
}

# Northern forests move the air by about 1 ppm at the South Pole and by up to 10 ppm in the Arctic.
SEASON = to.Harmonics(3, each=to.Normal(0, 4))

NOISE = (
    to.White(sigma=to.LogUniform(0.02, 2))  # from the instrument's precision to a month of odd winds
    + to.AR1(ar_sd=to.LogUniform(0.05, 3), ar_time=to.LogUniform(0.1, 10))  # weather and El Niño pass
    + to.RandomWalk(walk=to.LogUniform(0.05, 2))  # a year's surplus of about 1 GtC stays in the air
)


def make_polynomial(degree):
    return to.Polynomial(degree, origin=1990, scale=10, **{f"c{k}": POWERS[k] for k in range(degree + 1)})


TRENDS = {
    "line": make_polynomial(1),
    "quadratic": make_polynomial(2),
    "cubic": make_polynomial(3),
    "exponential": to.Exponential(origin=1990, **GROWTH),
    # "The rise is over": at some time between the first climate treaty and the pandemic.
    "exponential_stop": to.ExponentialStop(origin=1990, stop=to.Uniform(1992, 2020), **GROWTH),
}

models = [to.Model(trend + SEASON, NOISE, name=name) for name, trend in TRENDS.items()]
