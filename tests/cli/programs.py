"""Runs the stock obabel with the built plugin, and reads what it writes with RDKit."""

import io
import itertools
import os
import subprocess
from functools import cache
from pathlib import Path

from rdkit import Chem

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LANGMOL_BUILD", ROOT / "build"))
LANGMOL = BUILD / "bin" / "langmol"
DRUGS = ROOT / "share" / "examples" / "drugs.smi"
SMALL = "CCCCO butanol\nC[C@H](N)C(=O)O alanine\nNCCc1ccccc1 phenethylamine\n"


def bare_environment():
    environment = {name: value for name, value in os.environ.items() if name != "BABEL_LIBDIR"}
    environment["OMP_NUM_THREADS"] = "1"
    if "LANGMOL_SANITIZER" in os.environ:
        # Open Babel keeps its plugins to the end, and Python throws C++ exceptions only through them.
        environment["LD_PRELOAD"] = os.environ["LANGMOL_SANITIZER"] + " libstdc++.so.6"
        environment["ASAN_OPTIONS"] = "detect_leaks=0:exitcode=99:detect_odr_violation=0"
        environment["UBSAN_OPTIONS"] = "exitcode=99"
    return environment


@cache
def environment_of(langmol=LANGMOL):
    script = 'eval "$("$0" env)"; printf %s "$BABEL_LIBDIR"'
    folders = subprocess.check_output(["sh", "-c", script, langmol], env=bare_environment(), text=True)
    return bare_environment() | {"BABEL_LIBDIR": folders}


def run(*command, stdin=b"", status=0, environment=None):
    done = subprocess.run(
        [str(word) for word in command],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        env=environment or environment_of(),
        timeout=900,
        check=False,
    )
    done.stdout, done.stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert done.returncode == status, done.stderr
    return done


def generate(text, *options, reading="smi", writing="sdf", **more):
    return run(
        "obabel", f"-i{reading}", f"-o{writing}", "--conformer", "langmol", *options, stdin=text, **more
    )


def records(sdf, sanitize=True):
    mols = list(Chem.ForwardSDMolSupplier(io.BytesIO(sdf.encode()), sanitize=sanitize, removeHs=False))
    assert None not in mols
    return mols


def ensembles(sdf):
    return [
        (title, list(mols)) for title, mols in itertools.groupby(records(sdf), lambda m: m.GetProp("_Name"))
    ]


def titles(sdf):
    return [title for title, _ in ensembles(sdf)]


def undated(sdf):
    return [line for line in sdf.splitlines() if not line.startswith(" OpenBabel")]


def smiles_from_3d(mol):
    mol = Chem.Mol(mol)
    Chem.AssignStereochemistryFrom3D(mol)
    return Chem.MolToSmiles(Chem.RemoveHs(mol))
