"""The evidence of the chapters: one script for each question, and what those share."""
