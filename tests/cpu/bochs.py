"""Run a static x86-64 program on Bochs's CPU, which has AVX-512 where qemu's has not.

The program ends with `ud2`, leaving in rsi and rdx what `writev` takes: those buffers are printed.
"""

import ctypes
import struct
import sys
from pathlib import Path

import bochscpu
from bochscpu import cpu, memory

PAGE, STACK, STACK_BYTES, PAGE_TABLES = 4096, 1 << 32, 1 << 16, 1 << 33
INVALID_OPCODE, WRITABLE, EXECUTABLE = 6, 1, 2


class Memory:
    """Each mapped page has the same virtual and physical address."""

    def __init__(self):
        self.table, self.pages = memory.PageMapLevel4Table(), {}

    def map(self, address, data, access):
        for page, start, size in _pieces(address, len(data)):
            if page not in self.pages:
                self.pages[page] = memory.allocate_host_page()
                memory.page_insert(page, self.pages[page])
                self.table.insert(page, page, access)
            ctypes.memmove(self.pages[page] + start - page, data[start - address :][:size], size)

    def read(self, address, size):
        return b"".join(
            ctypes.string_at(self.pages[page] + start - page, count)
            for page, start, count in _pieces(address, size)
        )


def _pieces(address, size):
    for page in range(address - address % PAGE, address + size, PAGE) if size else ():
        start = max(page, address)
        yield page, start, min(page + PAGE, address + size) - start


def loaded(elf):
    """The memory of an ELF program, and its entry point."""
    entry, headers = struct.unpack_from("<2Q", elf, 24)
    size, count = struct.unpack_from("<2H", elf, 54)
    space = Memory()
    for header in range(headers, headers + size * count, size):
        kind, flags, offset, address, _, stored, total = struct.unpack_from("<2I5Q", elf, header)
        if kind == 1:  # PT_LOAD
            data = elf[offset : offset + stored].ljust(total, b"\0")
            space.map(address, data, EXECUTABLE if flags & 1 else WRITABLE)
    space.map(STACK - STACK_BYTES, bytes(STACK_BYTES), WRITABLE)
    for host, guest in space.table.commit(PAGE_TABLES):
        memory.page_insert(guest, host)
    return space, entry


def initial_state(entry):
    state = bochscpu.State()
    cpu.set_long_mode(state)
    state.cr4 |= 1 << 9 | 1 << 10 | 1 << 18  # SSE and XSAVE
    state.xcr0, state.mxcsr, state.mxcsr_mask = 0xE7, 0x1F80, 0xFFFF
    state.cr3, state.rip, state.rsp = PAGE_TABLES, entry, STACK
    for names, selector, attributes in (["cs"], 0x10, 0x209B), (["ds", "es", "ss"], 0x18, 0xC093):
        segment = bochscpu.Segment()
        segment.present, segment.selector, segment.attr = True, selector, attributes
        segment.limit = 0xFFFFFFFF
        for name in names:
            setattr(state, name, segment)
    return state


def main(path):
    space, entry = loaded(Path(path).read_bytes())
    session, hook, endings = bochscpu.Session(), bochscpu.Hook(), []

    def end(session, cpu_id, vector, code):
        endings.append((vector, session.cpu.state))
        session.stop()

    hook.exception = end
    session.cpu.state = initial_state(entry)
    session.run([hook])
    vector, state = endings[0]
    if vector != INVALID_OPCODE or space.read(state.rip - 2, 2) != b"\x0f\x0b":
        sys.exit(f"exception {vector} at {state.rip:#x}, with the address {state.cr2:#x}")
    for address, size in struct.iter_unpack("<2Q", space.read(state.rsi, 16 * state.rdx)):
        sys.stdout.buffer.write(space.read(address, size))


if __name__ == "__main__":
    main(sys.argv[1])
