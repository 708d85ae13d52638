"""A model's answers, one a window, in the same form wherever they were worked out."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edge_rbf.arrays import Flags, Floats, Ints, Texts
from edge_rbf.errors import DataError
from edge_rbf.frontend.front import Front
from edge_rbf.model.action import NO_ACTION
from edge_rbf.model.electrodes import channels_in
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.ring import in_electrodes
from edge_rbf.model.target import window_values
from edge_rbf.recordings.recording import Recording
from edge_rbf.text import printable

if TYPE_CHECKING:
    from edge_rbf.model.model import Model

MAX_VOTES = 32
BLOCK = 4096  # windows that are decided at once
#: When more than this share of recent decisions are unknown, it is time to recalibrate.
DRIFT_ALARM = 0.3


@dataclass(frozen=True, eq=False)
class Raw:
    """Decisions on a board's scales. From float or ONNX they are the same, only not rounded."""

    nearest: Ints
    unknown: Flags
    #: Q10.
    novelty: NDArray[Any]
    #: 0 to 255.
    confidence: NDArray[Any]
    #: 0 to 255.
    strength: NDArray[Any]
    #: For regression: the target times 10^`Model.value_decimals`. With amounts: likewise, or NO_AMOUNT.
    #: Otherwise 0.
    value: NDArray[Any]
    #: What a muscle sensor's stream has worked out: a class or NO_ACTION, 0 to 255, a bit a channel, and a turn.
    action: Ints
    speed: Ints
    faults: Ints
    turn: Ints

    @classmethod
    def alone(cls, nearest: Ints, unknown: Flags, *numbers: NDArray[Any]) -> "Raw":
        """For windows that are no part of a stream."""
        novelty, confidence, strength, value = numbers
        none = np.zeros(len(nearest), np.int64)
        return cls(nearest, unknown, novelty, confidence, strength, value, none + NO_ACTION, none, none, none)

    @classmethod
    def empty(cls) -> "Raw":
        none = np.zeros(0, np.int64)
        return cls.alone(none, none > 0, none, none, none, none)

    @classmethod
    def joined(cls, parts: Sequence["Raw"]) -> "Raw":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


@dataclass(frozen=True, eq=False)
class Decisions:
    source: NDArray[np.object_]
    #: When the window ended, in seconds from the start of the source, or in frames if there is no rate.
    time: Floats
    #: The best class.
    nearest: Texts
    unknown: Flags
    confidence: Floats
    novelty: Floats
    #: 0 to 1, for sensors that have one.
    strength: Floats | None
    #: The recording's own label for each window, or "" if it has none or the label changes within it.
    truth: Texts
    #: Which of the prepared recordings each window is from.
    recording: Ints
    #: For regression: the answer, in the target's units, and the recording's own value or NaN.
    value: Floats | None = None
    true_value: Floats | None = None
    #: For a muscle sensor: the gesture to act on or "", its speed from 0 to 1, and the bad channels' names.
    action: Texts | None = None
    speed: Floats | None = None
    faults: Texts | None = None
    #: For a ring: by how many electrodes the band has turned, and whether it is the other way up.
    turn: Floats | None = None
    mirrored: Flags | None = None
    #: The recording's own label at the end of each window.
    cue: Texts | None = None
    #: With `--amount`: how much there is of the class, or NaN; and the recording's own, likewise.
    amount: Floats | None = None
    true_amount: Floats | None = None

    @classmethod
    def of(
        cls, model: "Model", recordings: list[Recording], features: list[Any], decide: Callable[[Any], Raw]
    ) -> "Decisions":
        """From each recording's features, in blocks: a call for each sniff is slow, and one for all is large."""
        rows = np.concatenate(features)
        raw = Raw.joined([decide(rows[first : first + BLOCK]) for first in range(0, len(rows), BLOCK)])
        return cls.over(model, recordings, [len(part) for part in features], raw).without_stream()

    @classmethod
    def over(cls, model: "Model", recordings: list[Recording], counts: list[int], raw: Raw) -> "Decisions":
        """From this many decisions on each recording in turn."""
        pieces = list(zip(recordings, counts, strict=True))
        cues, truths = zip(*(_labels(model.front, *piece) for piece in pieces), strict=True)
        ends = np.concatenate([r.in_source(model.front.window_ends(count) - 1) + 1 for r, count in pieces])
        decisions = replace(
            cls.at(ends, raw, model, model.labels),
            source=np.repeat(np.array([r.source for r in recordings], dtype=object), counts),
            truth=np.concatenate(truths),
            cue=np.concatenate(cues),
            recording=np.repeat(np.arange(len(pieces)), counts),
        )
        if model.amounts:
            told = [window_values(r, model.amounts.name, model.front, count) for r, count in pieces]
            return replace(decisions, true_amount=np.concatenate(told))
        if not (name := model.target):
            return decisions
        known = np.concatenate([window_values(r, name, model.front, count) for r, count in pieces])
        return replace(decisions, true_value=known, truth=np.where(np.isnan(known), "", name))

    @classmethod
    def at(cls, ends: Ints, raw: Raw, model: "Model", labels: Sequence[str], source: str = "") -> "Decisions":
        """Of one stream with no labels, for windows that end at these frames."""
        turn, mirrored = in_electrodes(raw.turn, len(model.channels)) if model.ring else (None, None)
        return cls(
            source=np.full(len(ends), source, dtype=object),
            time=ends / (model.rate or 1.0),
            nearest=np.array(labels)[raw.nearest],
            unknown=raw.unknown,
            confidence=raw.confidence / 255,
            novelty=raw.novelty / COST_ONE,
            strength=raw.strength / 255 if model.strength else None,
            truth=np.full(len(ends), ""),
            recording=np.zeros(len(ends), np.int64),
            value=raw.value / 10.0 ** (model.value_decimals or 0) if model.target else None,
            action=np.array([*labels, ""])[raw.action] if model.action else None,
            speed=raw.speed / 255 if model.action else None,
            faults=_named(raw.faults, model.channels) if model.electrodes else None,
            turn=turn,
            mirrored=mirrored,
            amount=np.where(raw.value < 0, np.nan, raw.value / 10.0**model.amounts.decimals)
            if model.amounts
            else None,
        )

    def without_stream(self) -> "Decisions":
        return replace(self, action=None, speed=None, faults=None, turn=None, mirrored=None)

    def __len__(self) -> int:
        return len(self.time)

    @property
    def label(self) -> Texts:
        """The best class, or "" where the window is unknown."""
        return np.where(self.unknown, "", self.nearest)

    def voted(self, size: int) -> "Decisions":
        """Each decision replaced by the majority of its recording's last `size`."""
        require_vote(size, self.value is not None)
        names, codes = np.unique(self.nearest, return_inverse=True)
        winners, unknown = vote(codes, self.unknown, self.recording, size)
        same = (winners == codes) & ~unknown  # An amount is of the window's own class.
        amount = None if self.amount is None else np.where(same, self.amount, np.nan)
        return replace(self, nearest=names[winners], unknown=unknown, amount=amount)

    def columns(self) -> dict[str, list[Any]]:
        """What `predict` prints, rounded as it prints it."""
        columns = {
            "source": self.source,
            "time": self.time.round(6),
            "label": self.label,
            "nearest": self.nearest,
            "confidence": self.confidence.round(3),
            "novelty": self.novelty.round(3),
            "strength": None if self.strength is None else self.strength.round(3),
            "value": None if self.value is None else np.char.mod("%.9g", self.value).astype(np.float64),
            "action": self.action,
            "speed": None if self.speed is None else self.speed.round(3),
            "faults": self.faults,
            "turn": self.turn,
            "mirrored": None if self.mirrored is None else self.mirrored.astype(np.int64),
            "amount": None if self.amount is None else _rounded(self.amount),
        }
        return {name: values.tolist() for name, values in columns.items() if values is not None}

    def to_csv(self) -> str:
        columns = self.columns()
        for name, values in columns.items():
            if values and isinstance(values[0], str):
                cells = {text: as_cell(text) for text in set(values)}
                columns[name] = [cells[text] for text in values]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
        return text.getvalue()


