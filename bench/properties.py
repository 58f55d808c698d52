"""Errors of Boltzmann-weighted properties, as Jing et al. (2022) measure them."""

import random
from functools import partial

import numpy as np
from harness import Bench, Figures, digest, langmol, records_by_title
from poses import atoms
from xtb import calculate

SET = "geom-drugs-test"
MOLECULES, MOST_CONFORMERS = 10, 32
KT = 0.5925  # kcal/mol at 298.15 K


def averaged(conformers: list[Figures]) -> list[float]:
    """Conformers that relaxed into one minimum count once, as in a reference ensemble."""
    distinct: list[Figures] = []
    for own in sorted(filter(None, conformers), key=lambda c: c["energy"]):
        if not any(
            all(abs(own[key] - other[key]) < 0.05 for key in ("energy", "dipole")) for other in distinct
        ):
            distinct.append(own)
    table = np.array([[own[key] for key in ("energy", "dipole", "gap")] for own in distinct])
    weights = np.exp((table[0, 0] - table[:, 0]) / KT)
    return [*np.average(table, axis=0, weights=weights), table[0, 0]]


def run(bench: Bench) -> None:
    lines = sorted(bench.lines(SET), key=atoms)[:MOLECULES]
    output = bench.scratch / "properties.sdf"
    bench.twice_as_many(SET, lines, output, lambda *files: langmol(*files, "--style", "gas", "--prune", 0))
    references = records_by_title(bench.unpacked(SET))
    errors: dict[str, list[list[float]]] = {"langmol, relaxed": [], "langmol, as written": []}
    for title, records in records_by_title(output).items():
        truth = averaged(
            bench.cached(("xtb", digest(references[title])), partial(calculate, references[title]))
        )
        chosen = random.Random(1).sample(records, min(len(records), MOST_CONFORMERS))
        distinct = {record.partition("M  END")[0].split("\n", 2)[2]: record for record in chosen}.values()
        for row, options in zip(errors, (("--opt",), ()), strict=True):
            errors[row].append(np.abs(np.subtract(averaged(calculate(distinct, *options)), truth)).tolist())
    rows = ([row, *(f"{error:.2f}" for error in np.median(own, axis=0))] for row, own in errors.items())
    bench.table("properties", "Measured | E | μ | Δε | E_min", rows)
