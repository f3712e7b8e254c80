"""The registered terms, by their tags in saved results and by their names in model specifications."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from trendodds.errors import make_unknown_name_error
from trendodds.terms.base import Term

CLASSES_BY_TAG: dict[str, type[Term]] = {}
_TAGS_BY_CLASS: dict[type[Term], str] = {}
_FACTORIES_BY_NAME: dict[str, partial[Term]] = {}


def register_term[TermClass: type[Term]](
    tag: str, names: Mapping[str, Mapping[str, Any]] | None = None
) -> Callable[[TermClass], TermClass]:
    """Make a decorator that lets a term class be saved, reopened and requested by name.

    Parameters
    ----------
    tag : str
        Identifier in saved results. It never changes.
    names : dict, optional
        Constructor arguments for each name by which users request the term. In a name that ends in "_N", the
        number is the first positional argument. By default the only name is `tag`.

    Returns
    -------
    callable
        The class decorator.
    """

    def register(term_class: TermClass) -> TermClass:
        CLASSES_BY_TAG[tag], _TAGS_BY_CLASS[term_class] = term_class, tag
        for name, arguments in ({tag: {}} if names is None else names).items():
            _FACTORIES_BY_NAME[name] = partial(term_class, **arguments)
        return term_class

    return register


def get_tag(term: Term) -> str | None:
    """Return the tag of the term's exact class, or None for user code."""
    return _TAGS_BY_CLASS.get(type(term))


def list_term_names(base_class: type) -> list[str]:
    """List the names of the registered subclasses of `base_class`."""
    return [name for name, factory in _FACTORIES_BY_NAME.items() if issubclass(factory.func, base_class)]  # type: ignore[arg-type]


def make_named_term(name: str, choices: list[str], kind: str) -> Term:
    """Construct the term that `name` denotes, with default priors. `choices` and `kind` describe what is allowed."""
    numbered = re.fullmatch(r"(\w+)_(\d+)", name)
    if numbered and f"{numbered[1]}_N" in choices:
        return _FACTORIES_BY_NAME[f"{numbered[1]}_N"](int(numbered[2]))
    if name not in choices:
        raise make_unknown_name_error(kind, name, choices)
    return _FACTORIES_BY_NAME[name]()
