"""How many frames a second are replayed through a board: python benchmarks/replay.py [BOARD...]"""

import sys
import time

import edge_rbf
from edge_rbf import simulate
from edge_rbf.runner.verify import verify


def main(boards):
    model = edge_rbf.train(simulate.emg(), sensor="emg")
    print("| Board | predict | teach | verify |\n|---|---|---|---|")
    for name in boards:
        recordings = simulate.emg(repetitions=1, seconds=200 if name == "native" else 4, seed=1)
        frames = sum(len(recording.frames) for recording in recordings)
        with edge_rbf.connect(f"emulated:{name}", model) as board:
            rates = []
            for work in (board.predict, board.teach, lambda data, board=board: verify(board, data)):
                work(recordings[:1])  # Loads what is compiled on first use.
                start = time.perf_counter()
                work(recordings)
                rates.append(f"{frames / (time.perf_counter() - start):,.0f}")
        print(f"| {name} | {' | '.join(rates)} |")


if __name__ == "__main__":
    main(sys.argv[1:] or ["native", "stm32f4"])
