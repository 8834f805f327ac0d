"""Settings for a process whose work is to decode large requests, one after another."""

from __future__ import annotations

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_for_ingest() -> None:
    # Ingest makes many objects and no cycles, so frequent collections find nothing.
    gc.freeze()
    gc.set_threshold(50_000)
    if platform.libc_ver()[0] == "glibc":
        # Keep a request's buffers for the next one: mapping them anew costs a tenth of ingest.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 16 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 48 * 2**20)
