"""`perfmill top` with tables. Its screen is in test_top_screen.py."""

import contextlib
import os
import re
import signal
import subprocess
import time

import pytest

import synthetic
from recorder_support import require_root, running, script_lines, unprivileged, wait_until

FOREVER = 10**9
HEADING = re.compile(r"^# \d\d:\d\d:\d\d, (.*), last ([\d.]+) s(?:: no samples)?\n", re.M)


@pytest.fixture(scope="module")
def phases(build_program):
    return build_program("phases.c")


class Watching:
    """`top` in the background, printing tables into a file."""

    def __init__(self, process, log):
        self.process, self.log = process, log

    def tables(self):
        """Each that is complete, without its first line."""
        tables = HEADING.split(self.log.read_text())[3::3]
        return tables if self.process.poll() is not None else tables[:-1]

    def wait_for(self, condition):
        """Returns the first table from now on that meets the condition."""
        seen = len(self.tables())

        def find():
            assert self.process.poll() is None, self.process.stderr.read()
            return next(filter(condition, (f"\n{table}" for table in self.tables()[seen:])), None)

        return wait_until(find)

    def finish(self, signal_number=None):
        if signal_number:
            self.process.send_signal(signal_number)
        stderr = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0, stderr
        return stderr


@contextlib.contextmanager
def watching(perfmill, folder, *arguments):
    log = folder / "tables.txt"
    with open(log, "w") as out, running(perfmill.command("top", "-d", "0.1", *arguments),
                                        cwd=folder, stdout=out, stderr=subprocess.PIPE) as process:
        yield Watching(process, log)


def rows(table):
    return [line.split() for line in table.splitlines() if re.match(r" *[\d.]+%", line)]


def hottest(table):
    return rows(table)[0][-1] if rows(table) else None


@pytest.mark.threaded
def test_the_window_moves_on_and_is_saved_as_it_was_shown(perfmill, perf_old, perf_new, phases,
                                                          tmp_path):
    with running([phases]) as workload, watching(perfmill, tmp_path, "--window", "400ms", "-n",
                                                 "-K", "-E", 3, "-o", "last one", "-p",
                                                 workload.pid) as top:
        top.wait_for(lambda table: hottest(table) == "first")
        workload.send_signal(signal.SIGUSR1)
        top.wait_for(lambda table: hottest(table) == "second" and "first" not in table)
        assert "Next: perfmill report -i 'last one'" in top.finish(signal.SIGINT)
    assert HEADING.match(top.log.read_text())[1] == f"process {workload.pid}"
    assert all(len(rows(table)) <= 3 for table in top.tables())
    saved = tmp_path / "last one"
    assert saved.stat().st_mode & 0o077 == 0
    report = perfmill("report", "--brief", "-n", "-i", saved).stdout
    assert rows(top.tables()[-1]) == rows(report)[:3]
    # The mappings are from before the window, which must have them all the same.
    for reader in (perf_old, perf_new):
        names = [line[-1] for line in script_lines(reader, saved, "ip,sym", "-G")]
        assert len(names) == len(synthetic.read(saved).samples)
        assert "first" not in names and ("second" in names or not names)


def test_with_zero_no_sample_is_shown_twice(perfmill, phases, tmp_path):
    """A clock's samples cannot outnumber its periods, as those of overlapping windows would."""
    began = time.monotonic()
    with watching(perfmill, tmp_path, "-z", "-K", "-e", "cpu-clock", "-c", 10**6, "-s", "comm",
                  "--fields", "sample", phases) as top:
        def counts():
            return re.findall(r"^ +(\d+) +phases", "".join(top.tables()), re.M)

        wait_until(lambda: len(counts()) >= 8)
        top.finish(signal.SIGINT)
    assert sum(map(int, counts())) <= (time.monotonic() - began) * 1000


def test_a_commands_status_is_kept_and_its_output_stays_out_of_the_tables(perfmill):
    result = perfmill("top", "-K", "sh", "-c", "echo noise; exit 7", status=7)
    assert "noise" in result.stderr and "noise" not in result.stdout


def test_it_ends_with_its_target_and_shows_callers_with_g(perfmill, phases, tmp_path):
    with running([phases]) as workload, watching(perfmill, tmp_path, "-g", "-K", "--no-children",
                                                 "-p", workload.pid) as top:
        top.wait_for(lambda table: re.search(r"first\n +main\n", table))
        workload.kill()
        top.finish()
    assert "[k]" not in top.log.read_text()
    assert [path.name for path in tmp_path.iterdir()] == ["tables.txt"]


def test_a_filter_that_matches_nothing_says_so(perfmill, build_program):
    assert "heavy" in perfmill("top", "-K", "-S", "haevy", build_program("split.c"), 50).stderr


def test_a_wait_that_goes_on_counts_in_each_window(perfmill, tmp_path):
    with watching(perfmill, tmp_path, "--wall", "-z", "sleep", FOREVER) as top:
        top.wait_for(lambda table: re.search(r"0\.000 s running, 0\.(0[1-9]|[1-9])", table))
        top.finish(signal.SIGTERM)


