"""Count what our header costs on a microcontroller, beside its peers.

python -m benchmarks.device [--plot docs/images/cost.png]
"""

import argparse
import logging
from dataclasses import replace

import numpy as np

import edge_rbf
from benchmarks import markdown
from benchmarks.datasets import arrays, trials
from benchmarks.device_peers.chains import Chain
from benchmarks.device_peers.classifiers import CLASSIFIERS, eigenproblem
from benchmarks.device_peers.program import CORES
from edge_rbf.export import integer
from edge_rbf.export.c_tables import tables
from firmware_export.boards import board
from firmware_export.chip import Chip
from firmware_export.measure import BY_FRAME, NO_LEARNING, header_size, header_work, steps_image

OURS = "edge-rbf"
LEAN = "edge-rbf, lean"
#: name: (q15, running sums, our default features)
CHAINS = {
    "CMSIS-DSP float, window recomputed": (False, False, False),
    "CMSIS-DSP float, running sums": (False, True, False),
    "CMSIS-DSP q15, running sums": (True, True, False),
    "CMSIS-DSP float, our features": (False, True, True),
    "CMSIS-DSP q15, our features": (True, True, True),
}


def at_level(name, level):
    target = board(name)
    return replace(target, compiler=replace(target.compiler, flags=[level, "-ffreestanding"], zig_flags=None))


def sessions(name, subject):
    """One subject's training and test recordings, cut to 8 channels and 7 classes."""
    labels = arrays(name)["class_names"][:7]
    recordings = [
        replace(r, frames=r.frames[:, :8], channels=())
        for r in trials(name, subject=subject)
        if r.label in labels and len(r.frames) >= r.rate
    ]
    return ([r for r in recordings if (r.fields["session"] != "0") == test] for test in (False, True))


def our_accuracy(model, recordings):
    decisions = edge_rbf.predict(model, recordings, "int")
    return np.mean(decisions.nearest == decisions.truth)


def our_cost(model, core, step, windows):
    """Like Program.cost, for a step of support/measure.c after each of these windows of frames."""
    lowered, target = tables(model), at_level(CORES[core], "-O2")
    switches = [] if step == "lesson" else [NO_LEARNING]
    dtype, hop, calls = f"<i{lowered.constants['sample_bytes']}", model.front.hop, []
    for frames in windows:
        chip, samples = Chip(steps_image(lowered, target, *switches).path), model.front.samples(frames)
        chip.call("begin")
        chip.call("restart")
        for start in range(0, len(samples), hop):
            chip.write("frames", samples[start : start + hop].astype(dtype).tobytes())
            call = chip.call("decision")
        features = integer.features(model, samples)
        answer = integer.decide(model, features)
        np.testing.assert_array_equal(
            np.frombuffer(chip.read("state", 2 * features.size), "<i2"), features[0]
        )
        np.testing.assert_equal(call.result, -1 if answer.unknown[0] else answer.nearest[0])
        calls.append(call if step == "decision" else chip.call(step, int(answer.nearest[0])))
        assert calls[-1].result >= -1, "The lesson was refused."
    size = header_size(lowered, target, *switches)
    return {
        "instructions": round(np.mean([call.instructions for call in calls])),
        "flash": size.flash_bytes,
        "ram": size.ram_bytes + max(call.stack_bytes for call in calls),
    }


def our_row(model, step, windows):
    return {core: our_cost(model, core, step, windows) for core in CORES}


def peer_row(program):
    fastest = {f"{core} -Ofast": program.cost(core, "-Ofast") for core in CORES}
    return {core: program.cost(core, "-O2") for core in CORES} | fastest


