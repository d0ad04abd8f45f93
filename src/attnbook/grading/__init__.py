"""What `attnbook grade` does. The command and its columns are public; these modules are not.

`files`, `notebooks` and `submissions` read what was handed in, and `students` and `class_list` say
whose it is. `supervisor` starts a `worker` for each notebook, which runs its `definitions` and
judges them. `results` picks what counts, and `sheet` and `feedback` write it down.
"""
