"""What this package is told about a model: numbers, and the runtime parts that use them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Tables:
    #: Each becomes the macro ERBF_<NAME>.
    constants: Mapping[str, int]
    #: Each becomes the constant erbf_<name> in flash, with the array's own shape and element type.
    #: Those named fixed_* serve only a build that does not learn.
    arrays: Mapping[str, NDArray[Any]]
    #: Names of files in runtime/, in the order that they are needed. A part's state, if it has any, is the
    #: file of the same name in runtime/state/.
    parts: tuple[str, ...]
    labels: tuple[str, ...]
    channels: tuple[str, ...]
    rate: float | None
    #: The whole model file, which firmware serves to a host that has none.
    model_file: bytes

    @property
    def array_bytes(self) -> int:
        """The flash that the arrays take, in the build that learns if there is one."""
        learns = self.constants["can_learn"]
        return sum(v.nbytes for name, v in self.arrays.items() if not (learns and name.startswith("fixed_")))
