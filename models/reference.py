"""Sixteen models of Mauna Loa CO2 with explicit priors, whose evidences are known independently.

They are named TREND:NOISE:HARMONICS. Two lessons stand in their table. With independent noise the quartic
wins by over 100 nats and dates 450 ppm to within months; correlated noise beats it by 570 nats and prefers
the exponential and the quadratic. And the stop models put real weight on "never", because a few flat final
months can mimic a stop, and no data can speak about a future one.

    trendodds compare mauna_loa --study models/reference.py --horizon 50
"""

import trendodds as to

# Powers of decades since 1990. The level is near 350 ppm; each higher power is allowed less.
POWERS = [to.Normal(350, 50), to.Normal(0, 20), to.Normal(0, 5), to.Normal(0, 1), to.Normal(0, 0.2)]

# A pre-industrial baseline near 280 ppm, and an excess that grows by 0.1% to 10% a year.
GROWTH = {"baseline": to.Normal(280, 50), "amplitude": to.Normal(0, 100), "rate": to.LogUniform(0.001, 0.1)}

# Anything from far below the instrument's precision to far above the seasonal swing, in ppm.
AMPLITUDE = to.LogUniform(0.01, 10)


def make_polynomial(degree):
    return to.Polynomial(degree, origin=1990, scale=10, **{f"c{k}": POWERS[k] for k in range(degree + 1)})


TRENDS = {
    "line": make_polynomial(1),
    "quadratic": make_polynomial(2),
    "cubic": make_polynomial(3),
    "quartic": make_polynomial(4),
    "exponential": to.Exponential(origin=1990, **GROWTH),
    "stop_past": to.ExponentialStop(origin=1990, stop=to.Uniform(1958, 2026), **GROWTH),
    "stop_open": to.ExponentialStop(origin=1990, stop=to.Uniform(1990, 2060), **GROWTH),
}

NOISES = {"white": to.White(sigma=AMPLITUDE)}
NOISES["ar1"] = NOISES["white"] + to.AR1(ar_sd=AMPLITUDE, ar_time=to.LogUniform(0.1, 30))
NOISES["ar1+walk"] = NOISES["ar1"] + to.RandomWalk(walk=AMPLITUDE)


def make_model(trend, noise, harmonics=2):
    curve = TRENDS[trend] + to.Harmonics(harmonics, each=to.Normal(0, 3))
    return to.Model(curve, NOISES[noise], name=f"{trend}:{noise}:{harmonics}", error_bars=False)


models = [
    *(make_model(trend, noise) for noise in ("white", "ar1+walk") for trend in TRENDS if trend != "stop_open"),
    make_model("quadratic", "ar1+walk", 1),
    make_model("quadratic", "ar1+walk", 4),
    make_model("stop_open", "ar1+walk"),
    make_model("quadratic", "ar1"),
]
