"""Training, for any `TranslationModel`."""

from attnbook.training.history import History, Report
from attnbook.training.language import train_language_model
from attnbook.training.recipe import Recipe
from attnbook.training.translation import train, validation_loss

__all__ = ["History", "Recipe", "Report", "train", "train_language_model", "validation_loss"]
