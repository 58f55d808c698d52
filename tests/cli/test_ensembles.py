"""The conformers themselves, judged by RDKit."""

import itertools
import random

import numpy as np
import pytest
from programs import DRUGS, SMALL, ensembles, generate, records, smiles_from_3d, undated
from rdkit import Chem
from rdkit.Chem import AllChem, rdMolAlign, rdMolTransforms

INPUTS = {line.split()[1]: line.split()[0] for line in DRUGS.read_text().splitlines()}


def dihedral(mol, *atoms):
    return rdMolTransforms.GetDihedralDeg(mol.GetConformer(), *atoms)


def force_field_strain(mol):
    field = AllChem.MMFFGetMoleculeForceField(mol, AllChem.MMFFGetMoleculeProperties(mol, "MMFF94s"))
    start = field.CalcEnergy()
    field.Minimize(maxIts=500)
    return start - field.CalcEnergy()


@pytest.mark.parametrize("style", ["bioactive", "gas"])
def test_drugs_get_ranked_ensembles_of_the_right_isomer(style):
    made = ensembles(generate(DRUGS.read_text(), "--style", style, "--check", "all").stdout)
    assert [title for title, _ in made] == list(INPUTS)
    for title, mols in made:
        wanted = Chem.AddHs(Chem.MolFromSmiles(INPUTS[title]))
        assert [int(m.GetProp("LANGMOL_RANK")) for m in mols] == list(range(1, min(len(mols), 10) + 1))
        scores = [float(m.GetProp("LANGMOL_SCORE")) for m in mols]
        assert scores == sorted(scores)
        for mol in mols:
            assert mol.GetProp("LANGMOL_METHOD") == "model"
            assert [a.GetSymbol() for a in mol.GetAtoms()] == [a.GetSymbol() for a in wanted.GetAtoms()]
            assert smiles_from_3d(mol) == Chem.CanonSmiles(INPUTS[title])
    assert np.median([force_field_strain(mols[0]) for _, mols in made]) < 15


@pytest.mark.parametrize(
    "smiles",
    [
        "OC(=O)CCc1ccc(cc1)C(F)(F)F",
        "CC(C)(C)c1cc(CCO)cc(c1)C(C)(C)C",
        "c1ccccc1CCCCc1ccccc1",
        "CC(C)CS(=O)(=O)N1CCOCC1",
    ],
)
def test_conformers_differ_by_the_prune_distance_under_symmetry(smiles):
    mols = [Chem.RemoveHs(m) for m in records(generate(smiles, "--nconf", 25, "--prune", 0.5).stdout)]
    assert len(mols) > 2
    assert min(rdMolAlign.GetBestRMS(a, b) for a, b in itertools.combinations(mols, 2)) >= 0.5


@pytest.mark.parametrize("count", [1, 7, 600])
def test_prune_zero_gives_exactly_the_number_asked_for(count):
    made = ensembles(generate(SMALL + "c1ccccc1 benzene\nO water\n", "--nconf", count, "--prune", 0).stdout)
    assert [len(mols) for _, mols in made] == [count] * 5


def test_chemistry_that_everyone_knows():
    (benzene,) = records(generate("c1ccccc1").stdout)
    assert abs(dihedral(benzene, 0, 1, 2, 3)) < 1
    assert rdMolTransforms.GetBondLength(benzene.GetConformer(), 0, 1) == pytest.approx(1.395, abs=0.015)
    chair = records(generate("CC1CCCCC1").stdout)[0]
    assert [abs(dihedral(chair, *range(i, i + 4))) for i in (0, 1, 2, 3)] == pytest.approx(
        [180, 55, 55, 55], abs=10
    )
    amide = records(generate("CC(=O)NC").stdout)[0]
    assert abs(dihedral(amide, 0, 1, 3, 4)) > 165


def test_threads_and_neighbours_change_nothing():
    lines = DRUGS.read_text().splitlines()
    together = undated(generate("\n".join(lines), "--threads", 3).stdout)
    assert together == undated(generate("\n".join(lines), "--threads", 1).stdout)
    last = undated(generate(lines[-1]).stdout)
    assert together[-len(last) :] == last


def test_spelling_does_not_change_the_ensemble():
    shuffler = random.Random(1)
    lines = []
    for name, smiles in INPUTS.items():
        mol = Chem.MolFromSmiles(smiles)
        for variant in range(3):
            order = shuffler.sample(range(mol.GetNumAtoms()), mol.GetNumAtoms())
            lines.append(
                f"{Chem.MolToSmiles(Chem.RenumberAtoms(mol, order), canonical=False)} {name}-{variant}"
            )
    shapes = {}
    for title, mols in ensembles(generate("\n".join(lines), "--nconf", 4).stdout):
        shape = [sorted(map(tuple, m.GetConformer().GetPositions())) for m in mols]
        assert shapes.setdefault(title[:-2], shape) == shape, title


@pytest.mark.parametrize(
    "option",
    [
        ("--seed", 2),
        ("--style", "gas"),
        ("--temperature", 2),
        ("--top-p", 0.5),
        ("--min-p", 0.5),
        ("--refine-steps", 0),
    ],
)
def test_each_setting_has_an_effect(option):
    assert undated(generate(INPUTS["imatinib"], *option).stdout) != undated(
        generate(INPUTS["imatinib"]).stdout
    )


def test_the_refiner_lowers_strain():
    def strain(*options):
        return np.mean(
            [
                force_field_strain(m)
                for m in records(generate(DRUGS.read_text(), "--nconf", 1, *options).stdout)
            ]
        )

    assert strain() < strain("--refine-steps", 0)


@pytest.mark.parametrize("smiles", ["CC(O)C(N)CC=CC", "OC1CC2CCC1C2", "CC1CCC2CCCCC2C1", "CCCC(=NO)CC"])
def test_open_stereo_is_one_isomer_per_ensemble(smiles):
    assert len({smiles_from_3d(m) for m in records(generate(smiles, "--nconf", 30).stdout)}) == 1
