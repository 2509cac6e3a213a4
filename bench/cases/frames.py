"""Counts right frames with no unwinder's help: a return address follows a call instruction."""

import bisect
import functools
import platform
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from bench.cases.agreement import script_samples
from bench.measure import Command, Failure, output_of
from bench.results import Row, Target
from bench.setting import NEW_PERF, PERFMILL, Setting

MAPPING = re.compile(r"PERF_RECORD_MMAP2 \S+ \[(\w+)\((\w+)\) @ (\w+) .*\]: r.x. (/.*)")
FRAME = re.compile(rb"^\t *([0-9a-f]+) .*\((.*)\)$", re.MULTILINE)
KERNEL_START = 1 << 63
# Each matches the end of the bytes before a return address.
CALLS = {
    "x86_64": re.compile(rb"(\xe8.{4}|\xff([\x10-\x13\x16\x17\xd0-\xd7]|[\x14\x50-\x53\x55-\x57].|"
                         rb"\x54..|[\x15\x90-\x93\x95-\x97].{4}|[\x14\x94].{5}))\Z", re.DOTALL),
    "aarch64": re.compile(rb"(...[\x94-\x97]|..\x3f[\xd6\xd7])\Z", re.DOTALL),
}


class Code:
    """The executable mappings of all processes. Their random addresses keep them apart."""

    def __init__(self, recording: Path) -> None:
        self.mappings: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
        text = output_of(NEW_PERF.command("script", "-G", "-F", "pid", "--show-mmap-events",
                                          "-i", recording))
        for start, size, offset, path in set(MAPPING.findall(text)):
            bisect.insort(self.mappings[path], (int(start, 0), int(size, 0), int(offset, 0)))
        self.contents = functools.cache(Path.read_bytes)

    def follows_call(self, path: str, address: int) -> bool:
        mappings = self.mappings[path]
        index = bisect.bisect(mappings, (address + 1,)) - 1
        if index < 0 or address >= mappings[index][0] + mappings[index][1]:
            return False
        start, _, offset = mappings[index]
        code, at = self.contents(Path(path)), address - start + offset
        # perf prints an unwound frame's address less one.
        return any(CALLS[platform.machine()].search(code[max(end - 8, 0):end])
                   for end in (at, at + 1))


def count_frames(code: Code, command: Command) -> tuple[int, int]:
    """The callers in user space that are right, and all of them."""
    callers: Counter[tuple[bytes, bytes]] = Counter()
    for sample in script_samples(command):
        callers.update([frame for frame in FRAME.findall(sample)
                        if int(frame[0], 16) < KERNEL_START][1:])
    return sum(count for (address, path), count in callers.items()
               if code.follows_call(path.decode(), int(address, 16))), callers.total()


def frames(setting: Setting) -> Iterator[Row]:
    recording = setting.recording("dwarf.data")
    code, words = Code(recording), ["script", "--no-inline", "-i", str(recording)]
    ours, our_total = count_frames(code, [PERFMILL, *words])
    theirs, their_total = count_frames(code, NEW_PERF.command(*words))
    if theirs <= their_total / 2:
        raise Failure(f"only {theirs} of perf's {their_total} frames follow a call: "
                      f"if the binaries have changed, delete {recording}")
    yield Row("Unwound frames that follow a call instruction, dwarf.data",
              f"{ours:,} of {our_total:,}", f"{NEW_PERF.name}: {theirs:,} of {their_total:,}",
              f"{ours / theirs:.3f}x as many", (Target("at least as many", ours >= theirs),))
