"""Names from ELF files, and which files are used. The recordings are written, not sampled."""

import lzma
import os
import random
import re
import resource
import shutil
import subprocess
import time

import pytest

import naming
import synthetic
from naming import PID, functions, mapped, names, sampled, script, stacks, tool
from support import ROOT, absent

OUTER, HIDDEN = "_ZN6shapes5MixerIiE5outerEi", "hidden_neighbour"
PLAIN = ("-O2", "-g", "-rdynamic")


@pytest.fixture(scope="module")
def program(build_program):
    return build_program("inlined.cpp", *PLAIN)


@pytest.fixture(scope="module")
def libc():
    return os.path.realpath(tool("gcc", "-print-file-name=libc.so.6").strip())


@pytest.fixture
def copy(program, tmp_path):
    return shutil.copy(program, tmp_path / "app")


@pytest.fixture
def recording(copy, tmp_path):
    """One sample, in a function that only .symtab names."""
    return sampled(mapped(copy), [functions(copy)[HIDDEN][0] + 1]).write(tmp_path / "perf.data")


def split_debug(binary, debug):
    debug.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", binary, debug)
    tool("strip", binary)


def by_build_id(folder, binary, suffix=""):
    text = naming.build_id(binary).hex()
    return folder / ".build-id" / text[:2] / (text[2:] + suffix)


def every_address(binary, *chosen):
    return [address for name, (start, size) in functions(binary).items()
            if not chosen or any(part in name for part in chosen)
            for address in range(start, start + size)]


def test_names_are_those_of_perf(perfmill, perf_new, program, tmp_path, libc):
    exports = re.findall(r"^(\w+) [TWi] ", tool("nm", "-D", libc), re.M)
    for binary, addresses in (program, every_address(program)), (libc, {int(address, 16)
                                                                        for address in exports}):
        path = sampled(mapped(binary), addresses).write(tmp_path / "perf.data")
        ours, theirs = (script(reader, path, "--no-inline", fields="ip,sym,symoff,dso").stdout
                        for reader in (perfmill, perf_new))
        assert stacks(ours) == stacks(theirs) and len(stacks(ours)) == len(addresses)
        assert "[unknown]" not in ours


@pytest.mark.parametrize("flags", [
    ("-fuse-ld=bfd",), ("-fuse-ld=bfd", "-fcf-protection", "-Wl,-z,ibtplt,-z,now"),
    ("-fuse-ld=gold",), ("-fuse-ld=lld",), ("-fuse-ld=mold",),
    ("--target=aarch64-linux-gnu", "-fuse-ld=lld"), ("--target=i386-linux-gnu", "-fuse-ld=lld"),
    ("--target=aarch64_be-linux-gnu", "-fuse-ld=lld"),
], ids=" ".join)
def test_a_call_lands_in_the_stub_of_its_callee(perfmill, tmp_path, flags):
    binary = tmp_path / "caller.so"
    tool("clang", *flags, "-O1", "-fPIC", "-shared", "-nostdlib", "-s", "-xc", "-", "-o", binary,
         input="void one(void), _Z3twov(void); int f(void) { one(); _Z3twov(); return 1; }")
    code = tool("llvm-objdump", "-d", "-j", ".text", binary)
    targets = [int(target, 16) for target in re.findall(r"\t(?:call.?|bl)\t0x(\w+)", code)][-2:]
    data = mapped(binary, arch="aarch64" if "aarch64" in flags[0] else "x86_64")
    path = sampled(data, targets).write(tmp_path / "perf.data")
    assert names(script(perfmill, path)) == ["one@plt", "two()@plt"]


def test_a_stripped_function_never_gets_its_neighbours_name(perfmill, tmp_path):
    binary = tmp_path / "neighbours.so"
    tool("gcc", "-shared", "-nostdlib", "-xassembler", "-", "-o", binary, input="""
        .globl sized, unsized
        .type sized, @function; .type unsized, @function
        sized: nop; nop; .size sized, 2
        after_sized: nop; nop; .size after_sized, 2
        unsized: .cfi_startproc; nop; nop; .cfi_endproc
        after_unsized: .cfi_startproc; nop; nop; .cfi_endproc
    """)
    start = functions(binary)["sized"][0]
    tool("strip", binary)
    path = sampled(mapped(binary), range(start, start + 8)).write(tmp_path / "perf.data")
    assert names(script(perfmill, path)) == [
        name for name in ("sized", "[unknown]", "unsized", "[unknown]") for _ in range(2)]


