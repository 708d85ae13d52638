"""What options can be set to. It loads no library, so that the command line's help is quick."""

from edge_rbf.frontend.measures import MEASURES
from edge_rbf.frontend.sensors import MAINS, SENSORS

__all__ = ["BAUD", "CLASSIFIERS", "FORMATS", "MAINS", "MEASURES", "ON_HOST", "SELECT_BY", "SENSORS", "SHAPES"]

#: With their titles. The first is the default.
CLASSIFIERS = {"vebf": "VEBF", "vebf-paper": "VEBF as published", "rbf": "RBF network", "svm": "linear SVM"}
SHAPES = ("shared", "own")
SELECT_BY = ("mrmr", "accuracy")
FORMATS = ("c", "onnx", "onnx-int8", "arduino", "cmake")
#: Where a model can run with no board.
ON_HOST = ("float", "int", "onnx", "onnx-int8")
BAUD = 115_200
