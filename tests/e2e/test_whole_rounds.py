"""Workers of a stream take the rounds of a long indexed file whole, and sort them by themselves.

Without its index the same file is sorted by the feeder, which gives the text that it must have.
"""

import ctypes
import os
import random
import struct
from ctypes import c_size_t
from itertools import groupby

import pytest

import synthetic
from synthetic import COMPRESSED, ROUND, SAMPLE

ROUNDS, SAMPLES, ROUND_TIME = 64, 400, 1000
PID, CODE, STRAY = 10, 0x400000, 0x550000000000
METADATA_CHUNK, SAMPLE_CHUNK = 1, 2


def frame_of(plain):
    zstd, room = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(1 << 16)
    size = zstd.ZSTD_compress(room, c_size_t(len(room)), plain, c_size_t(len(plain)), 1)
    return room.raw[:size]


def checksum_of(data):
    xxh64 = ctypes.CDLL("libxxhash.so.0").XXH64
    xxh64.restype = ctypes.c_uint64
    return xxh64(data, c_size_t(len(data)), ctypes.c_uint64(0))


def laid_out(recording):
    """The file, its index, and where its sample chunks lie. Each CPU's samples are one."""
    encoder, data, chunks = synthetic.Encoder(recording, False), b"", []
    for (kind, cpu), records in groupby(recording.records, lambda record: (
            record.type if record.type in (SAMPLE, ROUND) else None, record.cpu)):
        records = list(records)
        plain = b"".join(map(encoder.record, records))
        stored = plain if kind == ROUND else encoder.wrap(COMPRESSED, frame_of(plain))
        times = [record.time for record in records]
        if kind != ROUND:
            chunks.append((len(data), len(stored), len(plain), min(times), max(times), 1 << cpu,
                           *((len(records), SAMPLE_CHUNK) if kind else (0, METADATA_CHUNK))))
        data += stored
    contents = encoder.file(data, encoder.features(COMPRESSED), True)
    start, = struct.unpack_from("Q", contents, 40)
    index = b"".join(struct.pack("QIIQQQII", start + at, *rest) for at, *rest in chunks)
    index += struct.pack("QQQII", start, len(data), len(chunks), 48, 1)
    return (contents, index + struct.pack("Q", checksum_of(index)) + b"ppmindex",
            [start + chunk[0] for chunk in chunks if chunk[-1] == SAMPLE_CHUNK])


def story(overlap=0):
    """Most of its rounds touch in time, some have only one time, and the last has no marker."""
    data, chance, end = synthetic.Recording(), random.Random(1), ROUND_TIME
    for number in range(ROUNDS):
        start = end + (number % 3 == 0)
        end = start + (0 if number % 7 == 5 else ROUND_TIME)
        data.comm(PID, f"name{number}", time=chance.randint(start, end), cpu=0)
        data.mmap(PID, CODE, 0x1000, f"/absent{number}", time=chance.randint(start, end), cpu=0)
        for cpu in range(2):
            times = sorted(chance.randint(start, end) for _ in range(SAMPLES // 2 - 2))
            for time in [start - overlap * (number == 38), *times, end]:
                ip = CODE + chance.randrange(0x1000)
                data.sample(PID, ip, time=time, cpu=cpu, chain=[
                    synthetic.USER, ip, *(STRAY + 8 * n for n in range(chance.randrange(20)))])
        data.round()
    data.records.pop()
    return data


def outputs(perfmill, folder, contents, index, command, jobs):
    """Without the index, and with it."""
    path = folder / "perf.data"
    for trailer in b"", index:
        path.write_bytes(contents + trailer)
        os.utime(path, (0, 1_600_000_000))  # JSON gives it as the time of the recording.
        yield perfmill(*command.split(), "-i", path, "--jobs", jobs)


@pytest.fixture(scope="module")
def ordered():
    return laid_out(story())


@pytest.mark.threaded
@pytest.mark.parametrize("jobs", [1, 2, 5])
@pytest.mark.parametrize("command", [
    "script --ns", "script --ns -C 1", "script --ns --time 0.0000154,0.0000455",
    "script --ns --show-task-events", "script --deltatime --ns", "convert --to json -o -",
])
def test_the_text_is_that_of_the_file_without_its_index(command, jobs, perfmill, ordered, tmp_path):
    plain, indexed = outputs(perfmill, tmp_path, *ordered[:2], command, jobs)
    assert plain.stdout.count("name") > ROUNDS * SAMPLES / 3
    assert plain.stdout.splitlines() == indexed.stdout.splitlines()


def test_a_sample_that_belongs_in_the_round_before(perfmill, tmp_path):
    contents, index, _ = laid_out(story(overlap=ROUND_TIME // 2))
    plain, indexed = outputs(perfmill, tmp_path, contents, index, "script --ns -F time", 2)
    times = indexed.stdout.split()
    assert len(times) == ROUNDS * SAMPLES and times == plain.stdout.split()


@pytest.mark.threaded
def test_damage_costs_the_same_whoever_reads_it(perfmill, ordered, tmp_path):
    contents, index, chunks = ordered
    contents = bytearray(contents)
    for chunk in 70, 101:
        contents[chunks[chunk] + 8] ^= 0xFF
    path = tmp_path / "perf.data"
    path.write_bytes(contents + index)
    whole, by_the_feeder = (
        perfmill("script", "--ns", "-F", "time", "-i", path, "--jobs", jobs, status=3)
        for jobs in (2, ROUNDS))
    assert len(whole.stdout.split()) == (ROUNDS - 1) * SAMPLES
    assert (whole.stdout, whole.stderr) == (by_the_feeder.stdout, by_the_feeder.stderr)
