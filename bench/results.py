"""The figures, their targets, and how they are shown."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass

from bench.measure import Usage

RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Target:
    text: str
    holds: bool


def target(value: float, relation: str, limit: float, unit: str = "") -> Target:
    return Target(f"{relation} {limit:g}{unit}", RELATIONS[relation](value, limit))


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    beside: str = ""
    result: str = ""
    targets: tuple[Target, ...] = ()

    @property
    def verdict(self) -> str:
        if not self.targets:
            return ""
        return "met" if all(each.holds for each in self.targets) else "MISSED"

    def cells(self) -> list[str]:
        return [self.work, self.ours, self.beside, self.result,
                ", ".join(each.text for each in self.targets), self.verdict]


def race(work: str, ours: Usage, peer: str, theirs: Usage, factor: float,
         megabytes: float | None = None) -> Row:
    """perfmill must be `factor` times as fast as the peer, and stay under `megabytes`."""
    ratio = theirs.seconds / ours.seconds
    targets = [target(ratio, "at least", factor, "x")]
    if megabytes:
        targets.append(target(ours.megabytes, "under", megabytes, " MB"))
    return Row(work, str(ours), f"{peer}: {theirs}", f"{ratio:.2f}x as fast", tuple(targets))


def as_text(row: Row) -> str:
    work, ours, beside, result, targets, verdict = row.cells()
    figures = "; ".join(filter(None, [ours, beside, result]))
    return f"{verdict:7} {work.replace('`', '')}\n{'':10}{figures}" + (
        f" (target: {targets})" if targets else "")


def as_markdown(rows: Iterable[Row]) -> str:
    headings = ["Work", "perfmill", "Beside", "Result", "Target", "Verdict"]
    lines = [headings, ["---"] * len(headings), *(row.cells() for row in rows)]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n"
                   for line in lines)
