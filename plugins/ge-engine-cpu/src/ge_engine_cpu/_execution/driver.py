"""The native code that runs a program's steps, and that the pool's workers live in.

The caller offers a step as chunks, of which each thread has a share, so that it tends to meet the
rows that it wrote. Whoever runs out takes from the others. The caller waits for chunks and never
for workers, so one that is asleep or descheduled holds nothing up.
"""

import functools
from collections.abc import Iterator

from ge_engine_cpu._codegen.function import Function, Variable
from ge_engine_cpu._codegen.objects import compile_object
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import I32, Index, Val, minimum
from ge_engine_cpu._execution.tables import FAULT_SLOT, Pool, Record, Seat
from ge_engine_cpu._target import Target

_CYCLES_PER_CHUNK = 6000  # less work than this costs more to share than to do
_CHUNKS_PER_THREAD = 32
_SPINS_PER_YIELD = 256  # some microseconds; it lets a thread that shares the core get on
_SPINS_BEFORE_SLEEP = 1 << 15  # about a millisecond, where waking takes a tenth of one or more


@functools.cache
def driver_code(target: Target) -> bytes:
    return compile_object({"run": _run(target), "work": _work(target)}, target)


def _run(target: Target) -> Function:
    """run(first record, end of the records, frame, pool or 0)"""
    f = Function(target, 4)
    start, end, frame, pool_address = f.parameters
    pool, has_pool = f.pointer(pool_address), Variable(f.index(0))
    for record in _records(f, start, end, frame):
        tasks = (record + Record.TASKS).load()
        chunks = minimum(tasks, (record + Record.CYCLES).load() // _CYCLES_PER_CHUNK)
        with f.when((chunks > 1) & pool_address.differs(0) & has_pool.value.equals(0)):
            has_pool.value = 1 - _busy_flag(pool).update_atomic("xchg", 1)
        for shared in f.branches((chunks > 1) & has_pool.value.differs(0)):
            if shared:
                _share(f, pool, record, frame, chunks)
            else:
                _call(f, record, frame, 0, tasks, worker=0)
    with f.when(has_pool.value.differs(0)):
        _busy_flag(pool).store_atomic(0)
    return f


def run_streams(target: Target) -> Function:
    """A kernel whose task n runs the records between its arguments n and n + 1."""
    f = Function(target, 5)
    arguments, frame, first, end, worker = f.parameters
    for stream in f.range(first, end):
        start, stop = ((f.pointer(arguments) + stream + n).load() for n in range(2))
        for record in _records(f, start, stop, frame):
            _call(f, record, frame, 0, (record + Record.TASKS).load(), worker)
    return f


def _records(f: Function, start: Val, end: Val, frame: Val) -> Iterator[Pointer]:
    """Each in turn, until one fails."""
    cursor = Variable(start)
    with f.loop() as records:
        fault = (f.pointer(frame) + FAULT_SLOT).load_atomic()
        records.until((cursor.value >= end) | fault.differs(0))
        record = f.pointer(cursor.value)
        yield record
        cursor.value = (record + (record + Record.LENGTH).load()).address


def _share(f: Function, pool: Pointer, record: Pointer, frame: Val, chunks: Val) -> None:
    threads = (pool + Pool.THREADS).load()
    chunks = minimum(chunks, threads * _CHUNKS_PER_THREAD)
    (pool + Pool.RECORD).store(record.address)
    (pool + Pool.FRAME).store(frame)
    (pool + Pool.CHUNKS).store(chunks)
    (pool + Pool.DONE).store_atomic(0)
    for thread in f.range(0, threads):
        share = _share_end(thread, chunks, threads) - _share_end(thread - 1, chunks, threads)
        (_seat(pool, thread) + Seat.UNCLAIMED).store_atomic(share)
    (pool + Pool.EPOCH).store_atomic((pool + Pool.EPOCH).load() + 1)
    for thread in f.range(1, threads):
        seat = _seat(pool, thread)
        with f.when((seat + Seat.ASLEEP).load_atomic().differs(0)):
            (seat + Seat.ASLEEP).store_atomic(0)
            f.call_address((pool + Pool.RELEASE).load(), (seat + Seat.LOCK).load())
    _take_chunks(f, pool, 0)
    spins = Variable(f.index(0))
    with f.loop() as waiting:
        waiting.until((pool + Pool.DONE).load_atomic() >= chunks)
        _spin(f, pool, spins)


def _work(target: Target) -> Function:
    """work(pool), which never returns."""
    f = Function(target, 1)
    pool = f.pointer(f.parameters[0])
    worker = (pool + Pool.STARTED).update_atomic("add", 1) + 1
    seat = _seat(pool, worker)
    with f.loop():
        seen = (pool + Pool.EPOCH).load_atomic()
        _take_chunks(f, pool, worker)
        spins = Variable(f.index(0))
        with f.loop() as waiting:
            waiting.until((pool + Pool.EPOCH).load_atomic().differs(seen))
            _spin(f, pool, spins)
            with f.when(spins.value >= _SPINS_BEFORE_SLEEP):
                # A step offered just now goes without this worker; the next one wakes it.
                (seat + Seat.ASLEEP).store_atomic(1)
                f.call_address((pool + Pool.ACQUIRE).load(), (seat + Seat.LOCK).load(), 1)
                spins.value = f.index(0)
    return f


def _take_chunks(f: Function, pool: Pointer, worker: Index) -> None:
    threads = (pool + Pool.THREADS).load()
    for turn in f.range(0, threads):
        owner = (turn + worker) % threads
        unclaimed, done = _seat(pool, owner) + Seat.UNCLAIMED, Variable(f.index(0))
        with f.loop() as claiming:
            claiming.until(unclaimed.load_atomic() <= 0)
            left = unclaimed.update_atomic("sub", 1)
            claiming.until(left <= 0)
            # Only now is the step read: it cannot change until this chunk is reported done.
            record, chunks = f.pointer((pool + Pool.RECORD).load()), (pool + Pool.CHUNKS).load()
            chunk, tasks = _share_end(owner, chunks, threads) - left, (record + Record.TASKS).load()
            first, end = tasks * chunk // chunks, tasks * (chunk + 1) // chunks
            _call(f, record, (pool + Pool.FRAME).load(), first, end, worker)
            done.value += 1
        with f.when(done.value > 0):
            (pool + Pool.DONE).update_atomic("add", done.value)


def _call(
    f: Function, record: Pointer, frame: Val, first: Index, end: Index, worker: Index
) -> None:
    arguments = (record + Record.ARGUMENTS).address
    f.call_address((record + Record.KERNEL).load(), arguments, frame, first, end, worker)


def _spin(f: Function, pool: Pointer, spins: Variable) -> None:
    if f.target.is_x86:
        f.call_void("llvm.x86.sse2.pause")
    else:
        f.call_void("llvm.aarch64.isb", [f.constant(15, I32)])  # `yield` takes no time at all
    spins.value += 1
    with f.when((spins.value % _SPINS_PER_YIELD).equals(0)):
        f.call_address((pool + Pool.YIELD).load())


def _share_end(thread: Index, chunks: Val, threads: Val) -> Val:
    return chunks * (thread + 1) // threads


def _seat(pool: Pointer, thread: Index) -> Pointer:
    return pool + (thread * int(Seat.SIZE) + int(Pool.SEATS))


def _busy_flag(pool: Pointer) -> Pointer:
    return pool.f.pointer((pool + Pool.BUSY).load())
