"""What each board needs of this machine, and a model that fits them all."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from edge_rbf import simulate, train
from firmware_export.boards import board, board_names
from tests.needs import needs_tools

needs_avr = needs_tools("avr-gcc", "simavr", "cc")


def with_tools(name):
    """A test parameter that is skipped without the board's compiler and emulator."""
    settings = board(name).emulator
    marks = {"native": [], "simavr": [needs_avr], "qemu": [needs_tools(*settings.command[:1])]}
    return pytest.param(name, marks=marks[settings.kind])


#: Those that only differ from another in their figures are left out, and Renode is slow to start: see test_nucleo.py.
EVERY_BOARD = [with_tools(name) for name in board_names() if board(name).emulator and not board(name).like]
AVRS = [with_tools("uno"), with_tools("mega")]


@cache
def uno_recordings(seed=0, gestures=simulate.GESTURES[:6]):
    """Simulated EMG as a 10-bit ADC gives it."""
    recordings = simulate.emg(gestures, repetitions=2, seconds=1, seed=seed)
    return [replace(r, frames=np.clip(r.frames - 1536, 0, 1023)) for r in recordings]


@cache
def uno_model():
    """With set sizes, since a search takes longer, and would leave no RAM for a sketch."""
    return train(uno_recordings(), dims=7, spare_classes=2, neurons=9, features="mav,wl")
