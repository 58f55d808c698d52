"""Other generators as commands, file to file, for timing and scoring beside langmol."""

import argparse
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import records_by_title


def conforge(smiles: str, sdf: str, count: int, preset: str = "MEDIUM_SET_DIVERSE") -> None:
    """The CDPKit package with one of confgen's presets; its structure generator for one conformer."""
    from CDPL import Chem, ConfGen

    ensembles, structures = ConfGen.ConformerGenerator(), ConfGen.StructureGenerator()
    ensembles.settings.assign(getattr(ConfGen.ConformerGeneratorSettings, preset))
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


def etkdg(smiles: str, sdf: str, count: int, threads: int = 1) -> None:
    """RDKit's ETKDGv3, with no force field after it. 0 threads are all the cores."""
    from rdkit import Chem
    from rdkit.Chem import rdDistGeom

    parameters = rdDistGeom.ETKDGv3()
    parameters.randomSeed, parameters.numThreads = 1, threads
    with open(smiles) as lines, Chem.SDWriter(sdf) as writer:
        for line in lines:
            molecule = Chem.AddHs(Chem.MolFromSmiles(line.strip()))
            for conformer in rdDistGeom.EmbedMultipleConfs(molecule, count, parameters):
                writer.write(molecule, confId=conformer)


def nvmolkit(smiles: str, sdf: str, count: int) -> None:
    """ETKDGv3 on a GPU, which needs random starting coordinates."""
    from nvmolkit.embedMolecules import EmbedMolecules
    from rdkit import Chem
    from rdkit.Chem import rdDistGeom

    parameters = rdDistGeom.ETKDGv3()
    parameters.useRandomCoords = True
    molecules = [Chem.AddHs(Chem.MolFromSmiles(line)) for line in Path(smiles).read_text().splitlines()]
    EmbedMolecules(molecules, parameters, confsPerMolecule=count)
    with Chem.SDWriter(sdf) as writer:
        for molecule in molecules:
            for conformer in molecule.GetConformers():
                writer.write(molecule, confId=conformer.GetId())


def gen3d(smiles: str, sdf: str, _count: int) -> None:
    subprocess.run(["obabel", smiles, "-O", sdf, "--gen3d"], check=True)


def confab(smiles: str, sdf: str, count: int) -> None:
    """Open Babel's torsion driver, from --gen3d. It has no largest number, so its first are taken."""
    gen3d(smiles, f"{sdf}.start.sdf", 1)
    subprocess.run(["obabel", f"{sdf}.start.sdf", "-O", sdf, "--confab", "--conf", "2000"], check=True)
    ensembles = records_by_title(Path(sdf)).values()
    Path(sdf).write_text("".join(record for records in ensembles for record in records[:count]))


PEERS: dict[str, Callable[[str, str, int], None]] = {
    "CONFORGE": conforge,
    "CONFORGE best": partial(conforge, preset="LARGE_SET_DENSE"),
    "ETKDGv3": etkdg,
    "ETKDGv3, all cores": partial(etkdg, threads=0),
    "nvMolKit": nvmolkit,
    "obabel --gen3d": gen3d,
    "obabel --confab": confab,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("smiles")
    parser.add_argument("sdf")
    parser.add_argument("count", type=int)
    args = parser.parse_args()
    PEERS[args.peer](args.smiles, args.sdf, args.count)


if __name__ == "__main__":
    main()
