"""The exported header, as a user's compiler sees it."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import edge_rbf
from edge_rbf import Recording
from edge_rbf.errors import EdgeRbfError
from edge_rbf.export import integer
from tests import models
from tests.c_runtime import STRICT, CModel
from tests.needs import needs_tools

AWKWARD = [
    'a"b',
    "*/",
    "??/",
    "back\\",
    "int",
    "a-b",
    "a_b",
    "กำมือ",
    "<script>",
    "=1+1",
    "erbf_t",
    "{{ x }}",
    "a\nb",
]
USE = """
#include "{name}.h"
int use_{name}_{side}(const {name}_sample_t *frames) {{
    static {name}_t state;
    static {name}_votes_t votes;
    char text[8];
    {name}_init(&state);
    for (long i = 0; i < {NAME}_WINDOW; i++) {name}_push(&state, frames);
    {name}_push_block(&state, frames, 1);
    int label = {name}_predict(&state);
    label += {name}_vote(&votes, &state, 3) + {name}_confidence(&state) + {name}_strength(&state);
    label += {name}_class_name(&state, 0, text, sizeof text);
#if {NAME}_LEARNS
    {name}_recalibrate(&state);
    {name}_learn(&state, {name}_add_class(&state, "new"));
    {name}_finish(&state);
    label += {name}_adopt(&state);
#endif
    return label;
}}
"""


def write_user(folder, model, name, side="a"):
    edge_rbf.export_model(model, folder / f"{name}.h", "c")
    source = folder / f"{name}_{side}.c"
    source.write_text(USE.format(name=name, NAME=name.upper(), side=side))
    return source


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def awkward_model():
    frames = np.repeat(np.eye(len(AWKWARD)) * 10, 8, axis=0)
    frames += np.random.default_rng(0).normal(size=frames.shape)
    table = Recording(frames, frame_labels=np.repeat(AWKWARD, 8), channels=tuple(AWKWARD), source="=cmd()")
    return edge_rbf.train(table, sensor="table"), table


COMPILERS = [
    pytest.param(["gcc", "-std=c99", "-O2"], id="gcc", marks=needs_tools("gcc")),
    pytest.param(["g++", "-std=c++11", "-xc++", "-O0"], id="g++", marks=needs_tools("g++")),
    pytest.param(["clang", "-std=c99", "-Os"], id="clang", marks=needs_tools("clang")),
    pytest.param(["avr-gcc", "-std=c99", "-Os", "-mmcu=atmega2560"], id="avr", marks=needs_tools("avr-gcc")),
]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_every_model_compiles_alone_with_no_warning(compiler, tmp_path):
    """All in one file, which also shows that no two models' names clash."""
    sources = [write_user(tmp_path, models.model(name), f"m{i}") for i, name in enumerate(models.MODELS)]
    (tmp_path / "all.c").write_text("".join(f'#include "{source.name}"\n' for source in sources))
    for switches in ([], [f"-DM{i}_NO_LEARNING" for i in range(len(sources))]):
        run(*compiler, *STRICT, *switches, "-fsyntax-only", tmp_path / "all.c")


@needs_tools("arm-none-eabi-gcc")
@pytest.mark.parametrize(
    "flags", [["-mcpu=cortex-m4", "-O2"], ["-mcpu=cortex-m0", "-Os"], ["-mcpu=cortex-m4", "-O0"]]
)
@pytest.mark.parametrize("name", ["emg", "rings", "enose"])
def test_it_needs_no_c_library_no_float_and_no_globals(name, flags, tmp_path):
    source = write_user(tmp_path, models.model(name), "gest")
    run("arm-none-eabi-gcc", "-std=c99", "-mthumb", *flags, *STRICT, "-c", source, "-o", tmp_path / "out.o")
    symbols = [line.split()[-2:] for line in run("arm-none-eabi-nm", tmp_path / "out.o").splitlines()]
    needed = {symbol for kind, symbol in symbols if kind == "U"}
    assert needed <= {"__aeabi_idiv", "__aeabi_uidiv", "__aeabi_idivmod", "__aeabi_uidivmod"}
    assert {symbol.split(".")[0] for kind, symbol in symbols if kind in "bBdD"} == {"state", "votes"}


@pytest.mark.parametrize("compiler", COMPILERS[:2])
def test_two_models_each_in_two_files_link_and_run(compiler, tmp_path):
    pairs = [("hand", "emg"), ("nose", "enose")]
    sources = [write_user(tmp_path, models.model(kind), name, side) for name, kind in pairs for side in "ab"]
    (tmp_path / "main.c").write_text(
        "".join(
            f'#include "{n}.h"\nint use_{n}_a(const {n}_sample_t *), use_{n}_b(const {n}_sample_t *);\n'
            f"static {n}_sample_t {n}[{n.upper()}_CHANNELS];\n"
            for n, _ in pairs
        )
        + "int main(void) { return use_hand_a(hand) != use_hand_b(hand) || use_nose_a(nose) != use_nose_b(nose); }\n"
    )
    run(*compiler, *STRICT, *sources, tmp_path / "main.c", "-o", tmp_path / "both")
    run(tmp_path / "both")


NO_WINDOW = """
#include <assert.h>
#include "gest.h"
static gest_t state;
static gest_votes_t votes;
static gest_sample_t frame[GEST_CHANNELS];
static void nothing_is_claimed(void) {
    assert(gest_predict(&state) == GEST_UNKNOWN && gest_vote(&votes, &state, 5) == GEST_UNKNOWN);
    assert(gest_novelty(&state) > GEST_THRESHOLD && !gest_confidence(&state) && !gest_strength(&state));
}
int main(void) {
    gest_init(&state);
    assert(gest_vote(&votes, &state, 5) == GEST_UNKNOWN);
    do nothing_is_claimed(); while (!gest_push(&state, frame));
    assert(votes.count == 0);
    const int label = gest_predict(&state), confidence = gest_confidence(&state);
    gest_restart(&state); /* The last decision can still be read. */
    assert(confidence && gest_confidence(&state) == confidence && gest_vote(&votes, &state, 5) == label);
    nothing_is_claimed();
}
"""


