"""Names of JIT code, from perf maps and jitdump files."""

import itertools
import mmap
import struct
from pathlib import Path

import pytest

import synthetic
from naming import BASE, PID, Jitdump, names, sampled, script, stacks
from recorder_support import finished_files
from reports import flat
from support import require_program

USE_CLOCKID, MONOTONIC, TIME_CONV = 1 << 25, 1, 79
HOT_SCRIPT = """
function hotOne(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) % 1000003; return s; }
function hotTwo(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 17 + i) % 1000003; return s; }
for (let i = 0; i < 200; i++) { hotOne(100000); hotTwo(100000); }
console.log(String(process.pid));
"""


def read_map(perfmill, tmp_path, text, addresses):
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{PID}.map").write_bytes(text)
    data = synthetic.Recording()
    data.mmap(PID, 0x1000, 1 << 24, "//anon", time=1)
    return script(perfmill, sampled(data, addresses, 0).write(tmp_path / "d"), "--symfs", tmp_path)


def test_perf_map(perfmill, tmp_path):
    text = (b"\xef\xbb\xbf1000 100 old\n0x1010 0X10 new  name: with spaces \r\n\nnonsense\n"
            b"2000 10\n2000 0 empty\n  3000\t10\ttabs\n"
            b"10000000000000000 10 wide\n4A00 10 no newline")
    result = read_map(perfmill, tmp_path, text, [0x100F, 0x1010, 0x1020, 0x2000, 0x3000, 0x4A0F])
    assert names(result) == ["old", "new  name: with spaces", "old", "[unknown]", "tabs",
                             "no newline"]
    assert stacks(result.stdout)[0][0].binary == f"/tmp/perf-{PID}.map"


def test_a_long_perf_map_up_to_an_endless_line(perfmill, tmp_path):
    text = b"".join(b"%x 10 f%d\n" % (0x1000 + 16 * index, index) for index in range(30000))
    result = read_map(perfmill, tmp_path, text + b"x" * (2 << 20), range(0x1000, 0x76300, 16))
    assert names(result) == [f"f{index}" for index in range(30000)]
    assert f"ignored from byte {len(text)} on: a line is longer than 1 MiB" in result.stderr


@pytest.mark.parametrize("path", ["/memfd:doublemapper (deleted)", "/dev/shm/code", "/tmp/ffi1"])
def test_code_in_a_shared_mapping_is_jit_code(perfmill, tmp_path, path):
    """A private one is a program that was loaded from there."""
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{PID}.map").write_text("1000 10 shared\n2000 10 private\n")
    data = synthetic.Recording()
    data.mmap(PID, 0x1000, 0x1000, path, flags=mmap.MAP_SHARED, file_offset=1 << 20, time=1)
    data.mmap(PID, 0x2000, 0x1000, path, flags=mmap.MAP_PRIVATE, time=1)
    sampled(data, [0x1000, 0x2000], 0).write(tmp_path / "d")
    assert names(script(perfmill, tmp_path / "d", "--symfs", tmp_path)) == ["shared", "[unknown]"]


def write_dump(tmp_path, dump, samples, clock=MONOTONIC, conversion=None, callers=()):
    (tmp_path / f"jit-{PID}.dump").write_bytes(dump)
    flags = synthetic.SAMPLE_ID_ALL | USE_CLOCKID * bool(clock)
    data = synthetic.Recording(synthetic.Event(flags=flags, clock=clock))
    if conversion:
        data.add(TIME_CONV, tail=struct.pack("<3Q", *conversion))
    data.comm(PID, "app", time=1)
    data.mmap(PID, BASE, 4096, tmp_path / f"jit-{PID}.dump", time=1)
    data.mmap(PID, 0x1000, 1 << 24, "//anon", time=1)
    for time, ip in samples:
        data.sample(PID, ip, time=time, chain=[synthetic.USER, ip, *callers])
    return data.write(tmp_path / "d")


def read_dump(perfmill, tmp_path, dump, samples, clock=MONOTONIC, conversion=None, **how):
    return script(perfmill, write_dump(tmp_path, dump, samples, clock, conversion), **how)


def reused(*arguments):
    return (Jitdump(*arguments).load(100, 0x1000, 64, 1, "first").move(200, 0x1000, 0x2000, 64, 1)
            .load(300, 0x1010, 16, 2, "second").load(400, 0x2000, 64, 3, "third").bytes)


@pytest.mark.parametrize("order", "<>")
def test_jitdump_follows_moves_and_reuse(perfmill, tmp_path, order):
    samples = [(150, 0x1010), (250, 0x2000), (299, 0x1010), (300, 0x1010), (450, 0x2000)]
    assert names(read_dump(perfmill, tmp_path, reused(order), samples)) == [
        "first", "first", "first", "second", "third"]


def test_a_flat_report_names_reused_code_by_its_time(perfmill, tmp_path):
    path = write_dump(tmp_path, reused(), [(150, 0x1010), (160, 0x1010), (350, 0x1010)])
    assert flat(perfmill, path, "sym") == [{"[.] first": 2, "[.] second": 1}]


