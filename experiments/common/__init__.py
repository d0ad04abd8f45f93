"""What all experiments share: result files, seeded comparisons, and runs of the command."""
