"""What every benchmark needs: the data, timed runs, scoring, a cache, and the tables and plots in docs/."""

import bz2
import hashlib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
CORES = len(os.sched_getaffinity(0))
TIMED_OUT = 124  # the exit status of timeout
Figures = dict[str, float]
Command = Sequence[str | int | float | Path]


def digest(key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:16]


def timed(*command: str | int | float | Path, errors: Path | None = None) -> Figures:
    """One whole process. Exit status 1, for molecules that failed, shows in the scores."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    with open(errors or os.devnull, "w") as log:
        process = subprocess.Popen(words, stderr=log, stdout=subprocess.DEVNULL)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wall = time.perf_counter() - start
        main = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) == TIMED_OUT:
        raise TimeoutError(words)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"failed: {' '.join(words)}")
    return {"cpu": usage.ru_utime + usage.ru_stime, "wall": wall, "main thread": main}


def langmol(source: Path, output: Path, count: int, *options: str | int | float | Path) -> Command:
    return ["obabel", source, "-O", output, "--conformer", "langmol", "--nconf", count, *options]


def peer(name: str, source: Path, output: Path, count: int) -> Command:
    return [sys.executable, ROOT / "bench" / "peers.py", name, source, output, count]


def evaluate(reference: Path, generated: Path, *options: str | float | Path) -> Figures:
    command = ["langmol", "eval", "--json", reference, generated, *options]
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr)
    return dict(json.loads(done.stdout))


def records_by_title(sdf: Path) -> dict[str, list[str]]:
    ensembles: dict[str, list[str]] = {}
    for record in sdf.read_text().split("$$$$\n")[:-1]:
        ensembles.setdefault(record.partition("\n")[0], []).append(record + "$$$$\n")
    return ensembles


@dataclass
class Bench:
    data: Path
    cache: Path
    scratch: Path
    docs: Path
    most: int | None  # molecules per set, for a trial of the scripts

    def cached(self, key: object, measure: Callable[[], Any]) -> Any:
        """For what does not depend on the shipped model."""
        path = self.cache / f"{digest(key)}.json"
        if not path.exists():
            print("measuring", key, file=sys.stderr)
            path.write_text(json.dumps({"key": repr(key), "value": measure()}))
        return json.loads(path.read_text())["value"]

    def peer_cost(self, name: str, source: Path, output: Path, count: int, seconds: int = 0) -> Figures:
        """Less the time that the peer takes to start, which a small sample would overstate."""
        trivial = peer(name, self.smiles(["CC ethane\n"]), self.scratch / "start.sdf", count)
        start, whole = timed(*trivial), timed("timeout", seconds, *peer(name, source, output, count))
        return {key: whole[key] - start[key] for key in ("cpu", "wall")}

    def lines(self, name: str, first: int | None = None) -> list[str]:
        return (self.data / f"{name}.smi").read_text().splitlines(keepends=True)[:first][: self.most]

    def smiles(self, lines: Iterable[str]) -> Path:
        """A file that is named after what it holds, so that the name can be a key."""
        text = "".join(lines)
        path = self.scratch / f"{digest(text)}.smi"
        if not path.exists():
            path.write_text(text)
        return path

    def unpacked(self, name: str) -> Path:
        path = self.cache / f"{name}.sdf"
        if not path.exists():
            path.write_bytes(bz2.decompress((self.data / f"{name}.sdf.bz2").read_bytes()))
        return path

    def references(self, name: str, lines: list[str] | None = None) -> Path:
        lines = lines or self.lines(name)
        ensembles, path = records_by_title(self.unpacked(name)), self.scratch / f"{digest(lines)}.sdf"
        path.write_text("".join(record for line in lines for record in ensembles[line.split()[1]]))
        return path

    def twice_as_many(
        self, name: str, lines: list[str], output: Path, command: Callable[[Path, Path, int], Command]
    ) -> Path:
        """The GEOM protocol: 2K conformers for K references, so one process for each molecule."""
        ensembles = records_by_title(self.unpacked(name))

        def build(line: str) -> str:
            source = self.smiles([line])
            part = source.with_suffix(".sdf")
            part.write_text("")
            timed(*command(source, part, 2 * len(ensembles[line.split()[1]])))
            return part.read_text()

        with ThreadPoolExecutor(CORES) as pool:
            output.write_text("".join(pool.map(build, lines)))
        return output

    def gas(self, name: str, *options: str | float | Path) -> Path:
        """langmol's conformers for a GEOM set, made once per run."""
        output = self.scratch / f"{digest((name, options))}.sdf"
        if not output.exists():
            settings = ("--style", "gas", "--prune", 0, *options)
            self.twice_as_many(name, self.lines(name), output, lambda *files: langmol(*files, *settings))
        return output

    def etkdg(self, name: str) -> Path:
        """RDKit's conformers for a GEOM set, made once."""
        output = self.cache / f"etkdg-{name}-{len(self.lines(name))}.sdf"
        if not output.exists():
            self.twice_as_many(name, self.lines(name), output, partial(peer, "ETKDGv3"))
        return output

    def refined(self, source: Path, *options: str | int | Path) -> Path:
        output = self.scratch / f"{digest((source, options))}.sdf"
        if not output.exists():
            timed("obabel", source, "-O", output, "--refine", *options)
        return output

    def show(self, name: str, text: str) -> None:
        """Replaces what stands between <!-- name --> and <!-- end --> in the docs."""
        print(f"\n{name}\n{text}", flush=True)
        marked = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
        for page in self.docs.glob("*.md"):
            if marked.search(old := page.read_text()):
                page.write_text(marked.sub(lambda _: f"\n{text}\n\n", old, count=1))

    def table(self, name: str, heads: str, rows: Iterable[Sequence[object]]) -> None:
        lines = [f"| {' | '.join(str(cell) for cell in row)} |" for row in rows]
        self.show(name, "\n".join([f"| {heads} |", "|---" * len(heads.split("|")) + "|", *lines]))

    def save(self, name: str, figure: Any) -> None:
        figure.savefig(self.docs / f"{name}.png", dpi=110, metadata={"Software": None})


def panels(count: int) -> tuple[Any, list[Any]]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.2 * count + 1.6, 3.8), layout="constrained")
    axes = list(figure.subplots(1, count, squeeze=False)[0])
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, axes


def rounded(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,g}"


def coverage_cells(score: Figures) -> list[str]:
    """Mean / median."""
    return [
        f"{score[key]:.{digits}f} / {score[f'{key}_median']:.{digits}f}"
        for key, digits in (("cov_r", 1), ("amr_r", 3), ("cov_p", 1), ("amr_p", 3))
    ]
