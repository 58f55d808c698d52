"""--isomers, --core and --ewindow."""

import numpy as np
import pytest
from programs import generate, records, smiles_from_3d
from rdkit import Chem
from rdkit.Chem import AllChem
from rdkit.Chem.EnumerateStereoisomers import EnumerateStereoisomers


def isomers(smiles):
    return records(generate(smiles, "--isomers", "all", "--nconf", 1).stdout)


@pytest.mark.parametrize(
    "smiles",
    ["CCO", "CC(C)C(N)C=CC", "C[C@H](O)C(N)CC", "OC(=O)C(O)C(O)C(=O)O", "CS(=O)CC", "CC(O)CC.CC(N)CC"],
)
def test_all_isomers_are_rdkits(smiles):
    expected = {
        Chem.CanonSmiles(Chem.MolToSmiles(m)) for m in EnumerateStereoisomers(Chem.MolFromSmiles(smiles))
    }
    assert sorted(smiles_from_3d(m) for m in isomers(smiles)) == sorted(expected)


@pytest.mark.parametrize(
    ("smiles", "count"),
    [
        ("OCC(O)C(O)C(O)CO", 4),  # ribitol, xylitol and the two arabitols
        ("OC1C(O)C(O)C(O)C(O)C1O", 9),  # the inositols
        ("CC1CCC(O)CC1", 2),
        ("CC1(C)C2CCC1(C)C(=O)C2", 2),  # camphor, whose other two cannot exist
        ("CC=C=CC", 2),
        ("COP(=O)([O-])O", 1),
    ],
)
def test_isomer_counts_from_the_textbooks(smiles, count):
    assert len(isomers(smiles)) == count


def test_isomers_stop_at_the_cap():
    done = generate("C" + "C(O)" * 12 + "CC polyol", "--isomers", "all", "--nconf", 1)
    assert len({smiles_from_3d(m) for m in records(done.stdout)}) == 64
    assert "first 64 isomers" in done.stderr


def test_the_chosen_isomer_is_recorded():
    chosen, given = records(generate("CC(O)C=CC open\nC[C@H](O)CC given\n", "--nconf", 1).stdout)
    assert Chem.CanonSmiles(chosen.GetProp("LANGMOL_ISOMER")) == smiles_from_3d(chosen)
    assert not given.HasProp("LANGMOL_ISOMER")


def write_core(path, smiles):
    core = Chem.AddHs(Chem.MolFromSmiles(smiles))
    AllChem.EmbedMolecule(core, randomSeed=3)
    AllChem.MMFFOptimizeMolecule(core)
    for i, at in enumerate(core.GetConformer().GetPositions()):
        core.GetConformer().SetAtomPosition(i, at + np.array([20, -30, 5]))
    Chem.MolToMolFile(core, str(path))
    return Chem.RemoveHs(Chem.MolFromMolFile(str(path)))


@pytest.mark.parametrize(
    ("pattern", "smiles"),
    [
        ("O=C(Nc1ccccc1)C", "CCOCCc1ccc(NC(=O)CCN2CCOCC2)cc1"),
        ("C1CCNCC1", "[Cl-].OCCC1CCN(CCc2ccccc2)CC1"),
        ("C[C@H](N)C(=O)O", "N[C@@H](CCCc1ccccc1)C(=O)O"),
        ("C[C@@H](N)C(=O)O", "NC(CCCc1ccccc1)C(=O)O"),
        ("c1ccccc1", "CCCCc1ccc2ncccc2c1"),
        ("C1CCOCC1", "CCCC1CCOCC1"),
    ],
)
def test_the_core_stays_while_the_rest_moves(tmp_path, pattern, smiles):
    core = write_core(tmp_path / "core.sdf", pattern)
    held = core.GetConformer().GetPositions()
    made = records(generate(smiles, "--core", tmp_path / "core.sdf").stdout)
    assert len(made) > 3
    for mol in made:
        xyz = mol.GetConformer().GetPositions()
        matches = mol.GetSubstructMatches(core, uniquify=False)
        assert min(np.sqrt(((xyz[list(match)] - held) ** 2).sum(1).mean()) for match in matches) < 0.1


def test_molecules_that_do_not_fit_the_core_are_named(tmp_path):
    write_core(tmp_path / "core.sdf", "C[C@H](N)C(=O)O")
    done = generate("CCO other\nN[C@H](CO)C(=O)O mirror\n", "--core", tmp_path / "core.sdf", status=1)
    assert '"other" at line 1: it does not contain the core' in done.stderr
    assert '"mirror" at line 2: it contains the core only with other stereo' in done.stderr


def test_the_window_is_by_mmff94_past_the_learned_energy():
    def energy(mol):
        return AllChem.MMFFGetMoleculeForceField(mol, AllChem.MMFFGetMoleculeProperties(mol)).CalcEnergy()

    chain = "C" * 100  # 302 atoms
    everything = [energy(m) for m in records(generate(chain, "--nconf", 6).stdout)]
    window = sum(sorted(everything)[2:4]) / 2 - min(everything)
    kept = records(generate(chain, "--nconf", 6, "--ewindow", window).stdout)
    expected = [e for e in everything if e < min(everything) + window]
    assert [float(m.GetProp("LANGMOL_ENERGY")) for m in kept] == pytest.approx(expected, abs=0.1)
    assert {m.GetProp("LANGMOL_FORCEFIELD") for m in kept} == {"MMFF94"}
