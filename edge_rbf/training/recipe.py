"""What training needs of a classifier."""

from typing import Protocol

from edge_rbf.arrays import Ints
from edge_rbf.model.head import Head
from edge_rbf.model.projection import Projection
from edge_rbf.training.dataset import Dataset


class Recipe(Protocol):
    """A classifier with all its settings chosen."""

    @property
    def view(self) -> int:
        """Which of the data's front ends it uses."""

    def fit(self, data: Dataset, rows: Ints) -> tuple[Projection, Head]: ...
