"""The filters on names: --focus, --ignore, --hide and the lists, and what they say of a miss."""

import random
import re
from collections import Counter

import pytest

import naming
import synthetic
from naming import PID, tool
from recorder_support import folded
from reports import FUNCTIONS, Stacks, flat, report, tables
from synthetic import Event


@pytest.fixture(scope="module")
def split(build_program):
    return build_program("split.c")


@pytest.fixture(scope="module")
def small(split, tmp_path_factory):
    stacks = Stacks(split).add("heavy work main", 6).add("light work main", 3).add("light main")
    return stacks.write(tmp_path_factory.mktemp("narrowing") / "perf.data")


@pytest.fixture(scope="module")
def cxx(perfmill, build_program, tmp_path_factory):
    path = tmp_path_factory.mktemp("narrowing") / "perf.data"
    perfmill("record", "-e", "cpu-clock:u", "-o", path, build_program("tables.cpp"))
    return path


def places(perfmill, path, *options):
    """The functions that have samples of their own, by their short names."""
    rows, = flat(perfmill, path, "sym", "--brief", *options) or [{}]
    return {name.removeprefix("[.] "): count for name, count in rows.items()}


@pytest.mark.parametrize("seed", range(8))
def test_patterns_do_what_a_model_does(perfmill, split, tmp_path, seed):
    chance, stacks, expected = random.Random(seed), Stacks(split), Counter()
    focus, ignore, hide = (set(chance.sample(FUNCTIONS, count)) for count in (2, 1, 2))
    focus -= ignore
    depth = chance.choice([2, 100])
    for _ in range(200):
        stack = chance.choices(FUNCTIONS, k=chance.randint(1, 5))
        stacks.add(stack)
        shown = [name for name in stack if name not in hide][:depth]
        if focus & set(stack) and not ignore & set(stack) and shown:
            expected[tuple(reversed(shown))] += 1
    path = stacks.write(tmp_path / "perf.data")
    options = ["--no-inline", "--max-stack", depth]
    for option, names in [("--focus", focus), ("--ignore", ignore), ("--hide", hide)]:
        options += [option, f"^({'|'.join(names)})$"]
    assert expected == {stack[1:]: weight // 1000
                        for stack, weight in folded(perfmill, path, *options).items()}
    own = Counter()
    for stack, count in expected.items():
        own[stack[-1]] += count
    assert places(perfmill, path, *options) == own


@pytest.mark.parametrize("command, count", [
    ("script -F tid", lambda text: text.count("\n")),
    ("convert --to jsonl", lambda text: text.count("\n")),
    ("convert --to json", lambda text: text.count('"callchain"')),
    ("check", lambda text: int(text.split()[1])),
])
def test_every_command_narrows(perfmill, small, command, count):
    result = perfmill(*command.split(), "-i", small, "--focus", "work", "--ignore", "heavy")
    assert count(result.stdout) == 3 and "match" not in result.stderr


def test_a_slice_is_narrowed_but_keeps_its_frames(perfmill, small, tmp_path):
    perfmill("convert", "-i", small, "--ignore", "work", "-o", tmp_path / "slice.data")
    assert places(perfmill, tmp_path / "slice.data") == {"light": 1}
    for name in ("hidden.data", "hidden.ctf"):
        result = perfmill("convert", "-i", small, "--hide", "work", "-o", tmp_path / name, status=2)
        assert "as they were recorded" in result.stderr and not (tmp_path / name).exists()


def test_diff_narrows_both_sides(perfmill, split, small, tmp_path):
    slower = Stacks(split).add("heavy work main", 600).add("light work main", 3).add("light main")
    path = slower.write(tmp_path / "slower.data")
    perfmill("diff", small, path, "--fail-above", "5", status=4)
    perfmill("diff", small, path, "--fail-above", "5", "--ignore", "heavy")


def test_shares_stay_those_of_the_whole(perfmill, small):
    def shares(*options):
        text = report(perfmill, small, "--no-children", "--hide", "heavy|light", "--focus", "work",
                      *options)
        return [(row["Overhead"], row["Symbol"]) for row in tables(text)[0].rows]

    assert shares() == [("90.00%", "[.] work")]
    assert shares("--percentage", "relative") == [("100.00%", "[.] work")]


def test_waits_and_nameless_code_are_matched_as_they_are_shown(perfmill, split, tmp_path):
    stripped = tmp_path / "stripped"
    tool("strip", "-o", stripped, split)
    stacks = Stacks(split, Event(flags=synthetic.SAMPLE_ID_ALL | synthetic.CONTEXT_SWITCH),
                    Event("context-switches", config=3))
    stacks.data.mmap(PID, 0x10000, 0x2000, stripped, time=5)
    stacks.add("light main", time=100).add([0x11100, "main"], time=200)
    for start, stack in [(1000, "heavy work main"), (2000, "light main")]:
        stacks.add(stack, event=1, time=start)
        stacks.data.switch(PID, out=True, time=start)
        stacks.data.switch(PID, out=False, time=start + 500)
    path = stacks.write(tmp_path / "perf.data")

    def kept(*options):
        return {stack[2:] for stack in folded(perfmill, path, "--wall", "--no-inline", *options)}

    assert kept("--focus", "work") == {("work", "heavy", "[waiting]")}
    assert kept("--ignore", "[waiting]") == {("light",), ("[stripped]",)}
    assert kept("--ignore", "[waiting]|[stripped]") == {("light",)}
    assert kept("--focus", "work", "--hide", "waiting") == {("work", "heavy")}