def middles(recordings, length, each):
    """A window from the middle of the first few recordings of each class."""
    by_label = [
        [r for r in recordings if r.label == label][:each] for label in sorted({r.label for r in recordings})
    ]
    return [r.frames[len(r.frames) // 2 :][:length] for group in by_label for r in group]


def with_accuracy(rows, scores):
    return {name: row | {"accuracy": 100 * float(np.mean(scores[name]))} for name, row in rows.items()}


def whole_chain():
    """Costs are those of the first subject's models, and accuracy is the mean over all."""
    rows, scores = {}, {name: [] for name in (OURS, LEAN, *CHAINS)}
    for subject in np.unique(arrays("emg_3dc")["subject"])[::-1]:
        known, unseen = sessions("emg_3dc", subject)
        model, lean = (edge_rbf.train(known, mains=60, features=features) for features in (None, "lean"))
        scores[OURS].append(our_accuracy(model, unseen))
        scores[LEAN].append(our_accuracy(lean, unseen))
        chains = {name: Chain(model.front, *settings) for name, settings in CHAINS.items()}
        for name, chain in chains.items():
            chain.fit(known, model.labels)
            features, truth = chain.windows(unseen, model.labels)
            scores[name].append(np.mean(chain.predict(features) == truth))
    windows = middles(unseen, model.front.window, each=1)
    rows[OURS] = our_row(model, "decision", windows)
    rows[LEAN] = our_row(lean, "decision", windows)
    rows |= {name: peer_row(chain.program(windows)) for name, chain in chains.items()}
    return with_accuracy(rows, scores), model, lean


def log_amplitudes(model, frames):
    """The 16 features that the peers get: the first two kinds of ours, which are log amplitudes."""
    return integer.features(model, model.front.samples(frames))[:, :16]


def labelled(model, recordings):
    features = [log_amplitudes(model, r.frames) for r in recordings]
    return np.vstack(features), np.repeat(
        [model.labels.index(r.label) for r in recordings], list(map(len, features))
    )


def classifier_alone():
    scores = {name: [] for name in (OURS, *CLASSIFIERS)}
    for subject in np.unique(arrays("emg_myo")["subject"])[::-1]:
        known, unseen = sessions("emg_myo", subject)
        model = edge_rbf.train(known, sensor="emg")
        scores[OURS].append(our_accuracy(model, unseen))
        training, (features, truth) = labelled(model, known), labelled(model, unseen)
        fitted = {name: fit(*training) for name, fit in CLASSIFIERS.items()}
        for name, (predict, _) in fitted.items():
            scores[name].append(np.mean(predict(features) == truth))
    windows = middles(unseen, model.front.window, each=4)
    features = np.vstack([log_amplitudes(model, frames) for frames in windows])
    rows = {OURS: our_row(model, "classifier", windows)}
    rows |= {name: peer_row(program(features)) for name, (_, program) in fitted.items()}
    return with_accuracy(rows, scores), model, known, windows


def learning_step(model, known, windows):
    points = [
        np.vstack([model.projection(model.features(r.frames)) for r in known if r.label == label])
        for label in model.labels
    ]
    rows = {OURS: our_row(model, "lesson", windows)}
    for dims in sorted({8, model.projection.dims}):
        program = eigenproblem([np.cov(rows_of_class[:, :dims].T) for rows_of_class in points])
        rows[f"The paper's eigenproblem alone, {dims} x {dims}"] = peer_row(program)
    return rows


def builds(models):
    """Our header by itself on each kind of chip, as `edge-rbf inspect --board` measures it."""
    rows = {}
    targets = {
        f"{core} {level}": at_level(name, level) for core, name in CORES.items() for level in ("-O2", "-Os")
    }
    for rate, model in models.items():
        lowered = tables(model)
        for name, target in {**targets, "RV32 -O2": board("rv32"), "AVR -Os, cycles": board("mega")}.items():
            size, frozen = header_size(lowered, target), header_size(lowered, target, NO_LEARNING)
            work = header_work(lowered, target)
            rows[f"{rate}, {name}"] = {
                "Decision": work.decision,
                "By single frames": header_work(lowered, target, BY_FRAME).decision,
                "Classifier": work.classifier,
                "Lesson": work.lesson,
                "Flash": size.flash_bytes,
                "RAM with stack": size.ram_bytes + work.stack_bytes,
                "Flash, predict only": frozen.flash_bytes,
                "RAM, predict only": frozen.ram_bytes + header_work(lowered, target, NO_LEARNING).stack_bytes,
            }
    return rows


def run():
    """All figures, as {table: {row: {column: figure}}}. It also prints them as Markdown."""
    chain, chain_model, lean = whole_chain()
    alone, model, known, windows = classifier_alone()
    figures = {"chain": chain, "classifier": alone, "learning": learning_step(model, known, windows)}
    for title, rows in figures.items():
        show(title, {name: compared(row, rows[OURS]) for name, row in rows.items()})
    figures["builds"] = builds({"1 kHz": chain_model, "1 kHz, lean": lean, "200 Hz": model})
    show("builds", figures["builds"])
    return figures


def compared(row, ours):
    def count(column):
        if column not in row:
            return ""
        found = row[column]["instructions"]
        times = found / ours[column.split()[0]]["instructions"]
        return f"{found:,}" + (f" ({times:.{2 if times < 1 else 1}f}x)" if row is not ours else "")

    cells = {column: count(column) for column in (*CORES, *(f"{core} -Ofast" for core in CORES))}
    cells |= {"Flash": row["M4F"]["flash"], "RAM": row["M4F"]["ram"]}
    return cells | ({"Accuracy, %": f"{row['accuracy']:.1f}"} if "accuracy" in row else {})


def show(title, rows):
    cells = [
        [name, *(v if isinstance(v, str) else f"{v:,}" for v in row.values())] for name, row in rows.items()
    ]
    markdown.table([title.capitalize(), *rows[cells[0][0]]], cells)


def plot(figures, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 5.4), layout="constrained")
    titles = {"classifier": "The classifier alone (Myo, 200 Hz)", "chain": "The whole chain (3DC, 1 kHz)"}
    for axes, (table, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for (name, row), marker in zip(figures[table].items(), "*osD^vP", strict=False):
            style = (
                {"s": 260 if name == OURS else 90, "color": "black"} if name in (OURS, LEAN) else {"s": 60}
            )
            axes.scatter(
                row["M4F"]["instructions"], row["accuracy"], marker=marker, label=name, zorder=2, **style
            )
        axes.set(xscale="log", title=title, xlabel="Cortex-M4F instructions a decision", ylabel="Accuracy, %")
        best = max(row["accuracy"] for row in figures[table].values())
        axes.set(xlim=(100, 100_000), ylim=(min(best - 4.4, axes.get_ylim()[0]), best + 0.6))  # alike in both
        axes.grid(alpha=0.3, which="both")
        axes.legend(
            fontsize=9, loc="upper center", bbox_to_anchor=(0.5, -0.18), frameon=False, markerscale=0.7
        )
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", metavar="PNG", help="also draw accuracy against cost")
    logging.disable(logging.WARNING)
    path = parser.parse_args().plot
    found = run()
    if path:
        plot(found, path)
