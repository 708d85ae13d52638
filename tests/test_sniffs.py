"""Finding sniffs: in long logs, in C, in a board's firmware and in a live session."""

import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import chi2

import edge_rbf
from benchmarks import enose
from benchmarks.datasets import trials
from edge_rbf import simulate
from edge_rbf.errors import DataError
from edge_rbf.export.c_tables import tables
from edge_rbf.frontend.gas import gas_levels
from edge_rbf.frontend.sniffs import by_labels, cut_sniffs
from edge_rbf.model.head import COST_ONE
from edge_rbf.recordings.recording import Recording
from edge_rbf.training import calibration
from tests.c_runtime import STRICT, CModel
from tests.fake_board import FakeBoard
from tests.live_cases import all_rows, board_fixture, feed, listening, predicted  # noqa: F401
from tests.needs import needs_data
from tests.test_link_live import printed

EXPOSURE = 60
ODOURS = {
    "rising": [[300, 80, 20, 0], [40, 200, 150, 0], [90, 60, 50, 0]],
    "falling": [[-300, -80, -20, 0], [-40, -200, -150, 0], [-90, -60, -50, 0]],
    "either way": [[300, 80, 20, 0], [-140, -200, 150, 0], [0, 160, -150, 0]],
}


def counts(count, odours="rising", seed=0, drift=40, noise=1.0):
    """A log of another make of sensor than `simulate`'s: a recording with a label column, and the onsets."""
    random = np.random.default_rng(seed)
    onsets = np.cumsum(random.integers(250, 500, count))
    odour = np.full(onsets[-1] + 200, -1)
    for i, onset in enumerate(onsets):
        odour[onset : onset + EXPOSURE] = i % 3
    response = lfilter([0.08], [1, -0.92], np.array([*ODOURS[odours], [0] * 4])[odour], axis=0)
    air = 500 + np.linspace(0, drift, len(odour))[:, None] + random.normal(0, noise, response.shape)
    labels = np.array(["tea", "rum", "gin", "air"])[odour]
    return Recording(np.round(air + response), frame_labels=labels), onsets


@cache
def nose(trained_on="files"):
    """From a log, its ticks are of two frames."""
    given = simulate.enose() if trained_on == "files" else simulate.night(hours=3, humidity=0, seed=9)
    return edge_rbf.train(given, sensor="enose")


def unlabelled(recording, **changes):
    return replace(recording, frame_labels=None, **changes)


@pytest.mark.parametrize("air", ["", "air", "Clean_Air"])
def test_a_label_column_marks_the_exposures(air):
    log, onsets = counts(6)
    sniffs = by_labels(replace(log, frame_labels=np.where(log.frame_labels == "air", air, log.frame_labels)))
    assert [sniff.label for sniff in sniffs] == ["tea", "rum", "gin"] * 2
    assert [sniff.start for sniff in sniffs] == (onsets - 8).tolist()
    assert np.array_equal(np.vstack([sniff.frames for sniff in sniffs]), log.frames[onsets[0] - 8 :])


@pytest.mark.parametrize(
    ("odours", "drift", "noise"),
    [
        *((odours, *rest) for odours in ODOURS for rest in ((0, 0), (40, 1))),
        ("rising", -60, 3),
        ("falling", -60, 3),
    ],
)
def test_a_model_finds_and_names_the_sniffs_of_a_log(odours, drift, noise):
    model = edge_rbf.train(counts(18, odours, 1, drift, noise)[0], sensor="enose")
    log = counts(30, odours, 2, drift, noise)[0]
    found, false, _, nearest = enose.watched(model, log)
    assert (found, false, nearest) == (30, 0, 30)
    assert edge_rbf.predict(model, log).nearest.tolist() == ["tea", "rum", "gin"] * 10


@pytest.mark.parametrize("odours", ["rising", "falling"])
@pytest.mark.parametrize("count", [3, 40])
def test_a_log_speaks_for_itself_to_a_model_with_no_detector(odours, count):
    log, onsets = counts(count, odours)
    sniffs = cut_sniffs(unlabelled(log, label="tea"), None, gas_levels([log.frames], True), 70)
    assert [sniff.label for sniff in sniffs] == ["tea"] * count
    leads = onsets - [sniff.start for sniff in sniffs]
    assert leads.min() >= 4 and leads.max() <= 16


