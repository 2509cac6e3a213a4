"""Synthetic recordings that hold a little of everything, for tests and as fuzzing seeds."""

import random
import struct

import synthetic as s

EVERY_FIELD = (1 << 24) - 1
KERNEL_START = 0xffffffff81000000


def two_processes(*events, samples=12, per_round=4):
    """A parent and its child, sampled in turn on two CPUs, one microsecond apart."""
    data = s.Recording(*events)
    data.mmap(-1, KERNEL_START, 0x100000, "[kernel.kallsyms]_text", file_offset=KERNEL_START,
              build_id=bytes(range(20)))
    data.comm(10, "parent")
    data.mmap(10, 0x400000, 0x10000, "/missing/parent", build_id=bytes(range(1, 21)))
    data.fork(11, 10, time=100)
    data.comm(11, "child", exec=True, time=200)
    data.mmap(11, 0x400000, 0x8000, "/missing/child", time=300)
    for n in range(samples):
        ip = 0x400000 + 16 * (n % 1000)
        data.sample(10 + n % 2, ip, event=n % len(data.events), time=1000 * (n + 1), cpu=n % 2,
                    period=1000 + n, chain=[s.USER, ip, 0x400800])
        if n % per_round == per_round - 1:
            data.round()
    data.exit(11, time=1000 * (samples + 1))
    return data


def every_field():
    """All sample fields at once, and one of most other kinds of record."""
    event = s.Event(sample_type=EVERY_FIELD, read_format=s.READ_ID | s.READ_ENABLED,
                    branch_type=8 | 1 << 17, regs_user=0x1c0, stack_user=16, regs_intr=3)
    data, chance = two_processes(event, samples=4), random.Random(1)
    for n, sample in enumerate(data.samples):
        vars(sample).update(
            addr=0x7000 + n, counters=[(500 * (n + 1), sample.id)], raw=chance.randbytes(12),
            branches=[(0x400100, 0x400200 + n, 1 | 7 << 4), (0x400300, 0x400400, 2)],
            regs=[0x7ff0, 0x7fe0, sample.ip], stack=chance.randbytes(16), weight=40 + n,
            data_source=0x10268100142, regs_intr=[1, 2], aux=bytes(8))
    data.add(s.KSYMBOL, time=6000, start=KERNEL_START - 0x1000, length=64, kind=1,
             tail=s.padded("bpf_prog_1"))
    data.switch(10, out=True, time=6100)
    data.switch(10, out=False, time=6200)
    data.add(s.LOST, 10, time=6300, count=2)
    data.add(s.THROTTLE, 10, time=6400)
    return data


def sampled_group(samples=6):
    """A leader whose samples carry the counts of both members. The second stalls now and then."""
    common = dict(sample_type=s.USUAL_FIELDS | s.READ, read_format=s.READ_ID | s.READ_GROUP)
    data = s.Recording(s.Event(**common), s.Event("page-faults", config=2, **common),
                       groups=[(0, 2)])
    data.comm(10, "reader")
    for n in range(1, samples + 1):
        data.sample(10, 0x400000 + n, time=1000 * n, counters=[(n * n, 100), (n // 2 * 7, 101)])
        if n % 100 == 0:
            data.round()
    return data


def deferred_chains(pairs=2):
    """Two kernel samples for each deferred user chain, and a last one whose chain never comes."""
    data = s.Recording(s.Event(flags=s.SAMPLE_ID_ALL | s.DEFER_CALLCHAIN))
    data.comm(10, "caller")
    for n in range(1, pairs + 2):
        for time in (1000 * n, 1000 * n + 100):
            data.sample(10, KERNEL_START + n, time=time,
                        chain=[s.KERNEL, KERNEL_START + n, s.USER_DEFERRED, n])
        if n % 100 == 0:
            data.round()
        if n <= pairs:
            data.add(s.DEFERRED, 10, time=1000 * n + 500, cookie=n, chain=[0x400000 + n, 0x500000])
    return data


def described_machine():
    """With the features that describe a machine, in little-endian order."""
    def text(string):
        return struct.pack("<I", 16) + string.encode().ljust(16, b"\0")

    def count(*numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers)

    data, pair = two_processes(samples=2), text("name") + text("value")
    data.features = {
        2: struct.pack("<IHHi24s", 0, 2, 56, -1, bytes(range(1, 21))) + b"/missing/parent"
        + bytes(5),
        10: bytes(8), 11: count(1) + text("perf"), 16: count(1, 4) + text("cpu"),
        13: 2 * (count(1) + text("0-3")) + bytes(32) + count(1) + text("0-3") + bytes(16),
        14: count(1, 0) + bytes(16) + text("0-3"),
        20: count(1, 1, 1, 64, 64, 8) + text("Data") + text("32K") + text("0"),
        21: bytes(16), 22: struct.pack("<7Q", 1, 1 << 27, 1, 0, 9, 9, 0x1f3),
        28: count(1) + pair, 29: count(1, 1) + bytes(16), 30: count(1) + pair,
        31: count(1, 1) + pair + text("pmu"),
    }
    return data
