"""Relative energies of CREST conformers: the learned energy and MMFF94 against GFN2-xTB."""

import statistics
import subprocess
import sys

import xtb
from harness import Bench, records_by_title
from rdkit import Chem
from rdkit.Chem import rdForceFieldHelpers

SET, PER_MOLECULE = "geom-drugs-valid", 10


def spaced(records: list[str]) -> list[str]:
    """The lowest conformer, and others from across the ensemble."""
    count = min(len(records), PER_MOLECULE)
    return [records[index * len(records) // count] for index in range(count)]


def mmff94(record: str, steps: int) -> float:
    molecule = Chem.MolFromMolBlock(record, removeHs=False)
    properties = rdForceFieldHelpers.MMFFGetMoleculeProperties(molecule)
    field = rdForceFieldHelpers.MMFFGetMoleculeForceField(molecule, properties)
    if steps:
        field.Minimize(maxIts=steps)
    return float(field.CalcEnergy())


def run(bench: Bench) -> None:
    ensembles = [spaced(own) for own in records_by_title(bench.references(SET)).values() if len(own) > 1]
    records = [record for own in ensembles for record in own]
    key = (SET, len(records))
    truth = bench.cached(("xtb", key), lambda: [row["energy"] for row in xtb.calculate(records)])
    sdf = bench.scratch / "energies.sdf"
    sdf.write_text("".join(records))
    learned = subprocess.run(["langmol", "energy", sdf], stdout=subprocess.PIPE, text=True, check=True)
    methods = {
        "langmol": [float(line.split()[0]) for line in learned.stdout.splitlines()],
        "MMFF94": [mmff94(record, 0) for record in records],
        "MMFF94, minimised": bench.cached(("mmff", key), lambda: [mmff94(one, 2000) for one in records]),
    }
    rows = []
    for name, energies in methods.items():
        misses = iter([guess - true for guess, true in zip(energies, truth, strict=True)])
        errors: list[float] = []
        for own in ensembles:
            lowest = next(misses)
            errors += [abs(next(misses) - lowest) for _ in own[1:]]
        rows.append([name, f"{statistics.median(errors):.2f}", f"{statistics.mean(errors):.2f}"])
    print(f"{len(records)} conformers of {len(ensembles)} molecules", file=sys.stderr)
    bench.table("energies", "Energy | Median error, kcal/mol | Mean", rows)