@pytest.mark.parametrize("folder", [".", ".debug"])
def test_debug_link(perfmill, copy, recording, folder):
    debug = copy.parent / folder / "app.symbols"
    split_debug(copy, debug)
    assert names(script(perfmill, recording)) == ["[unknown]"]
    tool("objcopy", f"--add-gnu-debuglink={debug}", copy)
    assert names(script(perfmill, recording)) == [HIDDEN]


def test_without_a_build_id_a_debug_link_goes_by_checksum(perfmill, copy, recording, tmp_path):
    address = functions(copy)[HIDDEN][0]
    tool("objcopy", "--remove-section=.note.gnu.build-id", copy)
    split_debug(copy, tmp_path / "app.debug")
    tool("objcopy", f"--add-gnu-debuglink={tmp_path}/app.debug", copy)
    sampled(mapped(copy), [address]).write(recording)
    assert names(script(perfmill, recording)) == [HIDDEN]
    with open(tmp_path / "app.debug", "ab") as debug:
        debug.write(b"changed")
    assert names(script(perfmill, recording)) == ["[unknown]"]


def test_symfs_and_debug_files_by_build_id(perfmill, copy, recording, tmp_path):
    root = tmp_path / "root"
    split_debug(copy, by_build_id(root / "usr/lib/debug", copy, ".debug"))
    moved = root / copy.relative_to("/")
    moved.parent.mkdir(parents=True)
    copy.rename(moved)
    assert names(script(perfmill, recording)) == ["[unknown]"]
    assert names(script(perfmill, recording, "--symfs", root)) == [HIDDEN]
    refusal = script(perfmill, recording, "--symfs", tmp_path / "nowhere", status=1).stderr
    assert "nowhere: No such file" in refusal


def test_the_cache_that_perf_fills(perfmill, perf_old, copy, recording, tmp_path):
    home = {**os.environ, "HOME": str(tmp_path)}
    perf_old("buildid-cache", "--add", copy, env=home)
    copy.unlink()
    assert names(script(perfmill, recording, env=home)) == [HIDDEN]


def test_mini_debug_info(perfmill, copy, recording, tmp_path):
    mini = tmp_path / "mini"
    split_debug(copy, mini)
    tool("objcopy", "--strip-all", f"--keep-symbol={HIDDEN}", mini)
    mini.write_bytes(lzma.compress(mini.read_bytes(), preset=0))
    tool("objcopy", f"--add-section=.gnu_debugdata={mini}", copy)
    assert names(script(perfmill, recording)) == [HIDDEN]


@pytest.mark.parametrize("source", ["mapping", "record after the mapping"])
def test_another_build_is_never_used(perfmill, copy, tmp_path, source):
    data, recorded = mapped(copy, identified=source == "mapping"), naming.build_id(copy)
    if source != "mapping":
        data.round()
        data.round()
        data.add(synthetic.BUILD_ID, -1, misc=synthetic.MODE_USER, build_id=recorded,
                 tail=synthetic.padded(str(copy)))
    path = sampled(data, [functions(copy)[HIDDEN][0]] * 3).write(tmp_path / "perf.data", pipe=True)
    assert names(script(perfmill, path)) == [HIDDEN] * 3
    copy.write_bytes(copy.read_bytes().replace(recorded, bytes(reversed(recorded))))
    result = script(perfmill, path)
    assert names(result) == ["[unknown]"] * 3
    assert result.stderr.count(f"{copy} is not the build that was recorded") == 1
    assert recorded.hex() in result.stderr


