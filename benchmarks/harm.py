"""What lessons do to the other classes: `python -m benchmarks.harm [gas] [new_gas] [drinks] [fair] [effort]`.

Harm is the rise, in points, of the share of the untaught classes' samples that get another class's label.
"""

import logging
import sys
from collections import defaultdict
from itertools import product

import numpy as np

import edge_rbf
from benchmarks.accuracy import subjects
from benchmarks.datasets import arrays, trials
from benchmarks.markdown import percent_table, table
from edge_rbf.errors import EdgeRbfError

_MODES = {"plain": False, "recalibrating": True}
_SIZES = (1, 2, 3, 5, 10, 20, 50)
_TOO_MUCH = 10


def _misnamed(model, features, truth):
    raw = model.decide(features)
    return 100 * np.mean(~raw.unknown & (np.array(model.labels)[raw.nearest] != truth))


def _windows(model, recordings):
    parts = [model.features(r.frames) for r in model.prepare(recordings)]
    return np.concatenate(parts), np.repeat(
        [r.label for r in model.prepare(recordings)], list(map(len, parts))
    )


def _harm(model, lesson, recalibrate, features, truth, given):
    """NaN if the lesson is refused."""
    try:
        taught = model.teach(lesson, recalibrate)
    except EdgeRbfError:
        return np.nan
    others = ~np.isin(truth, given)
    return _misnamed(taught, features[others], truth[others]) - _misnamed(
        model, features[others], truth[others]
    )


def _report(found):
    rows = {}
    for name, harms in found.items():
        kept = np.array(harms)[~np.isnan(harms)]
        worst = f"{kept.max():.1f}" if len(kept) else ""
        rows[name] = [len(harms), f"{100 * len(kept) / len(harms):.1f}", int(np.sum(kept > _TOO_MUCH)), worst]
    table(
        ["Lessons", "tried", "accepted, %", f"harm above {_TOO_MUCH}", "worst harm"],
        [[name, *row] for name, row in rows.items()],
    )


def gas():
    _report(gas_harms(starts=range(1, 10), draws=60))


def gas_harms(starts, draws):
    """Train on one batch. From each batch after it, teach random gases to the model as it was trained, as it was
    recalibrated on the batch before, and as it was recalibrated on that batch itself."""
    data, random, found = arrays("gas_drift"), np.random.default_rng(0), defaultdict(list)
    x, y, batch = data["x"].astype(float), data["class_names"][data["y"]], data["batch"]

    def rows(chosen):
        return [edge_rbf.Recording(x[chosen], frame_labels=y[chosen])]

    def drawn(number, gases, size):
        return np.concatenate(
            [random.permutation(np.flatnonzero((batch == number) & (y == g)))[:size] for g in gases]
        )

    for start in starts:
        trained = behind = edge_rbf.train(rows(batch == start), sensor="table")
        for number in range(start + 1, 11):
            gases = np.intersect1d(y[batch == number], trained.labels)
            absent = [label for label in behind.labels if label not in gases]
            current = edge_rbf.teach(
                behind,
                rows(drawn(number, gases, random.choice([5, 10, 20]))),
                recalibrate=True,
                forget=absent,
            )
            states = {"as trained": trained, "a batch behind": behind, "up to date": current}
            if behind is trained:
                del states["a batch behind"]
            for state, model in states.items():
                known = np.intersect1d(gases, model.labels)
                test = (batch == number) & np.isin(y, known)
                features = model.features(x[test])
                for _ in range(draws):
                    given = random.permutation(known)[: random.integers(1, len(known))]
                    lesson = rows(drawn(number, given, random.choice(_SIZES)))
                    for mode, recalibrate in _MODES.items():
                        found[f"Gas, {state}, {mode}"].append(
                            _harm(model, lesson, recalibrate, features, y[test], given)
                        )
            behind = current
    return dict(sorted(found.items()))


def new_gas():
    """Train on batch 1 without one gas, and teach it from 20 samples of each batch that has them. Then teach it from
    fewer of batch 1, and count the right labels among the rest."""
    data, random, found = arrays("gas_drift"), np.random.default_rng(0), defaultdict(list)
    right, draws = defaultdict(list), np.random.default_rng(1)
    x, y, batch = data["x"].astype(float), data["class_names"][data["y"]], data["batch"]
    for new in np.unique(y):
        known = (batch == 1) & (y != new)
        model = edge_rbf.train(edge_rbf.Recording(x[known], frame_labels=y[known]), sensor="table")
        for number in np.unique(batch[y == new]):
            lesson = edge_rbf.Recording(random.permutation(x[(batch == number) & (y == new)])[:20], new)
            test = batch == number
            harm = _harm(model, lesson, False, model.features(x[test]), y[test], [new])
            found["A new gas" + ", after a drift" * bool(number > 1)].append(harm)
        for size, _ in product((5, 10, 20), range(10)):
            own = draws.permutation(x[(batch == 1) & (y == new)])
            taught = model.teach(edge_rbf.Recording(own[:size], new))
            right[f"{size} samples"].append(
                np.mean(taught.predict(edge_rbf.Recording(own[size:])).label == new)
            )
    _report(found)
    percent_table(list(right), {"Its own label": [np.mean(shares) for shares in right.values()]})


