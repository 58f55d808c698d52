"""Accuracy beside speed: the best RMSD to a bound pose, and the CPU time that it took."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness import CORES, Bench, Figures, evaluate, langmol, panels, rounded, timed
from rdkit import Chem

PLATINUM, MACROCYCLES = "platinum-test", "pdb-macrocycles-test"
COUNTS = (1, 50, 250)
PEERS: dict[str, tuple[int, ...]] = {
    "CONFORGE": COUNTS,
    "CONFORGE best": (50, 250),
    "ETKDGv3": (1, 50),
    "obabel --gen3d": (1,),
    "obabel --confab": (250,),
}
QUICKER_PEERS = {"CONFORGE": (1, 50), "ETKDGv3": (1, 50), "obabel --gen3d": (1,)}
PATIENCE = 30  # seconds per molecule, after which a peer is stopped
LEAST_MOLECULES = 100  # langmol's sample is repeated to this many, so that its start hardly counts


def atoms(line: str) -> int:
    return int(Chem.AddHs(Chem.MolFromSmiles(line.split()[0])).GetNumAtoms())


def samples(bench: Bench) -> dict[str, tuple[str, list[str]]]:
    platinum = (bench.data / f"{PLATINUM}.smi").read_text().splitlines(keepends=True)
    sizes = [(atoms(line), line) for line in platinum]
    return {
        "Drug-like": (PLATINUM, bench.lines(PLATINUM, 60)),
        "Fragments": (PLATINUM, [line for size, line in sizes if size <= 25][:20][: bench.most]),
        "Macrocycles": (MACROCYCLES, bench.lines(MACROCYCLES, 4)),
        "About 100 atoms": (PLATINUM, [line for size, line in sizes if 90 <= size <= 110][:4][: bench.most]),
    }


def measure_peer(bench: Bench, name: str, lines: list[str], program: str, count: int) -> Figures:
    source = bench.smiles(lines)

    def measure() -> Figures:
        with tempfile.TemporaryDirectory() as folder:
            own = replace(bench, scratch=Path(folder))
            try:
                cost = own.peer_cost(program, source, own.scratch / "peer.sdf", count, PATIENCE * len(lines))
            except TimeoutError:
                return {}
            score = evaluate(own.references(name, lines), own.scratch / "peer.sdf")
        return score | {"each": cost["cpu"] / len(lines)}

    return dict(bench.cached(("poses", program, count, source.name), measure))


def measure_own(bench: Bench, name: str, lines: list[str], count: int) -> Figures:
    output, many = bench.scratch / "own.sdf", lines * max(1, LEAST_MOLECULES // len(lines))
    cost = timed(*langmol(bench.smiles(many), output, count, "--threads", 1))
    return evaluate(bench.references(name, lines), output) | {"each": cost["cpu"] / len(many)}


def cell(result: Figures | None) -> str:
    if result is None:
        return ""
    if not result:
        return f"Stopped at {PATIENCE} s per molecule"
    failed = f", {result['failed']} failed" if result["failed"] else ""
    return f"{result['amr_r']:.2f} Å, {rounded(1000 * result['each'])} ms{failed}"


def plot(bench: Bench, results: dict[str, dict[int, Figures]]) -> None:
    figure, (panel,) = panels(1)
    for program, own in results.items():
        points = [(1000 * result["each"], result["amr_r"]) for result in own.values()]
        panel.plot(
            *zip(*points, strict=True), "o-", label=program, linewidth=2.5 if program == "langmol" else 1
        )
        for count, point in zip(own, points, strict=True):
            panel.annotate(count, point, (4, 4), textcoords="offset points", fontsize=7)
    panel.set(xscale="log", xlabel="CPU ms per molecule", ylabel="Mean best RMSD to the crystal pose, Å")
    figure.legend(frameon=False, loc="outside right upper", fontsize=8)
    bench.save("accuracy-time", figure)


def whole_sets(bench: Bench) -> None:
    rows, output = [], bench.scratch / "whole.sdf"
    for label, name, count in (
        ("Platinum", PLATINUM, 50),
        ("", PLATINUM, 250),
        ("Macrocycles", MACROCYCLES, 50),
    ):
        timed(*langmol(bench.smiles(bench.lines(name)), output, count))
        score = evaluate(bench.references(name), output, "--delta", 1)
        cells = (f"{score['amr_r']:.3f}", f"{score['amr_r_median']:.3f}", f"{score['cov_r']:.1f}%")
        with output.open() as lines:
            fallbacks = sum(line == "distance-geometry\n" for line in lines)
        rows.append([label, f"{score['molecules']:,}", count, *cells, score["failed"], fallbacks])
    heads = "Set | Molecules | Conformers | Mean, Å | Median, Å | Under 1 Å | Failed | From the fallback"
    bench.table("whole sets", heads, rows)


def run(bench: Bench) -> None:
    rows: list[list[Any]] = []
    for kind, (name, lines) in samples(bench).items():
        results = {"langmol": {count: measure_own(bench, name, lines, count) for count in COUNTS}}
        programs = PEERS if kind in ("Drug-like", "Fragments") else QUICKER_PEERS
        with ThreadPoolExecutor(CORES) as pool:
            runs = {
                (program, n): pool.submit(measure_peer, bench, name, lines, program, n)
                for program in programs
                for n in programs[program]
            }
        for (program, count), future in runs.items():
            results.setdefault(program, {})[count] = future.result()
        for program, own in results.items():
            label = f"{kind} ({len(lines)})" if program == "langmol" else ""
            rows.append([label, program, *(cell(own.get(count)) for count in COUNTS)])
        if kind == "Drug-like":
            plot(bench, results)
    bench.table("side by side", "Molecules | Program | 1 conformer | 50 | 250", rows)
    whole_sets(bench)
