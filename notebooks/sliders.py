"""The sliders of lesson 2. The noise is known, so every evidence has a closed form and takes no sampling."""

import matplotlib.pyplot as plt
import numpy as np

DEGREES = range(9)
RANGES = {
    "prior_width": [0.1, 0.3, 1, 3, 10, 30, 100],
    "noise_sd": [0.03, 0.1, 0.3, 1, 3],
    "point_count": [5, 10, 20, 30, 50, 100, 200],
    "degree": list(DEGREES),
}


def simulate_parabola(point_count, noise_sd):
    x = np.linspace(-1, 1, point_count)
    return x, 1 + x + 2 * x**2 + np.random.default_rng(2).normal(0, noise_sd, point_count)


def fit_polynomial(x, y, degree, prior_width, noise_sd):
    """Return the posterior mean and covariance of the coefficients, and the log evidence."""
    design = np.vander(x, degree + 1)
    covariance = np.linalg.inv(design.T @ design / noise_sd**2 + np.eye(degree + 1) / prior_width**2)
    mean = covariance @ design.T @ y / noise_sd**2
    log_likelihood = -np.sum(((y - design @ mean) / noise_sd) ** 2 + np.log(2 * np.pi * noise_sd**2)) / 2
    log_occam_factor = (np.linalg.slogdet(covariance / prior_width**2)[1] - mean @ mean / prior_width**2) / 2
    return mean, covariance, log_likelihood + log_occam_factor


def draw_razor(prior_width=3, noise_sd=0.3, point_count=30, degree=6):
    """Draw the posterior of one polynomial over the data, beside the evidence of every degree."""
    x, y = simulate_parabola(point_count, noise_sd)
    fits = [fit_polynomial(x, y, each, prior_width, noise_sd) for each in DEGREES]
    mean, covariance, log_evidence = fits[degree]
    grid = np.linspace(-1.15, 1.15, 100)
    design = np.vander(grid, degree + 1)
    curve, sd = design @ mean, np.sqrt(np.sum(design @ covariance * design, axis=1))

    figure = plt.Figure(figsize=(7.5, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(x, y, "k.")
    left.plot(grid, curve)
    left.fill_between(grid, curve - 2 * sd, curve + 2 * sd, alpha=0.25)
    left.set(xlabel="x", ylabel="y", ylim=(y.min() - 1, y.max() + 2), title=f"degree {degree}, ± 2 sd")
    log_evidences = np.array([fit[2] for fit in fits])
    right.plot(DEGREES, log_evidences, ".-")
    right.plot(degree, log_evidence, "o")
    bottom = max(log_evidences.min() - 1, min(log_evidences.max() - 25, log_evidence - 1))
    right.set(xlabel="degree", ylabel="log evidence", ylim=(bottom, log_evidences.max() + 2))
    right.set_title(f"degree {log_evidences.argmax()} wins")
    return figure


def make_sliders():
    """Return a widget that redraws `draw_razor` whenever a slider moves."""
    from IPython.display import display
    from ipywidgets import SelectionSlider, interactive

    sliders = {
        name: SelectionSlider(options=options, value=default)
        for (name, options), default in zip(RANGES.items(), draw_razor.__defaults__, strict=True)
    }
    return interactive(lambda **settings: display(draw_razor(**settings)), **sliders)
