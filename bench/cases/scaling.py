"""What more cores give: measured for two, and predicted for many from the serial share."""

import re
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from bench.measure import Command, in_turns, output_of, run_once
from bench.results import Row, race, target
from bench.setting import FLAT_REPORT, GRAPH_REPORT, PERFMILL, Setting

WORKS = {
    "flat report": FLAT_REPORT,
    "report with call graphs": GRAPH_REPORT,
    "`script --no-inline`": ["script", "--no-inline"],
    "folded stacks": ["convert", "--to", "folded", "-o", "-"],
}
PREDICTED_CORES = 8, 64
# One profile has only about a hundred serial samples, so its share is off by a tenth.
PROFILES = 7
# A stream has no more workers than this: see MOST_STREAM_WORKERS in src/engine/feeder.c.
MOST_CORES = {"`script --no-inline`": 24}

# What the pool's threads share. Within that, one thread at a time writes the output, and one loads
# a file's tables while the others may have to wait.
SHARED = re.compile(r";(run_next|take_pieces)\b")
EXCLUSIVE = re.compile(r";(emit_batch|write_piece|file_write|kallsyms_read|object_file_symbols|"
                       r"has_dwarf|source_index_find\w*)\b")


def gain_of_two_runs(command: Command) -> float:
    """What the second CPU adds when nothing is shared, which is the most that two jobs can."""
    def seconds(copies: int) -> float:
        began = time.perf_counter()
        for process in [subprocess.Popen(command, stdout=subprocess.DEVNULL,
                                         stderr=subprocess.DEVNULL) for _ in range(copies)]:
            process.wait()
        return time.perf_counter() - began

    return median(2 * seconds(1) / seconds(2) for _ in range(11))


def two_jobs(setting: Setting) -> Iterator[Row]:
    def command(arguments: list[str], jobs: int) -> Command:
        return [PERFMILL, *arguments, "-i", setting.recording("own.data"), "--jobs", str(jobs)]

    for work, arguments in WORKS.items():
        two, one = in_turns(partial(run_once, command(arguments, 2)),
                            partial(run_once, command(arguments, 1)))
        yield race(f"Two jobs, own.data: {work}", two, "one job", one, 1.7)
    gain = gain_of_two_runs(command(FLAT_REPORT, 1))
    yield Row("Two flat reports side by side, each of one job", "", "one after the other",
              f"{gain:.2f}x as fast")


def serial_share(command: Command, profile: Path) -> float:
    """By perfmill's own profile of the command."""
    run_once([PERFMILL, "record", "-o", profile, "--", *command])
    folded = output_of([PERFMILL, "convert", "--to", "folded", "-i", profile, "-o", "-"])
    profile.unlink()
    stacks = [line.rpartition(" ") for line in folded.splitlines()]
    serial = sum(int(weight) for stack, _, weight in stacks
                 if not SHARED.search(stack) or EXCLUSIVE.search(stack))
    return serial / sum(int(weight) for _, _, weight in stacks)


def serial(setting: Setting) -> Iterator[Row]:
    with setting.indexed("fp-tenfold.data") as recording:
        for work, arguments in WORKS.items():
            command: Command = [PERFMILL, *arguments, "-i", recording]
            share = median(serial_share(command, setting.output) for _ in range(PROFILES))
            gains = [1 / (share + (1 - share) / min(cores, MOST_CORES.get(work, cores)))
                     for cores in PREDICTED_CORES]
            predicted = " and ".join(f"{gain:.1f}x on {cores} cores"
                                     for gain, cores in zip(gains, PREDICTED_CORES))
            yield Row(f"Serial share of CPU time, fp-tenfold.data indexed: {work}",
                      f"{share:.1%}", "", f"predicts {predicted}",
                      (target(100 * share, "at most", 5, "%"),))
