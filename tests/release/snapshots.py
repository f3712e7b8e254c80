"""Snapshots of the released behaviour, computed through the public API only.

The files beside this one were written by running it on release 0.1.0, and are never written again:

    PYTHONPATH=CHECKOUT/src python tests/release/snapshots.py CHECKOUT
"""

import contextlib
import inspect
import io
import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats

import trendodds as to

DIRECTORY = Path(__file__).parent
FIXTURE_DRAW_COUNT = 32
# The upgrade step of the changelog.
DEFAULTS_OF_0_1_0 = {
    "models": "constant,line,quadratic,cubic,quartic,exponential,saturating,exponential_stop,drifting_slope",
    "transform": "identity",
    "robust": False,
    "bounds": "none",
}
THRESHOLD = 15.0
DEFINITIONS = ("annual-mean", "trend", "first-touch", "last-below", "running-mean")


def make_series(count=72, step=1 / 12):
    """A line of slope 0.5 from 10 in 2000, with a sine of amplitude 0.3, white noise and error bars."""
    rng = np.random.default_rng(0)
    time = 2000 + (np.arange(count) + 0.5) * step
    value = 10 + 0.5 * (time - 2000) + 0.3 * np.sin(2 * np.pi * time) + rng.normal(0, 0.1, count)
    labels = {"name": "level", "unit": "cm", "baseline": "1990-1999", "source": "simulated", "vintage": "first"}
    return to.Series(time, value, rng.uniform(0.03, 0.06, count), credit="none", notes=("A note.",), **labels)


class SquareRoot(to.Curve):
    formula = "level + gain·√x"

    def default_priors(self, record):
        return {"level": to.Normal(record.mean, 2 * record.whole_sd), "gain": to.Normal(0, 4 * record.sd)}

    def design(self, t, theta):
        return 0, {"level": 1, "gain": np.sqrt((t - self.record.start) / self.record.span)}


class Laplace(to.Independent):
    def default_priors(self, record):
        return {"width": to.LogUniform(0.01 * record.sd, record.sd)}

    def log_density(self, series, residuals, theta):
        return stats.laplace.logpdf(residuals, scale=theta["width"]).sum(axis=0)

    def simulate(self, error, theta, rng):
        return rng.laplace(0, theta["width"], error.shape)


def make_built_in_models():
    """Every built-in term and every kind of prior, with non-default settings."""
    white, size, time_scale = to.White(), to.LogUniform(0.05, 1), to.LogUniform(0.2, 3)
    index_time = np.arange(1998, 2030, 0.25)
    index = to.Covariate("index", (index_time, np.cos(index_time)), prior=to.Normal(0, 2), lag=0.5, trend=False)
    growth = {"origin": 2003, "baseline": to.Normal(5, 9), "amplitude": to.Normal(0, 9)}
    parts = {
        "constant": (to.Constant(c0=to.Uniform(5, 20)), white + to.RandomWalk(walk=size)),
        "line": (to.Line(origin=2001, scale=2, c1=1.0) + index, to.White(sigma=stats.halfnorm(0, 1))),
        "quadratic": (to.Quadratic(origin=2002) + to.Harmonics(2, 0.5, each=to.Normal(0, 1)), white + to.AR1()),
        "cubic": (to.Cubic(scale=3) + to.GrowingHarmonics(1, 1.0, growth=to.Uniform(-0.1, 0.1)), to.ErrorBars()),
        "quartic": (to.Quartic() + to.Harmonics(1), white + to.AR1(ar_time=0.3) + to.AR1(ar_time=2)),
        "polynomial": (to.Polynomial(6), white + to.Matern(0.5, gp_time=time_scale)),
        "exponential": (to.Exponential(**growth), white + to.Matern(2.5, gp_sd=size)),
        "saturating": (to.Saturating(**growth), white + to.SlopeWalk(slope_walk=size)),
        "stop": (to.ExponentialStop(stop=to.Uniform(2004, 2012)), white + to.SquaredExponential(gp_time=time_scale)),
        "logistic": (to.Logistic(rate=0.4), to.StudentT(nu=4)),
        "broken": (to.BrokenLine(2, step=True, slope0=0.5), white),
    }
    models = [to.Model(curve, noise, name=name) for name, (curve, noise) in parts.items()]
    return [*models, to.Model(to.Line(), name="log", log=True, error_bars=False), to.Model(noise=white + to.Matern())]


