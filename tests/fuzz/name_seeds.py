"""Seeds for the targets that read names, as (target, name, contents)."""

import struct
import tempfile
from pathlib import Path

import mangled
import naming

SOURCE = """
int puts(const char *);
static inline __attribute__((always_inline)) int inner(int n) { return puts("a") * n; }
int _ZN1a1bEi(int n) { return inner(n) + inner(n + 1); }
int alias(int) __attribute__((weak, alias("_ZN1a1bEi")));
__asm__(".text; .globl unsized; unsized: nop");
"""
BUILDS = {
    "x86-64": ["--target=x86_64-linux-gnu", "-gdwarf-5", "-gdwarf-aranges"],
    "x86-64-zlib": ["--target=x86_64-linux-gnu", "-gdwarf-4", "-gz"],
    "i386": ["--target=i386-linux-gnu", "-gdwarf-4", "-gdwarf-aranges"],
    "aarch64-big": ["--target=aarch64_be-linux-gnu", "-gdwarf-5"],
    "arm": ["--target=armv7-linux-gnueabihf"],
}
SYMBOLS = [(0x1000, 0x180, "first"), (0x1200, 0, "_Z6secondv")]


def binaries():
    with tempfile.TemporaryDirectory() as folder:
        for name, flags in BUILDS.items():
            naming.tool("clang", *flags, "-O1", "-fPIC", "-shared", "-nostdlib", "-fuse-ld=lld",
                        "-Wl,--build-id", "-xc", "-", "-o", Path(folder, name), input=SOURCE)
            yield "elf", name, Path(folder, name).read_bytes()


def go_table(release):
    """One function at 0x400000, with a call inlined in its second half. It is loaded at 0x1000."""
    names, files, runs, records, calls, module = 0x80, 0xA0, 0xC0, 0xE0, 0x180, 0x200
    magic = {2: 0xFB, 16: 0xFA, 18: 0xF0, 20: 0xF1}[release]
    table = bytearray(0x400)

    def put(place, layout, *values):
        struct.pack_into("<" + layout, table, place, *values)

    put(0, "IHBBQ", 0xFFFFFF00 | magic, 0, 1, 8, 1)
    put(names, "32s", b"main.f\0main.g\0")
    put(files, "I8s", 4, b"a.go")
    put(runs, "12B", 0, 2, 32, 0, 0, 0, 16, 2, 16, 0, 0, 0)
    if release == 2:
        put(16, "3QI", 0x400000, records, 0x400020, files)
        put(records, "Q7I", 0x400000, names, 0, 0, runs + 1, runs + 1, runs + 1, 0)
    elif release == 16:
        put(16, "6Q", 1, names, files, files, runs, records)
        put(records, "4Q8I4B3I4x4Q", 0x400000, 24, 0x400020, 0x400000, 0, 0, 0, 1, 1, 1, 3, 0,
            0, 0, 0, 4, 0, 0, 5, 0, 0, 0, 0x1000 + calls)
    else:
        put(16, "7Q", 1, 0x400000 * (release == 18), names, files, files, runs, records)
        put(records, f"12I{4 * (release == 20)}x4B7I", 0, 12, 32, 0, 0, 0, 0, 1, 1, 1, 3, 0,
            0, 0, 0, 4, 0, 0, 5, 0, 0, 0, 0)
        put(module, "2Q160xQ136xQ", 0x1000, 0x1000 + names, 0x400000, 0x1000 + calls)
    put(calls + (4 if release == 20 else 12), "2I", 7, 1)
    return bytes(table)


def seeds():
    yield from binaries()
    for release in 2, 16, 18, 20:
        yield "go", f"1.{release}", go_table(release)
    for number, name in enumerate([*mangled.READABLE, *mangled.MALFORMED]):
        yield "demangle", str(number), name.encode()
    for name, order, flags in ("little", "<", 0), ("big", ">", 1):
        dump = naming.Jitdump(order, flags).lines(5, 0x1000, (0, b"a.js", 1), (8, b"\xff", 2))
        dump.load(5, 0x1000, 16, 1, "f").move(7, 0x1000, 0x2000, 16, 1).load(9, 0x1008, 9, 2, "g")
        yield "jitdump", name, dump.bytes
    yield "perf_map", "map", (b"1000 20 JS:*f a.js:1\r\n0x1010 0x8 _ZN1a1bIiEEvT_@plt\n"
                              b"2000 8 _RNvCs1_1a1b\n3000 8 camlA__b$3e_1")
    yield "perf_map", "kallsyms", b"ffff1000 T _text\nffff1000 t a\nffff9000 t b\t[module]\n"
    yield "names", "note", naming.names_payload(1, "/a", SYMBOLS, identity=bytes(range(20)))
    yield "names", "timed-note", naming.names_payload(3, "", [(0x1000, 16, "f", 99)], instance=7)
    yield "names", "code", naming.names_payload(3, "", []) + b"\x3e\x10\2\0\0f\0\0\x90\xc3"
    yield "names", "file", naming.simpleperf_file("/a", 2, 0x1000, SYMBOLS, 0)
    yield "names", "file2", naming.simpleperf_file2("/a", 2, 0x1000, SYMBOLS, 0)
    yield "names", "hiperf", naming.hiperf_files("/a", 0x1000, SYMBOLS, 0)
