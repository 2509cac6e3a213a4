"""Names that recordings hold: perfmill's own, and those of simpleperf and hiperf."""

import collections
import itertools
import os
import random
import shutil
import struct
import subprocess

import pytest

import naming
import synthetic
from naming import BASE, PID, names, sampled, script, stacks
from support import absent

OUTER = "shapes::Mixer<int>::outer(int)"
FLAGS = ("-O2", "-g", "-rdynamic")
SYMBOLS = [(0x11000, 0x10, "_Z5firstv"), (0x11020, 0x10, "second")]


def leaves(perfmill, path, **how):
    return collections.Counter(names(script(perfmill, path, "--no-inline", **how)))


def assert_named(perfmill, path):
    counts = leaves(perfmill, path)
    assert counts.most_common(1)[0][0].startswith(OUTER), counts


@pytest.mark.threaded
@pytest.mark.parametrize("output", ["file", "pipe"])
def test_names_outlive_the_binary(perfmill, build_program, tmp_path, output):
    app, path = shutil.copy(build_program("inlined.cpp", *FLAGS), tmp_path / "app"), tmp_path / "d"
    if output == "file":
        perfmill("record", "-o", path, "--", app, 150)
    else:
        path.write_bytes(perfmill("record", "-o", "-", "--", app, 150, text=False).stdout)
    before = script(perfmill, path, "--no-inline", fields="ip,sym,symoff,dso").stdout
    assert "(inlined)" in script(perfmill, path, "--inline").stdout and OUTER in before
    app.unlink()
    # An empty tree stands for another machine.
    (tmp_path / "empty").mkdir()
    assert before == script(perfmill, path, "--no-inline", "--symfs", tmp_path / "empty",
                            fields="ip,sym,symoff,dso").stdout
    perfmill("convert", "-i", path, "--to", "perf", "-o", tmp_path / "copy.data")
    assert_named(perfmill, tmp_path / "copy.data")


def test_a_rebuilt_binary_without_a_build_id_is_told_apart(perfmill, build_program, tmp_path):
    app, path = tmp_path / "app", tmp_path / "d"
    naming.tool("objcopy", "--remove-section=.note.gnu.build-id",
                build_program("inlined.cpp", *FLAGS), app)
    perfmill("record", "-o", path, "--", app, 100)
    assert "innermost" in script(perfmill, path, "--inline").stdout
    app.write_bytes(app.read_bytes().replace(b"innermost", b"impostor!")
                    .replace(b"outer", b"other"))
    result = script(perfmill, path, "--inline")
    assert OUTER in result.stdout and "impostor" not in result.stdout
    assert "only the names stored in the recording are used" in result.stderr


def test_two_programs_at_one_path(perfmill, build_program, tmp_path):
    program, other = build_program("inlined.cpp", *FLAGS), tmp_path / "other"
    naming.tool("objcopy", "--remove-section=.note.gnu.build-id", "--prefix-symbols=other_",
                program, other)
    perfmill("record", "-o", "d", "--", "sh", "-c",
             f"cp {program} app; ./app 300; mv other app; ./app 300", cwd=tmp_path)
    found = [name for name in names(script(perfmill, tmp_path / "d")) if "outer" in name]
    assert [key for key, _ in itertools.groupby(found, lambda name: name[:6])] == [
        "shapes", "other_"]


def test_a_binary_that_is_deleted_before_it_runs(perfmill, build_program, tmp_path):
    app, path = shutil.copy(build_program("inlined.cpp", *FLAGS), tmp_path / "app"), tmp_path / "d"
    perfmill("record", "-o", path, "--", "sh", "-c", f"exec 3<{app}; rm {app}; /proc/self/fd/3 500")
    assert_named(perfmill, path)


def test_a_binary_that_only_its_container_sees(perfmill, build_program, tmp_path):
    enter = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*enter, "true"]).returncode:
        absent("a mount namespace")
    inside, program = tmp_path / "inside", build_program("inlined.cpp", *FLAGS)
    inside.mkdir()
    perfmill("record", "-o", tmp_path / "d", "--", *enter, "sh", "-c",
             f"mount -t tmpfs none {inside} && cp {program} {inside}/app && {inside}/app 500")
    assert not os.listdir(inside)
    assert_named(perfmill, tmp_path / "d")


def absent_file(**how):
    data = synthetic.Recording(**how)
    data.mmap(PID, BASE, 0x2000, "/nowhere/app", file_offset=0x1000, time=1)
    return data