def test_deep_stacks_name_reused_code_by_their_time(perfmill, tmp_path):
    path = write_dump(tmp_path, reused(), [(150, 0x1000), (350, 0x1000)], callers=[0x1012] * 99)
    assert [{frame.name for frame in stack[1:]} for stack in stacks(script(perfmill, path).stdout)
            ] == [{"first"}, {"second"}]


def test_what_a_jitdump_lacks_is_in_the_perf_map(perfmill, tmp_path):
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{PID}.map").write_text("1000 10 undated\n2000 10 mapped\n")
    read_dump(perfmill, tmp_path, Jitdump().load(5, 0x1000, 16, 1, "dumped").bytes,
              [(10, 0x1000), (11, 0x2000)])
    assert names(script(perfmill, tmp_path / "d", "--symfs", tmp_path)) == ["dumped", "mapped"]


def test_jitdump_that_counts_cycles(perfmill, tmp_path):
    result = read_dump(perfmill, tmp_path, reused("<", 1), [(1449, 0x1010), (1450, 0x1010)],
                       clock=0, conversion=(1, 3, 1000))
    assert names(result) == ["first", "second"]


def test_jitdump_on_another_clock(perfmill, tmp_path):
    result = read_dump(perfmill, tmp_path, reused(), [(150, 0x1010)], clock=0)
    assert names(result) == ["second"] and "-k mono" in result.stderr


def test_jitdump_that_is_cut_or_damaged(perfmill, tmp_path):
    whole = Jitdump().load(100, 0x1000, 64, 1, "first").bytes
    assert names(read_dump(perfmill, tmp_path, reused()[:-70], [(450, 0x2000)])) == ["first"]
    result = read_dump(perfmill, tmp_path, whole + bytes(64), [(150, 0x1000)])
    assert names(result) == ["first"] and f"ignored from byte {len(whole)} on" in result.stderr
    assert "not a jitdump file" in read_dump(perfmill, tmp_path, bytes(64), [(1, 0x1000)]).stderr


@pytest.mark.parametrize("padding, skew", [(0, 0), (0xDEADBEEF, 64)], ids=["plain", "V8"])
def test_jitdump_lines(perfmill, tmp_path, padding, skew):
    dump = Jitdump().lines(9, 0x1000, (skew, b"/a.js", 3), (skew + 8, b"\xff", 4))
    dump = bytearray(dump.load(9, 0x1000, 16, 1, "f").bytes)
    struct.pack_into("<I", dump, 16, padding)
    result = read_dump(perfmill, tmp_path, dump, [(10, 0x1007), (11, 0x1008)],
                       fields="ip,sym,dso,srcline")
    assert [stack[0].line for stack in stacks(result.stdout)] == ["a.js:3", "a.js:4"]


def remove_logs(folder, pid):
    Path(f"/tmp/perf-{int(pid)}.map").unlink(missing_ok=True)
    (folder / f"jit-{int(pid)}.dump").unlink(missing_ok=True)


def jit_names(perfmill, path, *options):
    return [stack[0].name for stack in stacks(script(perfmill, path, *options).stdout)
            if stack[0].binary.endswith(".map")]


@pytest.mark.threaded
@pytest.mark.parametrize("log", ["map", "dump"])
def test_reused_addresses_are_stored_with_their_times(perfmill, build_program, tmp_path, log):
    result = perfmill("record", "-o", "d", "--", build_program("jitted.c"), log, 60, cwd=tmp_path)
    remove_logs(tmp_path, result.stdout)
    found = jit_names(perfmill, tmp_path / "d")
    assert [name for name, _ in itertools.groupby(found)] == ["first", "second"]


@pytest.mark.threaded
@pytest.mark.parametrize("log", ["map", "dump"])
def test_each_file_of_a_series_has_its_jit_names(perfmill, build_program, tmp_path, log):
    result = perfmill("record", "--switch-output=400ms", "--", build_program("jitted.c"), log, 500,
                      cwd=tmp_path)
    remove_logs(tmp_path, result.stdout)
    by_file = [jit_names(perfmill, path) for path in finished_files(tmp_path)]
    assert sum(map(bool, by_file)) >= 3
    assert [name for name, _ in itertools.groupby(sum(by_file, []))] == ["first", "second"]


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
@pytest.mark.parametrize("recorder", ["perfmill", "perf_old"])
def test_node(request, perfmill, tmp_path, recorder, flag):
    (tmp_path / "hot.js").write_text(HOT_SCRIPT)
    options = ["-N", "-g", "-k", "mono", "-F", 999] if recorder == "perf_old" else []
    pid = request.getfixturevalue(recorder)(
        "record", "-o", "d", *options, "--", require_program("node"), flag, "--no-turbo-inlining",
        "hot.js", cwd=tmp_path).stdout
    try:
        if recorder == "perfmill":
            remove_logs(tmp_path, pid)
        found = jit_names(perfmill, tmp_path / "d")
    finally:
        remove_logs(tmp_path, pid)
    # How the time is split depends on when V8 optimizes each.
    counts = [sum(function in name for name in found) for function in ("hotOne", "hotTwo")]
    assert min(counts) > len(found) / 20 and sum(counts) > len(found) / 2
    assert found.count("[unknown]") <= len(found) / 50
