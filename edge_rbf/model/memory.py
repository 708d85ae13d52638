"""A VEBF classifier's learned state as the bytes that a board keeps: the runtime's erbf_memory_t."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from edge_rbf.limits import MAX_CLASSES, MAX_DIMS, MAX_SLOTS, require, require_within
from edge_rbf.methods.neurons import MAX_COUNT, MAX_WEIGHT, Neurons
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.labels import is_label
from edge_rbf.model.projection import POINT_ONE

#: In place of the index of a trained name. A taught class is new until a recalibration of every class.
NEW_NAME, TAUGHT_NAME = 254, 255
_MAX_TRACE = 2**30
MAX_LEVEL_SHIFT = 2**25
#: The runtime's erbf_amount_line_t.
AMOUNT_LINE = np.dtype(
    [("products", "<i4"), ("squares", "<i4"), ("spread", "<i4")]
    + [(name, "<i2") for name in ("estimate", "truth", "low", "high", "count", "fresh")]
)


@dataclass(frozen=True, eq=False)
class MemoryLayout:
    dims: int
    slots: int
    own_covariances: bool
    max_classes: int
    #: Room for the names of taught classes. Trained ones stay in flash.
    name_room: int
    trained_labels: tuple[str, ...]
    #: True if it also holds the turn of a band.
    ring: bool | None = None
    #: The trained class whose level is a strength of 0. The memory then holds how far that level has shifted.
    quiet_class: int | None = None
    #: How much louder than it the other classes were in training, on average.
    usual_level: int | None = None
    #: True if it also holds a line for each class's amount.
    amounts: bool | None = None

    def __post_init__(self) -> None:
        require(1 <= self.dims <= MAX_DIMS and 0 <= self.name_room <= 4096, "size")
        require(1 <= len(self.trained_labels) <= self.max_classes <= MAX_CLASSES, "number of classes")
        require(self.max_classes <= self.slots <= MAX_SLOTS, "number of neurons")
        require(all(map(is_label, self.trained_labels)), "list of labels")
        require(0 <= (self.quiet_class or 0) < len(self.trained_labels), "quiet class")
        require(abs(self.usual_level or 0) < MAX_LEVEL_SHIFT, "usual level")

    @cached_property
    def dtype(self) -> np.dtype[np.void]:
        shapes = 1 + self.slots * self.own_covariances
        fields: list[Any] = [
            ("scatter", "<i4", (shapes, self.dims * (self.dims + 1) // 2)),
            *[("level_shift", "<i4")] * (self.quiet_class is not None),
            *[("amount_lines", AMOUNT_LINE, (self.max_classes,))] * bool(self.amounts),
            ("centre", "<i2", (self.slots, self.dims + self.dims % 2)),
            ("weight", "<u2", (shapes,)),
            ("count", "<u2", (self.slots,)),
            ("fraction", "i1", (self.slots, self.dims)),
            ("label", "u1", (self.slots,)),
            ("neurons", "u1"),
            ("classes", "u1"),
            *[("turn", "u1")] * bool(self.ring),
            ("name_index", "u1", (self.max_classes,)),
        ]
        # The names take up what would otherwise be padding.
        room = max(self.name_room, 1)
        room += -(np.dtype(fields).itemsize + room) % 4
        return np.dtype([*fields, ("names", "u1", (room,))])

    @property
    def name_bytes(self) -> int:
        return self.dtype["names"].itemsize

    def record(self, memory: bytes) -> Any:
        """The fields of `memory`, checked as a board checks them."""
        require(len(memory) == self.dtype.itemsize, "learned state")
        record = np.frombuffer(memory, self.dtype)[0]
        used, classes = int(record["neurons"]), int(record["classes"])
        require(1 <= used <= self.slots and classes <= self.max_classes, "learned state")
        require_within(record["count"][:used], 1, MAX_COUNT, "learned state", (used,))
        require(record["label"][:used] < classes, "learned state")
        require_within(record["centre"], -(2**14), 2**14 - 1, "learned state", record["centre"].shape)
        require(record["centre"][:, self.dims :] == 0, "learned state")
        scatter = record["scatter"].astype(np.int64)
        diagonal = scatter[:, np.cumsum(np.arange(1, self.dims + 1)) - 1]
        require(np.abs(scatter).max() <= _MAX_TRACE and diagonal.min() >= 0, "learned state")
        require((diagonal.sum(axis=1) <= _MAX_TRACE) & (record["weight"] < MAX_WEIGHT), "learned state")
        require(-MAX_LEVEL_SHIFT <= self.level_shift(record) < MAX_LEVEL_SHIFT, "learned state")
        indices = record["name_index"][:classes]
        require((indices >= NEW_NAME) | (indices < len(self.trained_labels)), "learned state")
        require(np.sum(indices >= NEW_NAME) <= np.sum(record["names"] == 0), "learned state")
        return record

    def labels(self, record: Any) -> tuple[str, ...]:
        taught = iter(record["names"].tobytes().split(b"\0"))
        return tuple(
            next(taught).decode("utf-8", "replace") if index >= NEW_NAME else self.trained_labels[index]
            for index in record["name_index"][: record["classes"]]
        )

    def level_shift(self, record: Any) -> int:
        return 0 if self.quiet_class is None else int(record["level_shift"])

    def neurons(self, record: Any) -> Neurons:
        used = int(record["neurons"])
        neurons = Neurons.empty(self.slots, self.dims, self.own_covariances)
        neurons.centres[:used] = (
            record["centre"][:used, : self.dims] + record["fraction"][:used] / 256
        ) / POINT_ONE
        neurons.counts[:used], neurons.labels[:used] = record["count"][:used], record["label"][:used]
        neurons.scatters[:, *np.tril_indices(self.dims)] = record["scatter"] / COST_ONE
        neurons.weights[:] = record["weight"]
        return neurons

    def pack(
        self,
        neurons: Neurons,
        labels: tuple[str, ...],
        name_index: list[int],
        turn: int = 0,
        level_shift: float = 0,
        amount_lines: Any = None,
    ) -> bytes:
        """`name_index` says of each label which trained one it is, or that it was taught."""
        record: Any = np.zeros((), self.dtype)
        fine = (
            np.clip(np.round(neurons.centres * POINT_ONE * 256), -(2**22), 2**22 - 129).astype(np.int64) + 128
        )
        record["centre"][:, : self.dims], record["fraction"] = fine >> 8, (fine & 255) - 128
        record["scatter"] = np.trunc(neurons.scatters[:, *np.tril_indices(self.dims)] * COST_ONE)
        record["weight"], record["count"], record["label"] = neurons.weights, neurons.counts, neurons.labels
        if self.quiet_class is not None:
            record["level_shift"] = np.clip(round(level_shift), -MAX_LEVEL_SHIFT, MAX_LEVEL_SHIFT - 1)
        if self.amounts and amount_lines is not None:
            record["amount_lines"][: len(amount_lines)] = amount_lines
        record["neurons"], record["classes"] = neurons.used, len(labels)
        record["name_index"][: len(labels)] = name_index
        if self.ring:
            record["turn"] = turn
        names = joined([label for label, index in zip(labels, name_index, strict=True) if index >= NEW_NAME])
        record["names"][: len(names)] = list(names)
        return bytes(record.tobytes())


def joined(labels: list[str] | tuple[str, ...]) -> bytes:
    """Names as a board keeps them: in UTF-8, each ending in a zero."""
    return b"".join(label.encode() + b"\0" for label in labels)
