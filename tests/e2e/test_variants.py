"""Every form of perf.data gives the same samples, and so does what perfmill rewrites it as."""

import os
import subprocess

import pytest

import listing
import synthetic as s
import variants

FORMS = {
    "plain": {},
    "pipe": {"pipe": True},
    "big-endian": {"big_endian": True},
    "big-endian-pipe": {"big_endian": True, "pipe": True},
    "big-endian-zstd": {"big_endian": True, "compressed": s.COMPRESSED, "piece": 100},
    "split-headers": {"compressed": s.COMPRESSED, "piece": 5},
    "zstd2": {"compressed": s.COMPRESSED2, "piece": 77},
    "zstd2-pipe": {"compressed": s.COMPRESSED2, "piece": 77, "pipe": True},
    "smallest-attr": {"attr_size": 64},
    "largest-attr": {"attr_size": 144},
}


@pytest.fixture
def two_events():
    other = s.Event("page-faults", s.IDENTIFIER | s.IP | s.TID | s.TIME | s.ADDR | s.PERIOD,
                    config=2)
    return variants.two_processes(s.Event(), other)


@pytest.fixture
def rewrite(perfmill, tmp_path):
    def run(path, *options, to="perf"):
        perfmill("convert", "-f", "-i", path, "--to", to, "-o", tmp_path / to, *options)
        return tmp_path / to

    return run


@pytest.mark.parametrize("form", FORMS)
def test_form(form, two_events, rewrite, perfmill, perf_old, perf_new, tmp_path):
    path, wanted = two_events.write(tmp_path / "in", **FORMS[form]), listing.written(two_events)
    assert listing.samples(perf_new, path) == wanted
    assert listing.samples(perfmill, path) == wanted
    assert listing.places(perfmill, path)[:2] == [("parent", "/missing/parent"),
                                                  ("child", "/missing/child")]
    assert listing.samples(perf_old, rewrite(path)) == wanted


@pytest.mark.parametrize("to", ["perf", "perf-pipe"])
@pytest.mark.parametrize("options", [[], ["--no-compress"]])
def test_rewritten_forms(to, options, two_events, rewrite, perfmill, perf, tmp_path):
    path = rewrite(two_events.write(tmp_path / "in"), *options, to=to)
    assert listing.samples(perf, path) == listing.written(two_events)
    assert listing.samples(perfmill, path) == listing.written(two_events)
    assert any(record.type == s.COMPRESSED for record in s.read(path).stored) == (not options)
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("variant", [{"attr_size": 400}, {"attr_size": 400, "pipe": True}])
def test_attr_from_the_future(variant, two_events, perfmill, tmp_path):
    path = two_events.write(tmp_path / "in", **variant)
    assert listing.samples(perfmill, path) == listing.written(two_events)


@pytest.mark.parametrize("big_endian", [False, True])
def test_oldest_header(big_endian, perfmill, tmp_path):
    """It has another magic, the same in both byte orders, and no features."""
    data = variants.two_processes()
    size = (72).to_bytes(8, "big" if big_endian else "little")
    newer = data.to_bytes(big_endian=big_endian, attr_size=64)
    (tmp_path / "in").write_bytes(b"PERFFILE" + size + newer[16:])
    assert listing.samples(perfmill, tmp_path / "in") == listing.written(data)


def test_feature_bitmap_of_32_bit_words(two_events, perfmill, perf, tmp_path):
    two_events.events[0].name = "only-described"
    wide = two_events.to_bytes(big_endian=True)
    (tmp_path / "in").write_bytes(wide[:72] + wide[76:80] + wide[72:76] + wide[80:])
    for program in perfmill, perf:
        assert listing.samples(program, tmp_path / "in") == listing.written(two_events)


@pytest.mark.parametrize("big_endian", [False, True])
def test_every_sample_field(big_endian, rewrite, perfmill, perf_new, tmp_path):
    def fields(program, path):
        return program("script", "-i", path, "-G", "-F", "tid,time,period,addr,weight,brstack,ip"
                       ).stdout.split()

    native = variants.every_field().write(tmp_path / "native")
    path = variants.every_field().write(tmp_path / "in", big_endian=big_endian)
    wanted = fields(perf_new, native)
    assert any(word.startswith("0x400100/0x400203/M/-/-/7") for word in wanted) and "43" in wanted
    assert fields(perf_new, path) == wanted
    assert fields(perfmill, path) == wanted
    assert ([sample.tail for sample in s.read(rewrite(path)).samples]
            == [sample.tail for sample in s.read(native).samples])


