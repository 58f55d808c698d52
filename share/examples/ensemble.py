"""Prints five conformers of ibuprofen as SDF, through Open Babel's own Python bindings."""

import sys

from openbabel import openbabel, pybel

molecule = pybel.readstring("smi", "CC(C)Cc1ccc(cc1)[C@H](C)C(=O)O ibuprofen")
langmol = openbabel.OBOp.FindType("langmol")
if langmol is None:
    sys.exit("Open Babel does not see the plugin: run `langmol doctor`")
if not langmol.Do(molecule.OBMol, "nconf=5 style=bioactive"):
    sys.exit("No conformers; Open Babel's message above says why")

for index in range(molecule.OBMol.NumConformers()):
    molecule.OBMol.SetConformer(index)
    print(molecule.write("sdf"), end="")
