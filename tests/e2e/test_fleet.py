"""The schema and queries of fleet/, on two ClickHouse shards, against perfmill's own reports."""

import os
import random
import struct
from collections import Counter

import pytest

from clickhouse import cluster
from support import PERFMILL, ROOT, Program, require_program
from synthetic import Encoder, Event, Recording

pytestmark = pytest.mark.unsanitized

HOSTS = ["web-1", "web-2", "db-1", "o'brien \\ {limit:UInt64} &"]
NOON = 1767268800  # 2026-01-01 12:00 UTC
SECOND = 10**9
FEATURE_HOSTNAME, FEATURE_CLOCK_DATA = 3, 29
CONTEXT_USER = 2**64 - 512
BASE = 0x10000000


def host_recording(host, program, functions, seed):
    """A sample each second for five minutes from noon."""
    recording = Recording()
    recording.features[FEATURE_HOSTNAME] = Encoder(recording, False).string(host)
    recording.features[FEATURE_CLOCK_DATA] = struct.pack("<IIQQ", 1, 1, NOON * SECOND, SECOND)
    recording.comm(7, "semi;colon", time=1)
    recording.mmap(7, BASE, 1 << 20, program, time=2)
    generator = random.Random(seed)
    for second in range(300):
        names = generator.choice([["heavy", "work"], ["light", "work"], ["work"]]) + ["main"]
        chain = [BASE + functions[name] + 1 for name in names]
        recording.sample(7, chain[0], chain=[CONTEXT_USER, *chain], time=(1 + second) * SECOND,
                         period=generator.randrange(1, 10**6))
    return recording


def load(path, shard, status=0):
    Program(ROOT / "fleet" / "load")(path, *shard.options, status=status,
                                     env={**os.environ, "PERFMILL": str(PERFMILL)})


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("clickhouse"), 2) as running:
        for shard in running:
            shard((ROOT / "fleet" / "schema.sql").read_text())
        yield running


@pytest.fixture(scope="module")
def files(shards, build_program, tmp_path_factory):
    program = build_program("split.c")
    symbols = Program(require_program("nm"))("--defined-only", program).stdout.splitlines()
    functions = {name: int(address, 16) for address, _, name in map(str.split, symbols)}
    folder = tmp_path_factory.mktemp("fleet")
    paths = {host: folder / f"{number}.data" for number, host in enumerate(HOSTS)}
    for number, (host, path) in enumerate(paths.items()):
        host_recording(host, program, functions, number).write(path)
        load(path, shards[number % 2])
    return paths


def query(shard, *arguments, **options):
    return Program(ROOT / "fleet" / "query")(*arguments, "--", *shard.options, **options)


def top_functions(shard, *parameters, event="cpu-clock"):
    lines = query(shard, "top_functions", f"event={event}", "limit=10000", *parameters).stdout
    rows = [line.split("\t") for line in lines.splitlines()]
    return [(function, int(weight), int(samples)) for weight, samples, _, _, function in rows]


def inputs(paths):
    return [word for path in paths for word in ("-i", path)]


def reported(perfmill, paths, *options):
    text = perfmill("report", *inputs(paths), "--no-children", "-g", "none", "-t", "\t",
                    "-F", "period,sample,sym", "--sort", "sym", *options).stdout
    rows = [line.split("\t") for line in text.splitlines() if line and line[0] != "#"]
    assert rows
    return sorted(((symbol.strip()[4:], int(period), int(samples))
                   for period, samples, symbol in rows), key=lambda row: -row[1])


def test_each_shard_holds_some_hosts_whole(shards, files):
    held = [shard("SELECT count() FROM perfmill.samples_local GROUP BY host").split()
            for shard in shards]
    assert all(held) and set(held[0] + held[1]) == {"300"}


def test_top_functions_equal_the_report(perfmill, shards, files):
    for shard in shards:
        assert top_functions(shard, "hosts=^(web|db|o')") == reported(perfmill, files.values())


@pytest.mark.parametrize("pattern, hosts", [("^web-", HOSTS[:2]),
                                            (r"^o'brien \\ \{limit:UInt64} &$", HOSTS[3:])])
def test_hosts_can_be_chosen(perfmill, shards, files, pattern, hosts):
    assert (top_functions(shards[0], f"hosts={pattern}")
            == reported(perfmill, [files[host] for host in hosts]))


def test_a_time_range_can_be_chosen(perfmill, shards, files):
    rows = top_functions(shards[0], "since=2026-01-01 12:01 UTC", "until=2026-01-01 12:03 UTC")
    assert rows == reported(perfmill, files.values(), "--time", "61,180.5")
    assert sum(samples for _, _, samples in rows) == 120 * len(HOSTS)


def test_folded_stacks_equal_the_conversion(perfmill, shards, files):
    ours = perfmill("convert", *inputs(files.values()), "--to", "folded", "-o", "-").stdout
    theirs = query(shards[1], "folded_stacks", "event=cpu-clock", "hosts=^(web|db|o')").stdout
    assert sorted(theirs.splitlines()) == sorted(ours.splitlines()) and ";main;work;heavy " in ours


def test_rotated_recordings_arrive_with_the_time_of_day(perfmill, shards, build_program, tmp_path):
    perfmill("record", "-e", "task-clock:u", "--switch-output=1s", "-o", tmp_path / "cpu.data",
             "--", build_program("split.c"), 1200)
    paths = sorted(tmp_path.glob("cpu.data.*"))
    assert len(paths) >= 2
    for path in paths:
        load(path, shards[0])
    rows = top_functions(shards[1], "since=10 minutes ago", "until=1 minute", event="task-clock:u")
    expected = reported(perfmill, paths)
    assert rows[:2] == expected[:2] and rows[0][0] == "heavy"
    assert totals(rows) == totals(expected)


def test_loading_tells_empty_damaged_and_missing_files_apart(shards, tmp_path):
    recording = Recording(Event("faults", config=2))
    recording.comm(7, "idle", time=1)
    recording.write(tmp_path / "empty.data")
    recording.sample(7, BASE, time=2)
    recording.write(tmp_path / "unfinished.data", finished=False)
    for name, status in [("empty", 0), ("unfinished", 3), ("missing", 1)]:
        load(tmp_path / f"{name}.data", shards[0], status)
    assert shards[1]("SELECT count() FROM perfmill.samples WHERE comm = 'idle'") == "1\n"
    for shard in shards:
        shard("ALTER TABLE perfmill.samples_local DROP PARTITION 19700101")
    assert not shards[1]("SELECT pid FROM perfmill.samples WHERE comm = 'idle'")


def totals(rows):
    return sum((Counter(weight=weight, samples=samples) for _, weight, samples in rows), Counter())


@pytest.mark.parametrize("arguments, message", [
    (["top_functions"], "name the event"),
    (["schema", "event=cycles"], "no query 'schema'"),
    (["top_functions", "event=cycles", "since=never"], "cannot read since=never"),
    (["top_functions", "event=cycles", "limit=1 UNION"], "not a number"),
    (["top_functions", "event=cycles", "host=web"], "unknown parameter"),
])
def test_wrong_queries_are_refused(shards, arguments, message):
    assert message in query(shards[0], *arguments, status=2).stderr
