"""The figures of the manual: speed, scores, the shipped models and the GPU check."""

import sys
from pathlib import Path

# The benchmarks of the labs use the authors' tools, which import each other by their bare names.
sys.path.append(str(Path(__file__).parents[2] / "scripts"))
