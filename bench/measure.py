"""Running a command and taking its time and memory."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

Command = Sequence[str | Path]

MOST_RUNS = 15
REPEAT_FOR_SECONDS = 3.0
TAKE_TURNS_FOR_SECONDS = 12.0
MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


class Failure(Exception):
    """A case cannot give its figures."""


@dataclass(frozen=True, order=True)
class Usage:
    seconds: float
    cpu_seconds: float  # Children included.
    megabytes: float  # The peak resident set, mapped files included.

    def __str__(self) -> str:
        digits = 3 if self.seconds < 1 else 2 if self.seconds < 10 else 1
        return f"{self.seconds:.{digits}f} s, {self.megabytes:,.0f} MB"


@cache
def meter() -> Path:
    here = Path(__file__).resolve().parent
    path = here.parent / "build" / "meter"
    path.parent.mkdir(exist_ok=True)
    output_of(["cc", "-static", "-O2", here / "programs" / "meter.c", "-o", path])
    return path


def metered(command: Command, log: Path) -> Command:
    """A child's peak memory starts from its parent's, so the parent must be small."""
    return [meter(), log, *command]


def read_meter(log: Path) -> Usage:
    seconds, cpu_seconds, kibibytes = map(float, log.read_text().split())
    return Usage(seconds, cpu_seconds, kibibytes * 1024 / 1e6)


@contextmanager
def running(command: Command, stdin: IO[bytes] | None = None,
            stdout: IO[bytes] | int = subprocess.PIPE) -> Iterator[IO[bytes] | None]:
    """Gives the command's output, if it goes to a pipe, and then checks its exit status."""
    with tempfile.TemporaryFile() as messages:
        with subprocess.Popen(command, stdin=stdin or subprocess.DEVNULL, stdout=stdout,
                              stderr=messages) as process:
            yield process.stdout
        if process.returncode:
            messages.seek(0)
            raise Failure(f"`{shlex.join(map(str, command))}` exited with {process.returncode}: "
                          + messages.read().decode(errors="replace").strip()[-500:])


def output_of(command: Command) -> str:
    with running(command) as output:
        assert output
        return output.read().decode(errors="replace")


def run_once(command: Command, piped_from: Path | None = None) -> Usage:
    """The command's standard output is thrown away."""
    with tempfile.NamedTemporaryFile() as log:
        with ExitStack() as programs:
            stdin = programs.enter_context(running(["cat", piped_from])) if piped_from else None
            programs.enter_context(running(metered(command, Path(log.name)), stdin,
                                           subprocess.DEVNULL))
        return read_meter(Path(log.name))


def run_within(limit: int, command: Command) -> Usage | None:
    """None if it came near that many bytes: perf may then have failed, whatever its status."""
    with tempfile.NamedTemporaryFile() as log:
        limited = metered(["prlimit", f"--as={limit}", "--core=0", *command], Path(log.name))
        status = subprocess.call(limited, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        usage = read_meter(Path(log.name))
    if usage.megabytes * 1e6 > 0.9 * limit:
        return None
    if status:
        raise Failure(f"`{shlex.join(map(str, command))}` exited with {status}")
    return usage


def repeated(run: Callable[[], Usage], seconds: float = REPEAT_FOR_SECONDS) -> Usage:
    """The median run, with the highest memory. A slow command runs once."""
    runs = [run()]
    while len(runs) < MOST_RUNS and sum(each.seconds for each in runs) < seconds:
        runs.append(run())
    median = sorted(runs)[(len(runs) - 1) // 2]
    return Usage(median.seconds, median.cpu_seconds, max(each.megabytes for each in runs))


def measure(command: Command) -> Usage:
    return repeated(lambda: run_once(command))


def in_turns(ours: Callable[[], Usage], theirs: Callable[[], Usage]) -> tuple[Usage, Usage]:
    """The pair with the median ratio, since a shared machine's speed drifts.

    In each pair ours is repeated for a tenth of their time, so that a moment's noise does not
    decide a race that can be run only once.
    """
    pairs: list[tuple[Usage, Usage]] = []
    end = time.monotonic() + TAKE_TURNS_FOR_SECONDS
    while not pairs or (len(pairs) < MOST_RUNS and time.monotonic() < end):
        their_run = theirs()
        pairs.append((repeated(ours, their_run.seconds / 10), their_run))
    pairs.sort(key=lambda pair: pair[1].seconds / pair[0].seconds)
    our_run, their_run = pairs[(len(pairs) - 1) // 2]
    most = max(run.megabytes for run, _ in pairs)
    return Usage(our_run.seconds, our_run.cpu_seconds, most), their_run
