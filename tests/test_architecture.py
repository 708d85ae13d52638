"""Imports run one way, and names are not reused."""

import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import edge_rbf

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for package in ("edge_rbf", "firmware_export")
    for path in (ROOT / package).rglob("*.py")
}
#: Lowest first.
LAYERS = [
    "firmware_export",
    "",  # all that is not listed, such as `errors`
    *(
        "recordings",
        "simulate",
        "methods",
        "estimators",
        "frontend",
        "choices",
        "model",
        "export",
        "training",
    ),
    *("link", "runner", "evaluation", "live", "demo", "__init__", "cli", "__main__"),
]
#: `Model.predict` and `Model.teach` are shorthands for the host's runner.
SHORTHANDS = {("edge_rbf.model.model", f"edge_rbf.runner.backends.{name}") for name in ("predict", "teach")}


def layer(name):
    """What `edge_rbf` itself offers, such as `train`, lies above all that it is made of."""
    package, part, *_ = [*name.split("."), "__init__"]
    part = package if package == "firmware_export" else "__init__" if part in dir(edge_rbf) else part
    return LAYERS.index(part if part in LAYERS else "")


def upward_imports(module, source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            home = module.split(".")[: -node.level] if getattr(node, "level", 0) else []
            for alias in node.names:
                name = ".".join(filter(None, [*home, getattr(node, "module", ""), alias.name]))
                ours = name.partition(".")[0] in ("edge_rbf", "firmware_export")
                if ours and layer(name) > layer(module):
                    yield module, name


def test_no_module_imports_one_above_it():
    found = {pair for name, path in MODULES.items() for pair in upward_imports(name, path.read_text("utf-8"))}
    assert found == SHORTHANDS


@pytest.mark.parametrize(
    "line",
    [
        "from edge_rbf import train",
        "import edge_rbf",
        "from ..model import model",
        "import edge_rbf.live.loop",
    ],
)
def test_an_upward_import_is_found_however_it_is_spelled(line):
    assert list(upward_imports("edge_rbf.recordings.reader", f"def read():\n    {line}"))


def test_the_mathematics_needs_no_scikit_learn():
    methods = [path for name, path in MODULES.items() if name.startswith("edge_rbf.methods.")]
    assert methods and [path.name for path in methods if "sklearn" in path.read_text("utf-8")] == []


def test_no_two_modules_share_a_name():
    """A command is named as the user types it, and each package has its part of the one family of errors."""
    names = Counter(path.stem for name, path in MODULES.items() if ".cli." not in name)
    assert {name for name, count in names.items() if count > 1} == {"__init__", "errors"}


def test_every_commands_help_loads_no_numpy():
    script = (
        "import sys; from edge_rbf.cli.main import COMMANDS, main\n"
        "for name in COMMANDS: main([name, '--help'], standalone_mode=False)\n"
        "assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
