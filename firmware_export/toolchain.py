"""Finding a compiler, running it, and keeping what it made."""

import hashlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from firmware_export.boards import Board
from firmware_export.errors import EdgeRbfError

SUPPORT = Path(__file__).parent / "support"
# Drop what is not used, and keep the frame sizes and relocations that stack.py reads.
_CHIP_FLAGS = ["-ffunction-sections", "-fdata-sections", "-gdwarf-2", "-fomit-frame-pointer"]
_CHIP_LINKER_FLAGS = ["--gc-sections", "--emit-relocs"]
_KEEP_SECONDS = 30 * 24 * 3600


class NoCompiler(EdgeRbfError):
    """Nothing on this computer can compile for the board."""


class CompileError(EdgeRbfError):
    """The compiler refused the sources."""

    @property
    def too_large(self) -> bool:
        """Whether the compiler refused an object as more than the chip can address."""
        return "too large" in str(self)


@dataclass(frozen=True)
class Compiler:
    name: str
    program: str
    #: Flags for the C front end, and flags that choose the target and its libraries.
    flags: list[str]
    target_flags: list[str]

    @property
    def identity(self) -> str:
        """Changes when the compiler is upgraded or its flags are."""
        return repr((self, Path(self.program).stat().st_mtime_ns))

    def link(
        self,
        files: list[str],
        output: Path,
        flags: list[str],
        script: str | None = None,
        for_chip: bool = False,
    ) -> None:
        """Compile and link a program, in the folder of `output`."""
        flags = [*self.flags, *flags, *(_CHIP_FLAGS if for_chip else [])]
        target = [*self.target_flags, *(["-T", script] if script else [])]
        if self.name != "zig":
            linker = [f"-Wl,{flag}" for flag in _CHIP_LINKER_FLAGS if for_chip]
            command = [*flags, *files, "-o", output.name, *linker, *target]
        elif for_chip:  # `zig cc` cannot keep relocations.
            command = ["build-exe", "-OReleaseFast", "-fno-strip", "-fno-unwind-tables", *_CHIP_LINKER_FLAGS]
            command += [*target, f"-femit-bin={output.name}", "-cflags", *flags, "--", *files]
        else:
            command = ["cc", "-s", "-fno-sanitize=undefined", *flags, *files, "-o", output.name, *target]
        result = subprocess.run(
            [self.program, *command], cwd=output.parent, capture_output=True, text=True, errors="replace"
        )
        if result.returncode:
            raise CompileError(f"{self.name} failed:\n{result.stderr.strip()[:4000]}")


def find_compiler(board: Board) -> Compiler:
    """GCC when present, else Zig. EDGE_RBF_COMPILER=zig chooses Zig wherever it can build."""
    settings = board.compiler
    libraries = settings.windows_flags if os.name == "nt" else []
    gcc, zig = shutil.which(settings.gcc), _zig()
    if zig and settings.zig_flags is not None and (not gcc or os.environ.get("EDGE_RBF_COMPILER") == "zig"):
        return Compiler("zig", zig, settings.flags, settings.zig_flags + libraries)
    if gcc:
        return Compiler(settings.gcc, gcc, settings.flags, settings.gcc_flags + libraries)
    way_out = f"Install it (Debian, Ubuntu: sudo apt install {settings.package})"
    if settings.zig_flags is not None:
        way_out += ", or get a compiler on any system with: pip install ziglang"
    raise NoCompiler(f"Building for {board.name} needs {settings.gcc}, which is not on the PATH.", way_out)


def _zig() -> str | None:
    package = find_spec("ziglang")
    return shutil.which("zig", path=Path(package.origin).parent) if package and package.origin else None


def cache_folder() -> Path:
    if chosen := os.environ.get("EDGE_RBF_CACHE"):
        return Path(chosen).absolute()
    return platformdirs.user_cache_path("edge-rbf", appauthor=False)


def cached(inputs: Iterable[str], make: Callable[[Path], object]) -> Path:
    """The folder that `make` fills, made once for these inputs.

    It appears by one rename, so builds that race or are killed never leave half of one.
    """
    builds = cache_folder() / "builds"
    folder = builds / hashlib.sha256(repr(list(inputs)).encode()).hexdigest()[:24]
    if folder.is_dir():
        with suppress(OSError):
            os.utime(folder)
        return folder
    try:
        builds.mkdir(parents=True, exist_ok=True)
        _drop_unused(builds)
        with tempfile.TemporaryDirectory(dir=builds) as scratch:
            draft = Path(scratch) / "draft"
            draft.mkdir()
            make(draft)
            draft.rename(folder)
    except OSError as error:
        if not folder.is_dir():  # Otherwise another build got there first.
            raise EdgeRbfError(
                f"Cannot build in {builds}: {error.strerror}.",
                "Set EDGE_RBF_CACHE to a folder that you can write.",
            ) from error
    return folder


def _drop_unused(builds: Path) -> None:
    for folder in builds.glob("[0-9a-f]" * 24):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEEP_SECONDS:
                shutil.rmtree(folder)
