"""--refine, on RDKit's conformers."""

import sys

import numpy as np
import pytest
from programs import generate, records, run, smiles_from_3d, undated
from rdkit import Chem
from rdkit.Chem import AllChem, rdMolAlign

MOLECULES = [
    "C[C@H](N)C(=O)NCc1ccccc1",
    "C[C@@H](N)C(=O)NCc1ccccc1",
    "C/C=C\\CC[S@](=O)C",
    "CC(=O)[O-].[Na+]",
]


def embedded(smiles, count=3):
    """Far from the origin, with its hydrogens among the other atoms."""
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    mol = Chem.RenumberAtoms(mol, list(range(mol.GetNumAtoms()))[::-1])
    mol.SetProp("_Name", "pose")
    text = ""
    for c in AllChem.EmbedMultipleConfs(mol, count, randomSeed=7):
        for atom, position in enumerate(mol.GetConformer(c).GetPositions()):
            mol.GetConformer(c).SetAtomPosition(atom, position + np.array([30, -50, 10 * c]))
        text += Chem.MolToMolBlock(mol, confId=c) + f">  <DOCKING>\n-{c}.5\n\n$$$$\n"
    return text


def refine(text, *options, reading="sdf", **more):
    return run("obabel", f"-i{reading}", "-osdf", "--refine", *options, stdin=text, **more)


def positions(mol):
    return mol.GetConformer().GetPositions()


def mmff(mol):
    return AllChem.MMFFGetMoleculeForceField(mol, AllChem.MMFFGetMoleculeProperties(mol)).CalcEnergy()


def test_order_tags_stereo_and_frame_are_kept():
    given = "".join(embedded(smiles) for smiles in MOLECULES)
    text = refine(given).stdout
    assert undated(text) == undated(refine(given, "--threads", 1).stdout)
    for before, after in zip(records(given), records(text), strict=True):
        assert [a.GetSymbol() for a in after.GetAtoms()] == [a.GetSymbol() for a in before.GetAtoms()]
        assert after.GetProp("DOCKING") == before.GetProp("DOCKING")
        assert after.GetProp("LANGMOL_REFINED") == "yes"
        assert smiles_from_3d(after) == smiles_from_3d(before)
        before, after = Chem.RemoveHs(before), Chem.RemoveHs(after)
        moved = np.sqrt(((positions(after) - positions(before)) ** 2).sum(axis=1).mean())
        assert 0.005 < moved < 0.5
        if "." not in Chem.MolToSmiles(before):
            assert moved == pytest.approx(rdMolAlign.AlignMol(after, before), abs=1e-3)


def test_strain_falls():
    given = embedded("CC(C)Cc1ccc(cc1)[C@H](C)C(=O)NC", 70)
    before, after = ([mmff(mol) for mol in records(text)] for text in (given, refine(given).stdout))
    assert len(after) == 70
    assert np.median(np.subtract(before, after)) > 15


def test_poses_without_hydrogens_get_them_last_or_not_at_all():
    bare = Chem.RemoveHs(records(embedded(MOLECULES[0], 1))[0])
    (whole,), (heavy,) = (
        records(refine(Chem.MolToMolBlock(bare), *more).stdout) for more in ((), ("--noh",))
    )
    assert whole.GetNumAtoms() == Chem.AddHs(bare).GetNumAtoms()
    assert (positions(heavy) == positions(whole)[: bare.GetNumAtoms()]).all()
    assert smiles_from_3d(whole) == Chem.CanonSmiles(MOLECULES[0])


def test_input_without_3d_coordinates_is_refused():
    drawing = Chem.MolFromSmiles("C[C@H](N)CO")
    AllChem.Compute2DCoords(drawing)
    flat = Chem.MolToMolBlock(drawing)
    mol2 = run("obabel", "-isdf", "-omol2", stdin=flat).stdout
    for text, reading in (("CCO", "smi"), (flat, "sdf"), (mol2, "mol2")):
        done = refine(text, reading=reading, status=1)
        assert "no 3D coordinates" in done.stderr
        assert done.stdout == ""
    assert len(records(refine("CCO", "--gen3d", reading="smi").stdout)) == 1


def test_what_cannot_be_refined_is_named_and_written_as_it_was():
    given = generate("Cl[Pt](Cl)([NH3])[NH3] cisplatin\nCCCO propanol", "--nconf", 1).stdout
    done = refine(given, status=1)
    assert '"cisplatin" at record 1: it stays as it was' in done.stderr
    before, after = records(given, False), records(done.stdout, False)
    assert (positions(before[0]) == positions(after[0])).all()
    assert [(m.GetProp("LANGMOL_REFINED"), m.GetProp("LANGMOL_RANK")) for m in after] == [
        ("no", "1"),
        ("yes", "1"),
    ]


def test_options_for_generating_are_refused():
    assert "does not work with --refine" in refine(embedded("CCO"), "--nconf", 3, status=2).stderr
    assert undated(generate("CCCO", "--refine").stdout) == undated(generate("CCCO").stdout)


def test_python_callers_refine_every_conformer(tmp_path):
    (tmp_path / "in.sdf").write_text(
        run("obabel", "-isdf", "-osdf", "-d", stdin=embedded(MOLECULES[0])).stdout
    )
    script = """
import sys
from openbabel import openbabel, pybel
op = openbabel.OBOp.FindType("refine")
assert not op.Do(pybel.readstring("smi", "CCO").OBMol, "")
(mol,) = pybel.readfile("sdf", sys.argv[1], opt={"e": None})
assert op.Do(mol.OBMol, "style=bioactive")
for c in range(mol.OBMol.NumConformers()):
    mol.OBMol.SetConformer(c)
    print(mol.write("sdf"), end="")
"""
    called = records(run(sys.executable, "-c", script, tmp_path / "in.sdf").stdout)
    converted = records(refine((tmp_path / "in.sdf").read_text(), "--style", "bioactive").stdout)
    for own, other in zip(called, converted, strict=True):
        assert own.GetPropsAsDict() == other.GetPropsAsDict()
        assert positions(own)[:13] == pytest.approx(positions(other)[:13], abs=0.01)
