"""The facts about a model that `inspect` shows."""

from typing import Any

from edge_rbf.model.frozen_heads import NetworkHead
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.model import Model
from edge_rbf.model.ring import in_words
from edge_rbf.model.vebf_head import VebfHead


def summary(model: Model) -> dict[str, Any]:
    """Ready for JSON. `window` and `hop` are in frames."""
    front, head = model.front, model.head
    facts: dict[str, Any] = {
        "sensor": model.sensor,
        "classifier": model.classifier,
        "labels": list(model.labels),
        "channels": list(model.channels),
        "rate": model.rate,
        "window": front.window,
        "hop": front.hop,
        "features": front.size,
        "dims": head.dims,
        "neurons": len(head.unit_labels),
        "learns": model.learns,
        "rejects_unknown": model.rejects,
        "threshold": round(model.threshold / COST_ONE, 3) if model.rejects else None,
        "fingerprint": f"{model.fingerprint:08x}",
    }
    if front.high_passed:
        facts["measures"] = front.feature_names(model.channels)[0]
    if model.action:
        facts["rest"] = model.labels[model.rest] if model.rest >= 0 else None
        facts |= {"finds_faults": bool(model.electrodes), "follows_ring": bool(model.ring)}
        facts["adapts"] = bool(model.adapts or model.ring)
    if model.ring:
        facts["band"] = in_words(model.turn, len(model.channels))
    if isinstance(head, NetworkHead):
        facts["neurons"] = len(head.hidden.centres) if head.hidden else 0
    if model.amounts:
        facts |= {"amount": model.amounts.name, "amount_decimals": model.amounts.decimals}
    if model.target:
        facts |= {"target": model.target, "value_decimals": model.value_decimals}
    if isinstance(head, VebfHead):
        facts["shape"] = "own" if head.own_prior else "shared"
        facts["trained_shapes"] = head.shapes is not None
        facts["spare_neurons"] = head.layout.slots - len(head.unit_labels)
        facts["spare_classes"] = head.layout.max_classes - len(model.labels)
    return facts
