"""The best model within a budget: features, dimensions, covariances and neurons, by cross-validation."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from edge_rbf.errors import DataError
from edge_rbf.export.c_tables import tables
from edge_rbf.model.model import Model
from edge_rbf.model.summary import summary
from edge_rbf.progress_bar import tracked
from edge_rbf.training.dataset import Dataset
from edge_rbf.training.estimate import score
from edge_rbf.training.feature_selection import best_features, feature_names, narrowed, only_front
from edge_rbf.training.trainer import Trainer
from firmware_export.budget import Budget, Size
from firmware_export.build import DoesNotFit

log = logging.getLogger(__name__)

#: Scores this close are taken as equal, and the model more like the default wins: its spare axes and
#: slots do nothing for today's classes, but are what a class taught later will need.
_AS_GOOD = 0.005
_WORTH_A_STAGE = 0.02
#: For each stage that may be left out: the option's value without it, and what the user is told.
_STAGES = {
    "ring": (None, "--ring had to be left out: the model will not follow a band that turns."),
    "adapt": (False, "adapting had to be left out: the model will not follow a slow drift."),
    "faults": (
        False,
        "`faults` had to be left out: the model will neither name a bad channel nor do without it.",
    ),
}
_SMALL_CHIP_RAM = 2048
_MORE_ROWS = 4
SETTINGS = ("measures", "features", "dims", "shape", "neurons", "spare_neurons", "spare_classes")


@dataclass(frozen=True, eq=False)
class Trial:
    trainer: Trainer
    #: Cross-validated accuracy, or R2 for a number. 0 if nothing could be held out.
    score: float
    bulk: Size

    @cached_property
    def model(self) -> Model:
        return self.trainer.model()


class Found(NamedTuple):
    trainer: Trainer
    #: One row for each model that was measured, largest first, ready for JSON.
    trade: list[dict[str, Any]]


def search(trainer: Trainer, budget: Budget) -> Found:
    """Settings that the user gave stay as they are. Raises DoesNotFit, with the smallest size, if nothing fits.

    The ring, adapting and then faults are left out, with a warning, if they would cost the classifier too much.
    """
    usual = trainer.model(calibrate=False)
    stages = [
        name
        for name, stage in (
            ("ring", usual.ring),
            ("adapt", usual.adapts or usual.ring),
            ("faults", usual.electrodes),
        )
        if stage
    ]
    best: tuple[float, Found, list[str]] | None = None
    for count in range(len(stages) + 1):
        without: dict[str, Any] = {name: _STAGES[name][0] for name in stages[:count]}
        simpler = replace(trainer, options=replace(trainer.options, **without)) if count else trainer
        try:
            found = _search(simpler, budget)
        except DoesNotFit:
            if best or count < len(stages):
                continue
            raise
        if not stages or not found.trade:
            best = 1, found, stages[:count]
            break
        if (reached := score(found.trainer)) > (best[0] + _WORTH_A_STAGE if best else -1):
            best = reached, found, stages[:count]
        if reached >= score(trainer) - _WORTH_A_STAGE:
            break
    assert best
    for name in best[2]:
        log.warning("To fit %s, %s", budget.subject, _STAGES[name][1])
    if usual.front.stops_harmonics and not best[1].trainer.data.fronts[0].stops_harmonics:
        log.warning(
            "To fit %s, the comb had to be left out: harmonics of the mains will pass.", budget.subject
        )
    return best[1]


def _search(trainer: Trainer, budget: Budget) -> Found:
    sizes: dict[Trial, Size | None] = {}
    objections: dict[Trial, str] = {}

    def fits(trial: Trial) -> bool:
        size = sizes[trial] = budget.measure(tables(trial.model))
        if not size or size.ram > budget.limit.ram or size.flash > budget.limit.flash:
            return False
        if objection := budget.objection(tables(trial.model)):
            objections[trial] = objection
        return not objection

    # A board alone asks for no change, so that one model serves every board that it fits.
    if budget.ram is None and budget.flash is None and (not budget.on_chip or fits(_trial(trainer))):
        return Found(trainer, [])
    sizes.clear()
    trainers = list(_candidates(trainer, budget))
    log.info("Trying %d settings.", len(trainers))
    # Threads are only a preference: inside joblib.parallel_config, this runs on processes or on a cluster.
    run = Parallel(n_jobs=-1, prefer="threads", return_as="generator")
    tried = tracked(run(map(delayed(_attempt), trainers)), "Trying settings", len(trainers))
    trials = [trial for trial in tried if trial] or [_trial(trainer)]

    left = trials
    while left:
        best = max(trial.score for trial in left)
        chosen = next(trial for trial in left if trial.score >= best - _AS_GOOD)
        if fits(chosen):
            others = [trial for trial in _frontier(trials) if trial not in sizes]
            spaced = np.linspace(0, len(others) - 1, min(_MORE_ROWS, len(others)), dtype=int)
            others = [others[i] for i in spaced]
            measuring = run(delayed(budget.measure)(tables(other.model)) for other in others)
            measured = tracked(measuring, "Measuring", len(others))
            sizes |= dict(zip(others, list(measured), strict=True))
            return Found(chosen.trainer, _trade(sizes, chosen))
        left = [t for t in left if t is not chosen and _may_fit(t, chosen, sizes[chosen], budget.limit)]

    smallest = min(
        trials, key=lambda trial: trial.bulk.flash if budget.ram is None and budget.flash else trial.bulk.ram
    )
    if fits(smallest):
        return Found(smallest.trainer, _trade(sizes, smallest))
    size = sizes[smallest]
    need = (
        f"needs {size.ram:,} bytes of RAM and {size.flash:,} of flash" if size else "is too large to compile"
    )
    raise DoesNotFit(
        f"No model fits. With the smallest tried, {budget.subject} {need}. {objections.get(smallest, '')}".rstrip(),
        "Allow that much, or use fewer channels, a longer --hop or fewer --spare-classes.",
    )


def _candidates(trainer: Trainer, budget: Budget) -> Iterator[Trainer]:
    """The default first, then ever less like it."""
    trainer = trainer.narrowed(np.arange(len(trainer.data.labels)))
    options, usual = trainer.options, trainer.model(calibrate=False)
    classes, vebf = len(trainer.data.names), options.classifier == "vebf"
    dims = [options.dims]
    if not options.dims and options.classifier != "svm":
        fewer = {24, 20, 16, 12, 10, *range(1, 9), classes, classes - 1}
        dims += sorted((size for size in fewer if 0 < size < usual.head.dims), reverse=True)

    layouts: list[dict[str, Any]] = [{}]
    if vebf:
        counts = (1,) if trainer.data.traits.timed else (1, 2, 4)
        tiny = budget.on_chip and budget.limit.ram <= _SMALL_CHIP_RAM
        spare = 2 if tiny and options.spare_classes is None else options.spare
        layouts += [
            {
                "shape": shape,
                "per_class": count,
                "spare_classes": spare,
                "neurons": options.neurons or classes * count + spare,
            }
            for count in ([options.per_class] if options.per_class else counts)
            for shape in ([options.shape] if options.shape else ["shared", "own"])
        ]
    elif options.classifier == "rbf" and not options.neurons:
        layouts += [{"neurons": count} for count in (32, 16, 8, 4)]

    datas = list(_fewer_features(trainer))
    for size, data, layout in product(dims, datas, layouts):
        with suppress(DataError):  # beyond a limit
            yield Trainer(data, trainer.split, replace(options, dims=size, **layout))


def _fewer_features(trainer: Trainer) -> Iterator[Dataset]:
    data = trainer.data
    yield data
    count = len(feature_names(data))
    if "features" in data.traits.options:
        if not trainer.options.features:
            full, lean = only_front(data, 0), only_front(data, -1)
            yield from (narrowed(full, np.arange(kept)) for kept in range(count - 1, 2, -1))
            if len(data.fronts) > 1:
                yield lean
                yield from (narrowed(lean, kept) for kept in np.arange(len(feature_names(lean)))[:, None])
    elif not data.traits.timed and count >= 16 and len(data.names) > 1:
        ranked = best_features(data, np.arange(len(data.labels)), min(count // 2, 64), "mrmr")
        yield from (narrowed(data, ranked[:kept]) for kept in (len(ranked), len(ranked) // 4))


def _trial(trainer: Trainer) -> Trial:
    return Trial(trainer, score(trainer), _bulk(trainer.model(calibrate=False)))


def _attempt(trainer: Trainer) -> Trial | None:
    try:
        return _trial(trainer)
    except DataError:  # These settings do not go with the user's own.
        return None


def _bulk(model: Model) -> Size:
    """The part of a model's size that its settings decide, roughly. It only saves compiling hopeless ones."""
    front, numbers = model.front, tables(model)
    sums = numbers.constants.get("sums", 0) * (1 - (-front.window // front.hop))
    filters = 5 * len(front.feature_names(model.channels)[1]) * front.high_passed
    ram = len(model.memory_bytes()) * 3 // 2 + 2 * front.size + 4 * (sums + filters) + 8 * model.head.dims
    ram += 2 * numbers.constants.get("comb", 0) * len(model.channels)
    return Size(ram, numbers.array_bytes)


def _may_fit(trial: Trial, failed: Trial, size: Size | None, limit: Size) -> bool:
    """Whether a trial is enough smaller than one that did not fit. It errs toward yes."""
    if size and size.flash > limit.flash:
        if failed.bulk.flash - trial.bulk.flash < (size.flash - limit.flash) / 4:
            return False
        if size.ram <= limit.ram:
            return True
    return failed.bulk.ram - trial.bulk.ram > max((size.ram - limit.ram) * 0.7 if size else 0, 0)


def _frontier(trials: list[Trial]) -> list[Trial]:
    """Those that score higher than every smaller one."""
    frontier: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: trial.bulk.ram):
        if not frontier or trial.score > frontier[-1].score:
            frontier.append(trial)
    return frontier


def _trade(sizes: dict[Trial, Size | None], chosen: Trial) -> list[dict[str, Any]]:
    rows = [
        {
            **{name: summary(trial.model).get(name) for name in SETTINGS},
            "score": trial.score,
            "ram_bytes": size.ram,
            "flash_bytes": size.flash,
            "chosen": trial is chosen,
        }
        for trial, size in sizes.items()
        if size
    ]
    return sorted(rows, key=lambda row: -row["ram_bytes"])
