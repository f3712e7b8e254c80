"""Posterior sampling by emcee, independent of nested sampling."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy.special import ndtr

from trendodds._blas import limit_blas_threads
from trendodds._rng import make_rng
from trendodds._typing import FloatArray, Parameters
from trendodds.data.series import Series
from trendodds.errors import InputError
from trendodds.inference.correction import correct_approximation
from trendodds.inference.estimators import DRAW_COUNT, Sampler
from trendodds.inference.samples import WeightedSamples
from trendodds.inference.target import Target, build_target
from trendodds.model.model import Model

ENSEMBLE_COUNT = 4  # the walkers of an ensemble are dependent, so each ensemble counts as one chain
MIN_WALKER_COUNT = 64
STEP_INCREMENTS = (300, 300, 600, 1200, 2400, 4800)  # run in turn until the diagnostics pass
THINNING = 5
BURN_IN_STAGE_STEPS = 40
MAX_R_HAT = 1.01
MIN_EFFECTIVE_SAMPLE_SIZE = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Chains:
    """Posterior draws from emcee.

    Attributes
    ----------
    model : Model
        The bound model.
    draws : dict of ndarray of shape (draw_count,)
        Equally weighted draws of every parameter.
    diagnostics : pandas.DataFrame
        ArviZ's r_hat and effective_size of each sampled parameter.
    step_count : int
        Number of steps after the burn-in.
    """

    model: Model
    draws: Parameters
    diagnostics: pd.DataFrame
    step_count: int

    @property
    def converged(self) -> bool:
        """Whether every R-hat is at most 1.01, and every effective sample size at least 1,000."""
        return _has_converged(self.diagnostics)

    @property
    def log_evidence(self) -> NoReturn:
        """Raise an error that explains why MCMC gives no evidence."""
        raise InputError(
            "emcee gives no evidence: it only uses ratios of the posterior, in which the evidence cancels. "
            "Use trendodds.fit or trendodds.compare for that."
        )

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT converged"
        return f"emcee on '{self.model.name}': {state} after {self.step_count} steps\n{self.diagnostics.round(3)}"


def run_emcee(model: Model, series: Series, seed: int) -> Chains:
    """Sample the posterior of a bound model, starting from its prior."""
    rng = make_rng(seed, model.name, "emcee")
    with limit_blas_threads():
        target = build_target(model, series)
        points, diagnostics, step_count = np.empty((1, 0)), pd.DataFrame(columns=["r_hat", "effective_size"]), 0
        if target.dimension_count:
            ensembles = [_run_burn_in(target, rng) for _ in range(ENSEMBLE_COUNT)]
            for increment in STEP_INCREMENTS:
                step_count += increment
                for ensemble in ensembles:
                    ensemble.run_mcmc(None, increment // THINNING, thin_by=THINNING, skip_initial_state_check=True)
                discard = step_count // THINNING // 3
                chains = np.array([ensemble.get_chain(discard=discard).swapaxes(0, 1) for ensemble in ensembles])
                points = chains.reshape(-1, target.dimension_count)
                diagnostics = _compute_diagnostics(target.parameter_names, chains)
                if _has_converged(diagnostics):
                    break
        if model.count_term:
            samples = WeightedSamples(ndtr(rng.permutation(points)), np.zeros(len(points)), 0.0)
            draws = correct_approximation(target, samples, Sampler.target_error, rng).draws
        else:
            draws, _ = target.complete_draws(ndtr(points), rng.choice(len(points), DRAW_COUNT), rng)
    return Chains(model, draws, diagnostics, step_count)


def _run_burn_in(target: Target, rng: np.random.Generator) -> Any:
    """Return a burnt-in ensemble. It moves on the probit of the unit cube, where the prior is standard normal."""
    import emcee  # slow to import

    def compute_log_posterior(points: FloatArray) -> FloatArray:
        return target.compute_log_likelihood(ndtr(points)) - (points**2).sum(axis=1) / 2

    dimension_count = target.dimension_count
    walker_count = max(MIN_WALKER_COUNT, 4 * dimension_count)
    moves = [
        (emcee.moves.DEMove(), 0.45),
        (emcee.moves.DEMove(gamma0=1.0), 0.1),  # a full difference jumps between modes
        (emcee.moves.StretchMove(), 0.2),
        (emcee.moves.GaussianMove(0.25, mode="random", factor=4.0), 0.25),  # along one axis, as the degeneracies run
    ]
    ensemble = emcee.EnsembleSampler(walker_count, dimension_count, compute_log_posterior, moves=moves, vectorize=True)
    candidates = rng.standard_normal((64 * walker_count, dimension_count))
    random_state = np.random.RandomState(rng.integers(2**32)).get_state()
    best_candidates = candidates[np.argsort(-compute_log_posterior(candidates))[:walker_count]]
    state = emcee.State(best_candidates, random_state=random_state)
    for _ in range(3 + dimension_count):
        with np.errstate(invalid="ignore"):  # a walker may start where the likelihood is zero
            state = ensemble.run_mcmc(state, BURN_IN_STAGE_STEPS, store=False, skip_initial_state_check=True)
        # A walker far below the others would not rejoin them, so it restarts beside one of them.
        is_stuck = state.log_prob < state.log_prob.max() - 12 - 2 * dimension_count
        donors = rng.choice(np.flatnonzero(~is_stuck), is_stuck.sum())
        state.coords[is_stuck] = state.coords[donors] + 1e-7 * rng.standard_normal((len(donors), dimension_count))
        state = emcee.State(state.coords, random_state=state.random_state)
    ensemble.run_mcmc(state, BURN_IN_STAGE_STEPS, store=False, skip_initial_state_check=True)
    return ensemble


def _compute_diagnostics(names: tuple[str, ...], chains: FloatArray) -> pd.DataFrame:
    """Diagnose an array of shape (ensemble_count, walker_count, step_count, dimension_count)."""
    import arviz  # slow to import

    rows = []
    for values in np.moveaxis(chains, -1, 0):
        # Split R-hat compares the halves of a chain, which must be early and late steps for a drift to show.
        # The effective sample size needs each walker's sequence in one piece, for its autocorrelation.
        by_step, by_walker = values.swapaxes(1, 2).reshape(ENSEMBLE_COUNT, -1), values.reshape(ENSEMBLE_COUNT, -1)
        rows.append({"r_hat": float(arviz.rhat(by_step)), "effective_size": float(arviz.ess(by_walker))})
    return pd.DataFrame(rows, index=names)


def _has_converged(diagnostics: pd.DataFrame) -> bool:
    passes = (diagnostics["r_hat"] <= MAX_R_HAT) & (diagnostics["effective_size"] >= MIN_EFFECTIVE_SAMPLE_SIZE)
    return bool(passes.all())
