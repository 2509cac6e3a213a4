"""Folded stacks and pprof, each read by its real consumer."""

import gzip
import random
import re
import xml.etree.ElementTree as ElementTree
from collections import Counter
from pathlib import Path

import pytest

import synthetic
from stacks import AWKWARD_NAMES, BUILD_ID, Sample, printable, raw, write_stacks, write_wait
from support import Program, absent, require_program

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
CUT = 2**64 - 32
SAMPLES = [
    Sample(["main", "parse"], period=5),
    Sample(["main", "parse"], period=2),
    Sample(["main"], period=1),
    Sample(["main", "read", "k_copy"], period=3, thread="reader"),
    Sample(["deep"], period=4, end=CUT),
]


@pytest.fixture(scope="module")
def simple(tmp_path_factory):
    return write_stacks(tmp_path_factory.mktemp("simple"), SAMPLES)


@pytest.fixture(scope="module")
def two_events(tmp_path_factory):
    return write_stacks(
        tmp_path_factory.mktemp("events"),
        [Sample(["main", "spin"], period=7, event=1), Sample(["main", "touch"], period=3, event=2)],
        synthetic.Event("dummy", config=9), synthetic.Event(),
        synthetic.Event("page-faults", config=2))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return write_stacks(tmp_path_factory.mktemp("awkward"), [
        Sample(["main", name], period=10 + index, thread="a;b\n\udcfe")
        for index, name in enumerate(AWKWARD_NAMES)])


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, perf_old, build_program):
    path = tmp_path_factory.mktemp("recorded") / "perf.data"
    perf_old("record", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 4000, "-g", "-o", path,
             build_program("split.c"), 150)
    return path


@pytest.fixture(scope="module")
def weights_by_perf(perf_old, recorded):
    """By the sampled function."""
    weights = Counter()
    for line in perf_old("script", "-i", recorded, "-G", "-F", "period,ip,sym").stdout.splitlines():
        period, _, name = line.split(maxsplit=2)
        weights[name] += int(period)
    return weights


@pytest.fixture(scope="module")
def flamegraph():
    """Gives the weight of each box that flamegraph.pl draws."""
    if not FLAMEGRAPH.exists():
        absent(FLAMEGRAPH)

    def draw(lines):
        result = Program(require_program("perl"))(FLAMEGRAPH, "--minwidth", 0, input=lines)
        assert "Ignored" not in result.stderr
        picture = ElementTree.fromstring(result.stdout.replace("\ufffe", ""))
        boxes = (re.match(r"(.*) \(([\d,]+) samples", title.text)
                 for title in picture.iter("{http://www.w3.org/2000/svg}title"))
        return {box[1]: int(box[2].replace(",", "")) for box in boxes}

    return draw


@pytest.fixture
def pprof(perfmill, tmp_path):
    """Converts, and gives what `go tool pprof` then prints."""
    def run(inputs, *options):
        perfmill("convert", *inputs, "-f", "-o", tmp_path / "out.pprof")
        return Program(require_program("go"))("tool", "pprof", "-symbolize=none", *options,
                                              tmp_path / "out.pprof").stdout

    return run


def fold(perfmill, *arguments):
    return perfmill("convert", "--to", "folded", "-o", "-", *arguments)


def flat_weights(top):
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +\S+ +\S+% +(.*)$", top, re.MULTILINE)
    return {name: int(weight) for weight, name in rows}


def test_folded_stacks_are_weighted_by_period_and_sorted(perfmill, simple):
    assert fold(perfmill, *simple).stdout.splitlines() == [
        "app;[cut stack];deep 4", "app;main 1", "app;main;parse 7", "reader;main;read;k_copy 3"]


def test_folded_stacks_reversed(perfmill, simple):
    assert fold(perfmill, *simple, "--reverse").stdout.splitlines() == [
        "deep;[cut stack];app 4", "k_copy;read;main;reader 3", "main;app 1", "parse;main;app 7"]


def test_folded_stacks_take_filters_and_several_inputs(perfmill, simple):
    assert (fold(perfmill, *simple, *simple[:2], "--comms", "reader").stdout
            == "reader;main;read;k_copy 6\n")


@pytest.mark.parametrize("kind", ["folded", "svg"])
def test_a_format_of_one_event_says_which_it_took(perfmill, two_events, kind):
    first = perfmill("convert", *two_events, "--to", kind, "-o", "-")
    assert "took cpu-clock and left out page-faults; choose with --event" in first.stderr
    assert "spin" in first.stdout and "touch" not in first.stdout
    second = perfmill("convert", *two_events, "--to", kind, "-o", "-", "--event", "page-faults")
    assert "left out" not in second.stderr
    assert "touch" in second.stdout and "spin" not in second.stdout


