"""The answers to the lessons' exercises. Try them before you read on.

`check("1a", value)` confirms an answer or gives a hint, and `solution("1a")` prints a worked one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import cleandoc

import numpy as np

import trendodds as to


@dataclass(frozen=True)
class Exercise:
    expected: Callable[[], object]  # from mathematics or plain NumPy, never from the fit that is being taught
    tolerance: float
    hint: str
    moral: str
    code: str  # sets `answer`, given only `np` and `to`
    arguments: tuple = ()  # where the answer is a function: what to try it on

    def accepts(self, answer):
        expected = self.expected()
        if isinstance(expected, str):
            return isinstance(answer, str) and answer.strip().lower() == expected
        try:
            answer = np.squeeze(np.asarray(answer, dtype=float))
        except TypeError, ValueError:
            return False
        return answer.shape == np.shape(expected) and bool(np.all(abs(answer - expected) <= self.tolerance))


def check(name, answer):
    """Say whether an answer is right. An answer that is still `...` counts as unanswered."""
    exercise = _get_exercise(name)
    if exercise.arguments and callable(answer):
        answer = answer(*exercise.arguments)
    if answer is ... or answer is None:
        print(f"{name}: not answered yet.")
    elif exercise.accepts(answer):
        print(f"{name}: right. {exercise.moral}")
    else:
        print(f"{name}: not quite. {exercise.hint}")


def solution(name):
    """Print code that answers an exercise."""
    print(cleandoc(_get_exercise(name).code))


def _get_exercise(name):
    if name not in EXERCISES:
        raise ValueError(f"There is no exercise {name!r}. Choose from {', '.join(EXERCISES)}.")
    return EXERCISES[name]


def _build_design(time, degree, season):
    waves = [np.cos(2 * np.pi * time), np.sin(2 * np.pi * time)] if season else []
    return np.column_stack([np.vander((time - 1990) / 30, degree + 1), *waves])


def _fit_coefficients(series, degree, season):
    return np.linalg.lstsq(_build_design(series.time, degree, season), series.value)[0]


def _compute_validation_rmse(record, degree, season):
    train, held = to.load(record).between(end=2000), to.load(record).between(2001, 2010)
    predicted = _build_design(held.time, degree, season) @ _fit_coefficients(train, degree, season)
    return np.sqrt(np.mean((held.value - predicted) ** 2))


def _choose_degree(record):
    errors = [_compute_validation_rmse(record, degree, season=True) for degree in (1, 2, 3, 4)]
    return ("line", "quadratic", "cubic", "quartic")[np.argmin(errors)]


def _compute_amplitude(record):
    return np.hypot(*_fit_coefficients(to.load(record).between(end=2025), 2, season=True)[-2:])


def _fit_slope(x, y):
    return np.cov(x, y)[0, 1] / np.var(x, ddof=1)


def _fit_lapse_rate():
    height = np.linspace(0, 30, 25)
    return _fit_slope(height, -6.5 * np.minimum(height, 11) + np.maximum(height - 20, 0))


def _fit_pause_slope():
    years = to.load("global_temperature").between(1998, 2012)
    return 10 * _fit_slope(years.time, years.value)


EXERCISES = {
    "1a": Exercise(
        lambda: _compute_validation_rmse("mauna_loa", 2, season=False),
        0.05,
        "Keep both cut-off years, and read the quadratic's row of the column validation_rmse.",
        "Without the season, the error nearly triples.",
        """
        without = to.validate("mauna_loa", train_until=2000, validate_until=2010, harmonics=0)
        answer = without.table().loc["quadratic", "validation_rmse"]
        """,
    ),
    "1b": Exercise(
        lambda: 2 * _compute_amplitude("barrow"),
        0.35,
        'Load "barrow" and pass harmonics=1. The swing runs from low to high, so it is twice the amplitude.',
        "At the South Pole it is about 1 ppm.",
        'answer = to.least_squares("barrow", "quadratic", harmonics=1).swing.size',
    ),
    "1c": Exercise(
        lambda: _choose_degree("south_pole"),
        0,
        'Validate "south_pole" with train_until=2000 and validate_until=2010. Give a name, like "line".',
        "The same planet has another winner: one decade is a noisy judge.",
        'answer = to.validate("south_pole", train_until=2000, validate_until=2010).chosen',
    ),
    "2a": Exercise(
        lambda: 1 / np.sqrt(26),
        0.005,
        "At its centre, the height of a Normal density is inversely proportional to its width.",
        "Both models can fit that reading perfectly, and the bolder one wins by 5 to 1.",
        """
        from scipy.stats import norm

        answer = norm.pdf(0, 0, np.hypot(0.2, 1)) / norm.pdf(0, 0, 0.2)
        """,
    ),
    "2b": Exercise(
        lambda: np.sqrt(0.5**2 - 0.2**2),
        0.015,
        "A Normal density at d is greatest when its whole variance, σ² + w², equals d².",
        "Even this prior, chosen with hindsight, wins by only about 5 to 1.",
        """
        from scipy.stats import norm

        grid = np.linspace(0, 2, 2001)
        answer = grid[norm.pdf(0.5, 0, np.hypot(0.2, grid)).argmax()]
        """,
    ),
    "2c": Exercise(
        lambda: 1200 * np.log(10),
        70,
        "After k steps, exp(−k / 200) of the prior is left.",
        "The work grows only with the logarithm of the shrinkage.",
        "answer = -200 * np.log(1e-6)",
    ),
    "2d": Exercise(
        lambda: np.log(100),
        0.25,
        "The prior's density under the peak is now 100 times lower. Give the fall as a positive number.",
        "The evidence fell a hundredfold, and the posterior did not move.",
        """
        readings = np.random.default_rng(3).normal(0.5, 0.2, 10)

        def log_likelihood(bias, scatter):
            return np.sum(-0.5 * ((readings - bias) / scatter) ** 2 - np.log(scatter * np.sqrt(2 * np.pi)))

        model = to.Likelihood(log_likelihood, bias=to.Uniform(-2, 2), scatter=to.Uniform(0.05, 2))
        narrow, wide = to.fit(None, model), to.fit(None, model.with_priors(bias=to.Uniform(-200, 200)))
        answer = narrow.log_evidence - wide.log_evidence
        """,
    ),
    "3a": Exercise(
        _fit_lapse_rate,
        0.15,
        "Use `sounding` in place of `low`. With to.Line(origin=0), the slope is the parameter c1.",
        "It is the best line, and it is true at almost no height.",
        """
        height = np.linspace(0, 30, 25)  # the lesson's sounding
        air = np.interp(height, [0, 11, 20, 32], [15, -56.5, -56.5, -44.5])
        sounding = to.Series(height, air + np.random.default_rng(0).normal(0, 2, 25), calendar=False)

        answer = to.least_squares(sounding, to.Line(origin=0)).parameters["c1"]
        """,
    ),
    "3b": Exercise(
        lambda: _compute_amplitude("mauna_loa"),
        0.05,
        "A² = a² + b², from the fit that has both waves.",
        "From low to high, the season swings by twice that.",
        """
        both = to.least_squares("mauna_loa", to.Quadratic() + to.Harmonics(1)).parameters
        answer = np.hypot(both["cos1"], both["sin1"])
        """,
    ),
    "3c": Exercise(
        lambda: 3 * (4 / 2**2) / (4 / 2**2 + 1 / 1**2),
        0.02,
        "Average the data's mean and the prior's, with the weights n / σ² and 1 / w².",
        "The data and the prior weigh the same here, so the estimate lies halfway.",
        """
        four = to.Series([1, 2, 3, 4], [2, 4, 1, 5], calendar=False)
        level = to.Model(to.Constant(c0=to.Normal(0, 1)), to.White(sigma=2))
        answer = to.map_fit(four, level).parameters["c0"]
        """,
    ),
    "4a": Exercise(
        lambda: 80 * np.tanh(1 / 10),
        0.3,
        "ρ is about 0.82. Put it into n (1 − ρ) / (1 + ρ).",
        "With a tenth of the observations, the error bars should be about three times wider.",
        """
        rho = np.exp(-1 / 5)
        answer = 80 * (1 - rho) / (1 + rho)
        """,
    ),
    "4b": Exercise(
        lambda: 0.05,
        0.035,
        "Simulate 400 records from `white`, each with its own seed, and give a share, not a percentage.",
        "The test keeps its promise when its assumption holds.",
        """
        from scipy.stats import linregress

        white, years = to.Model(noise=to.White(sigma=1)), np.arange(1950, 2030) + 0.5
        values = [white.simulate(years, seed=seed).value for seed in range(400)]
        answer = np.mean([linregress(years, each).pvalue < 0.05 for each in values])
        """,
    ),
    "4c": Exercise(
        lambda: 2.0,
        0.15,
        "Variances add, and standard deviations do not.",
        "That is why an honest forecast fans out, however long the record.",
        "answer = np.sqrt(25 * 0.4**2)",
    ),
    "5a": Exercise(
        _fit_pause_slope,
        0.005,
        "Fit to.Line(origin=2000) by least squares. Its c1 is per year.",
        "That is slower than the long-run 0.2 °C a decade, and it is still warming.",
        """
        claimed = to.load("global_temperature").between(1998, 2012)
        answer = 10 * to.least_squares(claimed, to.Line(origin=2000)).parameters["c1"]
        """,
    ),
    "5b": Exercise(
        lambda: np.ceil(np.cbrt(12 * (0.1 / 0.002) ** 2)),
        1,
        "0.02 °C a decade is 0.002 °C a year. Try n = 2, 3, 4 and so on.",
        "Climate is measured over about 30 years for good reason, and correlated noise needs longer still.",
        "answer = next(n for n in range(2, 100) if 0.1 * np.sqrt(12 / (n**3 - n)) < 0.002)",
    ),
    "5c": Exercise(
        lambda: 1 / (1 + np.exp(0.65)),
        0.01,
        "The odds are the exponential of the difference, and a probability is odds / (1 + odds).",
        "Those data neither favoured a stop nor ruled it out.",
        """
        odds = np.exp(76.89 - 77.54)
        answer = odds / (1 + odds)
        """,
    ),
    "6a": Exercise(
        lambda: 2005 + 10 * np.log2(65 / 10),
        0.15,
        "The excess over the floor of 15 must fall from 65 to 10, and it halves every 10 years from 2005.",
        "A 90% interval should hold the truth for nine lakes in ten.",
        """
        grid = np.arange(2005, 2100, 0.01)
        answer = grid[15 + 65 * 0.5 ** ((grid - 2005) / 10) <= 25][0]
        """,
    ),
    "6b": Exercise(
        lambda: np.array([60, 30, 20, 15]),
        1e-6,
        "The age is t − 2005. The curve should be at half of `start` after one time scale.",
        "Now wrap it in to.Function, and see whether the data can tell it from flushing.",
        """
        def slowing(t, start, time_scale):
            return start / (1 + (t - 2005) / time_scale)

        answer = slowing
        """,
        arguments=(np.array([2005.0, 2013, 2021, 2029]), 60, 8),
    ),
    "6c": Exercise(
        lambda: -np.log(21),
        0.15,
        "Return scipy.stats.binom.logpmf(7, 20, share), which includes the binomial coefficient.",
        "It is ln(1/21): under a uniform prior, every count from 0 to 20 is equally likely.",
        """
        from scipy.stats import binom

        blooms = to.Likelihood(lambda share: binom.logpmf(7, 20, share), share=to.Uniform(0, 1))
        answer = to.fit(None, blooms).log_evidence
        """,
    ),
    "7a": Exercise(
        lambda: np.log(2) / 0.06,
        1.2,
        "Divide ln 2 by the growth rate over the level, both taken in one year.",
        "The series was simulated to grow by 6% a year.",
        """
        years = np.arange(1970, 2020)  # the lesson's series
        sales = np.exp(0.06 * (years - 1970) + np.random.default_rng(0).normal(0, 0.1, 50))
        result = to.compare((years, sales), ["line"])
        answer = np.log(2) * result.value(2000, "trend").median / result.growth(2000).median
        """,
    ),
    "7b": Exercise(
        lambda: np.exp(-0.9),
        0.01,
        "A Poisson count with the mean μ is zero with the probability exp(−μ).",
        "Four years in ten are then empty, and a normal distribution cannot say so.",
        """
        from scipy.stats import poisson

        answer = poisson.pmf(0, 0.9)
        """,
    ),
    "8a": Exercise(
        lambda: 0.2173 + 0.2240 * 0.7760 + 0.2824 * 0.0648,
        0.01,
        "Add up fraction × exp(−100 / time) over the study file's SINKS.",
        "That is why CO₂ falls only slowly after emissions end.",
        """
        sinks = [(0.2173, np.inf), (0.2240, 394.4), (0.2824, 36.54), (0.2763, 4.304)]
        answer = sum(fraction * np.exp(-100 / time) for fraction, time in sinks)
        """,
    ),
    "8b": Exercise(
        lambda: np.sqrt(0.8 + 0.2 / 3),
        0.01,
        "Only the variance that is each station's own is divided by 3.",
        "Independent stations would give 0.58, so treating them as such overstates the precision.",
        "answer = np.sqrt((3 * 1 + 6 * 0.8) / 9)",
    ),
}
