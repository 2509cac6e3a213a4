"""Asks perfmill what chosen addresses are called, and writes the files that hold names."""

import re
import struct
import subprocess
from collections import namedtuple

import synthetic
from support import require_program

PID, BASE = 4_200_000, 0x7F0000000000  # No process can have this pid.
Frame = namedtuple("Frame", "name binary line")


def tool(name, *arguments, **how):
    return subprocess.run([require_program(name), *map(str, arguments)], check=True, text=True,
                          capture_output=True, **how).stdout


def build_id(binary):
    found = re.search(r"Build ID: (\w+)", tool("eu-readelf", "-n", binary))
    return found and bytes.fromhex(found[1])


def functions(binary):
    """The address and size of each, by mangled name."""
    rows = re.findall(r"^(\w+) (\w+) [tTwW] (\S+)$", tool("llvm-nm", "-S", binary), re.M)
    return {name: (int(address, 16), int(size, 16)) for address, size, name in rows}


def mapped(binary, path=None, identified=True, **how):
    """A recording of a process that has the binary's code at BASE plus its addresses."""
    data = synthetic.Recording(**how)
    data.comm(PID, "app", time=1)
    for row in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", tool("readelf", "-lW", binary)):
        offset, address, size = (int(field, 16) for field in row)
        lead = offset % 4096
        data.mmap(PID, BASE + address - lead, size + lead, path or binary, time=2,
                  file_offset=offset - lead, build_id=identified and build_id(binary))
    return data


def sampled(data, addresses, base=BASE):
    for address in addresses:
        ip = base + address
        data.sample(PID, ip, time=10 + len(data.records),
                    chain=[synthetic.KERNEL if ip >> 63 else synthetic.USER, ip])
    return data


def stacks(text):
    """The frames of each sample in the text of `script -F ip,sym,dso[,srcline]`."""
    text = re.sub(r"(\n  \S+) \(inlined\)", r" (inlined)\1", text)
    frame = re.compile(r"^\t *[0-9a-f]+ (.*?) \(([^()]*(?: \(deleted\))?)\)$(?:\n  (\S+))?", re.M)
    found = (list(map(Frame._make, frame.findall(part))) for part in text.split("\n\n"))
    return [stack for stack in found if stack]


def script(program, path, *options, fields="ip,sym,dso", **how):
    return program("script", "-i", path, "-F", fields, *options, **how)


def names(result):
    """The name of the real function in which each sample fell."""
    return [next(frame.name for frame in stack if frame.binary != "inlined")
            for stack in stacks(result.stdout)]


def varint(value):
    return bytes([value & 127 | 128]) + varint(value >> 7) if value > 127 else bytes([value])


def names_payload(kind, path, ranges, instance=0, identity=b"", version=1):
    """As docs/file-format.md has it. A range is (start, size, name), and for JIT code a time."""
    payload = (varint(version) + varint(kind) + varint(0) + path.encode() + b"\0"
               + varint(len(identity)) + identity + varint(instance) + bytes(3))
    previous = 0
    for start, size, name, *time in ranges:
        payload += (varint(start - previous) + varint(size << 1) + b"".join(map(varint, time))
                    + name.encode() + b"\0")
        previous = start
    return payload


def add_names_note(data, payload):
    body = b"perfmill" + struct.pack("<II", 2, len(payload)) + payload
    data.add(synthetic.NOTE, tail=synthetic.padded(body.ljust(72, b"\0")))


def simpleperf_file(path, kind, address, symbols, offset=None):
    body = path.encode() + b"\0" + struct.pack("<IQI", kind, address, len(symbols))
    for start, size, name in symbols:
        body += struct.pack("<QI", start, size) + name.encode() + b"\0"
    body += b"" if offset is None else struct.pack("<Q", offset)
    return struct.pack("<I", len(body)) + body


def simpleperf_file2(path, kind, address, symbols, offset):
    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        return varint(number << 3 | 2) + varint(len(value)) + value

    body = field(1, path.encode()) + field(2, kind) + field(3, address)
    for start, size, name in symbols:
        body += field(4, field(1, start) + field(2, size) + field(3, name.encode()))
    body += field(7 if kind == 1 else 6, field(1, offset))
    return struct.pack("<I", len(body)) + body


def hiperf_files(path, address, symbols, offset):
    def text(value):
        return struct.pack("<I", len(value) + 1) + value.encode() + b"\0"

    return (struct.pack("<I", 1) + text(path) + struct.pack("<IQQ", 2, address, offset) + text("")
            + struct.pack("<I", len(symbols))
            + b"".join(struct.pack("<QI", start, size) + text(name)
                       for start, size, name in symbols))


class Jitdump:
    def __init__(self, order="<", flags=0):
        self.order = order
        self.bytes = struct.pack(order + "6IQQ", 0x4A695444, 1, 40, 62, 0, PID, 0, flags)

    def add(self, kind, time, layout, *values, tail=b""):
        body = struct.pack(self.order + layout, *values) + tail
        self.bytes += struct.pack(self.order + "IIQ", kind, 16 + len(body), time) + body
        return self

    def load(self, time, address, size, index, name):
        return self.add(0, time, "II4Q", PID, PID, address, address, size, index,
                        tail=name.encode() + b"\0" + bytes(size))

    def move(self, time, old, new, size, index):
        return self.add(1, time, "II5Q", PID, PID, new, old, new, size, index)

    def lines(self, time, address, *rows):
        tail = b"".join(struct.pack(self.order + "QII", address + offset, line, 0) + file + b"\0"
                        for offset, file, line in rows)
        return self.add(2, time, "QQ", address, len(rows), tail=tail)
