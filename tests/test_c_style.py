"""One style in all C and sketches: that of .clang-format, which asks for braces, and no comma operators."""

import re
import subprocess
from pathlib import Path

import clang_format
import tree_sitter
import tree_sitter_cpp

ROOT = Path(__file__).parent.parent
SOURCES = sorted(
    path
    for folder in ("benchmarks", "devices", "examples", "firmware_export", "tests")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".c", ".h", ".cpp", ".ino") and "fixtures" not in path.parts
)
CLANG_FORMAT = Path(clang_format.__file__).parent / "data" / "bin" / "clang-format"
LANGUAGE = tree_sitter.Language(tree_sitter_cpp.language())
COMMAS = tree_sitter.Query(LANGUAGE, "(comma_expression) @comma")


def badly_formatted(*paths):
    command = [CLANG_FORMAT, f"--style=file:{ROOT / '.clang-format'}", "--dry-run"]
    return subprocess.run([*command, *paths], capture_output=True, text=True, check=True).stderr


def comma_operators(source):
    """Their line numbers. A compiler's -Wcomma would see only one side of each #if."""
    source = re.sub(
        r"\bERBF_(API|INLINE|SHARED|PUBLIC(_SHARED)?|ALIGNED|ROM|UNROLL(_BY\(\w+\))?)(?!\w)", "", source
    )
    source = re.sub(r"(?m)^#(if|el|endif).*|__attribute__\(\(.*\)\)", "", source)
    tree = tree_sitter.Parser(LANGUAGE).parse(source.encode())
    found = tree_sitter.QueryCursor(COMMAS).captures(tree.root_node).get("comma", [])
    return sorted({node.start_point.row + 1 for node in found})


def test_all_c_is_formatted():
    assert len(SOURCES) > 50
    assert not badly_formatted(*SOURCES), "Run `make format`."


def test_no_c_has_a_comma_operator():
    found = [f"{path}:{line}" for path in SOURCES for line in comma_operators(path.read_text("utf-8"))]
    assert not found


def test_both_checks_can_fail(tmp_path):
    source = "void f(int a, int b) {\n#if RARE\n    if (a)\n        a = 1, b = 2;\n#endif\n}\n"
    (tmp_path / "bad.c").write_text(source)
    assert badly_formatted(tmp_path / "bad.c")
    assert comma_operators(source) == [4]
