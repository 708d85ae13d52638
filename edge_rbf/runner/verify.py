"""Checking, stage by stage, that a board computes what the host's integer path does."""

from dataclasses import fields

import numpy as np

from edge_rbf.arrays import Ints
from edge_rbf.errors import LinkError
from edge_rbf.export import integer
from edge_rbf.link.protocol import Region
from edge_rbf.model.decisions import Raw
from edge_rbf.model.preparation import Recordings
from edge_rbf.recordings.recording import Recording
from edge_rbf.runner.device import Device
from edge_rbf.runner.host import HostRunner


class MismatchError(LinkError):
    """A board that disagrees with the host. `stage` is the first one that differs."""

    def __init__(self, stage: str, place: str, on_board: object, on_host: object) -> None:
        super().__init__(
            f"The board differs from the host, first in the stage '{stage}'. {place}: {on_board} on the "
            f"board, {on_host} on the host.",
            "Flash the board again; if that does not help, suspect its compiler, or a stack that overflows.",
        )
        self.stage = stage


def verify(board: Device, recordings: Recordings) -> int:
    """Return how many decisions agreed, or raise MismatchError. The board learns nothing."""
    prepared = board.pull().prepare(recordings)
    with board.replaying(prepared):
        return sum(_verify_recording(board, recording) for recording in prepared)


def _verify_recording(board: Device, recording: Recording) -> int:
    model = board.model
    features = integer.features(model, model.front.samples(recording.frames))
    points = integer.points(model, features)
    raw = HostRunner(model, "int").feed(recording.frames).raw
    board.restart()
    sent = 0
    for i in range(len(features)):
        # The board holds only its last window, so it gets the frames of one at a time.
        end = model.front.window + i * model.front.hop
        answers = board.feed(recording.frames[sent:end])
        sent = end
        place = f"{recording.source or 'The recording'}, frame {recording.start + end}"
        if len(answers.raw.nearest) != 1:
            raise MismatchError("windows", f"{place}, decisions made", len(answers.raw.nearest), 1)
        _compare_region(board, Region.FEATURES, features[i], "features", f"{place}, feature")
        for field in fields(Raw):
            on_board, on_host = getattr(answers.raw, field.name)[0], getattr(raw, field.name)[i]
            if on_board != on_host:
                # A wrong point shows in the decision, so it is fetched only to place a difference.
                if not raw.faults[i] and raw.turn[i] == model.turn:
                    _compare_region(board, Region.POINT, points[i], "projection", f"{place}, axis")
                raise MismatchError("classifier", f"{place}, {field.name}", on_board, on_host)
    if extra := len(board.feed(recording.frames[sent:]).raw.nearest):
        raise MismatchError("windows", f"{recording.source}, decisions after the last window", extra, 0)
    return len(features)


def _compare_region(board: Device, region: Region, on_host: Ints, stage: str, place: str) -> None:
    on_board = np.frombuffer(board.connection.read(region, 2 * len(on_host)), "<i2")
    for at in np.flatnonzero(on_board != on_host)[:1]:
        raise MismatchError(stage, f"{place} {at}", on_board[at], on_host[at])
