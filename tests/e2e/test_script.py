"""`perfmill script`, against perf 7.2's text."""

import os
import random
import re
import select
import subprocess

import pytest

import naming
import stream_inputs
import synthetic
import variants


@pytest.fixture(scope="module")
def sampled(perf_old, build_program, tmp_path_factory):
    return stream_inputs.sampled(perf_old, build_program, tmp_path_factory)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return variants.every_field().write(tmp_path_factory.mktemp("script") / "small.data")


def lines(program, path, *options):
    return program("script", "-i", path, *options).stdout.splitlines()


def test_default_text_is_perfs(perfmill, perf_new, sampled):
    ours, theirs = (lines(program, sampled, "--no-inline") for program in (perfmill, perf_new))
    assert len(ours) == len(theirs)
    # A return address is named by the call before it, which can lie in another function.
    differing = [(a, b) for a, b in zip(ours, theirs) if a != b]
    assert all(a[:17] == b[:17] and a[0] == "\t" for a, b in differing)
    assert len(differing) <= len(theirs) * 0.02, differing
    assert any(re.fullmatch(r"\t +\w+ heavy\+0x\w+ \(/.*/split\)", line) for line in ours)


@pytest.mark.parametrize("options", [
    "-F comm,pid,tid,cpu,time,period,event --ns", "-G -F +pid,-sym,-symoff,-dso", "-F ip",
    "-F pid,addr,data_src", "-F comm,ip --max-stack 2", "-F sw:tid,time",
    "-F comm,tid,time --show-task-events --show-switch-events --show-mmap-events",
    "-F comm,tid,time --comms split --cpu 0"])
def test_options_give_perfs_text(perfmill, perf_new, sampled, options):
    arguments = ["--no-inline", *options.split()]
    assert lines(perfmill, sampled, *arguments) == lines(perf_new, sampled, *arguments)


@pytest.mark.parametrize("name, options", [
    ("quipper/perf.data.branch-4.14", "-F tid,ip,brstack"),
    ("quipper/perf.data.weight_struct", "-F data_src"),
    ("quipper/perf.data.weight_struct", "-F addr,weight,ins_lat,ip"),
    ("quipper/perf.data.i686-3.4", "-F tid,time,event --show-mmap-events --show-task-events"),
    ("simpleperf/perf_b.data", "-F tid,cpu,time --show-lost-events"),
    ("linuxtracepoints/perf.data", "")])
def test_hardware_and_foreign_fields_are_perfs(perfmill, perf_new, corpus, name, options):
    # perf pads data_src to the longest so far.
    ours, theirs = ([line.rstrip() for line in lines(program, corpus / name, *options.split())]
                    for program in (perfmill, perf_new))
    assert ours == theirs and ours


def test_every_memory_source_and_branch_kind(perfmill, perf_new, tmp_path):
    data = synthetic.Recording(synthetic.Event(
        sample_type=synthetic.USUAL_FIELDS | synthetic.DATA_SRC | synthetic.BRANCH_STACK,
        branch_type=8))
    sources = [1 << bit | 0x42 for bit in range(46)]
    sources += [n << 33 | 0x82 for n in range(16) if n != 7]  # perf has no name for L0.
    sources += [13 << 33 | 1 << 37 | hops << 43 | 0x44 for hops in range(5)]
    for n, source in enumerate(sources):
        flags = n % 3 | n % 4 << 2 | n << 4 | n % 16 << 20 | n % 4 << 24 | n // 16 << 26
        data.sample(1, 1, time=n + 1, data_source=source, branches=[(n, 2**63, flags)])
    path = data.write(tmp_path / "perf.data")
    for fields in ("data_src", "brstack"):
        ours, theirs = ([line.rstrip() for line in lines(program, path, "-F", fields)]
                        for program in (perfmill, perf_new))
        assert ours == theirs and len(ours) == len(sources)


def test_inline_frames_and_source_lines(perfmill, sampled):
    text = perfmill("script", "-i", sampled).stdout
    assert re.search(r"\t( +\w+) spin\+(0x\w+) \(inlined\)\n\t\1 heavy\+\2 \(/", text)
    text = perfmill("script", "-i", sampled, "--max-stack", "1").stdout
    assert re.search(r" \(inlined\)\n.* heavy\+.*\n\n", text)
    text = perfmill("script", "-i", sampled, "-F", "ip,sym,srcline").stdout
    assert re.search(r" spin\n  split\.c:1[01] \(inlined\)\n\t +\w+ heavy\n  split\.c:18\n"
                     r"\t +\w+ work\n  split\.c:29\n", text)
    text = perfmill("script", "-i", sampled, "-GF", "+srcline", "--full-source-path").stdout
    assert re.search(r" heavy\+.*\n  /.*/tests/programs/split\.c:1[01]\n", text)


