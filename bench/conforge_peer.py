#!/usr/bin/env python3
"""CONFORGE (the CDPKit package) as a command, file to file, for timing and scoring beside langmol."""

import argparse

from CDPL import Chem, ConfGen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("smiles")
    parser.add_argument("sdf")
    parser.add_argument("n", type=int, help="1 uses the structure generator")
    args = parser.parse_args()

    ensembles = ConfGen.ConformerGenerator()
    ensembles.settings.assign(ConfGen.ConformerGeneratorSettings.MEDIUM_SET_DIVERSE)  # confgen's default
    ensembles.settings.maxNumOutputConformers = args.n
    structures = ConfGen.StructureGenerator()
    reader, writer = Chem.MoleculeReader(args.smiles), Chem.MolecularGraphWriter(args.sdf)
    molecule = Chem.BasicMolecule()
    while reader.read(molecule):
        ConfGen.prepareForConformerGeneration(molecule)
        if args.n == 1 and structures.generate(molecule) == ConfGen.ReturnCode.SUCCESS:
            structures.setCoordinates(molecule)
        elif args.n > 1 and ensembles.generate(molecule) in (
            ConfGen.ReturnCode.SUCCESS,
            ConfGen.ReturnCode.TOO_MUCH_SYMMETRY,
        ):
            ensembles.setConformers(molecule)
        else:
            continue
        Chem.setMDLDimensionality(molecule, 3)
        writer.write(molecule)
    writer.close()


if __name__ == "__main__":
    main()
