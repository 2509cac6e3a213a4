"""The samples of a recording as `script` lists them, be it perfmill's or a perf's."""

import re
from collections import namedtuple

Sample = namedtuple("Sample", "pid tid time period event ip")
LINE = re.compile(r"^ *(-?\d+)/(-?\d+) +(?:(\d+)\.(\d{9}): +)?(\d+) +(\S.*): +([0-9a-f]+) *$", re.M)


def parse(text):
    return [Sample(int(pid), int(tid), int(seconds + nanoseconds or 0), int(period), event,
                   int(ip, 16))
            for pid, tid, seconds, nanoseconds, period, event, ip in LINE.findall(text)]


def script(program, path, *options, timed=True, **how):
    fields = "pid,tid,period,event,ip" + ",time" * timed
    return program("script", "-i", path, "-G", "--ns", "-F", fields, *options, **how)


def samples(program, path, *options, **how):
    return parse(script(program, path, *options, **how).stdout)


def places(program, path, *options, **how):
    """The thread's name and the binary of each sample."""
    text = program("script", "-i", path, "-G", "-F", "comm,ip,dso", *options, **how).stdout
    return re.findall(r"^ *(\S+) +[0-9a-f]+ +\((.*)\) *$", text, re.M)


def written(data):
    """What a synthetic recording should give, in time order."""
    return [Sample(s.pid, s.tid, s.time, s.period, data.events[s.event].name, s.ip)
            for s in sorted(data.samples, key=lambda sample: sample.time)]


def counted(program, path, **how):
    """The number of SAMPLE records, by `report --stats`."""
    found = re.search(r"^ +SAMPLE events: +(\d+) +\(", program("report", "--stats", "-i", path,
                                                               **how).stdout, re.M)
    return int(found[1]) if found else 0


def thread_lives(program, path):
    """The seconds from FORK to EXIT, by the tid of each thread that began in the recording."""
    tasks = program("script", "-i", path, "--show-task-events", "-F", "time", "-G").stdout
    moments = {(kind, tid): float(seconds) for seconds, kind, tid
               in re.findall(r"([\d.]+): PERF_RECORD_(FORK|EXIT)\(\d+:(\d+)\)", tasks)}
    return {tid: moments["EXIT", tid] - moments[kind, tid]
            for kind, tid in moments if kind == "FORK"}
