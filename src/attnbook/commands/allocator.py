"""A setting for the whole process. It cannot be undone, so only a command may make it."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """Ask glibc to reuse large blocks.

    By default it returns each one to the system, so the next batch's logits cost a page fault
    for every 4 kB.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from <malloc.h>
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 256 * 2**20)
        libc.mallopt(trim_threshold, 512 * 2**20)
