"""The last lines of a table that are no frames: totals, remarks, and a line that was cut short."""

import math
import re
from collections.abc import Sequence

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.recordings.cells import COMMENT, NUMBER, is_word, split
from edge_rbf.recordings.layout import Layout

_TOTAL = r"(grand |sub ?)?total[es]?|sum(me|a)?|somme|gesamt\w*"
_STATISTIC = (
    r"mean|average|avg|median|st ?d\.? ?(dev)?|sd|min(imum)?|max(imum)?|count|mittelwert|moyenne|promedio"
)
_IN_LABELS = re.compile(rf"({_TOTAL}):?", re.IGNORECASE)
_ELSEWHERE = re.compile(rf"({_TOTAL}|{_STATISTIC}):?", re.IGNORECASE)
_MOST_LINES = 30


def without_footer(block: str, layout: Layout, labels: Sequence[int]) -> tuple[str, list[str]]:
    """A file's last block up to its last frame, and the lines after that."""
    block = block.rstrip("\0\x1a")  # What a power cut leaves on a memory card.
    end = len(block)
    dropped: list[str] = []
    while end and len(dropped) < _MOST_LINES:
        start = block.rfind("\n", 0, end - 1) + 1
        text = block[start:end]
        cells = split(text.rstrip("\n"), layout.separator)
        if any(cells) and not (COMMENT.match(text) and 0 not in labels):
            last = (
                cells[layout.width - 1]
                if layout.width - 1 in layout.numeric and len(cells) >= layout.width
                else "0"
            )
            cut = not text.endswith("\n") and (
                len(cells) < layout.cells or re.fullmatch(r"|[-+.]|.*\d[eE][-+]?", last)
            )
            remark = any(map(is_word, cells)) and not any(map(NUMBER.fullmatch, cells))
            if text.count('"') % 2 or not (cut or remark or _is_summary(cells, labels, block[:start])):
                break
            dropped.append(text.strip())
        end = start
    return block[:end], dropped[::-1]


def _is_summary(cells: list[str], labels: Sequence[int], above: str) -> bool:
    """A word that the rows above have too is a class or a kind, such as "average" between "good" and "poor"."""
    named = (
        cell for i, cell in enumerate(cells) if (_IN_LABELS if i in labels else _ELSEWHERE).fullmatch(cell)
    )
    return any(cell not in above for cell in named)


def ends_in_totals(numbers: Floats) -> bool:
    """Whether the last row holds the sums of the others, beside an empty cell or a word in any language."""
    last, above = numbers[-1].tolist(), numbers[:-1]
    summed = [i for i, value in enumerate(last) if math.isfinite(value)]
    if len(above) < 3 or not 2 <= len(summed) < len(last):
        return False
    with np.errstate(invalid="ignore", over="ignore"):
        sums = all(math.isclose(above[:, i].sum(), last[i], rel_tol=1e-3) for i in summed)
    return sums and any(abs(last[i]) > np.abs(above[:, i]).max() for i in summed)
