"""CTF traces, as babeltrace 2 and 1.5 read them, against perf 6.1's."""

import re
import resource

import pytest

import stream_inputs
import synthetic
import tracing
import variants
from support import Program, require_program


@pytest.fixture(scope="module")
def sampled(perf_old, build_program, tmp_path_factory):
    return stream_inputs.sampled(perf_old, build_program, tmp_path_factory)


def read_trace(folder, *options, reader="babeltrace2"):
    result = Program(require_program(reader))(folder, *options)
    return result.stdout.splitlines(), result.stderr


def events(folder):
    """As babeltrace 2 prints them. 1.5 must read as many, and neither may complain."""
    lines, complaints = read_trace(folder)
    old_lines, old_complaints = read_trace(folder, reader="babeltrace")
    assert complaints == old_complaints == ""
    assert sum(line.startswith("[") for line in old_lines) == len(lines)
    return lines


def convert(program, path, folder, *options):
    return program("data", "convert", "-i", path, "--to-ctf", folder, *options).stderr


def assert_same_as_perf(perfmill, perf, path, tmp_path, *options):
    ours = convert(perfmill, path, tmp_path / "ours", *options)
    theirs = convert(perf, path, tmp_path / "theirs", *options)
    assert events(tmp_path / "ours") == read_trace(tmp_path / "theirs")[0] != []
    statistics = re.compile(r"^\[ perf data.*", re.MULTILINE)
    assert statistics.findall(ours) == statistics.findall(theirs.replace("/theirs'", "/ours'"))


@pytest.mark.parametrize("options", ["", "--all --tod"])
def test_samples_equal_perfs(perfmill, perf_old, sampled, tmp_path, options):
    assert_same_as_perf(perfmill, perf_old, sampled, tmp_path, *options.split())


def test_tracepoints_equal_perfs(perfmill, perf_old, tmp_path, tmp_path_factory):
    path = stream_inputs.traced(perf_old, tmp_path_factory)
    assert_same_as_perf(perfmill, perf_old, path, tmp_path, "--all")


@pytest.mark.parametrize("name", ["callgraph-3.8", "armv7-3.4", "weight_struct"])
def test_other_machines_equal_perfs(perfmill, perf_old, corpus, tmp_path, name):
    assert_same_as_perf(perfmill, perf_old, corpus / f"quipper/perf.data.{name}", tmp_path, "--all")


def test_sampled_reads_equal_perfs(perfmill, perf_old, tmp_path):
    path = variants.sampled_group().write(tmp_path / "perf.data")
    assert_same_as_perf(perfmill, perf_old, path, tmp_path)


@pytest.mark.parametrize("order", "<>")
def test_every_kind_of_tracepoint_field(perfmill, tmp_path, order):
    path = tracing.every_kind_recording(order).write(tmp_path / "data", big_endian=order == ">")
    convert(perfmill, path, tmp_path / "trace")
    assert events(tmp_path / "trace")[0].endswith(
        'common_pid = 7, comm = "app", delta = 6, port = 80, low = -2, address = 0xFFFF0010, '
        r'reason = 0xFFFF0100, pair = [ [0] = 3, [1] = 4 ], path = "/a\\xff\\x0ab", label = "hi", '
        'event = 1, pid = 5, list_size = 2, list = [ [0] = 8, [1] = 9 ] }')


def test_awkward_field_names(perfmill, tmp_path):
    names = ["perf_ip", "a", "a", "_a", "struct", "9", "b.c", "_", "_Bool"]
    data = tracing.tracepoint_recording(([(f"u32 {name}", 4) for name in names], '""'))
    data.sample(7, 0x1000, time=1, raw=tracing.raw_bytes(1, "9I", *range(9)))
    convert(perfmill, data.write(tmp_path / "data"), tmp_path / "trace")
    assert events(tmp_path / "trace")[0].endswith(
        "perf_ip_dupl_1 = 0, a = 1, a_dupl_1 = 2, a_dupl_2 = 3, struct = 4, 9 = 5, b_c = 6, "
        "_ = 7, _Bool = 8 }")


def test_a_pipe_gives_the_same_trace(perfmill, tmp_path):
    data = variants.two_processes()
    convert(perfmill, data.write(tmp_path / "data"), tmp_path / "file", "--all")
    perfmill("convert", "--all", "-o", tmp_path / "pipe.ctf", text=False,
             input=data.to_bytes(pipe=True, compressed=synthetic.COMPRESSED))
    assert events(tmp_path / "pipe.ctf") == events(tmp_path / "file") != []


