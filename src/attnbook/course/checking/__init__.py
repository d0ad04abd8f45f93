"""How an answer is judged, whichever lab it is from. `lab.check` and `attnbook grade` share this.

An `exercise` puts an answer through several of `trial`, against the plain loops in `oracles`.
`portability` and `model_checks` hold the checks that many exercises have in common.
"""