@pytest.mark.threaded
@pytest.mark.parametrize("variant", [{}, {"compressed": s.COMPRESSED, "piece": 50},
                                     {"big_endian": True}])
def test_directory(variant, rewrite, perfmill, perf_old, tmp_path):
    data = variants.two_processes(samples=200)
    path = data.write_directory(tmp_path / "in", **variant)
    assert listing.samples(perfmill, path, "--jobs", 3) == listing.written(data)
    assert listing.places(perfmill, path) == listing.places(perf_old, path)
    assert listing.samples(perf_old, rewrite(path)) == listing.written(data)


def test_events_that_perf_cannot_tell_apart(rewrite, perfmill, perf, tmp_path):
    fields = s.USUAL_FIELDS & ~s.IDENTIFIER
    data = variants.two_processes(s.Event(sample_type=fields))
    data.events.append(s.Event("dummy", fields, config=9, ids=[200]))
    path = data.write(tmp_path / "in")
    assert listing.samples(perf, path, status=None) == []
    assert listing.samples(perf, rewrite(path)) == listing.written(data)
    assert listing.places(perf, tmp_path / "perf") == listing.places(perfmill, path)


def test_unknown_records_and_features_are_counted(two_events, rewrite, perfmill, perf, tmp_path):
    two_events.records[8:8] = [s.Record(type=40, tail=bytes(16)), s.Record(type=200, tail=bytes(8))]
    two_events.features[77] = b"unknown!"
    path = two_events.write(tmp_path / "in")
    result = listing.script(perfmill, path)
    assert listing.parse(result.stdout) == listing.written(two_events)
    assert "2 records" in result.stderr and "feature" in result.stderr
    assert "UNKNOWN events:          2" in perfmill("report", "--stats", "-i", path).stdout
    assert listing.samples(perf, rewrite(path)) == listing.written(two_events)


@pytest.mark.threaded
@pytest.mark.parametrize("variant", [{}, {"pipe": True, "compressed": s.COMPRESSED}])
def test_sampled_reads(variant, rewrite, perfmill, perf_old, tmp_path):
    path = variants.sampled_group(samples=25000).write(tmp_path / "in", **variant)
    wanted = listing.samples(perf_old, path)
    assert len(wanted) == 37500
    assert listing.samples(perfmill, path, "--jobs", 3) == wanted
    indexed = rewrite(path)
    assert listing.samples(perf_old, indexed) == wanted

    late = [sample for sample in wanted if sample.time >= 24_000_000]
    assert listing.samples(perfmill, indexed, "--time", "0.024,") == late
    assert listing.samples(perf_old, rewrite(indexed, "--time", "0.024,", to="perf-pipe")) == late


@pytest.mark.threaded
@pytest.mark.parametrize("variant", [{}, {"pipe": True}])
def test_deferred_chains(variant, rewrite, perfmill, perf_old, tmp_path):
    def stacks(program, path, *options):
        text = program("script", "-i", path, "-F", "tid,ip", *options).stdout
        return [[int(word, 16) for word in lines.split()] for lines in text.split(" 10 ")[1:]]

    pairs = 6000
    path = variants.deferred_chains(pairs).write(tmp_path / "in", **variant)
    wanted = [[variants.KERNEL_START + n, 0x400000 + n, 0x500000][:3 if n <= pairs else 1]
              for n in range(1, pairs + 2) for _ in range(2)]
    assert stacks(perfmill, path, "--jobs", 3) == wanted
    assert stacks(perf_old, rewrite(path)) == wanted


def test_guest_samples(perfmill, tmp_path):
    data = variants.two_processes(samples=2)
    data.mmap(77, variants.KERNEL_START, 0x1000, "[guest.kernel.kallsyms]_text",
              mode=s.MODE_GUEST_KERNEL, time=10)
    data.sample(10, variants.KERNEL_START + 1, time=5000, misc=s.MODE_GUEST_KERNEL)
    data.sample(10, 0x400001, time=6000, misc=s.MODE_GUEST_USER)
    path = data.write(tmp_path / "in")
    assert listing.samples(perfmill, path) == listing.written(data)
    (_, kernel), (_, user) = listing.places(perfmill, path)[2:]
    assert "guest" in kernel and user == "[unknown]", "a guest's addresses are not the host's"


