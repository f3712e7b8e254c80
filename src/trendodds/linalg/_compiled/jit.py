"""Compilation by numba, with an optional on-disk cache."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """numba invalidates a cache only when the kernel's own file changes, so the key also covers the inlined files."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return *super()._index_key(signature, codegen), _hash_sources()

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk only costs a recompilation
            super().save_overload(signature, compiled)


@cache
def _hash_sources() -> str:
    return sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))).hexdigest()


def compile_helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, and into which it is inlined."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


def compile_kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call. With NUMBA_DISABLE_JIT=1 it runs as plain Python."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # no cache directory is writable
        dispatcher._cache = _KernelCache(function)
    return dispatcher
