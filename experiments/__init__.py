"""Run one from the repository, as in: python -m experiments.chapters.bottleneck pocket."""