def make_user_models():
    ramp = to.Function(lambda t, a, b: a + b * (t - 2000), a=to.Normal(10, 2), b=to.Uniform(0, 1))
    gaussian = to.Likelihood(lambda residuals, s: stats.norm.logpdf(residuals, 0, s).sum(), s=to.Uniform(0.1, 1))
    return [
        to.Model(ramp, to.White(), name="function"),
        to.Model(SquareRoot(), to.White() + to.AR1(), name="curve_subclass"),
        to.Model(to.Line(), Laplace(), name="noise_subclass"),
        to.Model(to.Line(), gaussian, name="likelihood"),
    ]


def make_coin_model():
    return to.Likelihood(lambda p: 7 * np.log(p) + 3 * np.log(1 - p), p=to.Uniform(0, 1))


def describe_signature(function):
    """Each named parameter's name, whether it is positional, and the repr of its default."""
    variadic = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
    return [
        [each.name, each.kind is not each.KEYWORD_ONLY, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
        if each.kind not in variadic
    ]


def make_public_objects():
    """An instance of each class that the manual uses."""
    series = make_series(30, 1.0)
    result = to.compare(series, "line:white")
    point_fit = to.least_squares(make_series(), "line", harmonics=1)
    return {
        "Series": series,
        "Comparison": result,
        "Verdict": result.verdict,
        "Fit": result.best,
        "Convergence": result.best.convergence,
        "Model": result.best.model,
        "Curve": to.Model(SquareRoot()).bind(series).curves[0],
        "record": result.best.model.curves[0].record,
        "Crossing": result.crossing(30),
        "Distribution": result.growth(),
        "PointFit": point_fit,
        "Swing": point_fit.swing,
        "Chains": to.mcmc(series, to.Model(to.Line(), to.White(sigma=0.1))),
        "Backtest": to.backtest(series, "line:white", origins=[2020], rises=[1]),
        "Validation": to.validate(series, "line"),
        "Sensitivity": to.sensitivity(series, to.Model(to.Line(), to.White()), threshold=30),
    }


def describe_interface(checkout):
    """The exported names, and each member that the manual, the notebooks or the study files show."""
    paths = [checkout / "README.md", *checkout.glob("docs/*.md"), *checkout.glob("models/*.py")]
    text = "".join(
        path.read_text("utf-8") for path in [*paths, *checkout.glob("notebooks/*.py")] if path.stem != "architecture"
    )
    for path in checkout.glob("notebooks/*.ipynb"):
        text += "".join("".join(cell["source"]) for cell in json.loads(path.read_text("utf-8"))["cells"])
    documented = set(re.findall(r"(?:[.`]|def )([a-z]\w*)", text))
    functions = {name: getattr(to, name) for name in to.__all__ if name != "plot"}
    functions |= {f"plot.{name}": getattr(to.plot, name) for name in to.plot.__all__}
    del functions["InputError"], functions["Fit"], functions["Crossing"]  # users receive these and never build them
    members = {}
    for owner, instance in make_public_objects().items():
        for name in sorted(documented & set(dir(instance))):
            is_method = inspect.isfunction(inspect.getattr_static(instance, name))
            members[f"{owner}.{name}"] = describe_signature(getattr(instance, name)) if is_method else None
    for name in ("Comparison.answer", "Model.log_density", "Series.position"):
        del members[name]  # the manual uses these words for other things
    signatures = {name: describe_signature(function) for name, function in functions.items()}
    return {"names": list(to.__all__), "signatures": signatures, "members": members}


def run_command(arguments):
    from trendodds.cli import main

    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        main([*arguments.split(), "--json"])
    return json.loads(output.getvalue())


def list_key_paths(value, prefix=""):
    """The path of each JSON key. Keys that are data, such as years and model names, are omitted."""
    if isinstance(value, list):
        return {path for item in value for path in list_key_paths(item, prefix)}
    if not isinstance(value, dict) or prefix.endswith(("_by_year.", "_by_model.", "probabilities.")):
        return set()
    return {path for key, item in value.items() for path in (prefix + key, *list_key_paths(item, f"{prefix}{key}."))}


def describe_json_keys(long_table):
    long_table.write_text(
        "site,year,value\n" + "".join(f"{s},{y},{y + y % 3}\n" for s in "ab" for y in range(1990, 2010))
    )
    line = "global_temperature --from 1970 --models line:white --jobs 1"
    commands = {
        "compare": "compare --from 2020 --models line:white --jobs 1 --at 2024 --average 0.125",
        "compare --by": f"compare {long_table} --by site --models line:white --threshold 2020 --jobs 1",
        "backtest": f"backtest {line} --origins 2000",
        "validate": "validate --threshold 450",
        "sensitivity": f"sensitivity {line} --threshold 1.5",
        "crosscheck": f"crosscheck {line}",
        "inspect": "inspect",
        "data list": "data list",
    }
    return {name: sorted(list_key_paths(run_command(arguments))) for name, arguments in commands.items()}


def summarize_result(result, threshold, definitions=DEFINITIONS[:2]):
    """Each quantity as its value and its Monte Carlo standard error."""
    numbers = {name: [fit.log_evidence, fit.error] for name, fit in result.fits.items()}
    distributions = {
        name: result.crossing(threshold, name, window=3 if name == "running-mean" else None) for name in definitions
    }
    distributions |= {"growth": result.growth(over=2), "value": result.value(int(result.series.end) + 2)}
    for name, distribution in distributions.items():
        lower, median, upper = distribution.quantile([0.25, 0.5, 0.75]).tolist()
        numbers[name] = [median, (upper - lower) / 10]
    return numbers


def make_seeded_cases():
    """Functions that each compute the numbers of one case."""
    series, models = make_series(), make_built_in_models() + make_user_models()[:3]
    line, plain = to.Model(to.Line() + to.Harmonics(1)), to.Sampler("plain", live_points=50)
    weekly = {"average": "week", "seed": 2}
    cases = {model.name: lambda model=model: summarize_result(to.compare(series, model), THRESHOLD) for model in models}
    return cases | {
        "definitions": lambda: summarize_result(to.compare(series, line, seed=1), THRESHOLD, DEFINITIONS),
        "plain": lambda: summarize_result(to.compare(series, line, sampler=plain), THRESHOLD),
        "weekly": lambda: summarize_result(to.compare(make_series(1100, 1 / 365), line, **weekly), 12, DEFINITIONS[:4]),
        "mauna_loa": lambda: summarize_result(to.compare("mauna_loa", **DEFAULTS_OF_0_1_0), 450, DEFINITIONS[:1]),
    }


def save_fixture(name, result, threshold=None):
    """Save a result with only its first draws, and return what a later release must recover from it."""
    fits = [
        replace(
            fit,
            draws={name: values[:FIXTURE_DRAW_COUNT] for name, values in fit.draws.items()},
            log_likelihoods=fit.log_likelihoods[:FIXTURE_DRAW_COUNT],
        )
        for fit in result.fits.values()
    ]
    result = to.Comparison(fits, result.weights, result.season)
    if threshold is not None:
        result.crossing(threshold, "trend", horizon=8)
    to.save(result, DIRECTORY / f"format_1_{name}.nc")
    return describe_result(result, threshold)


def describe_result(result, threshold):
    description = {
        "threshold": threshold,
        "series": [len(result.series), len(result.series.observed), result.series.describe(), result.series.credit],
        "weights": dict(result.weights),
        "probabilities": dict(result.probabilities),
        "warning_count": len(result.warnings()),
        "priors": {name: fit.summary()["prior"].to_dict() for name, fit in result.fits.items()},
        "scaled": {name: fit.summary()["scaled_from_record"].to_dict() for name, fit in result.fits.items()},
    }
    if threshold is not None:
        crossing = result.crossing(threshold, "trend", horizon=8)
        description["medians"] = {name: str(each.median) for name, each in crossing.by_model.items()}
    return description


def write_snapshots(checkout):
    assert to.__version__ == "0.1.0" and Path(to.__file__).is_relative_to(checkout)
    series, daily = make_series(), make_series(1100, 1 / 365)
    snapshots = {
        "fixtures": {
            "built_in": save_fixture(
                "built_in", to.compare(series, make_built_in_models(), weights={"log": 3}), THRESHOLD
            ),
            "user_code": save_fixture("user_code", to.compare(series, make_user_models(), seed=4), THRESHOLD),
            "averaged": save_fixture("averaged", to.compare(daily, "line,drifting_slope", average="month"), 12),
            "no_data": save_fixture("no_data", to.compare(None, make_coin_model())),
        },
        "interface": describe_interface(checkout),
        "json_keys": describe_json_keys(checkout / "long.csv"),
        "seeded_results": {
            "cases": {
                case: {name: pair for name, pair in compute().items() if np.isfinite(pair).all()}
                for case, compute in make_seeded_cases().items()
            }
        },
    }
    for name, snapshot in snapshots.items():
        text = json.dumps(snapshot, indent=1, ensure_ascii=False)
        text = re.sub(r"\n {3,}(?=[^ ])", " ", text)  # one line for each entry
        (DIRECTORY / f"{name}.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    write_snapshots(Path(sys.argv[1]).resolve())