def test_a_file_that_cannot_be_checked(perfmill, copy, tmp_path):
    def read(inode, arch="x86_64"):
        data = mapped(copy, identified=False, arch=arch)
        data.records[-1].identity = bytes(8) + inode.to_bytes(8, "little")
        return script(perfmill, sampled(data, [functions(copy)[HIDDEN][0]]).write(tmp_path / "d"))

    inode = copy.stat().st_ino
    assert "wrong names" not in read(inode).stderr
    assert "from another system" in read(inode + 1).stderr
    assert names(read(inode, "riscv64")) == ["[unknown]"]
    os.utime(copy, (time.time() + 60,) * 2)
    assert "newer than the recording" in read(inode).stderr


def test_fifos_and_devices_never_block(perfmill, copy, recording, tmp_path):
    address = functions(copy)[HIDDEN][0]
    split_debug(copy, tmp_path / "fifo")
    tool("objcopy", f"--add-gnu-debuglink={tmp_path}/fifo", copy)
    (tmp_path / "fifo").unlink()
    for name in "fifo", f"jit-{PID}.dump":
        os.mkfifo(tmp_path / name)
    data = sampled(mapped(copy), [address])
    for index, path in enumerate([tmp_path / "fifo", tmp_path / f"jit-{PID}.dump", "//anon",
                                  "/dev/null", tmp_path], 1):
        data.mmap(PID, index << 20, 4096, path, time=3)
        sampled(data, [index << 20], base=0)
    assert names(script(perfmill, data.write(recording), timeout=20)) == ["[unknown]"] * 6


def test_a_binary_that_shrinks_while_it_is_in_use(perfmill, copy):
    first, *rest = every_address(copy, HIDDEN, OUTER)
    data = sampled(mapped(copy), [first])
    data.round()
    data.round()
    opening = data.to_bytes(pipe=True)
    command = perfmill.command("script", "-i", "-", "-F", "ip,sym,dso,srcline")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdin.write(opening)
        reader.stdin.flush()
        while b"inlined.cpp" not in reader.stdout.readline():
            assert reader.poll() is None
        os.truncate(copy, 100)
        reader.stdin.write(sampled(data, rest).to_bytes(pipe=True)[len(opening):])
        reader.stdin.close()
        later = stacks(reader.stdout.read().decode())
    assert reader.returncode == 0
    assert [stack[-1].name for stack in later].count("[unknown]") == 0 and len(later) >= len(rest)


@pytest.mark.threaded
def test_more_binaries_than_descriptors(perfmill, copy, tmp_path):
    data, address = synthetic.Recording(), functions(copy)[HIDDEN][0]
    for index in range(1, 101):
        os.link(copy, tmp_path / str(index))
        data.mmap(PID, index << 20, 1 << 16, tmp_path / str(index), time=1)
        sampled(data, [address], base=index << 20)
    result = script(perfmill, data.write(tmp_path / "perf.data"), "--jobs", 4,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)))
    assert names(result) == [HIDDEN] * 100


def assert_lines_as_llvm(perfmill, binary, reference, path):
    addresses = every_address(reference, "outer", "hidden_neighbour", "exported", "main")
    sampled(mapped(binary), addresses).write(path)
    ours = stacks(script(perfmill, path, "--inline", "--no-demangle", "--jobs", 3,
                         fields="ip,sym,dso,srcline").stdout)
    answers = tool("llvm-symbolizer", "--no-demangle", "--basenames", "-e", reference,
                   input="\n".join(map(hex, addresses))).strip().split("\n\n")
    assert len(ours) == len(answers) and max(map(len, ours)) == 3
    for stack, answer in zip(ours, answers):
        theirs = re.findall(r"^(.*)\n(.*:\d+):\d+$", answer, re.M)
        assert [frame.name for frame in stack[:-1]] == [name for name, _ in theirs[:-1]]
        assert all(frame.line == line or line.endswith(":0")
                   for frame, (_, line) in zip(stack, theirs))