def test_signals_with_no_onset_keep_all_their_frames():
    random = np.random.default_rng(0)
    wandering = [random.normal(size=(2000, 4)).cumsum(axis=0) for _ in range(20)]
    for signal in (np.ones((99, 2)), random.normal(size=(999, 3)), *wandering):
        recording = Recording(signal)
        assert cut_sniffs(recording, None, gas_levels([signal], False), 20) == [recording]


def test_sniffs_with_no_air_before_them_are_started_by_hand():
    model = edge_rbf.train([r.cut(8, 60) for r in simulate.enose()], sensor="enose")
    assert model.front.watcher() is None and model.front.window == 52


@pytest.mark.parametrize("trained_on", ["files", "a log"])
@pytest.mark.parametrize(
    "trouble",
    [{}, {"warm_up": -1, "humidity": 0.2}, {"humidity": -0.3, "drift": 0.2}, {"hours": 1.6}],
    ids=str,
)
def test_a_night(trained_on, trouble):
    model, night = nose(trained_on), simulate.night(**trouble, seed=4)
    found, false, right, nearest = enose.watched(model, night)
    assert (found, false, nearest) == (24, 0, 24)
    assert right >= max(enose.by_hand(model, night, model.front.detector.lead - 3) - 2, 12)


def test_empty_sockets_do_not_tell_few_sniffs_apart():
    def with_sockets(recording, seed):
        empty = np.random.default_rng(seed).lognormal(0, 1, (len(recording.frames), 6))
        return replace(recording, frames=np.hstack([recording.frames, empty]), channels=())

    model = edge_rbf.train(
        [with_sockets(r, i) for i, r in enumerate(simulate.enose(sniffs=3))], sensor="enose"
    )
    one = simulate.enose(sniffs=1, seed=1)[0]
    features = np.concatenate([model.features(with_sockets(one, seed).frames) for seed in range(100, 140)])
    white = model.projection(features) @ model.learner().discriminant.whitening
    assert white.var(axis=0).sum() < 1.4


def test_a_threshold_from_few_samples_still_keeps_strangers_out():
    random = np.random.default_rng(0)
    limits = [calibration.threshold(random.chisquare(2, 10), 2, 0.01) / COST_ONE for _ in range(100)]
    assert np.median(limits) < 1.3 * chi2.isf(0.01, 2) and chi2.sf(limits, 2).mean() < 0.06


def test_a_quiet_night_has_no_sniff(caplog):
    quiet = unlabelled(simulate.night(exposures=0, hours=1), label="air")
    assert len(nose().predict([quiet, *simulate.enose(sniffs=1)])) == 5 and "no sniff" in caplog.text
    assert nose().predict(quiet).to_csv() == "source,time,label,nearest,confidence,novelty\n"
    with pytest.raises(DataError, match="No sniff was found"):
        nose().teach(replace(quiet, label="coffee"))


def test_glitches_are_no_sniffs_and_an_untaught_odour_is_one():
    night = unlabelled(simulate.night(["mint"], exposures=3, hours=1))
    night.frames[[200, 1200]] *= [[0.01], [50]]
    model = edge_rbf.train(simulate.enose(simulate.ODOURS[:4]), sensor="enose")
    assert edge_rbf.predict(model, night).label.tolist() == [""] * 3


@pytest.mark.parametrize("shift", [-3, -2, 2, 25])
def test_an_onset_may_be_off(shift):
    moved = [
        replace(
            r, frames=np.concatenate([r.frames[np.arange(max(shift, 0)) % 6], r.frames[max(-shift, 0) :]])
        )
        for r in simulate.enose(frames=60, seed=2)
    ]
    longer = [replace(r, frames=np.pad(r.frames, ((0, 4), (0, 0)), "edge")) for r in moved]
    decisions = edge_rbf.predict(nose(), longer)
    on_time = edge_rbf.predict(nose(), simulate.enose(seed=2))
    assert np.sum(decisions.label == decisions.truth) >= np.sum(on_time.label == on_time.truth) - 1 > 24


def test_files_with_leads_of_all_lengths_are_aligned():
    files = [
        replace(r, frames=np.concatenate([r.frames[np.arange(i * 7 % 30) % 6], r.frames]))
        for i, r in enumerate(simulate.enose())
    ]
    model = edge_rbf.train(files, sensor="enose")
    assert enose.watched(model, simulate.night(seed=1))[2] >= 21


