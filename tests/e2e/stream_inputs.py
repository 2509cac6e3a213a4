"""Recordings that the tests of script, CTF and JSON share. Each real one is made once."""

import synthetic
from recorder_support import with_tracefs

HOSTILE_NAME = 'a"\\\n\x1b[1mé\udcff</'
TRACEPOINTS = ("sched:sched_switch,sched:sched_process_exec,raw_syscalls:sys_enter,"
               "kmem:kmalloc,timer:hrtimer_start")


def sampled(perf, build_program, tmp_path_factory):
    """Two events with call chains, CPUs, addresses, switches and the time of day."""
    path = tmp_path_factory.getbasetemp() / "sampled-for-streams.data"
    program = build_program("split.c")
    while not path.exists():
        perf("record", "-N", "--no-bpf-event", "-g", "-d", "--sample-cpu", "--switch-events", "-k",
             "mono", "-e", "cpu-clock/period=500000/", "-e", "page-faults/period=20/", "-o", path,
             "--", "sh", "-c", f"{program} 60 & {program} 60; wait")
        # Rarely, a stray frame pointer yields what looks like a marker. perf then drops the chain.
        if any(2**64 - 4096 < entry and entry not in (synthetic.KERNEL, synthetic.USER)
               for sample in synthetic.read(path).samples for entry in sample.chain or []):
            path.unlink()
    return path


def traced(perf, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "traced-for-streams.data"
    if not path.exists():
        with_tracefs(perf)("record", "-N", "--no-bpf-event", "-e", TRACEPOINTS, "-o", path, "--",
                           "sh", "-c", "sleep 0.01; ls / >/dev/null")
    return path


def hostile_names(folder):
    """One sample, whose host, event, thread and binary all have HOSTILE_NAME in their names."""
    data = synthetic.Recording(synthetic.Event(HOSTILE_NAME))
    data.features[3] = synthetic.Encoder(data, False).string(HOSTILE_NAME)
    data.comm(10, HOSTILE_NAME)
    data.mmap(10, 0x1000, 0x1000, "/" + HOSTILE_NAME)
    data.sample(10, 0x1100, time=1000, chain=[synthetic.USER, 0x1100])
    return data.write(folder / "hostile.data")