@pytest.mark.threaded
@pytest.mark.parametrize("compiler, flags, packing", [
    ("g++", PLAIN, "none"), ("g++", PLAIN, "zlib"), ("g++", PLAIN, "zlib-gnu"),
    ("g++", PLAIN, "zstd"), ("g++", ("-O2", "-gdwarf-4", "-no-pie"), "none"),
    ("g++", ("-O2", "-g", "-flto"), "none"), ("clang++", ("-O2", "-g", "-fuse-ld=lld"), "none"),
    ("g++", ("-O2", "-g", "-gdwarf64"), "none"),
    ("clang++", ("-O2", "-g", "-gdwarf-aranges", "-ffunction-sections", "-Wl,--gc-sections"),
     "none"),
])
def test_inline_frames_and_lines(perfmill, build_program, tmp_path, compiler, flags, packing):
    binary = build_program("inlined.cpp", *flags, compiler=None if compiler == "g++" else compiler)
    tool("objcopy", f"--compress-debug-sections={packing}", binary, tmp_path / "app")
    assert_lines_as_llvm(perfmill, tmp_path / "app", binary, tmp_path / "perf.data")


def arange_sets(table):
    while table:
        size = 4 + int.from_bytes(table[:4], "little")
        yield table[:size]
        table = table[size:]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("change", [
    lambda sets: sets, lambda sets: sets[::-1], lambda sets: sets[:1], lambda sets: sets[-1:],
    lambda sets: [sets[0], sets[1][:24]],
    lambda sets: [each[:4] + b"\x09" + each[5:] for each in sets],
    lambda sets: [each[:16] + bytes(len(each) - 16) for each in sets],
], ids=["whole", "reversed", "first", "last", "cut", "unknown version", "no ranges"])
def test_units_that_the_table_of_addresses_lacks(perfmill, tmp_path, compiler, change):
    """gcc lists its units in .debug_aranges, and clang does not."""
    for name in "before", "after":
        tool("gcc", "-g", "-c", "-x", "c", "-", "-o", tmp_path / f"{name}.o",
             input=f"int {name}(int n) {{ return n + 1; }}")
    shutil.copy(ROOT / "tests/programs/inlined.cpp", tmp_path)
    tool(compiler, "-O2", "-g", "-c", "inlined.cpp", cwd=tmp_path)
    tool("g++", "before.o", "inlined.o", "after.o", "-o", "whole", cwd=tmp_path)
    tool("objcopy", "--dump-section", ".debug_aranges=table", "whole", cwd=tmp_path)
    sets = list(arange_sets((tmp_path / "table").read_bytes()))
    assert len(sets) == 2 + (compiler == "g++")
    (tmp_path / "table").write_bytes(b"".join(change(sets)))
    tool("objcopy", "--update-section", ".debug_aranges=table", "whole", "app", cwd=tmp_path)
    assert_lines_as_llvm(perfmill, tmp_path / "app", tmp_path / "whole", tmp_path / "perf.data")


@pytest.mark.threaded
def test_workers_share_debug_information_while_it_is_indexed(perfmill, tmp_path, libc):
    identity = naming.build_id(libc).hex()
    if not os.path.exists(f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"):
        absent("glibc's debug information")
    start, size = (int(field, 16) for field in re.search(
        r" \.text +\w+ +(\w+) \w+ (\w+)", tool("readelf", "-SW", libc)).groups())
    addresses = random.Random(1).choices(range(start, start + size), k=30000)
    path = sampled(mapped(libc), addresses).write(tmp_path / "perf.data")
    alone, shared = (script(perfmill, path, "--jobs", jobs).stdout for jobs in (1, 6))
    assert alone.count("(inlined)") > 1000
    assert shared == alone


def test_entries_that_dwz_moved_to_another_file(perfmill, program, copy, tmp_path):
    shutil.copy(program, tmp_path / "twin")
    tool("dwz", "--multifile", "shared.debug", "--relative", "app", "twin", cwd=tmp_path)
    assert b"innermost" not in copy.read_bytes()
    assert_lines_as_llvm(perfmill, copy, program, tmp_path / "perf.data")
    (tmp_path / "shared.debug").unlink()
    os.mkfifo(tmp_path / "shared.debug")
    assert HIDDEN in names(script(perfmill, tmp_path / "perf.data", timeout=20))