def test_symbols_are_named_as_people_type_them(perfmill, cxx):
    assert list(places(perfmill, cxx, "-S", "app::Cache::fill")) == ["app::Cache::fill"]
    overloads = tables(report(perfmill, cxx, "--no-children", "-S", "db::Table::scan"))[0].rows
    assert len(overloads) == 2
    whole = overloads[0]["Symbol"].removeprefix("[.] ")
    assert "basic_string" in whole
    assert len(tables(report(perfmill, cxx, "--no-children", "-S", whole))[0].rows) == 1


def test_a_pattern_does_not_see_parameters_unless_it_speaks_of_them(perfmill, cxx):
    assert {"app::Cache::fill", "db::Table::scan"} <= set(places(perfmill, cxx, "--hide", "std::"))
    assert "app::Cache::fill" in places(perfmill, cxx, "--focus", "Cache::fill$")
    chosen = folded(perfmill, cxx, "--focus", "scan<long>")
    assert chosen and all("scan<long>" in ";".join(stack) for stack in chosen)


def test_hiding_the_library_leaves_each_lambda_its_own_cost(perfmill, cxx):
    own = places(perfmill, cxx, "--hide", "^std::|^spin$")
    lambdas = [name for name in own if re.fullmatch(r"main::{lambda at tables.cpp:\d+}", name)]
    assert len(lambdas) >= 2 and not [name for name in own if "_M_invoke" in name]
    # The pattern finds it where the output has perf's names, and whatever the output shows.
    for options in [(), ("-G", "-F", "ip")]:
        lines = perfmill("script", "-i", cxx, "--focus", lambdas[0], *options).stdout
        assert "lambda at" not in lines
        assert lines.count("\n" if options else "cpu-clock") >= own[lambdas[0]]


def test_patterns_see_inlined_functions_in_diff_too(perfmill, cxx):
    options = ("--focus", "main::{lambda at")
    samples = sum(places(perfmill, cxx, *options).values())
    assert f" in {samples} samples" in perfmill("diff", cxx, cxx, *options).stdout
    assert "matches no" in perfmill("diff", cxx, cxx, *options, "--no-inline", status=1).stderr


def test_diff_tells_of_the_miss_that_leaves_it_nothing(perfmill, small):
    told = perfmill("diff", small, small, "-S", "ligth", status=1).stderr
    assert "did you mean 'light'?" in told and "no samples to compare" in told


def test_lists_take_spaces(perfmill, small, tmp_path):
    listed = tmp_path / "names.txt"
    listed.write_bytes(b"\xef\xbb\xbfheavy\r\n\r\n light \r\n")
    comm, = flat(perfmill, small, "comm")[0]
    for options in [("-S", "heavy , light"), ("-S", f"file://{listed}"), ("--pid", f"1 , {PID}"),
                    ("--comms", f" {comm}, {comm}"), ("--event", "cpu-clock, cpu-clock"),
                    ("--time", "0, 1"), ("-g", "none, 2")]:
        result = perfmill("report", "-i", small, "--no-children", "-n", *options)
        assert sum(int(row["Samples"]) for row in tables(result.stdout)[0].rows) == 10, options
        assert not result.stderr
    assert perfmill("script", "-i", small, "-F", "tid, period").stdout.split()[1] == "1000"


@pytest.mark.parametrize("options, message", [
    (("-S", "heavy,ligth"), "--symbols: 'ligth' matches no function with samples of its own; "
                            "did you mean 'light'?\n"),
    (("-S", "work"), "--focus also finds callers"),
    (("--focus", "wrok"), "--focus: 'wrok' matches no function in any stack; did you mean 'work'?"),
    (("--ignore", "Heavy"), "did you mean 'heavy'?"),
    (("--hide", "heavy,light"), "joined with |"),
    (("--dsos", "splt"), "did you mean 'split'?"),
    (("--comms", "zzz"), "--comms: 'zzz' matches no sampled thread\n"),
    (("--tid", "1"), "no sample matches the options"),
])
@pytest.mark.parametrize("command", ["report", "script", "convert --to folded"])
def test_a_miss_is_told(perfmill, small, command, options, message):
    assert message in perfmill(*command.split(), "-i", small, *options).stderr


