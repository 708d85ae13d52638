"""The figures of docs/boards.md: an Uno at work on real EMG, and what one model takes of each board.

Run it from the checkout: python -m benchmarks.boards
"""

from dataclasses import dataclass

import numpy as np

import edge_rbf
from benchmarks.datasets import trials
from edge_rbf.export import integer
from edge_rbf.export.c_tables import tables
from edge_rbf.model.model import Model
from edge_rbf.runner.device import Device
from firmware_export.boards import board_names
from firmware_export.build import Image, build
from firmware_export.emulate import Emulator
from firmware_export.pace import require_pace
from firmware_export.usage import describe

SUBJECTS = range(18)


@dataclass
class Run:
    """An Uno's own ADC, classified, then learned as a new class and saved, then classified again."""

    image: Image
    decisions: int = 0
    #: Decisions whose novelty is not the host's for the same frames. One dropped sample would cause these.
    wrong: int = 0
    gaps: int = 0
    learned: int = 0
    #: Shares of the chip's cycles.
    classifying: float = 0
    learning: float = 0
    stack_bytes: int = 0


def run_on_adc(model: Model, counts: np.ndarray, decisions: int = 20) -> Run:
    run = Run(build(tables(model), "uno"))
    played = np.tile(counts, (60 * 200 // len(counts) + 1, 1))

    def watch(board: Device, compare: bool, start: int = 0) -> float:
        """The board's windows began at frame `start`."""
        features = integer.features(model, played[start:])
        before, heard = emulator.usage(), 0
        while heard < decisions:
            answers = board.listen()
            heard += len(answers.frame)
            if compare and len(answers.frame):
                windows = (answers.frame - start - model.front.window) // model.front.hop
                run.wrong += int(
                    np.sum(integer.decide(board.model, features[windows]).novelty != answers.raw.novelty)
                )
                run.decisions += len(windows)
        after = emulator.usage()
        return (after.busy_cycles - before.busy_cycles) / (after.cycles - before.cycles)

    with Emulator(run.image, replay=counts) as emulator, edge_rbf.connect(emulator.port, model) as board:
        board.watch()
        run.classifying = watch(board, compare=True)
        board.begin()
        board.learn_as("new")
        start = board.schedule.frames
        while not np.any(
            board.listen().frame >= start + model.front.window
        ):  # Nothing is learned until then.
            pass
        run.learning = watch(board, compare=False)
        run.learned = board.commit().learned
        watch(board, compare=False)  # These were made during the lesson and its save.
        watch(board, compare=True, start=start)
        run.gaps, run.stack_bytes = board.gaps + board.lost, emulator.usage().stack_bytes
    return run


def myo_counts() -> np.ndarray:
    """A later recording, centred in the ADC's range as an amplifier would have it."""
    return trials("emg_myo", subject=0, session=1)[5].frames.astype(int) + 512


def accuracy(**settings: object) -> float:
    scores = []
    for subject in SUBJECTS:
        model = edge_rbf.train(trials("emg_myo", subject=subject, session=0), **settings)
        scores.append(
            edge_rbf.evaluate(model, trials("emg_myo", subject=subject, session=[1, 2]), "int").accuracy
        )
    return 100 * float(np.mean(scores))


def main() -> None:
    model = edge_rbf.train(trials("emg_myo", subject=0, session=0), board="uno")
    for name in board_names():
        image = build(tables(model), name)
        print(describe(image, require_pace(tables(model), image)), end="\n\n")
    run = run_on_adc(model, myo_counts(), decisions=100)
    print({name: value for name, value in vars(run).items() if name != "image"})
    print(f"Accuracy: {accuracy():.2f}% unconstrained, {accuracy(board='uno'):.2f}% trained for an Uno")


if __name__ == "__main__":
    main()
