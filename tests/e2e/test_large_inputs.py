"""Recordings large enough that sorts have buckets, loops have slices and chunks are read ahead."""

import random
from collections import Counter

import pytest

from naming import PID
from reports import FUNCTIONS, Stacks, report, tables
from synthetic import COMPRESSED, read

COMMANDS = ["report --no-inline", "report --no-children -g caller,0.2 --sort sym,tid -n",
            "script --no-inline", "convert --to folded -o -"]


@pytest.fixture(scope="module")
def strays(build_program):
    """As frame pointers give in code without them: most callers are addresses that nothing maps."""
    stacks, chance = Stacks(build_program("split.c")), random.Random(1)
    for tid in range(1, 9):
        stacks.data.comm(PID, f"thread{tid % 3}", tid=PID + tid, time=3)
    for i in range(30000):
        stack = [chance.choice(FUNCTIONS) if chance.random() < 0.4 else chance.randrange(1, 25000)
                 for _ in range(chance.randint(1, 7))]
        stacks.add(stack, tid=PID + 1 + i % 8, cpu=i % 4, period=chance.randint(1, 3))
        if i % 1000 == 0:
            stacks.data.round()
    return stacks


@pytest.fixture(scope="module")
def plain(strays, tmp_path_factory):
    return strays.write(tmp_path_factory.mktemp("large") / "plain.data")


@pytest.fixture(scope="module")
def indexed(perfmill, plain):
    path = plain.with_name("indexed.data")
    perfmill("convert", "-i", plain, "-o", path)
    return path


def test_every_row_has_its_own_samples_and_they_are_in_order(perfmill, strays, plain):
    names = {address: name for name, address in strays.addresses.items()}
    expected = Counter()
    for sample in strays.data.samples:
        for depth, address in enumerate(sample.chain[1:]):
            row = f"thread{(sample.tid - PID) % 3}", f"[.] {names.get(address, f'{address:#018x}')}"
            expected[row] += 0 if depth else sample.period
    table, = tables(report(perfmill, plain, "--no-inline", "-g", "none", "--show-total-period"))
    assert len(table.rows) == len(expected) > 40000
    assert dict(expected) == {(row["Command"], row["Symbol"]): int(row["Period"])
                              for row in table.rows}
    shares = [float(row["Children"].rstrip("%")) for row in table.rows]
    assert shares == sorted(shares, reverse=True)


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", COMMANDS)
def test_the_release_gives_the_same(command, perfmill, released, plain):
    now, then = (program(*command.split(), "-i", plain).stdout for program in (perfmill, released))
    assert now.splitlines() == then.splitlines()


@pytest.mark.threaded
@pytest.mark.parametrize("command", COMMANDS)
def test_neither_jobs_nor_the_index_change_the_output(command, perfmill, plain, indexed):
    one, many = (perfmill(*command.split(), "-i", path, "--jobs", jobs).stdout.splitlines()
                 for path, jobs in ((plain, 1), (indexed, 5)))
    assert len(one) > 1000 and one == many


def test_stacks_that_are_nearly_all_new(perfmill, build_program, tmp_path):
    stacks, chance, expected = Stacks(build_program("split.c")), random.Random(2), Counter()
    for _ in range(140000):
        stack = chance.choices(FUNCTIONS, k=chance.randint(9, 12))
        stacks.add(stack, period=1)
        expected[";".join(reversed(stack))] += 1
    text = perfmill("convert", "--to", "folded", "-o", "-", "--no-inline", "--jobs", 1, "-i",
                    stacks.write(tmp_path / "new.data")).stdout
    assert expected == {stack.partition(";")[2]: int(weight)
                        for stack, weight in map(str.split, text.splitlines())}


@pytest.mark.threaded
def test_a_damaged_chunk_among_those_read_ahead(perfmill, indexed, tmp_path):
    contents = bytearray(indexed.read_bytes())
    packed = [record for record in read(indexed).stored if record.type == COMPRESSED]
    spoilt = packed[len(packed) // 2]
    contents[spoilt.at + spoilt.size // 2] ^= 0xFF
    path = tmp_path / "spoilt.data"
    path.write_bytes(contents)
    one, many = (perfmill("script", "-F", "time", "--ns", "-i", path, "--jobs", jobs, status=3)
                 for jobs in (1, 5))
    assert (one.stdout, one.stderr) == (many.stdout, many.stderr)
    assert 30000 / 2 < len(one.stdout.split()) < 30000
