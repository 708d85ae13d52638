"""`export -o gest.c`: a source file, and a header of the interface alone."""

import re
import subprocess
from dataclasses import replace
from importlib.metadata import version

import pytest

import edge_rbf
from edge_rbf.errors import EdgeRbfError
from edge_rbf.export.c_tables import tables
from edge_rbf.limits import MAX_CLASSES, MAX_COLUMNS
from firmware_export import elf
from firmware_export.header import c_files, render_header
from tests import models
from tests.c_runtime import STRICT
from tests.folders import command
from tests.needs import needs_tools
from tests.test_header import COMPILERS, USE, run

MAIN = """
#include <stdio.h>
#include "gest.h"
int use_gest_a(const gest_sample_t *), use_gest_b(const gest_sample_t *);
static gest_sample_t frames[GEST_CHANNELS] = {5, -9};
int main(void) { return printf("%d %d", use_gest_a(frames), use_gest_b(frames)) < 0; }
"""


def write_program(folder, output, kind="emg"):
    """Two files that each use the model, and a third that calls them."""
    folder.mkdir(exist_ok=True)
    edge_rbf.export_model(models.model(kind), folder / output, "c")
    for side in "ab":
        (folder / f"{side}.c").write_text(USE.format(name="gest", NAME="GEST", side=side))
    (folder / "main.c").write_text(MAIN)
    return [folder / name for name in ("a.c", "b.c", "main.c")]


@needs_tools("gcc", "g++")
@pytest.mark.parametrize("kind", ["emg", "enose-svm"])
def test_c_and_cpp_get_the_answers_of_the_single_header(kind, tmp_path):
    run("gcc", *write_program(tmp_path / "one", "gest.h", kind), "-o", tmp_path / "single")
    users = write_program(tmp_path, "gest.c", kind)
    run("gcc", "-std=c99", *STRICT, "-c", tmp_path / "gest.c", "-o", tmp_path / "gest.o")
    for compiler in (["gcc", "-std=c99"], ["g++", "-std=c++11"]):
        run(*compiler, *STRICT, *users, tmp_path / "gest.o", "-o", tmp_path / "split")
        assert run(tmp_path / "split") == run(tmp_path / "single")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_every_source_file_compiles_with_no_warning(compiler, tmp_path):
    for i, name in enumerate(models.MODELS):
        edge_rbf.export_model(models.model(name), tmp_path / f"m{i}.c", "c")
    numbers = range(len(models.MODELS))
    for options in (["NO_LEARNING"], ["INTERRUPTS", "PROGRAM_BYTES=256"]):
        switches = [f"-DM{i}_{option}" for i in numbers for option in options]
        run(*compiler, *STRICT, *switches, "-fsyntax-only", *tmp_path.glob("*.c"))


@needs_tools("arm-none-eabi-gcc")
def test_calls_from_two_files_cost_flash_once(tmp_path):
    def flash(output, sides):
        folder = tmp_path / f"{output}-{sides}"
        write_program(folder, output)
        sources = [folder / f"{name}.c" for name in [*sides, "gest"] if (folder / f"{name}.c").exists()]
        flags = ["-mcpu=cortex-m4", "-Os", "-ffunction-sections", "-fdata-sections", "-nostdlib"]
        kept = "".join(f",-u,use_gest_{side}" for side in sides)
        run(
            "arm-none-eabi-gcc",
            *flags,
            f"-Wl,--gc-sections,-e,use_gest_a{kept}",
            *sources,
            "-o",
            folder / "out",
        )
        return elf.sizes(folder / "out")[0]

    once = flash("gest.h", "a")
    assert flash("gest.h", "ab") > 1.9 * once
    assert flash("gest.c", "ab") < 1.1 * once


@needs_tools("gcc")
@pytest.mark.parametrize("options", [[], ["NO_LEARNING"], ["INTERRUPTS", "KEEPS_COPY=0"]])
def test_the_short_header_gives_the_state_the_size_that_the_single_one_does(options, tmp_path):
    checks, switches = "", []
    for i, name in enumerate(models.MODELS):
        for prefix, suffix in ((f"s{i}", ".c"), (f"w{i}", ".h")):
            edge_rbf.export_model(models.model(name), tmp_path / f"{prefix}{suffix}", "c")
            checks += f'#include "{prefix}.h"\n'
            switches += [f"-D{prefix.upper()}_{option}" for option in options]
        checks += f'_Static_assert(sizeof(s{i}_t) == sizeof(w{i}_t), "{name}");\n'
    (tmp_path / "all.c").write_text(checks)
    run("gcc", "-Werror", *switches, "-fsyntax-only", tmp_path / "all.c")


