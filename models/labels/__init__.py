"""Labels that people have given sounds, in the formats of the field's programs."""

from .annotation import Annotation, Label
from .finder import LabelFinder, labels_beside, read_annotations, read_labels

__all__ = ["Annotation", "Label", "LabelFinder", "labels_beside", "read_annotations", "read_labels"]
