"""A setting for the whole process. It cannot be undone, so only a command may make it."""

import ctypes
import platform

MMAP_THRESHOLD, TRIM_THRESHOLD = 256 * 2**20, 512 * 2**20
# The same, for a process that is yet to start.
VARIABLES = {"MALLOC_MMAP_THRESHOLD_": MMAP_THRESHOLD, "MALLOC_TRIM_THRESHOLD_": TRIM_THRESHOLD}


def keep_freed_memory() -> None:
    """Ask glibc to reuse large blocks.

    By default it returns each one to the system, so the next batch's logits cost a page fault
    for every 4 kB.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from <malloc.h>
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, MMAP_THRESHOLD)
        libc.mallopt(trim_threshold, TRIM_THRESHOLD)