@needs_tools("gcc")
@pytest.mark.parametrize("options", [[], ["-DGEST_INTERRUPTS"]])
@pytest.mark.parametrize("name", ["emg", "enose-svm"])
def test_without_a_window_the_vote_is_unknown_and_nothing_is_claimed(name, options, tmp_path):
    edge_rbf.export_model(models.model(name), tmp_path / "gest.h", "c")
    (tmp_path / "main.c").write_text(NO_WINDOW)
    run("gcc", *STRICT, *options, tmp_path / "main.c", "-o", tmp_path / "main")
    run(tmp_path / "main")


@needs_tools("cppcheck")
@pytest.mark.parametrize("name", ["emg", "hamedi", "rings", "enose", "enose-sliding"])
def test_cppcheck_finds_nothing(name, tmp_path):
    source = write_user(tmp_path, models.model(name), "gest")
    checks = ["--enable=warning,performance,portability", "--std=c99", "--error-exitcode=1", "--quiet"]
    # The runtime says that it relies on >> keeping the sign. -D stops cppcheck from trying every #if.
    run("cppcheck", *checks, "--suppress=shiftTooManyBitsSigned", "-DCHECKING", source)
    if name == "enose":
        options = ["-DGEST_INTERRUPTS", "-DGEST_PROGRAM_BYTES=256", "-D__GNUC__=12"]
        run("cppcheck", *checks, "--suppress=shiftTooManyBitsSigned", *options, source)


@needs_tools("gcc")
def test_awkward_labels_stay_text(tmp_path):
    model, table = awkward_model()
    run("gcc", "-std=c99", "-trigraphs", *STRICT, "-fsyntax-only", write_user(tmp_path, model, "gest"))
    compiled = CModel(model)
    assert [compiled.name(i) for i in range(len(AWKWARD))] == list(model.labels) == sorted(AWKWARD)
    header = (tmp_path / "gest.h").read_text("ascii")
    assert "GEST_LABEL_INT " in header
    assert "GEST_LABEL_A_B" not in header  # It could be either of two.
    text = model.predict(table).to_csv()
    assert ",'=1+1," in text
    assert "\n=" not in text


@pytest.mark.parametrize("name", ["3d", "my model", "a__b", "uint8", "x;y", "é", ""])
def test_a_name_that_c_cannot_take_is_refused(name, tmp_path):
    with pytest.raises(EdgeRbfError, match="cannot start C names"):
        edge_rbf.export_model(models.model(), tmp_path / "out.h", "c", name)
    assert not list(tmp_path.iterdir())


@needs_tools("gcc")
@pytest.mark.parametrize("classes", [2, 3])
def test_boundaries_and_exact_ties_go_the_same_way(classes):
    """Classes on a line, and every whole reading along it. With twins, every decision is a tie."""
    rows = (np.arange(classes * 40) % classes * 100 + np.arange(classes * 40) // classes % 5 * 10)[:, None]
    model = edge_rbf.train(
        Recording(rows, frame_labels=np.array(list("abc"))[np.arange(len(rows)) % classes]), "table"
    )
    neurons = model.head.neurons()
    neurons.centres[:classes] = neurons.centres[0]
    twins = model.with_memory(model.head.layout.pack(neurons, model.labels, list(range(classes))))
    line = np.arange(-50.0, 300)[:, None]
    for each in (model, twins):
        host, board = (
            integer.decide(each, integer.features(each, each.front.samples(line))),
            CModel(each).raw(line),
        )
        assert (host.nearest.tolist(), host.confidence.tolist()) == (
            board.nearest.tolist(),
            board.confidence.tolist(),
        )
    assert set(board.nearest) == {0}
    assert set(board.confidence) == {round(255 / classes + 0.01)}


@needs_tools("gcc")
def test_labels_keep_their_index_everywhere_when_a_later_one_sorts_first():
    (table,) = models.recordings("table")
    new = replace(
        table.cut(0, 30),
        frames=table.frames[:90:3] + np.array([0, 2, 0, 0, 0]),
        label="-5",
        frame_labels=None,
    )
    model = models.model("table").teach(new)
    assert model.labels == ("-1", "42", "7", "-5")
    for recording in (table, new):
        expected = model.predict(recording)
        assert np.mean(expected.nearest == expected.truth) > 0.95
        assert edge_rbf.predict(model, recording, "onnx").nearest.tolist() == expected.nearest.tolist()
        assert (
            np.mean(np.array(model.labels)[CModel(model).raw(recording.frames).nearest] == expected.nearest)
            > 0.99
        )


@needs_tools("gcc")
@pytest.mark.parametrize("name", ["table", "enose", "emg-volts"])
def test_erbf_sample_takes_any_float(name):
    model = models.model(name)
    sizes = np.append([0, 1e-45, np.inf], np.geomspace(1e-30, 3e38, 400))
    frames = np.tile(np.append(sizes, -sizes)[:, None], len(model.channels))
    compiled = CModel(model)
    np.testing.assert_array_equal(compiled.samples(frames), model.front.samples(frames))
    assert not compiled.samples(frames * np.nan).any()


def test_help_imports_nothing_heavy():
    code = "import sys; from edge_rbf.cli.main import main\n"
    code += "main(['--help'], standalone_mode=False); print(*sys.modules)"
    assert not {"numpy", "pandas", "sklearn", "numba"} & set(run(sys.executable, "-c", code).split())
