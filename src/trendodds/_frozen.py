"""An immutable dictionary."""

from typing import Any, NoReturn


class FrozenDict[Key, Value](dict[Key, Value]):
    """A dict that rejects changes. Unlike a mapping proxy, it pickles and converts to JSON."""

    def _reject_change(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(
            "This mapping is read-only. Copy it with dict(...); to change prior weights, use result.reweighted(...)."
        )

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _reject_change

    def __reduce__(self) -> tuple[type, tuple[dict[Key, Value]]]:
        return type(self), (dict(self),)
