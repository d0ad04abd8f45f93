"""How long does each solved lab run, its real corpus included? Run this on an idle machine.

Every assertion in the lab must hold. The notebooks that were run are left in runs/labs/.
"""

import argparse
import functools
import shutil
import time

from refresh_outputs import refresh

from attnbook.course.exercises import LABS
from experiments.common.records import ROOT, RUNS, Result, ResultFile


def measure(lab: str) -> Result:
    copy = RUNS / "labs" / f"{lab}.ipynb"
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(ROOT / "solutions" / copy.name, copy)
    started = time.perf_counter()
    refresh(copy)
    return {"seconds": round(time.perf_counter() - started)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "labs", nargs="*", default=LABS, help="such as 07-transformer (default: all)"
    )
    results = ResultFile("labs")
    for lab in parser.parse_args().labs:
        results.run(lab, functools.partial(measure, lab))