def _labels(front: Front, recording: Recording, count: int) -> tuple[Texts, Texts]:
    """The label at the end of each window, and the same where the whole window has it."""
    if (labels := recording.frame_labels) is None:
        return (same := np.full(count, recording.label or "")), same
    last, run = front.window_ends(count) - 1, np.cumsum(np.append(0, labels[1:] != labels[:-1]))
    return labels[last], np.where(run[last] == run[last - front.window + 1], labels[last], "")


def _rounded(amounts: Floats) -> NDArray[np.object_]:
    """None is an empty cell, and null in JSON."""
    return np.array([float(f"{a:.4g}") if a >= 0 else None for a in amounts.tolist()], dtype=object)


def _named(faults: Ints, channels: tuple[str, ...]) -> Texts:
    masks, codes = np.unique(faults, return_inverse=True)
    names = [" ".join(one_word(channels[i]) for i in channels_in(mask)) for mask in masks.tolist()]
    return np.array(names, np.str_)[codes]


def one_word(channel: str) -> str:
    """As `faults` spells it, since spaces part the names there."""
    return "_".join(channel.split())


def require_vote(size: int, regression: bool) -> None:
    if regression:
        raise DataError("A regression model answers with numbers, which cannot vote.", "Leave out --vote.")
    if not 1 <= size <= MAX_VOTES:
        raise DataError(f"A vote takes 1 to {MAX_VOTES} decisions, not {size}.")


def vote(nearest: Ints, unknown: Flags, recording: Ints, size: int) -> tuple[Ints, Flags]:
    """The most common class (the latest, in a tie), and whether more than half were unknown."""
    earlier = np.arange(len(nearest)) - np.arange(size)[:, None]  # [age, decision]
    counted = (earlier >= 0) & (recording[np.maximum(earlier, 0)] == recording)
    earlier = np.maximum(earlier, 0)
    ballots = np.where(counted, nearest[earlier], -1)
    support = np.array([(ballots == ballot).sum(axis=0) for ballot in ballots]) * counted
    winners = np.take_along_axis(ballots, support.argmax(axis=0)[None], axis=0)[0]
    return winners, 2 * (unknown[earlier] & counted).sum(axis=0) > counted.sum(axis=0)


def as_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers such as -1 do not."""
    risky = text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"[+-][\w.]*", text)
    return printable("'" * risky + text)
