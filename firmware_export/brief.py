"""C cut down to what one model needs, so that the header beside a source file stays short."""

import re
import textwrap
from collections.abc import Mapping

#: The user defines these, so only the compiler can settle a test of one.
_OPTIONS = {"ERBF_INTERRUPTS", "ERBF_NO_LEARNING", "ERBF_KEEPS_COPY", "ERBF_PROGRAM_BYTES"}
_COMMENT = re.compile(r" */\*.*?\*/", re.DOTALL)


def settled(source: str, macros: Mapping[str, int]) -> str:
    """Without the branches of #if and #ifdef that these macros rule out."""
    kept: list[str] = []
    branches: list[bool | None] = []  # for each open test: taken, not taken, or left to the compiler
    for line in source.splitlines():
        directive, _, rest = _COMMENT.sub("", line).partition(" ")
        if directive == "#ifdef":
            unsure = rest in _OPTIONS or (rest not in macros and f"#define {rest}" in source)
            branches.append(None if unsure else rest in macros)
        elif directive in ("#if", "#ifndef"):
            value = _value(rest, macros) if directive == "#if" else None
            branches.append(None if value is None else bool(value))
        elif directive == "#else" and branches[-1] is not None:
            branches[-1] = not branches[-1]
        elif directive == "#elif" and branches[-1] is not None:
            raise NotImplementedError(f"Nest this in an #else: {line}")
        is_test = directive in ("#if", "#ifdef", "#ifndef", "#else", "#endif")
        if False not in branches and not (is_test and branches[-1] is not None):
            kept.append(line)
        if directive == "#endif":
            branches.pop()
    return "\n".join(kept) + "\n"


def packed(state: str, macros: Mapping[str, int]) -> tuple[str, str]:
    """The state's types with their sizes as numbers, each run together; and the #defines that those replace."""
    state, known, defines = _COMMENT.sub("", state), dict(macros), []
    for line, name, body in re.findall(r"(?m)^(#define (\w+) (.*)\n)", settled(state, macros)):
        if (value := _value(body, known)) is not None and state.count(f"#define {name} ") == 1:
            known[name] = value
            defines.append(line)
            state = state.replace(line, "")
    state = re.sub(r"\[(.*?)\]", lambda size: f"[{_value(size[1], known) or size[1]}]", settled(state, known))
    lines: list[str] = []
    for run in re.findall(r"(?m)^#.*|^[^#\n](?:.|\n(?=[ }\n]))*", state):
        lines += (
            textwrap.wrap(" ".join(run.split()), 120, subsequent_indent="    ") if run[0] != "#" else [run]
        )
    return "\n".join(lines), "".join(defines)


def _value(expression: str, macros: Mapping[str, int]) -> int | None:
    """Of a C expression in whole numbers that are not negative. None if it names anything but these macros."""
    expression = re.sub(r"\b(\d+)[uUL]+", r"\1", expression)
    if not set(re.findall(r"[A-Za-z_]\w*", expression)) <= macros.keys():
        return None
    for c, python in [
        (r"\(([^()?]+)\?([^():]+):([^()]+)\)", r"((\2) if (\1) else (\3))"),
        (r"&&", " and "),
        (r"\|\|", " or "),
        (r"!(?!=)", " not "),
        (r"/", "//"),
    ]:
        expression = re.sub(c, python, expression)
    return int(eval(expression, {"__builtins__": {}}, dict(macros)))  # Only the runtime's own text gets here.
