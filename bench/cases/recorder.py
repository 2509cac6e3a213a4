"""What recording costs."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Command, Failure, Usage, metered, output_of, read_meter, run_once
from bench.results import Row, Target, race, target
from bench.setting import (FRAME_POINTERS, NEW_PERF, PERFMILL, RECIPES, RELEASED, STACK_COPIES,
                           WORKLOAD, Setting, count_lost, count_samples)
from bench.slowdown import slowdowns

DEFAULT_RATE = 999
BUSY_PAIRS = 3


def ours(output: Path, *options: str) -> Command:
    return [PERFMILL, "record", *options, "-o", output, "--"]


def theirs(output: Path, *options: str) -> Command:
    return NEW_PERF.command("record", "-N", *options, "-o", output, "--")


def run_under(setting: Setting, recorder: Command, workload: Command) -> tuple[Usage, float]:
    """The workload's usage, and the CPU time of the recorder alone."""
    setting.remove_output()
    log = setting.scratch / "workload.log"
    whole = run_once([*recorder, *metered(workload, log)])
    usage = read_meter(log)
    return usage, whole.cpu_seconds - usage.cpu_seconds


def best_times(setting: Setting, recorders: list[Command], workload: Command,
               rounds: int) -> list[float]:
    """The workload's best time under each recorder. They take turns, so all see the same noise."""
    times = [[run_under(setting, recorder, workload)[0].seconds for recorder in recorders]
             for _ in range(int(setting.scaled(rounds)))]
    return [max(min(column), 0.01) for column in zip(*times)]


def start(setting: Setting) -> Iterator[Row]:
    yield race("`record -- true`", setting.measure_output([*ours(setting.output), "true"]),
               NEW_PERF.name, setting.measure_output([*theirs(setting.output), "true"]), 5)


def busy(setting: Setting) -> Iterator[Row]:
    """It leaves a fresh own.data for the cases that read one."""
    workload: Command = [WORKLOAD, setting.scaled(RECIPES["own.data"].seconds)]
    pairs: list[tuple[float, float]] = []
    our_losses, their_losses = [], []
    for _ in range(int(setting.scaled(BUSY_PAIRS))):
        _, their_cpu = run_under(setting, theirs(setting.output, *FRAME_POINTERS, "-z"), workload)
        their_losses.append(count_lost(setting.output))
        _, our_cpu = run_under(setting, ours(setting.output, *FRAME_POINTERS), workload)
        our_losses.append(count_lost(setting.output))
        pairs.append((our_cpu, their_cpu))
    shutil.move(setting.output, setting.recordings / "own.data")
    our_cpu, their_cpu = sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2]
    our_lost, their_lost = (max(losses, key=lambda lost: lost.in_rings)
                            for losses in (our_losses, their_losses))

    work, peer = "`record -F 25000 -g`, both cores busy", f"{NEW_PERF.name} `-z`"
    yield Row(f"{work}: the recorder's CPU time", f"{our_cpu:.2f} s", f"{peer}: {their_cpu:.2f} s",
              f"{our_cpu / their_cpu:.2f}x as much", (Target("no more", our_cpu <= their_cpu),))
    yield Row(f"{work}: lost samples", str(our_lost), f"{peer}: {their_lost}", "",
              (Target("no more to full rings", our_lost.in_rings <= their_lost.in_rings),))


def slowdown(setting: Setting) -> Iterator[Row]:
    recorders = [ours(setting.output),
                 theirs(setting.scratch / "theirs", "-e", "cpu-clock", "-F", str(DEFAULT_RATE))]

    def row(work: str, load: Command, turns: int) -> Row:
        percent, floor = slowdowns(recorders, load, starts=3, turns=int(setting.scaled(turns)))
        return Row(f"`record` with no options: {work}", f"{percent:+.1f}%",
                   f"{NEW_PERF.name} at that rate with no stacks: {floor:+.1f}%", "",
                   (Target("under 3%, or within half a point of perf",
                           percent < 3 or percent - floor <= 0.5),))

    yield row("time taken from a spinning thread", [setting.program("spin.c")], 18)
    yield row("slowdown of a compilation", [WORKLOAD, "turns"], 36)


def unwinding(setting: Setting) -> Iterator[Row]:
    """All of the recorder's CPU time counts, so this is what one thread could do by itself."""
    _, seconds = run_under(setting, ours(setting.output, "-F", "5000"),
                           [WORKLOAD, setting.scaled(15)])
    rate = count_samples(setting.output) / seconds
    yield Row("`record`: samples that a thread unwinds, names and compresses in a second",
              f"{round(rate, -3):,.0f}", "", f"{rate / DEFAULT_RATE:.0f} busy CPUs at 999 Hz")


def size(setting: Setting) -> Iterator[Row]:
    def bytes_per_sample(recording: Path) -> float:
        return recording.stat().st_size / count_samples(recording)

    their_size = bytes_per_sample(setting.recording("dwarf-z.data"))
    run_under(setting, ours(setting.output, *STACK_COPIES),
              [WORKLOAD, setting.scaled(RECIPES["dwarf-z.data"].seconds)])
    our_size = bytes_per_sample(setting.output)
    ratio = their_size / our_size
    yield Row("`record --call-graph dwarf`: file size per sample", f"{our_size:.1f} bytes",
              f"perf `-z`: {their_size:.0f} bytes", f"{ratio:.1f}x smaller",
              (target(ratio, "at least", 10, "x"),))


def off_cpu(setting: Setting) -> Iterator[Row]:
    """On one CPU, where switches come fastest and the time does not depend on placement."""
    workload: Command = ["taskset", "-c", str(min(os.sched_getaffinity(0))),
                         setting.program("ping_pong.c"), setting.scaled(200_000)]
    full_copies = theirs(Path(os.devnull), "-e", "context-switches", "-c", "1", "--call-graph",
                         "dwarf", "--switch-events")
    no_wakers = RELEASED.command("record", "--off-cpu", "-o", setting.output, "--")
    alone, with_theirs, without_wakers, with_ours = best_times(
        setting, [[], full_copies, no_wakers, ours(setting.output, "--off-cpu")], workload, 3)
    lost = count_lost(setting.output)
    yield Row("A pipe ping-pong under `record --off-cpu`",
              f"{with_ours:.2f} s, {lost}",
              f"alone: {alone:.2f} s; {NEW_PERF.name} with a stack copy at each switch: "
              f"{with_theirs:.2f} s", f"{with_ours / alone:.2f}x the time")
    if '"kind":"thread"' not in output_of([PERFMILL, "waits", "--json", "-i", setting.output]):
        raise Failure("no wakers were recorded: that takes root")
    percent = 100 * (with_ours / without_wakers - 1)
    yield Row("The cost of recording wakers in that ping-pong", f"{with_ours:.2f} s, {lost}",
              f"the last release, which records none: {without_wakers:.2f} s", f"{percent:+.0f}%",
              (target(percent, "at most", 25, "%"), Target("nothing lost", not lost.in_rings)))


def churn(setting: Setting) -> Iterator[Row]:
    program = setting.program("short_processes.c")
    counts = [setting.scaled(20_000), setting.scaled(100_000)]
    few, many = (setting.measure_output([*ours(setting.output), program, count]).megabytes
                 for count in counts)
    yield Row(f"The recorder's memory over {int(counts[1]):,} short processes", f"{many:.0f} MB",
              f"over {int(counts[0]):,}: {few:.0f} MB", f"{many / few:.2f}x as much",
              (target(many / few, "under", 1.25, "x"),))
