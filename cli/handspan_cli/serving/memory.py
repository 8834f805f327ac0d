"""Memory settings for processes that handle one large batch after another."""

from __future__ import annotations

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def collect_garbage_seldom() -> None:
    """Spans are many objects with no cycles, so frequent collections find nothing."""
    gc.freeze()
    gc.set_threshold(50_000)


def keep_freed_buffers() -> None:
    """Mapping each request's buffers anew would cost a tenth of ingest."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 16 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 48 * 2**20)
