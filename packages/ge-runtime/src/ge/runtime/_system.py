"""What only the operating system knows about memory."""

import contextlib
import ctypes
import mmap
import os
import sys
from pathlib import Path

if sys.platform == "win32":

    def is_mapped(address: int, size: int) -> bool:
        probe = ctypes.windll.kernel32.IsBadReadPtr
        return not probe(ctypes.c_void_p(address), ctypes.c_size_t(size))

    def free_and_total_bytes() -> tuple[int, int]:
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX, which starts with its own length
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return status[2], status[1]

else:
    _MS_ASYNC = 1
    _msync = ctypes.CDLL(None).msync
    _msync.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)

    def is_mapped(address: int, size: int) -> bool:
        """`msync` changes nothing here, but fails if the range has a hole."""
        offset = address % mmap.PAGESIZE
        return _msync(address - offset, size + offset, _MS_ASYNC) == 0

    def free_and_total_bytes() -> tuple[int, int]:
        """Where the system does not say what is free, as on macOS, all of it counts."""
        total = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE
        with contextlib.suppress(OSError):
            for line in Path("/proc/meminfo").read_text("ascii").splitlines():
                if line.startswith("MemAvailable:"):
                    return min(int(line.split()[1]) * 1024, total), total
        return total, total
