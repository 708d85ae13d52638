"""A muscle sensor's action, faults and ring as the numbers that the C runtime is compiled with."""

from typing import Any

import numpy as np

from edge_rbf.export.integer_vebf import even
from edge_rbf.model.electrodes import LOUD_BELOW_CEILING, spoiled_features
from edge_rbf.model.following import FOLLOWING
from edge_rbf.model.memory import joined
from edge_rbf.model.model import Model

_ACTION = ("bar", "cap", "enough", "hold", "release", "persist")
_FAULT = ("first", "flat", "ceiling", "below", "above", "above_neighbours", "patience", "probation")


def band_tables(model: Model) -> tuple[dict[str, Any], dict[str, Any], tuple[str, ...]]:
    """The constants and arrays for C, and the runtime parts that use them."""
    action, electrodes, ring = model.action, model.electrodes, model.ring
    constants: dict[str, Any] = {
        "has_action": bool(action),
        "has_faults": bool(electrodes),
        "has_ring": bool(ring),
    }
    arrays: dict[str, Any] = {}
    if action:
        constants |= {f"action_{name}": getattr(action, name) for name in _ACTION} | {
            "exported_rest": model.rest
        }
        arrays["level_weights"] = even(action.level_weights)
        if model.learns:
            trained = model.learner().layout.trained_labels
            constants["trained_rest"] = trained.index(action.rest) if action.rest in trained else -1
            arrays["rest_name"] = np.frombuffer(joined([action.rest]), np.uint8)
        else:
            arrays["class_levels"] = action.class_levels.astype(np.int32)
    if electrodes:
        spoiled = spoiled_features(model.spans, len(model.channels))
        constants |= {f"fault_{name}": getattr(electrodes, name) for name in _FAULT} | {
            "spoiled": spoiled.shape[1]
        }
        constants["fault_loud"] = electrodes.ceiling - LOUD_BELOW_CEILING
        arrays |= {
            "spoiled": spoiled.ravel().astype(np.int16),
            "usual": electrodes.usual.astype(np.int16),
            "repair": even(electrodes.weights),
            "repair_bias": electrodes.bias.astype(np.int32),
        }
    if ring:
        constants |= {
            name: getattr(ring, name) for name in ("patterns", "hold", "hold_shift", "witnesses", "quiet")
        }
        constants |= {f"follow_{name}": value for name, value in FOLLOWING._asdict().items()}
        constants["exported_turn"] = model.turn
        arrays |= {"spans": np.array(model.spans, np.uint8), "effort_direction": even(ring.effort)}
    parts = ("action",) * bool(action) + ("electrodes",) * bool(electrodes) + ("ring", "follow") * bool(ring)
    return constants, arrays, (*parts, "band")
