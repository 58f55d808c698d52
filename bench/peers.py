"""Other generators as commands, file to file, for timing and scoring beside langmol."""

import argparse


def conforge(smiles: str, sdf: str, count: int) -> None:
    """The CDPKit package with confgen's default settings; its structure generator for one conformer."""
    from CDPL import Chem, ConfGen

    ensembles, structures = ConfGen.ConformerGenerator(), ConfGen.StructureGenerator()
    ensembles.settings.assign(ConfGen.ConformerGeneratorSettings.MEDIUM_SET_DIVERSE)
    ensembles.settings.maxNumOutputConformers = count
    generator, attach = (
        (structures, structures.setCoordinates) if count == 1 else (ensembles, ensembles.setConformers)
    )
    reader, writer, molecule = (
        Chem.MoleculeReader(smiles),
        Chem.MolecularGraphWriter(sdf),
        Chem.BasicMolecule(),
    )
    while reader.read(molecule):
        ConfGen.prepareForConformerGeneration(molecule)
        if generator.generate(molecule) in (ConfGen.ReturnCode.SUCCESS, ConfGen.ReturnCode.TOO_MUCH_SYMMETRY):
            attach(molecule)
            Chem.setMDLDimensionality(molecule, 3)
            writer.write(molecule)
    writer.close()


def etkdg(smiles: str, sdf: str, count: int) -> None:
    """RDKit's ETKDGv3, with no force field after it."""
    from rdkit import Chem
    from rdkit.Chem import rdDistGeom

    parameters = rdDistGeom.ETKDGv3()
    parameters.randomSeed = 1
    with open(smiles) as lines, Chem.SDWriter(sdf) as writer:
        for line in lines:
            molecule = Chem.AddHs(Chem.MolFromSmiles(line.strip()))
            for conformer in rdDistGeom.EmbedMultipleConfs(molecule, count, parameters):
                writer.write(molecule, confId=conformer)


def main() -> None:
    peers = {"conforge": conforge, "etkdg": etkdg}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("smiles")
    parser.add_argument("sdf")
    parser.add_argument("count", type=int)
    args = parser.parse_args()
    peers[args.peer](args.smiles, args.sdf, args.count)


if __name__ == "__main__":
    main()
