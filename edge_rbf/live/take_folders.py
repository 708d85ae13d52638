"""Labels as the names of folders, on any system."""

import re
from collections.abc import Sequence

from edge_rbf.errors import DataError
from edge_rbf.model.labels import require_label

# What Windows forbids, and names that the reader hides or takes for the halves of a data set.
_UNFIT = re.compile(
    r'[\x00-\x1f/\\:*?"<>|]|^[. ]|[. ]$|^[_](?=_MACOSX)|^t(?=(raining|esting)$)'
    r"|(?i:^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).)"
)


def folder_name(label: str) -> str:
    """The label itself if a folder can be called that, and otherwise with `%2F` and the like."""
    return _UNFIT.sub(lambda found: f"%{ord(found[0]):02X}", label)


def require_folder_names(labels: Sequence[str]) -> None:
    if not labels:
        raise DataError("Give at least one label, as in --labels rest,fist.")
    for label in labels:
        require_label(label, labels)
        if folder_name(label) != label:
            raise DataError(
                f"{label!r} cannot name a folder of recordings.",
                'Give a label with none of / \\ : * ? " < > | and no dot at either end, that is not a reserved name.',
            )
    if len(set(labels)) < len(labels):
        raise DataError("A label is given twice.", "Name each once, and use --repetitions for more of each.")
