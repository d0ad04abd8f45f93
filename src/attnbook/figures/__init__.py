"""Pictures of attention and of training: matplotlib plots, and HTML that needs no kernel."""

from attnbook.figures.playground.figure import TranslationFigure
from attnbook.figures.plots import plot_attention, plot_losses
from attnbook.figures.stepper import AttentionStepper

__all__ = ["AttentionStepper", "TranslationFigure", "plot_attention", "plot_losses"]
