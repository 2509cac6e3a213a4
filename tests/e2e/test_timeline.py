"""Each sample gets the name and the mappings that its thread had at that time."""

import random

import pytest

import listing
import synthetic as s
from reports import flat

CODE = 0x400000


class Story:
    """A recording whose records get rising times, and what each sample should resolve to."""

    def __init__(self):
        self.data, self.time, self.wanted = s.Recording(), 1000, []

    def __getattr__(self, name):
        def add(*arguments, **fields):
            self.time += 1000
            getattr(self.data, name)(*arguments, time=self.time, **fields)

        return add

    def start(self, pid, name):
        self.comm(pid, name, exec=True)
        self.mmap(pid, CODE, 0x4000, f"/missing/{name}")

    def expect(self, pid, comm, binary, at=CODE, **fields):
        self.sample(pid, at, **fields)
        self.wanted.append((comm, f"/missing/{binary}" if binary else "[unknown]"))


def fork_copies_the_mappings(story):
    story.start(10, "parent")
    story.fork(11, 10)
    story.mmap(10, CODE, 0x1000, "/missing/only-parent")
    story.mmap(11, CODE + 0x1000, 0x1000, "/missing/only-child")
    story.expect(11, "parent", "parent")
    story.expect(10, "parent", "only-parent")
    story.expect(11, "parent", "only-child", at=CODE + 0x1000)
    story.expect(10, "parent", "parent", at=CODE + 0x1000)


def exec_changes_name_and_code(story):
    story.start(10, "shell")
    story.fork(11, 10)
    story.expect(11, "shell", "shell")
    story.start(11, "tool")
    story.expect(11, "tool", "tool")
    story.expect(10, "shell", "shell")


def threads_share_mappings_but_not_names(story):
    story.start(10, "main")
    story.fork(10, 10, tid=12)
    story.expect(10, "main", "main", tid=12)
    story.comm(10, "worker", tid=12)
    story.mmap(10, CODE, 0x1000, "/missing/plugin", tid=12)
    story.expect(10, "worker", "plugin", tid=12)
    story.expect(10, "main", "plugin")
    story.fork(10, 10, tid=13, ptid=12)
    story.expect(10, "worker", "plugin", tid=13)


def pid_is_reused(story):
    story.start(10, "init")
    story.fork(11, 10)
    story.start(11, "first")
    story.mmap(11, 0x900000, 0x1000, "/missing/library")
    story.expect(11, "first", "library", at=0x900000)
    story.exit(11)
    story.fork(11, 10)
    story.expect(11, "init", "init")
    story.expect(11, "init", None, at=0x900000)


def library_replaces_part_of_another(story):
    story.start(10, "old")
    story.expect(10, "old", "old", at=CODE + 0x1000)
    story.mmap(10, CODE + 0x1000, 0x1000, "/missing/new")
    for offset, binary in [(0xfff, "old"), (0x1000, "new"), (0x1fff, "new"), (0x2000, "old"),
                           (0x4000, None)]:
        story.expect(10, "old", binary, at=CODE + offset)


def mapping_repeats_in_whole_or_in_part(story):
    story.start(10, "old")
    story.mmap(10, CODE, 0x4000, "/missing/old")
    story.mmap(10, CODE + 0x1000, 0x1000, "/missing/old", file_offset=0x1000)
    story.expect(10, "old", "old", at=CODE + 0x3fff)
    story.mmap(10, CODE + 0x3000, 0x2000, "/missing/old", file_offset=0x3000)
    story.expect(10, "old", "old", at=CODE + 0x4fff)
    story.mmap(10, CODE + 0x1000, 0x1000, "/missing/new", file_offset=0x1000)
    story.expect(10, "old", "new", at=CODE + 0x1000)
    story.mmap(10, CODE, 0x4000, "/missing/old")
    story.expect(10, "old", "old", at=CODE + 0x1000)


def process_outlives_its_first_thread(story):
    story.start(10, "main")
    story.fork(10, 10, tid=12)
    story.exit(10)
    story.expect(10, "main", "main", tid=12)


@pytest.mark.parametrize("tell", [
    fork_copies_the_mappings, exec_changes_name_and_code, threads_share_mappings_but_not_names,
    pid_is_reused, library_replaces_part_of_another, mapping_repeats_in_whole_or_in_part,
    process_outlives_its_first_thread])
def test_story(tell, perfmill, perf_new, tmp_path):
    story = Story()
    tell(story)
    assert listing.places(perf_new, story.data.write(tmp_path / "in")) == story.wanted
    assert listing.places(perfmill, tmp_path / "in") == story.wanted
    story.data.records.reverse()  # Only times give the order.
    for pipe in False, True:
        story.data.write(tmp_path / "in", pipe=pipe)
        assert listing.places(perfmill, tmp_path / "in") == story.wanted


def test_a_file_is_mapped_again_at_another_offset(perfmill, tmp_path):
    story = Story()
    for offset in 0, 0x1000, 0x1000, 0, 0:
        story.mmap(10, CODE, 0x4000, "/missing/app", file_offset=offset)
        story.sample(10, CODE + 8)
    assert flat(perfmill, story.data.write(tmp_path / "in"), "sym") == [
        {f"[.] {8:#018x}": 3, f"[.] {0x1008:#018x}": 2}]


@pytest.fixture(scope="module")
def long_story():
    """Some megabytes of churn, drained from four rings in rounds that overlap as real ones do."""
    story, chance, alive = Story(), random.Random(7), {1: ("init", "init")}
    story.start(1, "init")
    for step in range(40000):
        pid, other, luck = chance.choice(list(alive)), chance.randrange(2, 30), chance.random()
        if luck < 0.05 and other not in alive:
            story.fork(other, pid)
            alive[other] = alive[pid]
        elif luck < 0.07:
            story.start(pid, f"p{step % 50}")
            alive[pid] = (f"p{step % 50}",) * 2
        elif luck < 0.09:
            story.mmap(pid, CODE, 0x1000, f"/missing/l{step % 50}")
            alive[pid] = (alive[pid][0], f"l{step % 50}")
        elif luck < 0.10 and pid != 1:
            story.exit(pid)
            del alive[pid]
        else:
            story.expect(pid, *alive[pid], chain=[s.USER, CODE, CODE + 8, CODE + 16])

    rounds = {}
    for index, record in enumerate(story.data.records):
        record.cpu = chance.randrange(4)
        rounds.setdefault((index + 100 * record.cpu) // 1000, []).append(record)
    story.data.records = []
    for number in sorted(rounds):
        story.data.records += sorted(rounds[number], key=lambda record: -record.cpu)
        story.data.round()
    return story


@pytest.mark.threaded
@pytest.mark.parametrize("form", ["file", "compressed-pipe", "directory"])
def test_any_number_of_jobs(form, long_story, perfmill, tmp_path):
    path = tmp_path / "in"
    if form == "directory":
        long_story.data.write_directory(path)
    else:
        long_story.data.write(path, **({"pipe": True, "compressed": s.COMPRESSED}
                                       if form != "file" else {}))
    reports, rewritten = set(), set()
    for jobs in 1, 2, 7:
        indexed = tmp_path / f"{jobs}.data"
        perfmill("convert", "-i", path, "--jobs", jobs, "-o", indexed)
        rewritten.add(indexed.read_bytes())
        for source in path, indexed:
            reports.add(perfmill("report", "-i", source, "--jobs", jobs).stdout)
            assert listing.places(perfmill, source, "--jobs", jobs) == long_story.wanted
    assert len(reports) == 1 and len(rewritten) == 1