def test_later_fields_build_on_earlier_ones(perfmill, small):
    assert lines(perfmill, small, "-F", "comm", "-F", "tid,cpu", "-F", "+period,-cpu")[0] == (
        "     10        500 ")
    assert lines(perfmill, small, "-F", "sw:") == []


@pytest.mark.parametrize("fields, complaint", [
    ("tme", "did you mean time?"), ("uregs", "perf's field `uregs` is not supported"),
    ("comm,+pid", "either every field"), ("cpu:comm", "`cpu` is none of"), ("", "no fields")])
def test_wrong_fields_are_refused(perfmill, small, fields, complaint):
    assert complaint in perfmill("script", "-i", small, "-F", fields, status=2).stderr


def test_a_field_that_was_not_recorded_is_an_error(perfmill, tmp_path):
    path = variants.two_processes().write(tmp_path / "perf.data")
    result = perfmill("script", "-i", path, "--header", "-F", "+addr", status=1)
    assert "no `addr` field; record with -d" in result.stderr and not result.stdout


def test_header(perfmill, small):
    header = lines(perfmill, small, "--header-only")
    assert "# hostname : synthetic" in header and all(line[0] == "#" for line in header)
    assert lines(perfmill, small, "--header") == header + lines(perfmill, small)


def test_names_cannot_forge_lines_or_reach_the_terminal(perfmill, tmp_path):
    text = lines(perfmill, stream_inputs.hostile_names(tmp_path), "--show-task-events",
                 "--show-mmap-events")
    assert len(text) == 5 and all(line.lstrip("\t").isprintable() for line in text)
    assert "".join(text).count(r'a"\\x0a\x1b[1mé\xff</') == 7


@pytest.mark.threaded
@pytest.mark.parametrize("options", [[], ["--ns"]])
def test_lines_that_begin_almost_alike(perfmill, perf_new, tmp_path, options):
    chance = random.Random(1)
    data = synthetic.Recording(synthetic.Event(), synthetic.Event("page-faults", config=2))
    threads = [(10, 10), (10, 10 + 256), (11, 11)]
    for time in range(10**9, 12 * 10**9, 7_654_321):
        pid, tid = chance.choice(threads)
        if chance.random() < 0.02 or time < 11 * 10**8:
            data.comm(pid, chance.choice(["a.out", "fifteen.letters"]), tid=tid, time=time - 1)
        data.sample(pid, 0x1000, event=chance.random() < 0.1, tid=tid, time=time,
                    cpu=int(chance.random() < 0.1))
    path = data.write(tmp_path / "perf.data")
    arguments = ["-F", "comm,pid,tid,cpu,time,event", *options]
    ours = lines(perfmill, path, *arguments)
    assert len(ours) == len(data.samples)
    assert ours == lines(perf_new, path, *arguments)


def test_sampled_functions_with_names_of_any_length(perfmill, tmp_path):
    text = 0xFFFFFFFF81000000
    names = ["f" * length for length in range(1, 140)]
    kallsyms = tmp_path / "kallsyms"
    kallsyms.write_text(f"{text:x} T _text\n" + "".join(
        f"{text + 16 * len(name):x} t {name}\n" for name in names))
    data = synthetic.Recording()
    data.mmap(-1, text, 1 << 24, "[kernel.kallsyms]_text", file_offset=text)
    places = [(name, offset) for offset in (3, 12) for name in names]
    naming.sampled(data, [16 * len(name) + offset for name, offset in places], text)
    printed = lines(perfmill, data.write(tmp_path / "perf.data"), "--kallsyms", kallsyms)
    assert [line.split()[1:] for line in printed if line.startswith("\t")] == [
        [f"{name}+{offset:#x}", "([kernel.kallsyms])"] for name, offset in places]


def test_text_does_not_depend_on_jobs(perfmill, tmp_path):
    path = variants.two_processes(samples=30000, per_round=500).write(tmp_path / "perf.data")
    one, many = (lines(perfmill, path, "--show-task-events", "--jobs", n) for n in (1, 5))
    assert one == many and len(one) == 30000 * 4 + 4


def test_a_reader_that_leaves_ends_it_quietly(perfmill, small):
    reading, writing = os.pipe()
    os.close(reading)
    assert perfmill("script", "-i", small, stdout=writing).stderr == ""
    os.close(writing)


def test_prints_while_the_pipe_is_still_open(perfmill):
    with subprocess.Popen(perfmill.command("script", "-i", "-"), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdin.write(variants.two_processes().to_bytes(pipe=True))
        process.stdin.flush()
        has_printed = select.select([process.stdout], [], [], 30)[0]
        text, _ = process.communicate()
    assert has_printed and text.count(b"cpu-clock") == 12
