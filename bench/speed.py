"""Throughput on screening compounds: beside the peers, and through each interface and format."""

import re
import shutil
import statistics
import subprocess
from functools import partial
from pathlib import Path

from harness import Bench, Command, langmol, rounded, timed
from short_runs import pack

LIBRARY = "library"
SYSTEM_PYTHON = "/usr/bin/python3"  # the one that has Open Babel's bindings
PYTHON_CALLS = """
import sys
from openbabel import openbabel, pybel
op = openbabel.OBOp.FindType("langmol")
for molecule in pybel.readfile("smi", sys.argv[1]):
    op.Do(molecule.OBMol, "nconf=" + sys.argv[2])
"""


def beside_peers(bench: Bench) -> None:
    rows, output = [], bench.scratch / "out.sdf"
    for count, first in ((50, 60), (1, 200)):
        lines = bench.lines(LIBRARY, first)
        own = 5 * len(lines) / timed(*langmol(bench.smiles(5 * lines), output, count, "--threads", 1))["cpu"]
        rows.append([count, len(lines), rounded(own)])
        for program in ("CONFORGE", "ETKDGv3"):
            source = bench.smiles(lines)
            key = ("speed", program, count, source.name)
            rate = (
                len(lines)
                / bench.cached(key, partial(bench.peer_cost, program, source, output, count))["cpu"]
            )
            rows[-1].append(f"{rounded(rate)} (langmol is {rounded(own / rate)} times as fast)")
    bench.table("beside peers", "Conformers | Molecules | langmol | CONFORGE | ETKDGv3", rows)


def engine_rate(molecules: Path, count: int) -> float:
    """The program is built with the tests."""
    program = Path(shutil.which("langmol") or "").resolve().parents[1] / "lib" / "engine_speed"
    command = [program, molecules, 2, "nconf", count, "threads", 1, "device", "cpu"]
    text = subprocess.check_output([str(word) for word in command], text=True)
    return 1000 / float(re.findall(r"([\d.]+) ms", text)[0])


def routes(bench: Bench) -> None:
    lines = bench.lines(LIBRARY, 100)
    built, packed = bench.scratch / "built.sdf", bench.scratch / "built.pack"
    timed(*langmol(bench.smiles(lines), built, 1))
    timed("langmol", "pack", built, "-o", packed)
    rows: dict[str, list[str]] = {}
    for count, repeats in ((1, 8), (50, 2), (250, 1)):
        source, molecules = bench.smiles(repeats * lines), repeats * len(lines)
        for suffix in ("sdf", "mol2", "sdf.gz"):
            cost = timed(*langmol(source, bench.scratch / f"out.{suffix}", count, "--threads", 2))
            rate, main = rounded(molecules / cost["cpu"]), 1000 * cost["main thread"] / molecules
            rows.setdefault(f"obabel, to .{suffix}", []).append(f"{rate} ({main:.2f} ms)")
        rate = rounded(molecules / timed(SYSTEM_PYTHON, "-c", PYTHON_CALLS, source, count)["cpu"])
        rows.setdefault("Python, `OBOp.Do`, not written", []).append(rate)
        rows.setdefault("C, `langmol_queue`, not read or written", []).append(
            rounded(engine_rate(packed, count))
        )
    bench.table("routes", "Route | 1 conformer | 50 | 250", ([name, *cells] for name, cells in rows.items()))


def peak_megabytes(bench: Bench, command: Command) -> tuple[dict[str, float], float]:
    """By GNU time, since a process that Python starts inherits its peak."""
    log = bench.scratch / "peak.txt"
    return timed("time", "-f", "%M", "-o", log, *command), int(log.read_text().split()[-1]) / 1024


def jobs(bench: Bench) -> None:
    lines = bench.lines(LIBRARY, 400)
    source, output, other = bench.smiles(lines), bench.scratch / "out.sdf", bench.scratch / "other.sdf"
    few = bench.lines(LIBRARY, 100)
    peptide = bench.smiles(["N" + "[C@@H](C)C(=O)N" * 194 + "[C@@H](C)C(=O)O peptide\n"])
    training = ("--steps", 20, "--threads", 1, "-o", bench.scratch / "trained")
    examples, valid = pack(bench, "geom-drugs-train", "gas"), pack(bench, "geom-drugs-valid", "gas")
    commands: dict[str, Command] = {
        f"{len(lines)} molecules, 50 conformers, one thread": langmol(source, output, 50, "--threads", 1),
        "The same, two threads": langmol(source, output, 50, "--threads", 2),
        "`--refine` on that output": ["obabel", output, "-O", other, "--refine"],
        "`langmol eval` of the one against the other": ["langmol", "eval", output, other],
        f"{len(few)} molecules, 50 conformers, `--style gas`": langmol(
            bench.smiles(few), other, 50, "--style", "gas"
        ),
        "A peptide of 1,953 atoms, 50 conformers": langmol(peptide, other, 50),
        "20 training steps on one thread, with 11 validations": [
            "langmol",
            "train",
            examples,
            "--valid",
            valid,
            *training,
        ],
    }
    rows = []
    for name, command in commands.items():
        cost, megabytes = peak_megabytes(bench, command)
        rows.append([name, rounded(cost["cpu"]), rounded(cost["wall"]), f"{megabytes:.0f}"])
    bench.table("jobs", "Job | CPU s | Wall s | Peak MB", rows)


def starting(bench: Bench) -> None:
    aspirin = ["obabel", "-:CC(=O)Oc1ccccc1C(=O)O", "-osdf"]
    commands = {
        "Without the plugin, no coordinates": ["env", "-u", "BABEL_LIBDIR", *aspirin],
        "With the plugin loaded but not used": ["env", *aspirin],
        "10 conformers": ["env", *aspirin, "--conformer", "langmol"],
    }
    rounds = [[timed(*command)["cpu"] for command in commands.values()] for _ in range(40)]
    medians = [f"{1000 * statistics.median(times):.1f}" for times in zip(*rounds, strict=True)]
    bench.table("starting", "Aspirin to SDF | CPU ms", zip(commands, medians, strict=True))


def run(bench: Bench) -> None:
    for part in (beside_peers, routes, jobs, starting):
        part(bench)
