"""What `attnbook grade` does. The command and its columns are public; these modules are not.

`files`, `notebooks` and `submissions` read what was handed in. `supervisor` starts a `worker` for
each notebook, which runs its `definitions` and judges them. `sheet` writes the grades.
"""