def test_flamegraph_pl_reads_any_name(perfmill, flamegraph, awkward):
    lines = fold(perfmill, *awkward).stdout
    stacks = [line.rsplit(" ", 1)[0].split(";") for line in lines.split("\n")[:-1]]

    def unescape(name):
        return re.sub(rb"\\x(..)", lambda match: bytes.fromhex(match[1].decode()), name.encode())

    assert {tuple(map(unescape, stack)) for stack in stacks} == {
        (b"a;b\n\xfe", b"main", raw(name)) for name in AWKWARD_NAMES}
    boxes = flamegraph(lines)
    assert boxes["all"] == sum(range(10, 10 + len(AWKWARD_NAMES)))
    assert (boxes["semi\\x3bcolon"], boxes["ends in\\x2042"]) == (12, 13)


def test_folded_totals_equal_perfs(perfmill, flamegraph, recorded, weights_by_perf):
    lines = fold(perfmill, "-i", recorded, "--no-inline").stdout
    leaves = Counter()
    for name, weight in re.findall(r";([^;]*) (\d+)$", lines, re.MULTILINE):
        leaves[name] += int(weight)
    assert leaves["heavy"] == weights_by_perf["heavy"] > 0
    assert leaves["light"] == weights_by_perf["light"] > 0
    assert flamegraph(lines)["all"] == weights_by_perf.total()


def test_pprof_holds_stacks_labels_and_mappings(pprof, simple):
    traces = pprof(simple, "-traces", "-unit=ns").split("-----------+")[1:-1]
    assert sorted(" ".join(trace.strip("-").split()) for trace in traces) == [
        "thread: app pid: 10 tid: 10 1ns main",
        "thread: app pid: 10 tid: 10 4ns deep [cut stack]",
        "thread: app pid: 10 tid: 10 7ns parse main",
        "thread: reader pid: 10 tid: 11 3ns k_copy read main"]
    mappings = pprof(simple, "-raw").split("Mappings\n")[1].splitlines()
    assert f"/app {BUILD_ID.hex()} [FN]" in mappings[0]
    assert "[kernel.kallsyms]" in mappings[1]


def test_pprof_has_a_sample_type_for_each_event(pprof, two_events):
    assert "cpu-clock/nanoseconds[dflt] page-faults/count\n" in pprof(two_events, "-raw")
    assert flat_weights(pprof(two_events, "-top", "-unit=ns")) == {"spin": 7, "main": 0}
    assert (flat_weights(pprof(two_events, "-top", "-sample_index=page-faults"))
            == {"touch": 3, "main": 0})


def test_pprof_labels_waits_and_hosts(pprof, simple, tmp_path):
    waiting = [*write_wait(tmp_path, 20, 60, 20), "--wall"]
    top = pprof(waiting, "-top", "-unit=ns", "-tagfocus=state=waiting")
    assert "Type: wall\n" in top
    assert +Counter(flat_weights(top)) == {"[waiting]": 60_000_000}
    top = pprof([*simple, *simple[:2]], "-top", "-unit=ns", "-tagfocus=host=synthetic")
    assert flat_weights(top)["parse"] == 14


def test_pprof_carries_any_name(pprof, awkward):
    text = pprof(awkward, "-raw")
    for name in AWKWARD_NAMES:
        assert (printable(name) if "\udcff" in name else name) in text
    assert "thread:[a;b\n\\xfe]" in text


def test_pprof_totals_equal_perfs(pprof, recorded, weights_by_perf):
    top = pprof(["-i", recorded], "-top", "-unit=ns", "-noinlines", "-nodefraction=0")
    flat = flat_weights(top)
    assert top.startswith("File: split\n")
    assert (flat["heavy"], flat["light"]) == (weights_by_perf["heavy"], weights_by_perf["light"])
    assert sum(flat.values()) == weights_by_perf.total()


def test_pprof_has_lines_and_inline_frames(pprof, recorded):
    text = pprof(["-i", recorded], "-raw")
    assert re.search(r"M=\d+ spin \S*split\.c:1[01] s=0\n +heavy \S*split\.c:18 ", text)


def test_a_recording_without_samples_gives_empty_outputs(perfmill, pprof, tmp_path):
    empty = write_stacks(tmp_path, [])
    assert fold(perfmill, *empty).stdout == ""
    assert "cpu-clock/nanoseconds" in pprof(empty, "-raw")


@pytest.mark.threaded
def test_a_large_profile_does_not_depend_on_jobs(perfmill, pprof, tmp_path):
    chance = random.Random(1)
    names = [f"function{number}" for number in range(300)]
    samples = [Sample(chance.choices(names, k=chance.choice([3, 4, 5, 6, 7, 8, 9, 100])), time,
                      period=1) for time in range(10000)]
    inputs = write_stacks(tmp_path, samples)
    outputs = {kind: {perfmill("convert", *inputs, "--to", kind, "-o", "-", "--jobs", jobs,
                               text=False).stdout for jobs in (1, 3)}
               for kind in ("folded", "pprof", "svg", "html")}
    assert [len(variants) for variants in outputs.values()] == [1, 1, 1, 1]
    assert len(gzip.decompress(outputs["pprof"].pop())) > 256 << 10
    assert (+Counter(flat_weights(pprof(inputs, "-top", "-unit=ns", "-nodefraction=0")))
            == Counter(sample.stack[-1] for sample in samples))
