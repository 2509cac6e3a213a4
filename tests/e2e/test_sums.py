"""Samples without callers are summed by their address before they are named.

A filter on stacks takes each sample by itself, so one that drops nothing gives the text that the
sums must have.
"""

import copy
import random
import re
from collections import Counter

import pytest

import naming
import synthetic
from naming import BASE, PID
from reports import FUNCTIONS, flat, report
from synthetic import Event

ONE_BY_ONE = ["--ignore", "never_called"]
FLAT = ["--no-children", "-g", "none", "-n", "--show-total-period"]
NAMELESS_SHARE = re.compile(r"\d+% of [\w -]+ are nameless")
WARNING = re.compile(r"may mislead.*")
NAMELESS, UNMAPPED, KERNEL = 0x400000, 0x550000000000, 0xffffffff81000000
REGION = 1 << 18
# Each has the program at another place, and the last has no name.
PROCESSES = {PID: "app", PID + 1: "app", PID + 2: "other", PID + 3: None}


def shift_of(pid):
    return (pid - PID) * 0x12345000


@pytest.fixture(scope="module")
def busy(build_program, tmp_path_factory):
    """The recording, a kallsyms for it, and each event's samples by thread name and function."""
    split, chance = build_program("split.c"), random.Random(1)
    data = synthetic.Recording(Event(), Event("page-faults", config=2))
    data.mmap(-1, KERNEL, 1 << 24, "[kernel.kallsyms]_text", file_offset=KERNEL, time=1)
    for pid, comm in PROCESSES.items():
        for record in map(copy.copy, naming.mapped(split).records[1:]):
            record.pid = record.tid = pid
            record.start += shift_of(pid)
            data.records.append(record)
        data.mmap(pid, NAMELESS, 8 * REGION, "/absent", time=2)
        if comm:
            data.comm(pid, comm, time=3)
    functions, wanted, pid = naming.functions(split), [Counter(), Counter()], PID
    for number in range(12000):
        pid = pid if chance.random() < 0.9 else chance.choice(list(PROCESSES))
        name, event = chance.choice(FUNCTIONS), chance.random() < 0.2
        offset = chance.randrange(1, 8) * REGION + chance.randrange(-20, 20)
        unmapped = UNMAPPED + chance.randrange(30)
        symbol, ip = chance.choice([
            (f"[.] {name}",
             BASE + shift_of(pid) + functions[name][0] + chance.randrange(functions[name][1])),
            (f"[.] {offset:#018x}", NAMELESS + offset),
            (f"[.] {unmapped:#018x}", unmapped),
            (f"[k] {'early' if offset < 4 * REGION else 'late'}", KERNEL + offset)])
        data.sample(pid, ip, event=event, time=10**6 * (1 + number), cpu=chance.randrange(2),
                    period=chance.randrange(1 << 36) if event else 1000)
        wanted[event][PROCESSES[pid] or f":{pid}", symbol] += 1
        if number % 500 == 0:
            data.round()
    folder = tmp_path_factory.mktemp("sums")
    (folder / "kallsyms").write_text(
        f"{KERNEL:x} T _text\n{KERNEL + 16:x} T early\n{KERNEL + 4 * REGION:x} T late\n"
        f"{KERNEL + 9 * REGION:x} T _etext\n")
    return data.write(folder / "busy.data"), ["--kallsyms", folder / "kallsyms"], wanted


@pytest.mark.threaded
@pytest.mark.parametrize("jobs", [1, 2, 7])
def test_each_sample_counts_in_its_row(jobs, perfmill, busy):
    path, kallsyms, wanted = busy
    assert flat(perfmill, path, "comm,sym", *kallsyms, "--jobs", jobs) == wanted


@pytest.mark.threaded
@pytest.mark.parametrize("options", [
    "", "-s dso", "-s comm", "-s srcline", "-s pid,sym", "-s cpu,sym", "-v", "--hierarchy",
    "--showcpuutilization", "--dsos absent", "--comms other", "-S heavy,late", "-C 1", "-U",
    "--time 2.5,7", "--time 1,3 -S heavy", "--event page-faults", "--group",
])
def test_sums_give_the_text_of_single_samples(options, perfmill, busy):
    path, kallsyms, _ = busy
    summed, single = (perfmill("report", "--stdio", "-i", path, *kallsyms, *FLAT, *options.split(),
                               *way) for way in ([], ONE_BY_ONE))
    assert "%" in summed.stdout
    assert summed.stdout == single.stdout
    assert NAMELESS_SHARE.findall(summed.stderr) == NAMELESS_SHARE.findall(single.stderr)


@pytest.fixture(scope="module")
def with_chains(busy, tmp_path_factory):
    """Most are lone frames. Others have that size, but another marker, address or caller."""
    data, chance = synthetic.read(busy[0]), random.Random(2)
    for sample in data.samples:
        marker = synthetic.KERNEL if sample.ip >> 63 else synthetic.USER
        sample.chain = chance.choice([[marker, sample.ip]] * 5 + [
            [], [marker, NAMELESS + 5], [sample.ip, sample.ip], [synthetic.KERNEL, sample.ip],
            [marker, sample.ip, NAMELESS + 7], [marker, sample.ip, UNMAPPED]])
    return data.write(tmp_path_factory.mktemp("sums") / "chains.data")


@pytest.mark.threaded
@pytest.mark.parametrize("options", [
    "", "--jobs 1", "--no-inline", "--no-children -n", "-g callee,0.01", "-s srcline", "-s dso",
    "-v", "--dsos absent", "-S heavy", "-C 1", "--time 2.5,7", "-s parent,sym",
    "-g graph,0.1,caller,address",
])
def test_lone_frames_give_the_graphs_of_single_samples(options, perfmill, busy, with_chains):
    summed, single = (perfmill("report", "--stdio", "-i", with_chains, *busy[1], *options.split(),
                               *way) for way in ([], ONE_BY_ONE))
    assert "--" in summed.stdout
    assert summed.stdout == single.stdout
    assert WARNING.findall(summed.stderr) == WARNING.findall(single.stderr)


def test_lone_frames_under_a_limit_on_depth(perfmill, busy, with_chains):
    """The warnings differ, since a filter on stacks has them judged before they are cut."""
    summed, single = (report(perfmill, with_chains, *busy[1], "--max-stack", 1, *way)
                      for way in ([], ONE_BY_ONE))
    assert "--" in summed
    assert summed == single


def test_chunks_and_several_inputs(perfmill, busy, tmp_path):
    path, kallsyms, wanted = busy
    perfmill("convert", "--to", "perf", "-i", path, "-o", tmp_path / "indexed")
    assert flat(perfmill, path, "comm,sym", *kallsyms, "-i", tmp_path / "indexed") == [
        counts + counts for counts in wanted]


@pytest.mark.threaded
def test_more_regions_than_a_worker_keeps(perfmill, tmp_path):
    data = synthetic.Recording()
    data.comm(PID, "app", time=1)
    data.mmap(PID, UNMAPPED, 1 << 40, "/absent", time=1)
    for number in range(70000):
        data.sample(PID, UNMAPPED + number % 69990 * REGION, time=2 + number)
    text = report(perfmill, data.write(tmp_path / "wide"), *FLAT, "-s", "sym", "--jobs", 1)
    counts = {int(words[-1], 16): int(words[1])
              for words in map(str.split, text.splitlines()) if "[.]" in words}
    assert counts == {number * REGION: 1 + (number < 10) for number in range(69990)}
