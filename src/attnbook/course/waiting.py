"""For a cell that uses what an earlier cell trained or loaded."""


def available(result: object, description: str) -> bool:
    """Whether an earlier cell has made `result`. If it is None, say what this cell waits for."""
    if result is None:
        print(f"○ Skipped: this cell needs {description}. Run the cell above that makes it.")
    return result is not None
