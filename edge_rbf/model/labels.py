"""What may name a class. Training and every lesson ask here."""

from collections.abc import Iterable

from edge_rbf.errors import DataError
from edge_rbf.limits import MAX_LABEL_BYTES


def is_label(text: str) -> bool:
    encoded = text.encode(errors="replace")
    return 0 < len(encoded) <= MAX_LABEL_BYTES and "\0" not in text and encoded.decode() == text


def require_label(label: str, others: Iterable[str] = ()) -> None:
    """A board must be able to hold it, and a person to tell it from the others."""
    if not is_label(label):
        raise DataError(
            f"The label {label[:40]!r} cannot name a class.", f"Give 1 to {MAX_LABEL_BYTES} bytes of text."
        )
    for twin in others:
        if twin != label and twin.casefold() == label.casefold():
            raise DataError(
                f"The label {label!r} differs from {twin!r} only in case.", "Spell it the same, or rename it."
            )
