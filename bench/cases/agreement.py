"""How far perfmill's answers are those of the newest perf."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from bench.measure import Command, Failure, output_of, running
from bench.results import Row, target
from bench.setting import FLAT_REPORT, NEW_PERF, PERFMILL, Setting

TID_AND_TIME = re.compile(rb"(\d+) +(?:\[\d+\] +)?(\d+\.\d+):")
NAMELESS = b" [unknown] ("


def share_row(work: str, same: int, total: int, least: float) -> Row:
    if not total:
        raise Failure(f"{work}: perf printed nothing")
    percent = 100 * same / total
    return Row(work, f"{same:,}", f"{NEW_PERF.name}: {total:,}", f"{percent:.2f}%",
               (target(percent, "at least", least, "%"),))


def samples_by_row(command: Command) -> Counter[tuple[str, ...]]:
    counts: Counter[tuple[str, ...]] = Counter()
    for line in output_of(command).splitlines():
        if line and not line.startswith("#"):
            _, samples, *key = (field.strip() for field in line.split("\t"))
            counts[tuple(key)] += int(samples)
    return counts


def rows(setting: Setting) -> Iterator[Row]:
    for name in ("fp.data", "fp-z.data", "dwarf.data"):
        words = [*FLAT_REPORT, "-n", "--sort", "comm,dso,sym", "-t", "\t",
                 "-i", str(setting.recording(name))]
        ours, theirs = samples_by_row([PERFMILL, *words]), samples_by_row(NEW_PERF.command(*words))
        yield share_row(f"Samples in the same comm, dso and symbol rows, {name}",
                        (ours & theirs).total(), theirs.total(), 99)


def script_samples(command: Command) -> Iterator[bytes]:
    """The text of each sample. With call chains, an empty line ends it."""
    with running(command) as output:
        assert output
        rest = b""
        while piece := output.read(1 << 20):
            *samples, rest = (rest + piece).split(b"\n\n")
            yield from samples


def sample_pairs(ours: Iterator[bytes], theirs: Iterator[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Pairs them by thread and time. One that has no partner is paired with nothing."""
    waiting: tuple[dict[bytes, bytes], dict[bytes, bytes]] = ({}, {})
    for pair in itertools.zip_longest(ours, theirs, fillvalue=b""):
        if pair[0] == pair[1]:
            yield pair
            continue
        for side, text in enumerate(pair):
            found = TID_AND_TIME.search(text)
            key = b" ".join(found.groups()) if found else text
            partner = waiting[1 - side].pop(key, b"")
            if partner or key in waiting[side]:
                yield (partner, text) if side else (text, partner)
            else:
                waiting[side][key] = text
    yield from ((text, b"") for text in waiting[0].values())
    yield from ((b"", text) for text in waiting[1].values())


@dataclass
class LineCounts:
    """Of perf's lines, and of those that perfmill prints beyond them."""

    total: int = 0
    same: int = 0
    named: int = 0
    named_same: int = 0

    def add(self, ours: bytes, theirs: bytes) -> None:
        if ours == theirs:
            frames = theirs.count(b"\n")
            self._add(frames + 1, frames - theirs.count(NAMELESS), True)
            return
        for our_line, their_line in itertools.zip_longest(ours.splitlines(), theirs.splitlines(),
                                                          fillvalue=b""):
            is_named = their_line.startswith(b"\t") and NAMELESS not in their_line
            self._add(1, is_named, our_line == their_line)

    def _add(self, count: int, named: int, are_same: bool) -> None:
        self.total += count
        self.named += named
        if are_same:
            self.same += count
            self.named_same += named


def lines(setting: Setting) -> Iterator[Row]:
    words = ["script", "--no-inline", "-i", str(setting.recording("fp.data"))]
    counts = LineCounts()
    for ours, theirs in sample_pairs(script_samples([PERFMILL, *words]),
                                     script_samples(NEW_PERF.command(*words))):
        counts.add(ours, theirs)
    yield share_row("Identical lines of `script`, fp.data", counts.same, counts.total, 98)
    yield share_row("Identical lines of `script` that name a function, fp.data",
                    counts.named_same, counts.named, 98)
