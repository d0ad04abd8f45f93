"""Importing this loads all that a check would load, so that no student's time limit pays for it.

It changes the whole process, so only a worker imports it, or the server that forks the workers.
"""

import gc
import importlib
import os
from contextlib import suppress

import torch

from attnbook.course.d2l_support import import_d2l

os.environ["MPLBACKEND"] = "agg"
torch.set_num_threads(1)  # a pool of threads would not survive a fork
importlib.import_module("attnbook.course.exercises")
importlib.import_module("torch._dynamo")  # the meta device needs it
with suppress(Exception):  # only lab 4 needs d2l, and the command has checked that it can have it
    import_d2l()
gc.freeze()  # or each fork would copy all these objects at its first collection
