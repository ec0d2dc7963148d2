"""The native code that runs a program's steps, and the loop of the pool's worker threads.

Scheduling is by work stealing. The calling thread cuts a step's tasks into chunks, and gives each
thread a contiguous share, so that a thread tends to read the rows that it wrote in the step before.
A thread that finishes its share takes chunks from the others. The caller waits for chunks and never
for workers, so a worker that is asleep or descheduled delays nothing.
"""

import functools
from collections.abc import Iterator

from ge_engine_cpu._codegen.function import Function, Variable
from ge_engine_cpu._codegen.objects import compile_object
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import BOOL, I32, Index, Val, minimum
from ge_engine_cpu._execution.tables import FAULT_SLOT, Pool, Record, Seat, Turns, Worker
from ge_engine_cpu._target import Target

_CYCLES_PER_CHUNK = 6000  # less work than this costs more to share than to do
_CHUNKS_PER_THREAD = 32
_SPINS_PER_YIELD = 256  # some microseconds; it lets a thread that shares the core get on
_SPINS_BEFORE_SLEEP = 1 << 15  # about a millisecond, where waking takes a tenth of one or more


@functools.cache
def driver_code(target: Target) -> bytes:
    return compile_object(
        {"run": _run(target), "turns": _turns(target), "work": _work(target)}, target
    )


def _run(target: Target) -> Function:
    """run(first record, end of the records, frame, pool or 0, part, parts)

    Of each record's tasks it runs the given part, so that a long step can take several calls.
    """
    f = Function(target, 6)
    start, end, frame, pool_address, part, parts = f.parameters
    pool, has_pool = f.pointer(pool_address), Variable(f.index(0))
    for record in _records(f, start, end, frame):
        tasks, cycles = ((record + word).load() for word in (Record.TASKS, Record.CYCLES))
        first, last = Variable(f.index(0)), Variable(tasks)
        with f.when(parts > 1):
            first.value, last.value = tasks * part // parts, tasks * (part + 1) // parts
        chunks = minimum(last.value - first.value, cycles // _CYCLES_PER_CHUNK)
        with f.when((chunks > 1) & pool_address.differs(0) & has_pool.value.equals(0)):
            has_pool.value = 1 - _busy_flag(pool).update_atomic("xchg", 1)
        for shared in f.branches((chunks > 1) & has_pool.value.differs(0)):
            if shared:
                _share(f, pool, record, frame, first.value, last.value, chunks)
            else:
                _call(f, record, frame, first.value, last.value, worker=0)
    with f.when(has_pool.value.differs(0)):
        _busy_flag(pool).store_atomic(0)
    return f


def _turns(target: Target) -> Function:
    """turns(address of `run`, pool or 0, table); see `Turns` for the table."""
    f = Function(target, 3)
    run, pool, address = f.parameters
    table = f.pointer(address)
    for turn in f.range(0, (table + Turns.WANTED).load()):
        for program in (table + Turns.CONDITION, table + Turns.BODY):
            start, end, frames, frame_bytes = ((program + word).load() for word in range(4))
            frame = frames + turn * frame_bytes
            f.call_address(run, start, end, frame, pool, 0, 1)
            verdict = f.pointer((table + Turns.VERDICT).load(), BOOL).load()
            with f.when((f.pointer(frame) + FAULT_SLOT).load().differs(0) | ~verdict):
                f.leave()
        (table + Turns.DONE).store(f.index(turn + 1))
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


def _share(
    f: Function, pool: Pointer, record: Pointer, frame: Val, first: Val, end: Val, chunks: Val
) -> None:
    """Offer the tasks from `first` to `end` to the pool, join in, and wait until all are done."""
    threads = (pool + Pool.THREADS).load()
    chunks = minimum(chunks, threads * _CHUNKS_PER_THREAD)
    (pool + Pool.RECORD).store(record.address)
    (pool + Pool.FRAME).store(frame)
    (pool + Pool.CHUNKS).store(chunks)
    (pool + Pool.FIRST_TASK).store(first)
    (pool + Pool.TASKS).store(end - first)
    (pool + Pool.DONE).store_atomic(0)
    for thread in f.range(0, threads):
        share = _share_end(thread, chunks, threads) - _share_end(thread - 1, chunks, threads)
        (_seat(pool, thread) + Seat.UNCLAIMED).store_atomic(share)
    (pool + Pool.EPOCH).store_atomic((pool + Pool.EPOCH).load() + 1)
    for thread in f.range(1, threads):
        worker = f.pointer((_seat(pool, thread) + Seat.WORKER).load())
        with f.when((worker + Worker.POOL).load_atomic().differs(pool.address)):
            (worker + Worker.POOL).store_atomic(pool.address)
        with f.when((worker + Worker.ASLEEP).load_atomic().differs(0)):
            (worker + Worker.ASLEEP).store_atomic(0)
            f.call_address((pool + Pool.RELEASE).load(), (worker + Worker.LOCK).load())
    _take_chunks(f, pool, 0)
    spins = Variable(f.index(0))
    with f.loop() as waiting:
        waiting.until((pool + Pool.DONE).load_atomic() >= chunks)
        _spin(f, pool, spins)


def _work(target: Target) -> Function:
    """work(worker), which never returns."""
    f = Function(target, 1)
    worker = f.pointer(f.parameters[0])
    with f.loop():
        served = (worker + Worker.POOL).load_atomic()
        pool = f.pointer(served)
        seen = (pool + Pool.EPOCH).load_atomic()
        _take_chunks(f, pool, (worker + Worker.SEAT).load())
        spins = Variable(f.index(0))
        with f.loop() as waiting:
            waiting.until((pool + Pool.EPOCH).load_atomic().differs(seen))
            waiting.until((worker + Worker.POOL).load_atomic().differs(served))
            _spin(f, pool, spins)
            with f.when(spins.value >= _SPINS_BEFORE_SLEEP):
                # A step offered just now goes without this worker; the next one wakes it.
                (worker + Worker.ASLEEP).store_atomic(1)
                f.call_address((worker + Worker.ACQUIRE).load(), (worker + Worker.LOCK).load(), 1)
                spins.value = f.index(0)
    return f


def _take_chunks(f: Function, pool: Pointer, worker: Index) -> None:
    """Run chunks until none is unclaimed: first this thread's share, then the others'."""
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
            chunk, tasks = _share_end(owner, chunks, threads) - left, (pool + Pool.TASKS).load()
            base = (pool + Pool.FIRST_TASK).load()
            first, end = base + tasks * chunk // chunks, base + tasks * (chunk + 1) // chunks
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
    """One turn of a busy wait. Now and then it yields the CPU."""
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
