"""Writes docs/benchmarks.md and its chart."""

import textwrap
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from statistics import median

from .chart import Bar, chart
from .job import Family, Job
from .jobs import FAMILIES, JOBS
from .measure import Result

LONG_SECONDS, LEAST_RATIO, LEAST_SPEEDUP = 0.5, 2.0, 1.7
METHOD = Path(__file__).with_name("method.md").read_text("utf-8").strip()


def _rounded(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):,g}"


def duration(seconds: float) -> str:
    return f"{_rounded(1000 * seconds, 3)} ms" if seconds < 1 else f"{_rounded(seconds, 3)} s"


def _cost(seconds: float | None, memory: int | None) -> str:
    size = "" if memory is None else f", {_rounded(max(memory / 1e6, 1), 2)} MB"
    return "" if seconds is None else duration(seconds) + size


def ratio(result: Result) -> str:
    return f"{'~' * bool(result.peer_part)}{_rounded(result.ratio, 2)}×" if result.ratio else ""


def _score(job: Job, score: float | None) -> str:
    if score is None:
        return ""
    return f"{score:.2%}" if job.score == "accuracy" else f"{job.score} {score:.3f}"


def _cells(job: Job, result: Result) -> dict[str, str]:
    peer = _cost(result.peer_seconds, result.peer_memory)
    peer = f"~{peer} (from {result.peer_part})" if result.peer_part else peer
    cells = {
        "job": job.name + " †" * job.slow,
        "data": job.data.name + (f" ({result.items:,})" if (result.items or 0) > 1 else ""),
        "xifold": _cost(result.seconds, result.memory) or "not run",
        "peer": f"{job.peer.name}: {peer or 'not run'}" if job.peer else "none",
    }
    if job.score:
        cells |= {"score": _score(job, result.score), "peer's": _score(job, result.peer_score)}
    else:
        gap = "" if result.difference is None else f"{result.difference:.0e}"
        cells |= {"ratio": ratio(result), "differ by": "0" if result.difference == 0 else gap}
    call = f"`model = {job.setup}`, then `{job.call}`" if job.setup else f"`{job.call}`"
    return cells | {"2 threads": f"{result.speedup:.2f}×" if result.speedup else "", "call": call}


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 120, subsequent_indent=indent, break_on_hyphens=False)


def _section(family: Family, results: dict[str, Result]) -> list[str]:
    rows = [_cells(job, results.get(job.name, Result(""))) for job in family.jobs]
    table = [_row(rows[0]), "|" + "---|" * len(rows[0]), *(_row(it.values()) for it in rows)]
    return [f"## {family.title}", _wrapped(family.method), "\n".join(table)]


def _summary(results: dict[str, Result]) -> list[str]:
    ratios = {job.name: results[job.name] for job in JOBS if job.name in results and not job.score}
    found = [it.ratio for it in ratios.values() if it.ratio]
    long = {name: it for name, it in results.items() if (it.seconds or 0) >= LONG_SECONDS}
    lists = {
        f"Under {LEAST_RATIO:g}× the peer": [
            f"{name} ({ratio(it)})"
            for name, it in ratios.items()
            if 0 < (it.ratio or 0) < LEAST_RATIO
        ],
        f"Under {LEAST_SPEEDUP}× on two threads, of the {len(long)} jobs over {LONG_SECONDS} s": [
            f"{name} ({it.speedup:.2f}×)"
            for name, it in long.items()
            if (it.speedup or 0) < LEAST_SPEEDUP
        ],
    }
    lines = (
        [f"{len(found)} jobs have a peer. The median ratio is {median(found):.0f}×."]
        if found
        else []
    )
    lines += [f"{title}: {', '.join(names) or 'none'}." for title, names in lists.items()]
    for job in JOBS:
        result = results.get(job.name, Result("", missing=["it has not been run"]))
        lines += [f"**{job.name}**: {reason}." for reason in result.faults + result.missing]
    return ["\n".join(_wrapped(f"- {line}", "  ") for line in lines)]


def _settings(results: dict[str, Result]) -> list[str]:
    paragraphs: list[str] = []
    for setting, _ in Counter(it.setting for it in results.values()).most_common():
        names = ", ".join(name for name, it in results.items() if it.setting == setting)
        paragraphs.append(
            f"But {names} ran on {setting}." if paragraphs else f"Measured on {setting}."
        )
    return [_wrapped(it) for it in paragraphs]


def _bars(family: Family, results: dict[str, Result]) -> list[Bar]:
    return [
        Bar(job.name, it.ratio, f"{ratio(it)} {job.peer.name}", bool(it.peer_part))
        for job in family.jobs
        if job.peer and not job.score and (it := results.get(job.name)) and it.ratio
    ]


def write(docs: Path, results: dict[str, Result]) -> None:
    blocks = [
        "# Benchmarks",
        "<!-- `cargo xtask bench` writes this page, from benches/harness. -->",
        "xifold beside its peers, timed in the same run and with their values compared.",
        *_settings(results),
        *_summary(results),
        "![Each peer's time over xifold's, as in the tables below](benchmarks/ratios.svg)",
        METHOD,
        *(block for family in FAMILIES for block in _section(family, results)),
    ]
    groups = {family.title: bars for family in FAMILIES if (bars := _bars(family, results))}
    (docs / "benchmarks/ratios.svg").write_text(chart(groups), "utf-8")
    (docs / "benchmarks.md").write_text("\n\n".join(blocks) + "\n", "utf-8")