@pytest.mark.parametrize("name", models.MODELS)
def test_the_header_is_short_and_holds_no_code_or_table(name, tmp_path):
    largest = replace(
        tables(models.model(name)),
        labels=tuple(f"{'é' * 40}{i}" if i % 2 else f"class {i}" for i in range(MAX_CLASSES)),
        channels=tuple(f"channel {i}" for i in range(MAX_COLUMNS)),
    )
    files = c_files(largest, "gest", tmp_path / "gest.c")
    header = files[tmp_path / "gest.h"]
    assert len(header.splitlines()) <= 450
    assert not re.search(r"GEST_ROM|return .*;|for \(", header)
    assert f"{MAX_COLUMNS - 1} */" in files[tmp_path / "gest.c"]


def test_a_header_opens_with_every_public_function_and_its_comment():
    interface, internals = render_header(tables(models.model()), "gest").split("The interface ends here")
    declared = re.findall(r"\*/\nGEST_API \w+ (gest_\w+)\(", interface)
    assert set(declared) == set(re.findall(r"(?m)^GEST_PUBLIC\w* \w+ (gest_\w+)\(", internals))
    assert {"gest_init", "gest_save", "gest_idle"} < set(declared)
    assert version("edge-rbf") in interface.splitlines()[0]
    assert "Interrupts." in interface


LINKERS = [
    pytest.param(flags, id=" ".join(flags[:2]), marks=needs_tools(flags[0]))
    for flags in (
        ["gcc", "-O0"],
        ["gcc", "-flto", "-O2"],
        ["clang", "-O1"],
        ["avr-gcc", "-flto", "-Os", "-mmcu=atmega2560"],
        ["arm-none-eabi-gcc", "-Os", "-mcpu=cortex-m0", "-nostartfiles", "-Wl,-e,main"],
        ["riscv64-unknown-elf-gcc", "-Os", "-ffreestanding", "-nostdlib", "-Wl,-e,main"],
    )
]


@pytest.mark.parametrize("compiler", LINKERS)
def test_files_that_disagree_on_an_option_do_not_link(compiler, tmp_path):
    edge_rbf.export_model(models.model("table"), tmp_path / "gest.c", "c")
    (tmp_path / "state.c").write_text('#include "gest.h"\ngest_t state;\n')
    (tmp_path / "main.c").write_text(
        '#include "gest.h"\nextern gest_t state;\nint main(void) {\ngest_init(&state);\n'
        "#if GEST_LEARNS\nstatic gest_storage_t storage;\nreturn gest_save(&state, &storage);\n#endif\nreturn 0;\n}\n"
    )
    flags = [*compiler, "-ffunction-sections", "-fdata-sections"]
    files, options = ("gest", "main", "state"), ("UNUSED", "NO_LEARNING", "INTERRUPTS", "PROGRAM_BYTES=8")
    for i, option in enumerate(options):
        compiling = [word for word in flags if not word.startswith("-Wl")]
        (tmp_path / str(i)).mkdir()
        sources = [f"../{file}.c" for file in files]
        subprocess.run([*compiling, f"-DGEST_{option}", "-c", *sources], cwd=tmp_path / str(i), check=True)

    def link(*choices):
        objects = [f"{i}/{file}.o" for i, file in zip(choices, files, strict=True)]
        return subprocess.run(
            [*flags, "-Wl,--gc-sections", *objects], cwd=tmp_path, capture_output=True, text=True
        )

    for i, option in list(enumerate(options))[1:]:
        assert link(i, i, i).returncode == 0
        # Only GCC can also catch a file that merely holds the state.
        for choices in [(i, 0, 0), (0, i, i)] + [(0, 0, i)] * (compiler[0] != "clang"):
            done = link(*choices)
            assert done.returncode
            assert re.search(f"{option.partition('=')[0]}|gest_init|gest_save", done.stderr)


@needs_tools("gcc")
def test_a_header_of_another_export_is_refused(tmp_path):
    edge_rbf.export_model(models.model("emg"), tmp_path / "gest.c", "c")
    stale = (tmp_path / "gest.h").read_text()
    edge_rbf.export_model(models.model("emg-small"), tmp_path / "gest.c", "c")
    run("gcc", "-fsyntax-only", tmp_path / "gest.c")
    (tmp_path / "gest.h").write_text(stale)
    done = subprocess.run(["gcc", "-fsyntax-only", tmp_path / "gest.c"], capture_output=True, text=True)
    assert "different exports" in done.stderr


def test_the_users_own_header_is_never_overwritten(tmp_path):
    models.model("table").save(tmp_path / "m.erbf")
    export = ("export", tmp_path / "m.erbf", "--format", "c", "-o", tmp_path / "gest.c")
    (tmp_path / "gest.h").write_text("int mine;")
    refused = command(*export)
    assert refused.exit_code == 1
    assert "no export of edge-rbf" in " ".join(refused.output.split())
    assert (tmp_path / "gest.h").read_text() == "int mine;"
    assert not (tmp_path / "gest.c").exists()
    (tmp_path / "gest.h").unlink()
    assert "gest.h" in command(*export).output


def test_a_file_name_that_c_cannot_include_is_refused(tmp_path):
    with pytest.raises(EdgeRbfError, match="cannot include"):
        edge_rbf.export_model(models.model("table"), tmp_path / 'a"b.c', "c")
    assert not list(tmp_path.iterdir())
