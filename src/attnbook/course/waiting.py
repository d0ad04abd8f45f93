"""For a cell that uses what an earlier cell trained or loaded."""

from collections.abc import Sized


def available(result: object, description: str) -> bool:
    """Whether an earlier cell made `result`. If it is None or empty, say what this cell needs."""
    if result is None or (isinstance(result, Sized) and len(result) == 0):
        print(f"○ Skipped: this cell needs {description}. Run the cell above that makes it.")
        return False
    return True
