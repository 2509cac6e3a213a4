"""Chains that have gone astray, as they do in code without frame pointers.

The addresses at their ends take a short way to the output. A filter on stacks makes them frames
like any other, so one that drops nothing gives the text that they must have.
"""

import random
import re
from collections import Counter

import pytest

import synthetic
from naming import PID
from reports import FUNCTIONS, Stacks, report, tables
from synthetic import Event

AS_FRAMES = ["--ignore", "never_called"]
HEAP, NAMELESS, KERNEL_DATA = 0x550000000000, 0x400000, 0xffff888000000000
COMMON = [0, 1, HEAP, HEAP + 8, 0xdeadbeefdeadbeef]
THREADS = {PID: "app", PID + 1: "worker", PID + 2: "app", PID + 3: "a-longer-name"}


def any_stray(chance):
    """Some have the number of an offset in nameless code, or of a sampled address."""
    return chance.choice([chance.choice(COMMON), chance.randrange(0x100, 0x140),
                          HEAP + 8 * chance.randrange(4000), chance.getrandbits(63)])


def any_stack(chance):
    stack = chance.choices(FUNCTIONS, k=chance.randint(1, 3))
    if chance.random() < 0.1:
        stack[chance.randrange(len(stack))] = any_stray(chance)
    if chance.random() < 0.2:
        stack[0] = NAMELESS + chance.randrange(0x100, 0x140)
    if chance.random() < 0.05:
        stack[:0] = [stack[0], synthetic.KERNEL, KERNEL_DATA, KERNEL_DATA + 8, synthetic.USER]
    circle = [any_stray(chance) for _ in range(chance.choice([0, 1, 1, 2, 7]))]
    return stack + [any_stray(chance) for _ in range(chance.randrange(3))] + circle * chance.choice(
        [1, 1, 9])


@pytest.fixture(scope="module")
def split(build_program):
    return build_program("split.c")


@pytest.fixture(scope="module")
def astray(split, tmp_path_factory):
    """Its second event has weights of over 32 bits. Those of the first make many ties."""
    chance = random.Random(1)
    stacks = Stacks(split, Event(), Event("page-faults", config=2))
    stacks.data.mmap(PID, NAMELESS, 0x1000, "/absent", time=2)
    for tid, comm in THREADS.items():
        stacks.data.comm(PID, comm, tid=tid, time=3)
    for number in range(3000):
        event = number % 4 == 0
        stacks.add(any_stack(chance), chance.choice([1, 1, 2]), event=event,
                   tid=chance.choice(list(THREADS)), cpu=chance.randrange(2),
                   period=chance.randrange(1, 1 << 36) if event else chance.choice([1000, 2000]))
        if number % 200 == 0:
            stacks.data.round()
    return stacks.write(tmp_path_factory.mktemp("strays") / "astray.data")


@pytest.mark.threaded
@pytest.mark.parametrize("options", [
    "", "--jobs 1", "--jobs 5", "-g none", "-g callee", "--no-children", "--no-children -G",
    "-g graph,0.1", "-g graph,20", "-g flat,0.2", "-g folded,0.2,callee", "-g fractal,5",
    "--percent-limit 0.05", "--max-stack 1", "--max-stack 4", "-s sym", "-s dso", "-s comm",
    "-s tid,cpu,sym", "-s cpu,comm,sym,dso", "-s sym,comm", "-s parent,sym", "-F +sample,period",
    "-F sym,comm,overhead_children", "-n --show-total-period --showcpuutilization", "-t a", "-t ,",
    "-w 8,8,4,6,12", "-C 1 --percentage relative", "-c worker", "-S heavy", "--group", "-v",
    "--hierarchy", "-U",
])
def test_a_report_treats_them_as_frames(options, perfmill, astray):
    text = report(perfmill, astray, *options.split())
    assert len(text.splitlines()) > 20
    assert text == report(perfmill, astray, *options.split(), *AS_FRAMES)


@pytest.mark.parametrize("command", [
    "script", "script -F ip", "script -F ip,sym,srcline", "script --max-stack 3",
    "convert --to folded -o - --event cpu-clock", "convert --to folded -o - --reverse",
])
def test_other_outputs_treat_them_as_frames(command, perfmill, astray):
    text = perfmill(*command.split(), "-i", astray).stdout
    assert len(text.splitlines()) > 500
    assert text == perfmill(*command.split(), "-i", astray, *AS_FRAMES).stdout


def test_their_rows_and_graphs_are_perfs(perfmill, perf_new, split, tmp_path):
    chance = random.Random(2)
    stacks = Stacks(split)
    for _ in range(600):
        strays = chance.sample([HEAP + 8 * chance.randrange(500), HEAP - 8], chance.randint(1, 2))
        stacks.add(chance.sample(FUNCTIONS, 2) + strays, period=chance.randrange(10**5, 10**7))
    path = stacks.write(tmp_path / "astray.data")
    ours, theirs = (report(program, path, "--no-inline") for program in (perfmill, perf_new))
    assert ours.count("[unknown]") > 300
    assert ours == re.sub(r"#\n# \(.*\)\n#\n$", "", theirs)


@pytest.mark.threaded
def test_more_than_are_sorted_at_once(perfmill, split, tmp_path):
    chance = random.Random(3)
    stacks = Stacks(split)
    stacks.data.comm(PID, "worker", tid=PID + 1, time=3)
    totals = Counter()
    for _ in range(5000):
        strays = [HEAP + 8 * n for n in chance.choices(range(30000), k=120)]
        tid, period = chance.choice([PID, PID + 1]), chance.randrange(1, 4)
        stacks.add(["heavy", *strays], tid=tid, period=period)
        for stray in set(strays):
            totals[THREADS[tid], stray] += period
    path = stacks.write(tmp_path / "many.data")
    (table,) = tables(report(perfmill, path, "-g", "none", "--jobs", 3))
    rows = [(row["Children"], row["Command"], row["Symbol"]) for row in table.rows[2:]]
    assert rows == [(f"{100 * total / table.count:.2f}%", comm, f"[.] {stray:#018x}")
                    for (comm, stray), total in sorted(totals.items(), key=lambda r: (-r[1], r[0]))]
