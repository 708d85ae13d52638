"""The names in a model file. Fingerprints are made from them, so they never change, whatever the code's do."""

from typing import Any

from edge_rbf.frontend.front import Front
from edge_rbf.frontend.slow import SlidingFront, SniffFront, TableFront
from edge_rbf.frontend.waveform import WaveformFront
from edge_rbf.model.frozen_heads import EllipsoidHead, NetworkHead
from edge_rbf.model.head import Head
from edge_rbf.model.vebf_head import VebfHead

#: Where a field can hold one of several stages, the file names which.
KINDS: dict[Any, dict[str, type]] = {
    Front: {"waveform": WaveformFront, "table": TableFront, "sniff": SniffFront, "sliding": SlidingFront},
    Head: {"vebf": VebfHead, "network": NetworkHead, "ellipsoids": EllipsoidHead},
}
#: Each stage's stored fields, as `stored=attribute` where the two differ. A new one must allow None, which is
#: what older files hold for it.
_FIELDS = {
    "Model": "sensor channels rate front projection head threshold sharpness strength value_decimals "
    "action electrodes ring limits amounts adapts",
    "WaveformFront": "window hop sampling filters gain_bits signal_bits noise measures unit_bits ring trim_bits stride",
    "TableFront": "levels",
    "SniffFront": "levels baseline segment segments relative detector",
    "Detector": "weights usual tick ticks rise height",
    "SlidingFront": "levels window hop baseline monitor",
    "Monitor": "detector calm hold",
    "Sampling": "raw bits scale offset",
    "Filters": "highpass_shift notch bands comb",
    "Levels": "sampling knee_bits centre shift",
    "Projection": "weights bias shift",
    "VebfHead": "layout ridge spread_floor=variance_floor own_prior priors young patience keep effort memory "
    "drifts shapes new_width",
    "MemoryLayout": "dims slots own_shapes=own_covariances max_classes name_room trained_labels ring "
    "quiet_class usual_level amounts",
    "Amounts": "name decimals weights bias shift farthest",
    "NetworkHead": "labels unit_labels hidden weights shift bias",
    "Gaussians": "centres gain",
    "EllipsoidHead": "labels unit_labels centres axes shifts",
    "Strength": "first low span",
    "ActionRule": "rest bar cap enough hold release persist level_weights class_levels",
    "Electrodes": "first flat ceiling below above above_neighbours patience weights bias usual",
    "Ring": "patterns hold witnesses quiet effort",
    "ChannelLimits": "edges noisy restless lone_edges",
}


def stored_fields(stage: type) -> dict[str, str]:
    """From each name in the file to the attribute that holds it."""
    pairs = (entry.split("=") for entry in _FIELDS[stage.__name__].split())
    return {pair[0]: pair[-1] for pair in pairs}
