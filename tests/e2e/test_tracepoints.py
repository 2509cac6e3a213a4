"""Tracepoint fields in `script`: real ones, and formats and samples that lie."""

import re

import pytest

import stream_inputs
import tracing
from tracing import located, raw_bytes

FIELDS = [("int zero", 4), ("unsigned int huge", 4), ("u8 data[4]", 4),
          ("__data_loc char[] text", 4)]
RAW = raw_bytes(1, "iI4sI3s", 0, 0xFFFFFFFF, b"\1\2\3\4", located(24, 3), b"hi")
PLAIN = "zero=0 huge=4294967295 data=ARRAY[01, 02, 03, 04] text=hi"


def printed(perfmill, path, *options):
    return perfmill("script", "-i", path, "-F", "trace", *options).stdout.splitlines()


def numbers(array):
    """Of "8 9" or "{0x8,0x9}", as versions of libtraceevent differ."""
    return [int(word, 0) for word in re.findall(r"\w+", array)]


def test_kernel_tracepoints_read_as_in_perf(perfmill, perf_old, perf_new, tmp_path_factory):
    path = stream_inputs.traced(perf_old, tmp_path_factory)
    ours, theirs = (program("script", "-i", path).stdout for program in (perfmill, perf_new))
    assert ours.splitlines() == theirs.splitlines()
    assert "prev_comm=sleep" in ours and "function=hrtimer_wakeup" in ours


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("pipe", [False, True])
def test_every_kind_of_field(perfmill, tmp_path, order, pipe):
    path = tracing.every_kind_recording(order).write(tmp_path / "perf.data", pipe=pipe,
                                                     big_endian=order == ">")
    line, = printed(perfmill, path)
    reason, array = re.fullmatch(
        r"app 3 port=0x50 (\w+) \[3 4\] /a\\xff\\x0ab hi A\|C yes (.*)", line).groups()
    # libtraceevent reads these two in its own byte order.
    assert order == ">" or (reason, numbers(array)) == ("Start", [8, 9])


def print_each(perfmill, tmp_path, print_formats):
    data = tracing.tracepoint_recording(*((FIELDS, text) for text in print_formats))
    for index in range(len(print_formats)):
        data.sample(7, 0x1000, event=index, time=index + 1, raw=RAW)
    result = perfmill("script", "-i", data.write(tmp_path / "perf.data"), "-F", "trace")
    assert result.stderr == ""
    return result.stdout.splitlines()


def test_unsafe_formats_give_plain_fields(perfmill, tmp_path):
    formats = [
        '"%*.*d", 1, 2, 3', '"%d", sizeof(struct x)', '"%s", __get_str(zero)', '"%d", 1[2]',
        '"%d", REC->absent', '"%s", __print_flags(REC->absent, "|", { 1, "A" })', '"%d %d", 1',
        '"%n", 1', '"%ls", "a"', '"%999999999d", 1', '"%p", __get_dynamic_array(text)',
        '"%s", __print_hex(1, 2)', '"%d", unknown(1)', '"%d", ' + "(" * 9000 + "1" + ")" * 9000,
        '"%d", ' + "REC->zero+" * 9000 + "1",
        '"%d", ' + "1/(" * 40 + "REC->huge" + ")" * 40, '"open', '"%d", REC->', ""]
    assert print_each(perfmill, tmp_path, formats) == [PLAIN] * len(formats)


def test_expressions_mean_what_they_do_in_c(perfmill, tmp_path):
    cases = {
        '"%d %d %d", 1 / REC->zero, 1 % 0, 1 / (u8)256': "0 0 0",
        '"%u", REC->huge / (1 << 28) * 2 - 10 - 1': "19",
        '"%x", REC->huge & (1 | 6) ^ REC->data[2]': "4",
        '"%d %d %d", !REC->zero, -REC->data[1], (unsigned char)~REC->zero': "1 -2 255",
        '"%d %d", sizeof(unsigned int), sizeof(REC->data) + sizeof(long)': "4 12",
        '"%c%c %d", REC->zero ? \'a\' : \'b\', REC->data[0] + 64, 7': "bA 7",
        '"%s", REC->zero > 0 ? "a" : REC->zero < 0 || REC->huge != 1 ? "b" "c" : "d"': "bc",
        '"%s", __print_symbolic(REC->data[3], { 1, "a" }, { (gfp_t)2 * 2, "b" }, { -1, 0 })': "b",
        '"100%% %.*s %pI4\\n", REC->data[0], __get_str(text), REC->data': "100% h 1.2.3.4",
    }
    assert print_each(perfmill, tmp_path, list(cases)) == list(cases.values())


def test_lengths_from_a_sample_read_only_the_sample(perfmill, tmp_path):
    hexadecimal, array, indexed, padded, whole = print_each(perfmill, tmp_path, [
        '"%s", __print_hex_str(REC->data, REC->huge)',
        '"%s", __print_array(REC->data, REC->huge, 8)', '"%d", REC->data[REC->huge]',
        '"%*s", REC->huge, "a"', '"%s", __print_dynamic_array(text, 1)'])
    assert numbers(whole) == list(b"hi\0")
    assert hexadecimal.rstrip("0") == RAW[16:-1].hex() and len(hexadecimal) == 2 * 8191
    assert numbers(array)[2:] == [0] * 8189
    assert indexed == "0" and padded == "a".rjust(8191)


def test_a_sample_that_lacks_its_fields(perfmill, tmp_path):
    data = tracing.tracepoint_recording((FIELDS, '"%s", __get_str(text)'))
    data.sample(7, 0x1000, time=1, raw=RAW[:12])
    data.sample(7, 0x1000, time=2, raw=RAW[:22] + b"\xff\xff")
    data.sample(7, 0x1000, time=3, raw=RAW)
    assert printed(perfmill, data.write(tmp_path / "perf.data")) == [
        "zero=0 huge=[missing] data=[missing] text=[missing]", PLAIN[:-2] + "[missing]", "hi"]


@pytest.mark.parametrize("change, cause", [
    (lambda data: None, "is missing"), (lambda data: data[:400], "is damaged"),
    (lambda data: data.replace(b"offset:8;", b"offset:x;"), "has no readable format"),
    (lambda data: data.replace(b"\tsize:8;\tsigned:0", b"size:8000;signed:"),
     "has no readable format")])
def test_samples_are_printed_without_their_format(perfmill, tmp_path, change, cause):
    data = tracing.every_kind_recording()
    data.features[1] = change(data.features[1])
    result = perfmill("script", "-i", data.write(tmp_path / "perf.data"))
    assert result.stdout.endswith("test:probe1: \n")
    assert f"the fields of test:probe1 are left out: the tracing data {cause}" in result.stderr


@pytest.mark.threaded
def test_workers_print_side_by_side(perfmill, tmp_path):
    data = tracing.tracepoint_recording(*[(FIELDS[:1], f'"{n}:%d", REC->zero') for n in range(50)])
    for n in range(20000):
        data.sample(7, 0x1000, event=n % 50, time=n + 1, raw=raw_bytes(1, "i", n))
        if n % 500 == 0:
            data.round()
    assert printed(perfmill, data.write(tmp_path / "perf.data"), "--jobs", 4) == [
        f"{n % 50}:{n}" for n in range(20000)]