def drinks():
    """Each full day alone: train on five sniffs a drink, and teach two more of one."""
    data, found = arrays("enose_drinks"), defaultdict(list)
    names = data["class_names"][data["y"]]

    def sniffs(chosen):
        return [edge_rbf.Recording(data["x"][i], str(names[i]), 1.0, source=str(i)) for i in np.ravel(chosen)]

    for day, seed in product((1, 2), range(3)):
        by_drink = [np.flatnonzero((data["session"] == day) & (names == name)) for name in np.unique(names)]
        order = np.random.default_rng(seed).permuted(by_drink, axis=1)
        model = edge_rbf.train(sniffs(order[:, :5]), sensor="enose")
        test = _windows(model, sniffs(order[:, 5:]))
        for own in order:
            found["More of one drink"].append(_harm(model, sniffs(own[5:7]), False, *test, names[own[:1]]))
    _report(found)


def fair():
    """One gesture at a time. Lessons from a moved band are not fair ones, and are here for contrast."""
    found = defaultdict(list)

    def each_gesture(name, model, lessons, test):
        windows = _windows(model, test)
        for label in sorted({r.label for r in lessons}):
            for mode, recalibrate in _MODES.items():
                lesson = [r for r in lessons if r.label == label]
                found[f"{name}, {mode}"].append(_harm(model, lesson, recalibrate, *windows, [label]))

    for name, title, sessions in (
        ("emg_myo", "A later Myo session", (1, 2)),
        ("emg_3dc_more", "A later 3DC session", (1,)),
        ("emg_electrode_shift", "A moved band", (1, 2, 3, 4)),
    ):
        for subject in subjects(name):
            model = edge_rbf.train(trials(name, subject=subject, session=0), sensor="emg")
            for session in sessions:
                each_gesture(
                    title, model, *(trials(name, subject=subject, session=session, rep=rep) for rep in (0, 1))
                )
    for subject in subjects("emg_effort"):
        for effort in _EFFORTS:
            model = edge_rbf.train(
                trials("emg_effort", subject=subject, effort=effort, rep=[1, 2]), sensor="emg"
            )
            test = trials("emg_effort", subject=subject, effort=effort, rep=4)
            for other in set(_EFFORTS) - {effort}:
                each_gesture(
                    "Another effort", model, trials("emg_effort", subject=subject, effort=other, rep=3), test
                )
    for subject in subjects("emg_myo"):
        first, later = (trials("emg_myo", subject=subject, session=session) for session in (0, 1))
        for new in sorted({r.label for r in first} - {"neutral"}):
            model = edge_rbf.train([r for r in first if r.label != new], sensor="emg")
            lesson = [r for r in later if r.label == new][:1]
            found["A new gesture"].append(_harm(model, lesson, False, *_windows(model, later), [new]))
    _report(found)


_EFFORTS = (20, 50, 80)


def effort():
    """Train on all efforts, recalibrate every gesture with one, and count the wrong labels at each."""
    found = defaultdict(list)
    for subject in subjects("emg_effort"):
        model = edge_rbf.train(trials("emg_effort", subject=subject, rep=[1, 2]), sensor="emg")
        tests = [_windows(model, trials("emg_effort", subject=subject, effort=e, rep=4)) for e in _EFFORTS]
        found["As trained"].append([_misnamed(model, *test) for test in tests])
        for used in _EFFORTS:
            taught = model.teach(trials("emg_effort", subject=subject, effort=used, rep=3), recalibrate=True)
            found[f"Recalibrated at {used}%"].append([_misnamed(taught, *test) for test in tests])
    table(
        ["Wrong, %", *(f"at {e}%" for e in _EFFORTS)],
        [[name, *(f"{v:.1f}" for v in np.mean(s, axis=0))] for name, s in found.items()],
    )


def main(parts=()):
    logging.disable(logging.WARNING)
    for part in (gas, new_gas, drinks, fair, effort):
        if not parts or part.__name__ in parts:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
