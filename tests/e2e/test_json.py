"""JSON Lines under a strict parser, and JSON against perf's."""

import json
import re
import time
from collections import Counter

import pytest

import stream_inputs
import synthetic
import tracing
import variants


@pytest.fixture(scope="module")
def sampled(perf_old, build_program, tmp_path_factory):
    return stream_inputs.sampled(perf_old, build_program, tmp_path_factory)


def parse(data):
    def unique(pairs):
        assert len(dict(pairs)) == len(pairs)
        return dict(pairs)

    return json.loads(data.decode("utf-8"), object_pairs_hook=unique, parse_constant=pytest.fail)


def converted(perfmill, path, to, *options):
    return perfmill("convert", "-i", path, "--to", to, *options, text=False).stdout


def rows(perfmill, path, *options):
    return list(map(parse, converted(perfmill, path, "jsonl", *options).splitlines()))


def test_schema(perfmill, tmp_path):
    data = variants.two_processes(samples=1)
    data.features[29] = synthetic.Encoder(data, False).pack("IIQQ", 1, 1, 10**18, 400)
    data.samples[0].chain += [5, synthetic.USER]
    assert converted(perfmill, data.write(tmp_path / "data"), "jsonl") == (
        b'{"time":1000,"wall_time":1000000000000000600,"host":"synthetic","event":"cpu-clock",'
        b'"pid":10,"tid":10,"comm":"parent","cpu":0,"period":1000,"ip":"0x400000",'
        b'"function":"[unknown]","binary":"/missing/parent",'
        b'"stack":["[unknown]","[unknown]","[unknown]"],'
        b'"stack_binaries":["/missing/parent","/missing/parent","[unknown]"],'
        b'"stack_end":"complete"}\n')


def test_what_was_not_recorded_is_left_out(perfmill, tmp_path):
    data = variants.two_processes(synthetic.Event(sample_type=synthetic.IP, flags=0), samples=1)
    data.features[3] = None
    row, = rows(perfmill, data.write(tmp_path / "data"))
    assert list(row) == "event comm period ip function binary stack stack_binaries".split()


def test_rows_are_perfs_samples(perfmill, perf_new, sampled):
    ours = rows(perfmill, sampled)
    theirs = perf_new("script", "-i", sampled, "-G", "--ns", "-F",
                      "comm,pid,tid,cpu,time,period,event,ip").stdout
    assert [line.split() for line in theirs.splitlines()] == [
        [row["comm"], f"{row['pid']}/{row['tid']}", f"[{row['cpu']:03}]",
         "%d.%09d:" % divmod(row["time"], 10**9), str(row["period"]), row["event"] + ":",
         row["ip"][2:]] for row in ours]
    assert all(0 < time.time_ns() - row["wall_time"] < 3600e9 for row in ours)
    assert any(row["function"] == "heavy" and row["stack"][:4] == ["spin", "heavy", "work", "main"]
               for row in ours)


@pytest.mark.parametrize("order", "<>")
def test_tracepoint_fields(perfmill, tmp_path, order):
    path = tracing.every_kind_recording(order).write(tmp_path / "data", big_endian=order == ">")
    assert rows(perfmill, path)[0]["fields"] == {
        "comm": "app", "delta": 6, "port": 80, "low": -2, "address": 0xFFFF0010,
        "reason": 0xFFFF0100, "pair": [3, 4], "path": "/a\\xff\nb", "label": "hi", "event": 1,
        "pid": 5, "list": [8, 9]}
    sample, = parse(converted(perfmill, path, "json"))["samples"]
    assert (sample["pid"], sample["field_pid"], sample["low"]) == (7, "5", "-2")
    assert (sample["address"], sample["label"]) == ("0xffff0010", "hi")


def test_repeated_field_names_are_kept_apart(perfmill, tmp_path):
    data = tracing.tracepoint_recording(([("int nr", 4)] * 3, '""'))
    data.sample(7, 0x1000, time=1, raw=tracing.raw_bytes(1, "3i", 1, 2, 3))
    assert rows(perfmill, data.write(tmp_path / "data"))[0]["fields"] == {
        "nr": 1, "nr_dupl_1": 2, "nr_dupl_2": 3}


def test_names_arrive_whole(perfmill, tmp_path):
    path = stream_inputs.hostile_names(tmp_path)
    name = stream_inputs.HOSTILE_NAME.replace("\udcff", "\\xff")
    row, = rows(perfmill, path)
    assert row["host"] == row["event"] == row["comm"] == row["binary"][1:] == name
    whole = parse(converted(perfmill, path, "json"))
    assert whole["headers"]["hostname"] == whole["samples"][0]["comm"] == name


def test_json_is_perfs(perfmill, perf_new, sampled, tmp_path):
    said = perfmill("data", "convert", "-i", sampled, "--to-json", tmp_path / "ours").stderr
    perf_new("data", "convert", "-i", sampled, "--to-json", tmp_path / "theirs")
    ours, theirs = ((tmp_path / name).read_text() for name in ("ours", "theirs"))
    # A few frames are named differently, as in `script`. All else is the same to the byte.
    names = re.compile(r',\n\t{5}"symbol": .*\n\t{5}"dso": .*')
    assert names.sub("", ours).splitlines() == names.sub("", theirs).splitlines()
    our_names, their_names = Counter(names.findall(ours)), Counter(names.findall(theirs))
    assert (our_names & their_names).total() > 0.97 * their_names.total()
    assert "which of the 2 events" in said and "into JSON data" in said


def test_json_tracepoints_are_perfs(perfmill, perf_new, corpus, tmp_path):
    path = corpus / "linuxtracepoints/perf.data"
    perf_new("data", "convert", "-i", path, "--to-json", tmp_path / "theirs")
    ours, theirs = (
        [{**sample, "callchain": None} for sample in json.loads(data)["samples"]
         if "prev_comm" in sample]
        for data in (converted(perfmill, path, "json"), (tmp_path / "theirs").read_bytes()))
    assert ours == theirs != []


def test_no_samples(perfmill, tmp_path):
    path = variants.two_processes().write(tmp_path / "data")
    assert parse(converted(perfmill, path, "json", "--tid", "99"))["samples"] == []
    assert converted(perfmill, path, "jsonl", "--tid", "99") == b""


@pytest.mark.threaded
def test_output_does_not_depend_on_jobs(perfmill, tmp_path):
    path = variants.two_processes(samples=15000, per_round=500).write(tmp_path / "data")
    for to in ("jsonl", "json"):
        one, many = (converted(perfmill, path, to, "--jobs", jobs) for jobs in (1, 4))
        assert one == many
    assert len(json.loads(many)["samples"]) == 15000
