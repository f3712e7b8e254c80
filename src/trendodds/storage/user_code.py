"""Reattachment of a user's code to a reopened fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trendodds.comparison.candidates import get_model_name
from trendodds.errors import InputError, MissingUserCodeError
from trendodds.inference.fit import Fit
from trendodds.model.model import Model
from trendodds.storage.models import encode_term
from trendodds.storage.placeholders import UserTermPlaceholder
from trendodds.terms.base import Sum, Term
from trendodds.terms.registry import get_tag

VERIFIED_DRAW_COUNT = 8
TOLERANCE = 1e-3  # nats

type Definition = Model | Term | Sum


def attach_user_code(fit: Fit, definitions: Sequence[Definition]) -> Fit:
    """Replace placeholders by the supplied terms that reproduce the saved log likelihoods.

    A supplied model with the name of the fit must have the saved definition, whether or not it has user code.
    """
    same_name = [definition for definition in definitions if get_model_name(definition) == fit.name]
    for definition in [] if fit.series.member_names else same_name:  # a joint model has rearranged the terms
        _check_same_definition(fit.model, definition)
    if not definitions or not any(isinstance(term, UserTermPlaceholder) for term in fit.model.terms):
        return fit
    for definition in [*same_name, *definitions]:
        model = _replace_placeholders(fit.model, [term for term in definition.terms if get_tag(term) is None])
        if model is not None:
            log_likelihoods = model.log_likelihood(fit.series, **fit.get_first_draws(VERIFIED_DRAW_COUNT))
            if np.allclose(log_likelihoods, fit.log_likelihoods[:VERIFIED_DRAW_COUNT], atol=TOLERANCE):
                return replace(fit, model=model)
    raise MissingUserCodeError(
        f"No model supplied through `models` reproduces the log likelihoods saved for '{fit.name}'. "
        "Supply the code as it was when the result was computed, or run compare again."
    )


def _replace_placeholders(model: Model, user_terms: list[Term]) -> Model | None:
    """Return the model with the user's terms, or None if their parameters do not match."""
    placeholders = [term for term in model.terms if isinstance(term, UserTermPlaceholder)]
    if any(term.membership for term in placeholders):  # each series has a copy
        by_name = {term.name: term for term in user_terms}
        user_terms = [by_name[term.name] for term in placeholders if term.name in by_name]
    if [set(term.parameters) for term in placeholders] != [set(term.parameters) for term in user_terms]:
        return None
    replacements: dict[Term, Term] = {}
    for placeholder, term in zip(placeholders, user_terms, strict=True):
        priors = {name: prior for name, prior in placeholder.priors.items() if prior}
        term = term.with_membership(placeholder.membership)
        replacements[placeholder] = term.with_binding(placeholder.record, priors, placeholder.data_dependent_parameters)
    return model.with_terms(replacements.get(term, term) for term in model.terms)


def _check_same_definition(saved: Model, supplied: Definition) -> None:
    """Compare the terms in order. A bare curve has fewer, since `compare` added the season and the noise."""
    is_same = True
    if isinstance(supplied, Model):
        options = [(model.transform, model.error_bars, len(model.terms)) for model in (saved, supplied)]
        is_same = options[0] == options[1]
    for saved_term, supplied_term in zip(saved.terms, supplied.terms, strict=False):
        before, after = encode_term(saved_term), encode_term(supplied_term.bind(saved_term.record))
        for stored in before, after:
            stored.settings.pop("lag", None)  # the times of a covariate include it, and format 1 does not record it
        is_same &= (before.tag, before.settings, set(before.priors)) == (after.tag, after.settings, set(after.priors))
        # A default prior is the same choice on both sides, even where compare has tilted it.
        defaults = set(before.data_dependent) & set(after.data_dependent)
        is_same &= all(prior == after.priors.get(name) for name, prior in before.priors.items() if name not in defaults)
    if not is_same:
        raise InputError(
            f"The model '{saved.name}' in `models` differs from the saved model of that name in its terms, priors or "
            "covariate values. Supply it as it was saved, or run compare again with the new model.",
            "model_mismatch",
        )
