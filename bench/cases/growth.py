"""A recording ten times the size of the reference."""

from collections.abc import Callable, Iterator
from pathlib import Path

from bench.measure import Usage, measure, output_of
from bench.results import Row, target
from bench.setting import FLAT_REPORT, PERFMILL, Setting, count_samples


def growth(setting: Setting) -> Iterator[Row]:
    works: dict[str, Callable[[Path], Usage]] = {
        "flat report": lambda path: measure([PERFMILL, *FLAT_REPORT, "-i", path]),
        "`script --no-inline`": lambda path: measure(
            [PERFMILL, "script", "--no-inline", "-i", path]),
        "CTF with `--all`": lambda path: setting.measure_output(
            [PERFMILL, "convert", "--to", "ctf", "--all", "-i", path, "-o", setting.output]),
    }
    small, large = setting.recording("fp.data"), setting.recording("fp-tenfold.data")
    more_samples = count_samples(large) / count_samples(small)
    for work, run in works.items():
        reference = run(small)
        run(large)  # A virtual machine's first use of gigabytes of page cache is many times slower.
        tenfold = run(large)
        ratio = tenfold.seconds / reference.seconds / more_samples
        yield Row(f"{more_samples:.1f} times the samples: {work}", str(tenfold),
                  f"fp.data: {reference}", f"{ratio:.2f}x the time per sample",
                  (target(ratio, "at most", 1.3, "x"),
                   target(tenfold.megabytes, "under", 300, " MB")))


def time_slice(setting: Setting) -> Iterator[Row]:
    indexed = setting.scratch / "indexed.data"
    output_of([PERFMILL, "convert", "--to", "perf", "-i", setting.recording("fp-tenfold.data"),
               "-o", indexed])
    report = [str(PERFMILL), *FLAT_REPORT, "-i", str(indexed)]
    whole, part = measure(report), measure([*report, "--time", "50%-51%"])
    indexed.unlink()
    share = 100 * part.seconds / whole.seconds
    yield Row("Flat report of a 1% `--time` slice, fp-tenfold.data indexed", str(part),
              f"the whole: {whole}", f"{share:.1f}% of the time",
              (target(share, "under", 10, "%"),))