def test_selected_channels_still_find_the_sniffs():
    model = edge_rbf.train(simulate.enose(), sensor="enose", select=3)
    assert enose.watched(model, simulate.night(humidity=0.05))[:2] == (24, 0)


@pytest.mark.parametrize("trained_on", ["files", "a log"])
@pytest.mark.parametrize("options", [(), ("-DERBF_INTERRUPTS",)])
def test_c_watches_as_the_host_does(trained_on, options):
    model, random = nose(trained_on), np.random.default_rng(0)
    compiled, total = CModel(model, options=options), 0
    for seed in range(30):  # Crowded, noisy, begun anywhere, and with a gap.
        frames = simulate.night(exposures=5 + seed % 12, hours=0.5, humidity=0.3, seed=seed).frames
        frames = (frames * random.lognormal(0, 0.002 * seed, frames.shape))[random.integers(300) :]
        gap = int(random.integers(1, len(frames)))
        samples, numbers = model.front.samples(frames).astype(np.int32), np.zeros((99, 3), np.int32)
        count = compiled.c.watch(samples.ctypes, len(samples), gap, numbers.ctypes)
        host = edge_rbf.predict(model, Recording(frames, gaps=(gap,)), "int")
        labels = [model.labels.index(label) if label else -1 for label in host.label]
        assert (
            numbers[:count].tolist() == np.column_stack([host.time, labels, host.novelty * COST_ONE]).tolist()
        )
        total += count
    assert total > 150


@pytest.mark.parametrize("options", [[], ["-DERBF_INTERRUPTS"]])
def test_no_loop_of_sniffs_by_hand_loses_one_or_falls_silent(options, tmp_path):
    edge_rbf.export_model(nose(), tmp_path / "model.h", "c", "erbf")
    source = Path(__file__).with_name("sniffs_by_hand.c")
    subprocess.run(["gcc", *STRICT, *options, f"-I{tmp_path}", source, "-o", tmp_path / "run"], check=True)
    subprocess.run([tmp_path / "run"], check=True)


def test_a_board_watches_alone_and_after_a_sniff_by_hand():
    model, night = nose(), unlabelled(simulate.night(exposures=5, hours=0.6))
    names = [label or "?" for label in edge_rbf.predict(model, night, "int").label]
    board = FakeBoard(model, sensor=True)
    board.sense(model.front.samples(night.frames))
    assert [line.split()[1] for line in printed(board)[1:]] == names and len(names) == 5
    device = board.connect()
    device.watch()
    device.restart()
    for frames, count in ((night.frames[200:260], 1), (simulate.enose(sniffs=1)[0].frames, 1)):
        for frame in model.front.samples(frames):
            board.sense(frame[None])
            device.connection.refresh()
        assert len(device.listen().frame) == count


@pytest.mark.parametrize("trained_on", ["files", "a log"])
def test_live_watches_as_predict_does(board, trained_on):
    night = simulate.night(exposures=5, hours=0.6).frames.round()
    with listening(nose(trained_on), board) as session:
        feed(board, night)
        got = all_rows(session, board)
    assert got == predicted(nose(trained_on), night, board.port) and len(got) == 5


def test_live_learns_the_next_sniff_that_it_finds(board):
    model = edge_rbf.train(simulate.enose(["coffee", "tea"]), sensor="enose")
    with listening(model, board) as session:
        session.teach("mint")
        feed(board, simulate.night(["mint"], exposures=2, hours=0.4, humidity=0).frames)
        assert [row["nearest"] for row in all_rows(session, board)][1:] == ["mint"]


def test_a_format_1_model_gets_no_watcher_in_c():
    assert "lead_ticks" in tables(nose()).constants
    assert (
        "ticks" not in tables(edge_rbf.load(Path(__file__).parent / "fixtures/format-1/enose.erbf")).constants
    )


@needs_data
def test_a_real_log_whose_sensors_never_recover():
    found, false, right, by_hand, total = enose.pisco()
    assert (found, false) == (total, 0) and right >= by_hand - 1


@needs_data
def test_real_sniffs_joined_end_to_end_come_apart():
    wine = trials("enose_wine")
    model = edge_rbf.train(wine[::10], sensor="enose")
    assert len(model.prepare(wine[1::3])) == 100
    starts = [sniff.start for sniff in model.prepare(Recording(np.vstack([r.frames for r in wine[5::25]])))]
    assert np.abs(starts - np.arange(12) * len(wine[0].frames)).max() < 100
