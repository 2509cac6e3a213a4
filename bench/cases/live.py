"""What `top` costs."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Command, Failure
from bench.results import Row, target
from bench.setting import HERE, NEW_PERF, PERFMILL, Setting

# Long enough to fill the window, and to read the names and debug information that are needed.
WARM_UP_SECONDS = 3
MEASURED_SECONDS = 6
# A compiler's cost changes from pass to pass.
COMPILER_SECONDS = 12


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def percent_of_a_cpu(setting: Setting, watchers: list[Command],
                     seconds: int = MEASURED_SECONDS) -> list[float]:
    """They watch side by side, so that all see the same work."""
    running = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                                stderr=subprocess.DEVNULL) for command in watchers]
    try:
        time.sleep(int(setting.scaled(WARM_UP_SECONDS)))
        before, began = [cpu_seconds(watcher.pid) for watcher in running], time.monotonic()
        time.sleep(int(setting.scaled(seconds)))
        if any(watcher.poll() is not None for watcher in running):
            raise Failure("a `top` ended before its target")
        return [100 * (cpu_seconds(watcher.pid) - earlier) / (time.monotonic() - began)
                for watcher, earlier in zip(running, before)]
    finally:
        for watcher in running:
            watcher.send_signal(signal.SIGINT)
            watcher.communicate()


def top_on_a_program(setting: Setting) -> Iterator[Row]:
    with subprocess.Popen([setting.program("templates.cpp"), "60"],
                          stdout=subprocess.DEVNULL) as busy:
        options = ["top", "--stdio", "-p", str(busy.pid)]
        try:
            ours, theirs = percent_of_a_cpu(setting, [
                [PERFMILL, *options],
                NEW_PERF.command(*options, "-e", "cpu-clock", "-F", "999",
                                 "--call-graph", "dwarf")])
        finally:
            busy.kill()
    yield Row("`top` on one busy C++ process, with whole stacks: share of a CPU", f"{ours:.1f}%",
              f"{NEW_PERF.name} with the same rate and stacks: {theirs:.1f}%",
              f"{theirs / ours:.1f}x less", (target(ours, "under", 3, "%"),))


def top_on_a_compiler(setting: Setting) -> Iterator[Row]:
    """While it collects garbage, its stacks are thousands of frames deep."""
    # The shell waits for `top`, which then follows its children.
    compiling = 'sleep 0.5; while c++ -O2 -g -S -o /dev/null "$0"; do :; done'
    with subprocess.Popen(["sh", "-c", compiling, HERE / "programs" / "templates.cpp"],
                          start_new_session=True) as busy:
        try:
            [ours] = percent_of_a_cpu(setting, [[PERFMILL, "top", "--stdio", "-p", str(busy.pid)]],
                                      COMPILER_SECONDS)
        finally:
            os.killpg(busy.pid, signal.SIGKILL)
    yield Row("`top` on cc1plus, with whole stacks: share of a CPU", f"{ours:.1f}%",
              targets=(target(ours, "under", 3, "%"),))
