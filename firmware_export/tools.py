"""Running a board maker's own tool."""

import shutil
import subprocess

from firmware_export.errors import EdgeRbfError

CHECK_THE_BOARD = "Check the cable, the port and --board, close any serial monitor, and flash it again."
_TOOL_SECONDS = 600
_QUOTED_LINES = 8


class FlashError(EdgeRbfError):
    """A flashing tool is missing, or failed."""


def run_tool(command: list[str], way_out: str) -> str:
    """What it printed. If it fails, the error quotes it."""
    try:
        result = subprocess.run(
            [shutil.which(command[0]) or command[0], *command[1:]],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=_TOOL_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise FlashError(f"{command[0]} did not finish: {error}.", way_out) from error
    if result.returncode:
        lines = list(dict.fromkeys(line for line in result.stdout.splitlines() if line.strip()))
        # A compiler's first error says most, and may be far from the end.
        first_error = [line for line in lines[:-_QUOTED_LINES] if "error:" in line][:1]
        said = "".join(f"\n    {line}" for line in first_error + lines[-_QUOTED_LINES:])
        raise FlashError(f"{command[0]} failed:{said}\n", way_out)
    return result.stdout
