"""The cases by name, in the order in which they run."""

from collections.abc import Callable, Iterator

from bench.cases import (agreement, browser, counting, frames, growth, languages, live, reading,
                         recorder, scaling)
from bench.results import Row
from bench.setting import Setting

CASES: dict[str, Callable[[Setting], Iterator[Row]]] = {
    "record-start": recorder.start,
    "record-busy": recorder.busy,
    "record-slowdown": recorder.slowdown,
    "record-python": languages.python,
    "record-unwinding": recorder.unwinding,
    "record-size": recorder.size,
    "record-off-cpu": recorder.off_cpu,
    "record-churn": recorder.churn,
    "top-program": live.top_on_a_program,
    "top-compiler": live.top_on_a_compiler,
    "stat-start": counting.start,
    "stat-false-alarms": counting.false_alarms,
    "flat-plain": reading.flat,
    "flat-compressed": reading.flat_compressed,
    "flat-indexed": reading.flat_indexed,
    "flat-pipe": reading.flat_pipe,
    "graph": reading.graph,
    "annotate": reading.annotate,
    "script": reading.script,
    "sched": reading.sched,
    "ctf": reading.ctf,
    "formats": reading.formats,
    "unwind": reading.unwind,
    "inline-reference": reading.inline,
    "inline-cpp": reading.inline_cpp,
    "inline-python": reading.inline_python,
    "page": reading.page,
    "browser": browser.keys,
    "agree-rows": agreement.rows,
    "agree-lines": agreement.lines,
    "agree-frames": frames.frames,
    "tenfold-growth": growth.growth,
    "tenfold-stacks": growth.distinct_stacks,
    "tenfold-slice": growth.time_slice,
    "scaling-two-jobs": scaling.two_jobs,
    "scaling-serial": scaling.serial,
}
