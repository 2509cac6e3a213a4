"""A deep stack takes over the outer frames that it has in common with the one before.

A filter on stacks has each named afresh, so one that drops nothing gives the text that they must
have.
"""

import random

import pytest

import naming
import synthetic
from naming import BASE, PID
from reports import Stacks

AFRESH = ["--ignore", "never_called"]
STRAY, KERNEL = 0x550000000000, 0xffffffff81000000
CUT = 2**64 - 32
ENDINGS = [[], [synthetic.USER], [CUT], [synthetic.KERNEL], [STRAY, STRAY + 8]]


def next_callers(chance, callers, code):
    """Mostly the thread has returned from a few calls and made a few others."""
    kept = callers[chance.choice([0, 1, 2, 9, len(callers) - 1, len(callers)]):]
    fresh = chance.choices(code, k=max(chance.randrange(12), chance.randrange(40, 90) - len(kept)))
    if fresh and chance.random() < 0.3:  # A signal's frame, or a return address in no code.
        fresh[chance.randrange(len(fresh))] = chance.choice([synthetic.USER, STRAY])
    return (fresh + kept)[-300:]


@pytest.fixture(scope="module")
def deep(build_program, tmp_path_factory):
    """Return addresses lie in inlined code too, and at the very starts of functions. In a second
    process, and later in the first, they are those of another binary."""
    split, chance = build_program("split.c"), random.Random(1)
    stacks = Stacks(split)
    stacks.data.mmap(PID + 1, BASE, 1 << 20, "/absent", time=2)
    stacks.data.mmap(-1, KERNEL, 1 << 24, "[kernel.kallsyms]_text", file_offset=KERNEL, time=2)
    code = [BASE + start + at for start, size in naming.functions(split).values()
            for at in range(0, size, 7)]
    callers, ending = [], []
    for number in range(1500):
        callers = next_callers(chance, callers, code)
        ending = ending if chance.random() < 0.9 else chance.choice(ENDINGS)
        in_kernel = [synthetic.KERNEL, KERNEL, KERNEL + 9] * (chance.random() < 0.2)
        chain = [*in_kernel, synthetic.USER, *callers, *ending]
        pid = PID + (chance.random() < 0.05)
        stacks.data.sample(pid, KERNEL if in_kernel else code[0], time=10 + 2 * number, chain=chain)
    stacks.data.mmap(PID, BASE, 1 << 20, "/replaced", time=11 + 2 * 1400)
    return stacks.write(tmp_path_factory.mktemp("deep") / "deep.data")


@pytest.mark.threaded
@pytest.mark.parametrize("command", [
    "script", "script --no-inline", "script -F ip,sym,srcline", "script --max-stack 70",
    "convert --to folded -o -", "convert --to folded -o - --jobs 1 --max-stack 70",
    "convert --to folded -o - --dsos split", "report --stdio -g graph,5",
    "report --stdio --no-inline -g none",
])
def test_they_are_as_if_named_afresh(command, perfmill, deep):
    text = perfmill(*command.split(), "-i", deep).stdout
    assert "heavy" in text
    assert text.splitlines() == perfmill(*command.split(), "-i", deep, *AFRESH).stdout.splitlines()


@pytest.mark.threaded
def test_some_are_put_aside_while_the_kernels_names_load(perfmill, deep, tmp_path):
    (tmp_path / "kallsyms").write_text(f"{KERNEL:x} T _text\n" + "".join(
        f"{KERNEL + 8 * number:x} T f{number}\n" for number in range(1, 200000)))
    command = ["convert", "--to", "folded", "-o", "-", "--no-inline", "--jobs", 2, "-i", deep,
               "--kallsyms", tmp_path / "kallsyms"]
    text = perfmill(*command).stdout
    assert ";f1;_text " in text
    assert text.splitlines() == perfmill(*command, *AFRESH).stdout.splitlines()


def test_inline_frames_take_them_past_the_limit(perfmill, build_program, tmp_path):
    split = build_program("split.c")
    start, size = naming.functions(split)["heavy"]
    body = [BASE + start + at for at in range(1, size)]
    stacks = Stacks(split)
    for depth in 3000, 3100, 7900, 7901, 3000:
        stacks.add((body * depth)[-depth:])
    path = stacks.write(tmp_path / "deepest.data")
    text = naming.script(perfmill, path).stdout
    assert max(map(len, naming.stacks(text))) == 8192
    assert text.splitlines() == naming.script(perfmill, path, *AFRESH).stdout.splitlines()
