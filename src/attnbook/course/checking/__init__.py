"""How an answer is judged, whichever lab it is from. `lab.check` and `attnbook grade` share this.

An `exercise` puts an answer through several of `trial`, against the plain loops in `oracles`.
Meanwhile `watching` looks out for `shortcuts` and borrowed parts, and `errors` words any exception.
`starts`, `returns`, `masks`, `portability` and `model_checks` hold what many checks have in common.
"""
