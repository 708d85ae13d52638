"""Every model, held to the same answers in float, in integers, in C, in ONNX and on every board."""

from dataclasses import fields, replace
from functools import cache

import numpy as np
import onnx
import pytest

import edge_rbf
from benchmarks.datasets import trials
from edge_rbf.export import integer
from edge_rbf.export.onnx_model import to_onnx
from edge_rbf.export.onnx_run import open_session
from edge_rbf.model.file import from_bytes
from tests import models
from tests.c_runtime import CModel
from tests.link_cases import on_host
from tests.needs import needs_data, needs_tools

every_model = pytest.mark.parametrize("name", models.MODELS)


def hard_inputs(model, like):
    """Recordings like the real ones, noise at three levels, full-scale swings and silence."""
    random = np.random.default_rng(0)
    shape = (model.front.window + 6 * model.front.hop + 3, len(model.channels))
    rail = np.minimum(2.0 ** (model.front.sampling.bits - 1) / model.front.sampling.scale, 1e37)
    frames = np.concatenate([r.frames for r in like])
    inputs = [r.frames[: 4 * shape[0]] for r in like[:: 1 + len(like) // 4]]
    inputs += [
        frames.mean(axis=0) + frames.std(axis=0) * level * random.normal(size=shape)
        for level in (0.01, 1, 100)
    ]
    inputs += [random.choice([-1, 1], shape) * rail, np.zeros(shape), np.ones(shape) * rail]
    # Square waves drive each resonator as hard as it can be driven.
    inputs += [
        np.sign(np.sin(np.arange(shape[0]) * pace + 0.1))[:, None] * rail
        for pace in (0.314, 0.377, 1.57, 3.14)
    ]
    return [np.round(values) if model.front.sampling.raw else values for values in inputs]


def assert_same(one, other):
    for field in fields(one):
        np.testing.assert_array_equal(getattr(one, field.name), getattr(other, field.name), field.name)


@needs_tools("gcc")
@every_model
@pytest.mark.parametrize("learning", [True, False])
def test_c_equals_the_integer_path(name, learning):
    model = models.model(name)
    compiled = CModel(model, learning)
    for frames in hard_inputs(model, models.recordings(name)):
        samples = model.front.samples(frames)
        features = integer.features(model, samples)
        assert len(features)
        for block in {1, model.front.hop, max(1, model.front.hop - 3)}:
            np.testing.assert_array_equal(compiled.run(frames, block=block)[1], features)
        assert_same(compiled.raw(frames), on_host(model, frames))
        if not model.front.sampling.raw:
            np.testing.assert_array_equal(compiled.samples(frames), samples)
    assert [compiled.name(i) for i in range(len(model.labels))] == list(model.labels)


@every_model
def test_float_integers_and_onnx_agree(name):
    model, recordings = models.model(name), models.recordings(name)
    exact = model.predict(recordings)
    assert np.mean(exact.nearest == exact.truth) > 0.85
    for on, share, error in (("onnx", 0.999, 0.005), ("onnx-int8", 0.999, 0.005), ("int", 0.99, 0.05)):
        other = edge_rbf.predict(model, recordings, on)
        assert np.mean(other.nearest == exact.nearest) >= share, on
        assert np.median(np.abs(other.novelty - exact.novelty) / (1 + exact.novelty)) < error, on
        assert np.mean(np.abs(other.confidence - exact.confidence)) < error, on
        if model.strength:
            np.testing.assert_allclose(other.strength, exact.strength, atol=0.02)


@every_model
def test_pieces_of_any_size_give_the_same_answers(name):
    model, frames = models.model(name), models.recordings(name)[-1].frames
    cuts = np.unique([1, 2, *np.random.default_rng(0).integers(1, len(frames), 12)])
    stream = model.front.stream()
    whole = model.features(frames)
    np.testing.assert_allclose(
        np.vstack([stream.feed(piece) for piece in np.split(frames, cuts)]), whole, atol=1e-5
    )

    session = open_session(to_onnx(model))
    streams = "next_state" in [output.name for output in session.get_outputs()]
    frames = frames.astype(np.float32 if model.front.sampling.offset is None else np.float64)
    at_once = session.run(["label", "novelty"], {"frames": frames})
    carried, answers = {}, []
    for piece in np.split(frames, cuts):
        label, novelty, *state = session.run(
            ["label", "novelty"] + ["next_state"] * streams, {"frames": piece, **carried}
        )
        carried = {"state": state[0]} if streams else {}
        answers.append((label, novelty))
    np.testing.assert_array_equal(np.concatenate([label for label, _ in answers]), at_once[0])
    np.testing.assert_allclose(
        np.concatenate([novelty for _, novelty in answers]), at_once[1], rtol=2e-3, atol=2e-3
    )


@every_model
def test_onnx_is_standard_and_the_part_after_the_features_agrees(name):
    model = models.model(name)
    for int8 in (False, True):
        graph = onnx.load_from_string(to_onnx(model, int8))
        onnx.checker.check_model(graph, full_check=True)
        assert (graph.ir_version, [(o.domain, o.version) for o in graph.opset_import]) == (8, [("", 17)])
    features = model.features(models.recordings(name)[0].frames)
    session = open_session(to_onnx(model, after_features=True))
    (labels,) = session.run(["label"], {"features": features.astype(np.float32)})
    assert np.mean(labels == model.decide(features).nearest) >= 0.999


@every_model
def test_the_file_loses_nothing(name):
    model = models.model(name)
    again = from_bytes(model.to_bytes())
    assert (again.to_bytes(), again.fingerprint) == (model.to_bytes(), model.fingerprint)
    assert again.predict(models.recordings(name)).to_csv() == model.predict(models.recordings(name)).to_csv()


BOARDS = [
    pytest.param("native", marks=needs_tools("gcc")),
    pytest.param("stm32f4", marks=needs_tools("qemu-system-arm")),
    pytest.param("microbit", marks=needs_tools("qemu-system-arm")),
    pytest.param("rv32", marks=needs_tools("qemu-system-riscv32")),
    pytest.param("mega", marks=needs_tools("avr-gcc", "simavr")),
    pytest.param("uno", marks=needs_tools("avr-gcc", "simavr")),
]


def check_board(board_name, model, like, lesson):
    """The board equals the integer path, and the lesson leaves it in the state that the host's C reaches."""
    recordings = [edge_rbf.Recording(frames, channels=model.channels) for frames in hard_inputs(model, like)]
    with edge_rbf.connect(f"emulated:{board_name}", model) as board:
        assert_same(board.predict(recordings), edge_rbf.predict(model, recordings, "int"))
        if model.learns:
            board.teach(lesson)
            taught = board.pull()
            assert taught.memory_bytes() == CModel(model).teach(lesson).memory_bytes() != model.memory_bytes()
            assert_same(board.predict(recordings[:5]), edge_rbf.predict(taught, recordings[:5], "int"))


def short_lesson(name):
    first, last = models.recordings(name, seed=2)[0], models.recordings(name, seed=2)[-1]
    return [first.cut(0, 300), replace(last.cut(0, 2400), label="new", frame_labels=None)][name == "audio" :]


@needs_tools("gcc", "qemu-system-arm", "avr-gcc", "simavr")
@pytest.mark.parametrize(("name", "board"), models.dealt(["stm32f4", "mega"]))  # DSP code, and a 16-bit int
def test_the_models_on_the_two_oddest_chips(name, board):
    check_board(board, models.model(name), models.recordings(name), short_lesson(name))


@cache
def _myo():
    known = [r for r in trials("emg_myo", subject=0, session=0) if r.label != "hand_open"]
    return edge_rbf.train(known, sensor="emg", features="mav,wl", dims=8, spare_classes=2, neurons=8)


@needs_data
@needs_tools("gcc")
@pytest.mark.parametrize("board", BOARDS)
def test_real_emg_on_every_board(board):
    later = trials("emg_myo", subject=0, session=1, rep=0)
    check_board(board, _myo(), later, [r.cut(0, 400) for r in later[-2:]])
