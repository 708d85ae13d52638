"""Small RBF/VEBF classifiers that keep learning on a microcontroller."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge_rbf.errors import EdgeRbfError as EdgeRbfError
    from edge_rbf.estimators.eigenodours import EigenOdours as EigenOdours
    from edge_rbf.estimators.modes import ModesOfVariation as ModesOfVariation
    from edge_rbf.estimators.mrmr import MRMRSelector as MRMRSelector
    from edge_rbf.estimators.paper_vebf import PaperVEBFClassifier as PaperVEBFClassifier
    from edge_rbf.estimators.rbf import RBFClassifier as RBFClassifier
    from edge_rbf.estimators.rbf import RBFRegressor as RBFRegressor
    from edge_rbf.estimators.vebf import VEBFClassifier as VEBFClassifier
    from edge_rbf.evaluation.metrics import evaluate as evaluate
    from edge_rbf.evaluation.report import report as report
    from edge_rbf.export.formats import export_model as export_model
    from edge_rbf.live.session import LiveSession as LiveSession
    from edge_rbf.model.file import load as load
    from edge_rbf.model.model import Model as Model
    from edge_rbf.recordings.reader import read as read
    from edge_rbf.recordings.recording import Recording as Recording
    from edge_rbf.runner.backends import predict as predict
    from edge_rbf.runner.backends import teach as teach
    from edge_rbf.runner.connect import connect as connect
    from edge_rbf.training.train import train as train

# Each name is imported on first use, so that `edge-rbf --help` does not wait for scikit-learn.
_HOMES = {
    "EdgeRbfError": "errors",
    "EigenOdours": "estimators.eigenodours",
    "LiveSession": "live.session",
    "MRMRSelector": "estimators.mrmr",
    "Model": "model.model",
    "ModesOfVariation": "estimators.modes",
    "PaperVEBFClassifier": "estimators.paper_vebf",
    "RBFClassifier": "estimators.rbf",
    "RBFRegressor": "estimators.rbf",
    "Recording": "recordings.recording",
    "VEBFClassifier": "estimators.vebf",
    "connect": "runner.connect",
    "evaluate": "evaluation.metrics",
    "export_model": "export.formats",
    "load": "model.file",
    "predict": "runner.backends",
    "read": "recordings.reader",
    "report": "evaluation.report",
    "teach": "runner.backends",
    "train": "training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'edge_rbf' has no attribute {name!r}")
    return getattr(import_module(f"edge_rbf.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