@pytest.mark.unsanitized
def test_memory_and_descriptors_stay_flat(perfmill, phases, tmp_path):
    def usage():
        with open(f"/proc/{top.process.pid}/status") as status:
            kibibytes = int(re.search(r"RssAnon:\s*(\d+)", status.read())[1])
        return kibibytes, len(os.listdir(f"/proc/{top.process.pid}/fd"))

    def least_in_next(count):
        goal, seen = len(top.tables()) + count, []
        wait_until(lambda: seen.append(usage()) or len(top.tables()) >= goal)
        return tuple(map(min, zip(*seen)))

    with watching(perfmill, tmp_path, "-z", "-K", "--no-inline", phases) as top:
        top.wait_for(lambda table: hottest(table) == "first")
        least_in_next(2)
        early, _, late = least_in_next(3), least_in_next(8), least_in_next(3)
        top.finish(signal.SIGINT)
    assert late[0] - early[0] < 6000 and late[1] - early[1] < 6


def test_a_table_is_as_wide_as_the_rows_that_it_shows(perfmill, phases, tmp_path):
    with watching(perfmill, tmp_path, "-z", "-E", 1, "-s", "sym", "--no-inline", phases) as top:
        top.wait_for(lambda table: hottest(table) == "first")
        top.finish(signal.SIGINT)
    table = next(table for table in top.tables() if hottest(table) == "first")
    assert re.search(r"^# [. ]* (\.+)$", table, re.M)[1] == "." * len("[.] first")


def test_a_window_lists_no_binary_that_ended_before_it(perfmill, build_program, phases, tmp_path):
    with watching(perfmill, tmp_path, "-z", "-K", "-o", "last.data", "sh", "-c",
                  f"{build_program('split.c')} 1; exec {phases}") as top:
        for _ in range(3):
            top.wait_for(lambda table: hottest(table) == "first")
        top.finish(signal.SIGINT)
    build_ids = synthetic.read(tmp_path / "last.data").sections[2]
    assert bytes(phases) in build_ids and bytes(build_program("split.c")) not in build_ids


@pytest.mark.parametrize("path, cause", [("absent/x", "No such file"), (".", "not a regular file")])
def test_a_file_that_cannot_be_saved_is_refused_at_once(perfmill, tmp_path, path, cause):
    result = perfmill("top", "-o", path, "touch", "ran", cwd=tmp_path, status=1)
    assert cause in result.stderr and not (tmp_path / "ran").exists()


def test_with_no_target_it_watches_the_whole_machine(perfmill, phases, tmp_path):
    require_root()
    with running([phases]) as workload, watching(perfmill, tmp_path, "--call-graph", "none",
                                                 "--comms", "phases", "-s", "tgid,symbol") as top:
        top.wait_for(lambda table: re.search(rf" {workload.pid}:phases +\[\.\] first", table))
        top.finish(signal.SIGINT)
    assert HEADING.match(top.log.read_text())[1] == "whole machine"
    top.log.unlink()


def test_an_ordinary_user_is_told_what_it_may_watch(perfmill, build_program):
    with unprivileged(perfmill, build_program("split.c")) as (user, folder):
        refused = user("top", cwd=folder, status=1)
        assert "`perfmill top -p PID`" in refused.stderr and not refused.stdout
        assert "heavy" in user("top", "./split", 100, cwd=folder).stdout


def test_a_reader_that_leaves_ends_it(perfmill, phases):
    with running(perfmill.command("top", "-d", "0.1", phases), stdout=subprocess.PIPE) as top:
        assert HEADING.match(top.stdout.readline())
        top.stdout.close()
        assert top.wait(60) == 0


@pytest.mark.parametrize("options, message", [
    (["-d", "0"], "--delay: `0` is not a time from 0.1"),
    (["-d", "nan"], "is not a time"),
    (["--window", "5M"], "is not a time"),
    (["-z", "--window", "3"], "give one of them"),
    (["-K", "-U"], "leaves nothing to show"),
    (["-s", "symbl"], "did you mean 'symbol'?"),
    (["--tui", "-E", "3"], "does not go with --tui"),
    (["-o", "-"], "give the name of a file"),
    (["--focus", "("], "--focus"),
])
def test_wrong_usage_is_refused_before_the_command_runs(perfmill, tmp_path, options, message):
    result = perfmill("top", *options, "touch", "ran", cwd=tmp_path, status=2)
    assert message in result.stderr and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("options, advice", [
    ([], " Next: perfmill report"),
    (["-o", "it's.data"], r" Next: perfmill report -i 'it'\''s.data'"),
    (["-o", "/dev/null"], ""),
])
def test_record_names_the_next_command(perfmill, build_program, tmp_path, options, advice):
    result = perfmill("record", "-g", "--all-user", *options, build_program("split.c"), 30,
                      cwd=tmp_path)
    assert result.stderr.endswith(f" lost ]{advice}\n")
