"""GFN2-xTB, through the xtb program."""

import re
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from harness import CORES, Figures
from rdkit import Chem

HARTREE, ELECTRONVOLT = 627.509, 23.0605  # in kcal/mol
PATTERNS = {
    "energy": (r"TOTAL ENERGY +(\S+)", HARTREE),
    "gap": (r"HOMO-LUMO GAP +(\S+)", ELECTRONVOLT),
    "dipole": (r"molecular dipole:.*?full:(?: +\S+){3} +(\S+)", 1),  # debye
}


def calculate(records: Iterable[str], *options: str) -> list[Figures]:
    """For each SDF record: its properties, or nothing if xtb fails."""

    def one(record: str) -> Figures:
        molecule = Chem.MolFromMolBlock(record, removeHs=False)
        with tempfile.TemporaryDirectory() as folder:
            Chem.MolToXYZFile(molecule, f"{folder}/in.xyz")
            command = ["xtb", "in.xyz", "--chrg", str(Chem.GetFormalCharge(molecule)), *options]
            done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
        found = {name: re.findall(pattern, done.stdout, re.DOTALL) for name, (pattern, _) in PATTERNS.items()}
        if done.returncode or not all(found.values()):
            return {}
        return {name: float(found[name][-1]) * unit for name, (_, unit) in PATTERNS.items()}

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(one, records))
