"""Imports run one way."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
#: Lowest first. Modules that are not listed, such as `errors`, lie below all of `edge_rbf`'s packages.
LAYERS = [
    "firmware_export",
    "",
    "recordings",
    "methods",
    "estimators",
    "frontend",
    "model",
    "simulate",
    "export",
    "link",
]
LAYERS += ["backends", "evaluation", "training", "live", "demo", "cli", "__init__", "__main__"]


def layer(module):
    package, _, rest = module.partition(".")
    name = package if package == "firmware_export" else rest.partition(".")[0]
    return LAYERS.index(name if name in LAYERS else "")


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_module_imports_one_above_it():
    upward = [
        f"{path.relative_to(ROOT)} imports {name}"
        for package in ("edge_rbf", "firmware_export")
        for path in (ROOT / package).rglob("*.py")
        for name in imported(path)
        if name.startswith(("edge_rbf.", "firmware_export."))
        and layer(name) > layer(".".join(path.relative_to(ROOT).with_suffix("").parts))
    ]
    assert upward == []
