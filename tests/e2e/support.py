"""Running programs and finding what the tests need."""

import csv
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PERFMILL = Path(os.environ.get("PERFMILL", ROOT / "build" / "perfmill")).resolve()
BUILD = PERFMILL.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
PEERS = Path(os.environ.get("PERFMILL_PEERS", CACHE / "perfmill-peers" / "bin"))
CORPUS = Path(os.environ.get("PERFMILL_CORPUS", ROOT.parent / "shared" / "corpus"))


def absent(what):
    """Skips the test, or fails it in CI, where everything must be there."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is absent")
    pytest.skip(f"{what} is absent")


def require_program(name):
    return shutil.which(name) or absent(name)


def corpus_directory():
    if not (CORPUS / "MANIFEST.tsv").exists():
        absent(f"the corpus (PERFMILL_CORPUS={CORPUS})")
    return CORPUS


def corpus_manifest():
    """The manifest's rows, for parametrizing. Without a corpus, one row whose test then skips."""
    if not (CORPUS / "MANIFEST.tsv").exists():
        return [{"file": "absent", "samples": "0", "traits": ""}]
    with open(CORPUS / "MANIFEST.tsv", newline="") as manifest:
        return list(csv.DictReader(manifest, delimiter="\t"))


class Program:
    """Runs a program. `status=None` accepts any exit status; `text=False` gives bytes."""

    def __init__(self, path):
        self.path = str(path)

    def command(self, *arguments):
        return [self.path, *map(os.fspath, (str(a) if isinstance(a, int) else a
                                            for a in arguments))]

    def __call__(self, *arguments, status=0, text=True, timeout=120, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("stdout", subprocess.PIPE)
        if text:
            options.update(encoding="utf-8", errors="surrogateescape")
        result = subprocess.run(self.command(*arguments), stderr=subprocess.PIPE, timeout=timeout,
                                **options)
        assert status is None or result.returncode == status, (result.args, result.stderr)
        return result