@pytest.mark.threaded
def test_the_format_of_notes_is_kept(perfmill, tmp_path):
    data = absent_file()
    naming.add_names_note(data, naming.names_payload(1, "/nowhere/app", [(0x1000, 16, "_Z1fv")]))
    sampled(data, [0, 15, 16]).round()
    data.round()
    naming.add_names_note(data, naming.names_payload(1, "/nowhere/app", [(0x1020, 1, "later")]))
    result = script(perfmill, sampled(data, [0x20]).write(tmp_path / "d"), "--jobs", 1)
    assert names(result) == ["f()", "f()", "[unknown]", "later"]


def test_names_stay_right_while_a_workers_cache_of_them_grows(perfmill, tmp_path):
    count, size = 6000, 700
    data = synthetic.Recording()
    data.mmap(PID, BASE, count * size, "/nowhere/app", time=1)
    for first in range(0, count, 1000):
        ranges = [(number * size, size, f"f{number}") for number in range(first, first + 1000)]
        naming.add_names_note(data, naming.names_payload(1, "/nowhere/app", ranges))
    addresses = random.Random(1).choices(range(count * size), k=40000)
    result = script(perfmill, sampled(data, addresses).write(tmp_path / "d"), "--jobs", 1)
    assert names(result) == [f"f{address // size}" for address in addresses]


@pytest.mark.parametrize("version, cut, cause", [(2, 0, "in a newer format"), (1, 1, "damaged")])
def test_a_note_that_cannot_be_read_costs_only_its_names(perfmill, tmp_path, version, cut, cause):
    data = absent_file()
    payload = naming.names_payload(1, "/nowhere/app", [(0x1000, 16, "f")], version=version)
    naming.add_names_note(data, payload[:len(payload) - cut])
    result = script(perfmill, sampled(data, [0]).write(tmp_path / "d"))
    assert names(result) == ["[unknown]"] and cause in result.stderr


@pytest.mark.parametrize("feature, body", [
    (128, naming.simpleperf_file("/nowhere/app", 2, 0x11000, SYMBOLS)),
    (128, naming.simpleperf_file("/nowhere/app", 2, 0x10800, SYMBOLS, 0x800)),
    (132, naming.simpleperf_file2("/nowhere/app", 2, 0x10800, SYMBOLS, 0x800)),
    (192, naming.hiperf_files("/nowhere/app", 0x10800, SYMBOLS, 0x800)),
    (None, None),
], ids=["old FILE", "FILE", "FILE2", "hiperf", "records"])
def test_embedded_symbols(perfmill, tmp_path, feature, body):
    data = absent_file()
    if feature:
        data.features[feature] = body
    else:
        data.add(32770, tail=struct.pack("<3Q", 2, 7, 0x11000) + synthetic.padded("/nowhere/app"))
        for start, size, name in SYMBOLS:
            data.add(32771, tail=struct.pack("<3Q", start, size, 7) + synthetic.padded(name))
    path = sampled(data, [0, 0x10, 0x2F]).write(tmp_path / "d")
    assert names(script(perfmill, path)) == ["first()", "[unknown]", "second"]
    if feature:
        data.features[feature] = body[:-12]
        assert "are damaged" in script(perfmill, data.write(path)).stderr


@pytest.mark.parametrize("file, name, share", [
    ("simpleperf/runtest_two_functions_arm64_perf.data", "Function1()", 1),
    ("simpleperf/perf_with_kernel_symbols_available_true.data", "binder_thread_read", 1),
    ("simpleperf/perf_with_jit_symbol.data",
     "com.android.simpleperf.debuggable.MainActivity$1.run", 0.85),
    ("simpleperf/perf_with_add_counter.data", "_dl_addr", 0.08),
    ("hiperf/fp.uncompress.data", "_raw_spin_unlock_irq", 0.9),
])
def test_embedded_symbols_of_real_recordings(perfmill, corpus, file, name, share):
    lines = script(perfmill, corpus / file, "-G", fields="ip,sym").stdout.splitlines()
    found = [line.split(None, 1)[1] for line in lines]
    assert name in found and found.count("[unknown]") <= (1 - share) * len(found)


def test_this_kernel_does_not_name_anothers_samples(perfmill, corpus):
    found = stacks(script(perfmill, corpus / "quipper/perf.data.callgraph-3.8").stdout)
    assert {frame.name for stack in found for frame in stack
            if frame.binary == "[kernel.kallsyms]"} == {"[unknown]"}
