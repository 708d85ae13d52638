"""Loops that numba compiles on first use."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, with the machine code kept for the next run if there is anywhere to keep it."""

    def decorate(function: Function) -> Function:
        try:
            result: Any = numba.njit(cache=True, **options)(function)
        except RuntimeError:  # Both the install and the home folder are read-only, as in a container.
            result = numba.njit(**options)(function)
        jitted: Function = result
        return jitted

    return decorate
