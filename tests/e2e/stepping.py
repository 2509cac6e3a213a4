"""Steps through a program and makes a sample of every instruction, with its true call stack.

The truth comes from watching calls and returns, so it owes nothing to call frame information.
"""

import ctypes
import os
import signal
import socket
import struct
import subprocess
import time
from contextlib import closing
from pathlib import Path

import synthetic
from support import require_program

AARCH64_ROOT = "/usr/aarch64-linux-gnu"
COPY_SIZE = 16384
OS_RELEASE = 4
PID = 100


class Native:
    """An x86-64 program under ptrace. Registers are in perf's order."""

    arch, register_mask, sp, pc = "x86_64", 0xFF01FF, 7, 8
    TRACEME, CONT, SINGLESTEP, GETREGS = 0, 7, 9, 12
    ORDER = (10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0)

    def __init__(self, binary):
        self.ptrace = ctypes.CDLL(None).ptrace
        self.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
        self.process = subprocess.Popen([binary], stdout=subprocess.PIPE, env={},
                                        preexec_fn=lambda: self.ptrace(self.TRACEME, 0, 0, 0))
        os.waitpid(self.process.pid, 0)
        self.memory = os.open(f"/proc/{self.process.pid}/mem", os.O_RDONLY)

    def close(self):
        os.close(self.memory)
        self.process.kill()
        self.process.communicate()

    def resume(self, one_step, deliver=0):
        self.ptrace(self.SINGLESTEP if one_step else self.CONT, self.process.pid, 0, int(deliver))
        return os.WSTOPSIG(os.waitpid(self.process.pid, 0)[1])

    def registers(self):
        values = (ctypes.c_uint64 * 27)()
        self.ptrace(self.GETREGS, self.process.pid, 0, values)
        return [values[index] for index in self.ORDER]

    def read(self, address, size):
        return os.pread(self.memory, size, address)

    def pending_return(self, registers):
        """At a function's first instruction: where it returns to, and the stack pointer then."""
        return struct.unpack("Q", self.read(registers[self.sp], 8))[0], registers[self.sp] + 8

    def has_called(self, before, after):
        return (after[self.sp] == before[self.sp] - 8 and abs(after[self.pc] - before[self.pc]) > 7
                and 2 <= self.pending_return(after)[0] - before[self.pc] <= 7)


class Emulated:
    """An aarch64 program under qemu-user, driven through its gdb stub."""

    arch, register_mask, link, sp, pc = "aarch64", 2**33 - 1, 30, 31, 32
    GDB_SIGNALS = {5: signal.SIGTRAP, 30: signal.SIGUSR1, 31: signal.SIGUSR2}

    def __init__(self, binary):
        folder = Path(binary).parent
        self.process = subprocess.Popen(
            [require_program("qemu-aarch64"), "-cpu", "max,pauth-impdef=on,sve=off,sme=off",
             "-L", AARCH64_ROOT, "-g", folder / "stub", binary], stdout=subprocess.PIPE, env={})
        self.stub = socket.socket(socket.AF_UNIX)
        self.stub.settimeout(60)
        while self.stub.connect_ex(str(folder / "stub")):
            assert self.process.poll() is None
            time.sleep(0.01)

    def close(self):
        self.process.kill()
        self.process.communicate()
        self.stub.close()

    def ask(self, request):
        self.stub.sendall(f"+${request}#{sum(request.encode()) % 256:02x}".encode())
        reply = b""
        while reply[-3:-2] != b"#":
            piece = self.stub.recv(8192)
            assert piece
            reply += piece
        return reply[reply.index(b"$") + 1:-3].decode()

    def resume(self, one_step, deliver=0):
        reply = self.ask("vCont;S1e" if deliver else "s" if one_step else "c")
        return self.GDB_SIGNALS[int(reply[1:3], 16)]

    def registers(self):
        return list(struct.unpack_from("33Q", bytes.fromhex(self.ask("g"))))

    def read(self, address, size):
        return b"".join(bytes.fromhex(self.ask(f"m{at:x},{min(2048, address + size - at):x}"))
                        for at in range(address, address + size, 2048))

    def pending_return(self, registers):
        return registers[self.link], registers[self.sp]

    def has_called(self, before, after):
        following = before[self.pc] + 4
        return after[self.link] == following and after[self.pc] != following


def add_mappings(data, listing, sp):
    """Returns where the stack ends."""
    for line in listing.splitlines():
        span, permissions, offset, _, _, *path = line.split()
        start, end = (int(number, 16) for number in span.split("-"))
        if start <= sp < end:
            stack_end = end
        elif "x" in permissions:
            data.mmap(PID, start, end - start, "".join(path) or "//anon",
                      file_offset=int(offset, 16), time=1)
    return stack_end


def trace(target):
    """Runs from one SIGUSR2 to the next. Gives a recording, and for each of its samples the
    addresses of the frames that were entered since the start, innermost first."""
    data = synthetic.Recording(synthetic.Event(
        sample_type=synthetic.USUAL_FIELDS | synthetic.REGS_USER | synthetic.STACK_USER,
        regs_user=target.register_mask, stack_user=COPY_SIZE), arch=target.arch)
    # With the same release, a reader takes the vdso for its own.
    data.features[OS_RELEASE] = synthetic.Encoder(data, False).string(os.uname().release)
    stacks, returns = [], []
    with closing(target):
        assert target.resume(one_step=False) == signal.SIGUSR2
        registers = target.registers()
        data.comm(PID, "stepped", time=1)
        stack_end = add_mappings(data, target.process.stdout.read().decode(), registers[target.sp])
        stop = interrupted_depth = None
        while stop != signal.SIGUSR2:
            pc, sp = registers[target.pc], registers[target.sp]
            copy = target.read(sp, min(COPY_SIZE, stack_end - sp))
            data.sample(PID, pc, time=2 + len(stacks), regs=registers, stack=copy)
            stacks.append([pc] + [address for address, _ in reversed(returns)])

            is_delivery = stop == signal.SIGUSR1
            stop = target.resume(one_step=True, deliver=stop if is_delivery else 0)
            before, registers = registers, target.registers()
            if is_delivery:
                returns += [(pc, sp), target.pending_return(registers)]
                interrupted_depth = len(returns) - 1
            elif returns and returns[-1] == (registers[target.pc], registers[target.sp]):
                returns.pop()
            elif len(returns) == interrupted_depth and returns[-1][1] == registers[target.sp]:
                returns.pop()  # qemu steps one instruction past the return from a signal.
            elif stop == signal.SIGTRAP and target.has_called(before, registers):
                returns.append(target.pending_return(registers))
            if interrupted_depth and len(returns) < interrupted_depth:
                interrupted_depth = None
    return data, stacks