def test_untimed_input_keeps_its_order(rewrite, perfmill, perf, tmp_path):
    data = s.Recording(s.Event(sample_type=s.IP | s.TID | s.PERIOD, flags=0))
    for name in "abc":
        data.comm(10, name)
        data.mmap(10, 0x1000, 0x1000, f"/missing/{name}")
        data.sample(10, 0x1234)
    path = data.write(tmp_path / "in")
    wanted = [(name, f"/missing/{name}") for name in "abc"]
    assert listing.places(perfmill, path) == wanted
    for to in "perf", "perf-pipe":
        assert listing.places(perfmill, rewrite(path, to=to)) == wanted
        assert listing.places(perf, tmp_path / to) == wanted


def test_slice_keeps_the_metadata_that_it_needs(rewrite, perfmill, perf, tmp_path):
    data = variants.two_processes(samples=40)
    data.mmap(10, 0x900000, 0x1000, "/missing/later", time=30_500)
    path = rewrite(data.write(tmp_path / "in"), "--time", "0.000010,0.000020", "--comms", "child")
    for program in perfmill, perf:
        assert listing.places(program, path) == [("child", "/missing/child")] * 6
    assert "/missing/later" not in [record.text for record in s.read(path).records]


def test_header_of_a_pipe_has_the_same_facts(rewrite, perfmill, tmp_path):
    def facts(**source):
        text = perfmill("report", "--header-only", "-I", text=False, **source).stdout.decode()
        about_the_file = ("captured", "offset", "data size", "missing", "sample ", "compressed")
        return [line for line in text.splitlines()
                if "event :" in line or not any(word in line for word in about_the_file)]

    path = variants.described_machine().write(tmp_path / "in")
    from_file = facts(input=rewrite(path, to="perf-pipe").read_bytes())
    rewrite(path).rename(tmp_path / "perf.data")
    assert facts(cwd=tmp_path) == from_file
    assert "# hostname : synthetic" in from_file
    assert "#  L1 Data                 32K [0]" in from_file


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_perf_through_a_pipe(options, perf, perfmill, tmp_path):
    record = perf.command("record", "-q", "-e", "cpu-clock:u", "-o", "-", *options, "--",
                          "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done")
    with (subprocess.Popen(record, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as recorder,
          subprocess.Popen(["tee", tmp_path / "saved"], stdin=recorder.stdout,
                           stdout=subprocess.PIPE) as tee):
        ours = listing.samples(perfmill, "-", stdin=tee.stdout)
    saved = s.read(tmp_path / "saved").samples
    assert saved and [(x.time, x.ip) for x in ours] == sorted((x.time, x.ip) for x in saved)


def test_perf_threads_directory(perf_old, perfmill, tmp_path):
    path = tmp_path / "threads"
    perf_old("record", "-q", "--threads", "-z", "-e", "cpu-clock:u", "-o", path, "--",
             "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done")
    wanted = listing.samples(perf_old, path)
    assert wanted and listing.samples(perfmill, path) == wanted


def test_stack_copies_survive_rewriting(rewrite, perf_old, perfmill, build_program, tmp_path):
    def stacks(program, path):
        return program("script", "-i", path, "-F", "ip,sym", "--no-inline").stdout.split()

    path = tmp_path / "in"
    perf_old("record", "-q", "-e", "cpu-clock:u", "-F", 200, "--call-graph", "dwarf,60000", "-o",
             path, "--", build_program("noisy_stack.c"))
    for program in perfmill, perf_old:
        wanted = stacks(program, path)
        assert "_start" in wanted and stacks(program, rewrite(path)) == wanted


def test_counts_of_perf_stat_survive_rewriting(rewrite, perf_old, tmp_path):
    def counts(path):
        return [line for line in perf_old("stat", "report", "-i", path).stderr.splitlines()
                if "task-clock" in line]

    perf_old("stat", "record", "-e", "task-clock", "-o", tmp_path / "in", "--", "true")
    wanted = counts(tmp_path / "in")
    assert wanted and counts(rewrite(tmp_path / "in")) == wanted


def test_fifo(two_events, perfmill, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    saved = two_events.write(tmp_path / "saved", pipe=True)
    with subprocess.Popen(["cp", saved, tmp_path / "fifo"]):
        assert listing.samples(perfmill, tmp_path / "fifo") == listing.written(two_events)