def test_losses_are_discarded_events(perfmill, tmp_path):
    data = variants.two_processes()
    data.add(synthetic.LOST, 10, time=20000, cpu=1, count=5)
    data.add(synthetic.LOST, 10, time=21000, cpu=3, count=70)
    data.add(synthetic.LOST_SAMPLES, 10, time=22000, cpu=1, count=2)
    data.add(synthetic.LOST_SAMPLES, count=84)
    data.sample(10, 0x400000, time=23000, cpu=1)
    convert(perfmill, data.write(tmp_path / "data"), tmp_path / "trace")
    for reader in ("babeltrace2", "babeltrace"):
        lines, warnings = read_trace(tmp_path / "trace", "--clock-gmt", reader=reader)
        assert len(lines) == 13
        assert sorted(map(int, re.findall(r"discarded (\d+) events", warnings))) == [2, 5, 9, 70]
        assert "between [00:00:00.000012000] and [00:00:00.000020000]" in warnings


def test_symbols_in_trace(perfmill, sampled, tmp_path):
    convert(perfmill, sampled, tmp_path / "trace", "--symbols-in-trace", "--no-inline")
    wanted = re.compile(r'perf_comm = "split", perf_symbol = "heavy", perf_dso = "/.*/split", '
                        r'perf_stack_size = \d+, perf_stack = \[ \[0\] = "heavy", \[1\] = "work", ')
    assert any(map(wanted.search, events(tmp_path / "trace")))


def test_extended_records(perfmill, tmp_path):
    data = variants.two_processes()
    data.switch(10, out=True, preempted=True, time=20000, cpu=1)
    data.add(synthetic.SWITCH_CPU_WIDE, 11, time=21000, cpu=1, other_pid=10, other_tid=10)
    said = convert(perfmill, data.write(tmp_path / "data"), tmp_path / "trace", "--all=extended")
    text = "\n".join(events(tmp_path / "trace"))
    assert "(12 samples, 9 non-samples)" in said
    assert (f'filename = "/missing/parent", len = 0x10000, pgoff = 0x0, '
            f'build_id = "{bytes(range(1, 21)).hex()}"') in text
    assert "{ cpu_id = 1 }, { pid = 10, tid = 10, out = 1, preempted = 1, other_pid = -1" in text
    assert "{ pid = 11, tid = 11, out = 0, preempted = 0, other_pid = 10, other_tid = 10" in text


def test_names_stay_names(perfmill, tmp_path):
    convert(perfmill, stream_inputs.hostile_names(tmp_path), tmp_path / "trace", "--all",
            "--symbols-in-trace")
    comm, _, sample = events(tmp_path / "trace")
    assert r'comm = "a\"\\\\x0a\\x1b[1m\\xc3\\xa9\\xff</"' in comm
    assert r'perf_comm = "a\"\\\n\e[1mé\\xff</"' in sample


def test_time_never_runs_backwards(perfmill, tmp_path):
    data = variants.two_processes(per_round=1)
    data.sample(10, 0x400000, time=5)
    data.sample(10, 0x400000, time=2**64 - 2)
    convert(perfmill, data.write(tmp_path / "data", pipe=True), tmp_path / "trace")
    assert len(events(tmp_path / "trace")) == 14


def test_no_samples(perfmill, tmp_path):
    said = convert(perfmill, synthetic.Recording().write(tmp_path / "data", pipe=True),
                   tmp_path / "trace")
    assert "(0 samples)" in said and events(tmp_path / "trace") == []


def test_time_of_day_needs_a_clock(perfmill, tmp_path):
    path = variants.two_processes().write(tmp_path / "data")
    result = perfmill("convert", "-i", path, "--tod", "-o", tmp_path / "trace.ctf", status=1)
    assert "-k" in result.stderr and list(tmp_path.iterdir()) == [path]


@pytest.mark.threaded
def test_many_packets_and_cpus_whatever_the_jobs(perfmill, tmp_path):
    data = variants.two_processes(samples=20000, per_round=500)
    for cpu, sample in enumerate(data.samples[::100]):
        sample.cpu = cpu
    path = data.write(tmp_path / "data")
    for jobs in ("1", "4"):
        perfmill("convert", "-i", path, "--to", "ctf", "--all", "-o", tmp_path / jobs, "--jobs",
                 jobs, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    one, many = ({file.name: file.read_bytes() for file in (tmp_path / jobs).iterdir()}
                 for jobs in "14")
    assert one == many and len(one) == 201
    periods = [int(re.search(r"period = (\d+)", line)[1])
               for line in read_trace(tmp_path / "4")[0] if "period" in line]
    assert periods == [sample.period for sample in data.samples]