@pytest.mark.parametrize("jobs", [1, 3])
def test_symbols_are_told_apart_to_the_byte(perfmill, tmp_path, jobs):
    """Functions begin anywhere, have gaps between them, and cross a multiple of 1 MiB."""
    chance, ranges, at = random.Random(1), [], 0xFF000
    while at < 0x101000:
        ranges.append((at, chance.choice([1, 5, 16, 33, 600]), f"f{len(ranges)}"))
        at += ranges[-1][1] + chance.choice([0, 0, 3, 40])
    data = synthetic.Recording()
    data.mmap(PID, naming.BASE, 0x200000, "/absent", build_id=b"i" * 20, time=1)
    naming.add_names_note(data, naming.names_payload(1, "/absent", ranges, identity=b"i" * 20))
    naming.sampled(data, chance.sample(range(0xFF000, at), at - 0xFF000))
    wanted = {name: size for _, size, name in ranges[::3]}
    path = data.write(tmp_path / "d")
    assert places(perfmill, path, "--jobs", jobs, "-S", ",".join(wanted)) == wanted


@pytest.mark.threaded
@pytest.mark.parametrize("jobs", [1, 3])
def test_symbols_in_more_code_than_a_filter_remembers(perfmill, tmp_path, jobs):
    """It keeps track of 1 GiB, in pages of 1 MiB."""
    pages, chance = range(0, 2500 << 20, 1 << 20), random.Random(1)
    ranges = [(page + 64 * n, 64, f"f{(n + (page >> 20)) % 3}") for page in pages for n in (0, 1)]
    data = synthetic.Recording()
    data.mmap(PID, naming.BASE, 1 << 32, "/absent", build_id=b"i" * 20, time=1)
    for first in range(0, len(ranges), 1000):
        naming.add_names_note(data, naming.names_payload(1, "/absent", ranges[first:first + 1000],
                                                         identity=b"i" * 20))
    sampled = chance.choices(ranges, k=30000)
    naming.sampled(data, [start + chance.randrange(size) for start, size, _ in sampled])
    assert places(perfmill, data.write(tmp_path / "d"), "--jobs", jobs, "-S", "f0,f2") == {
        wanted: sum(name == wanted for _, _, name in sampled) for wanted in ("f0", "f2")}


@pytest.mark.threaded
@pytest.mark.parametrize("jobs", [1, 3])
def test_symbols_follow_each_process_and_leave_the_totals_whole(perfmill, tmp_path, jobs):
    """Two binaries keep trading places, so one address is wanted here and now, and not there."""
    chance, data = random.Random(2), synthetic.Recording(Event(), Event(name="other"))
    ids, mapped = {"/a": b"a" * 20, "/b": b"b" * 20}, {}
    wanted, totals = [Counter(), Counter()], [0, 0]
    for path, names in ("/a", ["wanted", "other"]), ("/b", ["other", "wanted"]):
        ranges = [(0x100, 0x100, names[0]), (0x200, 0x100, names[1])]
        naming.add_names_note(data, naming.names_payload(1, path, ranges, identity=ids[path]))
    for moment in range(10, 9000, 30):
        pid, event = PID + chance.randrange(2), chance.randrange(2)
        for step in range(30):
            if pid not in mapped or chance.random() < 0.02:
                mapped[pid] = chance.choice(["/a", "/b"])
                data.mmap(pid, naming.BASE, 0x1000, mapped[pid], build_id=ids[mapped[pid]],
                          time=2 * (moment + step))
            offset, period = chance.randrange(0x1100), chance.randrange(1, 1000)
            data.sample(pid, naming.BASE + offset, event, time=2 * (moment + step) + 1,
                        period=period)
            totals[event] += period
            if offset // 0x100 == (1 if mapped[pid] == "/a" else 2):
                wanted[event][mapped[pid][1:]] += period
    found = tables(report(perfmill, data.write(tmp_path / "d"), "--jobs", jobs, "-S", "wanted",
                          "--no-children", "-g", "none", "-s", "dso", "--show-total-period"))
    assert [table.count for table in found] == totals
    assert [{row["Shared Object"]: int(row["Period"]) for row in table.rows}
            for table in found] == wanted


def test_a_name_without_its_scopes_is_completed(perfmill, cxx):
    for typed in ("scan", "Table::scan", "app::Table::scan"):
        assert "mean 'db::Table::scan'" in perfmill("report", "-i", cxx, "-S", typed).stderr


def test_a_match_in_any_input_is_no_miss(perfmill, split, small, tmp_path):
    other = Stacks(split).add("main").write(tmp_path / "other.data")
    assert not perfmill("report", "-i", other, "-i", small, "--focus", "heavy").stderr
    assert perfmill("report", "-i", other, "-i", small, "--focus", "haevy").stderr.count(
        "'heavy'") == 1


@pytest.mark.parametrize("options, message", [
    (("--focus", "hash("), "is not a regular expression"), (("--hide", ""), "is empty"),
    (("--ignore", "a", "--ignore", "b"), "give it once")])
def test_bad_patterns_are_refused(perfmill, small, options, message):
    result = perfmill("report", "-i", small, *options, status=2)
    assert options[0] in result.stderr and message in result.stderr
