"""What is predicted. So far that is one class for each node."""

from nodelabel.core.targets.base import Columns, Given, Target
from nodelabel.core.targets.multiclass import MOST_CLASSES, Multiclass

__all__ = ["MOST_CLASSES", "Columns", "Given", "Multiclass", "Target"]
