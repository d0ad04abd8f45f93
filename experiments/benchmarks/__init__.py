"""The figures of the manual: speed, scores, the shipped models and the GPU check."""
