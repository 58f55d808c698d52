"""Molecules of the kinds that break other tools."""

import csv
from pathlib import Path

import numpy as np
import pytest
from openbabel import openbabel
from programs import generate, records
from rdkit import Chem
from rdkit.Chem import rdMolTransforms

CASES = list(csv.DictReader(Path(__file__).with_name("awkward.tsv").read_text().splitlines(), delimiter="\t"))
HANDS = {Chem.CHI_TETRAHEDRAL_CCW: 1, Chem.CHI_TETRAHEDRAL_CW: -1}
SIDES = {Chem.BondStereo.STEREOCIS: 1, Chem.BondStereo.STEREOTRANS: -1}


def cases(expected):
    return [pytest.param(c["smiles"], c["name"], id=c["name"]) for c in CASES if c["expected"] == expected]


def with_every_mark(smiles):
    params = Chem.SmilesParserParams()
    params.sanitize = params.removeHs = False
    mol = Chem.MolFromSmiles(smiles, params)
    mol.UpdatePropertyCache(strict=False)
    Chem.SetBondStereoFromDirections(mol)
    return Chem.AddHs(mol)


def hand(xyz, atom):
    corners = [xyz[bond.GetOtherAtomIdx(atom.GetIdx())] for bond in atom.GetBonds()] + [xyz[atom.GetIdx()]]
    return np.sign(np.linalg.det(np.array(corners[:3]) - corners[3]))


def assert_sound(wanted, record):
    def identity(mol):
        return [(a.GetAtomicNum(), a.GetFormalCharge(), a.GetIsotope()) for a in mol.GetAtoms()]

    assert identity(record) == identity(wanted)
    shape = record.GetConformer()
    xyz = shape.GetPositions()
    radii = np.array([openbabel.GetCovalentRad(a.GetAtomicNum()) for a in wanted.GetAtoms()])
    stretch = np.linalg.norm(xyz[:, None] - xyz, axis=2) / (radii[:, None] + radii)
    hops = Chem.GetDistanceMatrix(wanted)
    if wanted.GetNumHeavyAtoms() > 0:  # H2 is far longer than two radii
        assert np.all(abs(stretch[hops == 1] - 0.97) < 0.23)
    assert np.all(stretch[hops > 2] > 1.3)
    for atom in wanted.GetAtoms():
        if atom.GetChiralTag() in HANDS and atom.GetDegree() > 2:
            assert hand(xyz, atom) == HANDS[atom.GetChiralTag()]
    for bond in wanted.GetBonds():
        if bond.GetStereo() in SIDES:
            first, last = bond.GetStereoAtoms()
            turn = rdMolTransforms.GetDihedralRad(
                shape, first, bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), last
            )
            assert np.cos(turn) * SIDES[bond.GetStereo()] > 0.5


@pytest.mark.parametrize(("smiles", "name"), cases("ok"))
def test_it_is_built_as_written(smiles, name):
    made = records(generate(f"{smiles} {name}", "--nconf", 4).stdout, sanitize=False)
    assert made
    for record in made:
        assert_sound(with_every_mark(smiles), record)


@pytest.mark.parametrize(("smiles", "name"), cases("refuse"))
def test_what_cannot_exist_is_refused_by_name(smiles, name):
    done = generate(f"{smiles} {name}", status=1)
    assert done.stdout == ""
    assert name in done.stderr
    assert "impossible" in done.stderr


def twist(smiles, *atoms, reading="smi"):
    shape = records(generate(smiles, reading=reading).stdout, sanitize=False)[0].GetConformer()
    return rdMolTransforms.GetDihedralDeg(shape, *atoms)


def test_allenes_and_cumulenes_keep_their_marks():
    # Seen from N, "Br, O, C" run anticlockwise, which puts O a quarter turn clockwise from N along the axis.
    assert twist("NC(Br)=[C@]=C(O)C", 0, 1, 4, 5) == pytest.approx(90, abs=15)
    assert twist("NC(Br)=[C@@]=C(O)C", 0, 1, 4, 5) == pytest.approx(-90, abs=15)
    assert twist("BrC(N)=[C@]=C(C)O", 2, 1, 4, 6) == pytest.approx(90, abs=15)
    assert abs(twist("C/C=C=C=C/C", 0, 1, 4, 5)) > 160
    assert abs(twist("C/C=C=C=C\\C", 0, 1, 4, 5)) < 20


@pytest.mark.parametrize(
    ("smiles", "atoms"),
    [
        ("NC(Br)=[C@]=C(O)C", (0, 1, 4, 5)),
        ("NC(Br)=[C@@]=C(O)C", (0, 1, 4, 5)),
        ("C[P@](F)Cl", (2, 0, 1, 3)),
        ("C[P@@](F)Cl", (2, 0, 1, 3)),
        ("C[N@+](CC)(CO)CF", (2, 0, 1, 4)),
        ("C[N@@+](CC)(CO)CF", (2, 0, 1, 4)),
    ],
)
def test_3d_input_keeps_stereo_that_open_babel_does_not_perceive(smiles, atoms):
    again = twist(generate(smiles, "--nconf", 1).stdout, *atoms, reading="sdf")
    assert again == pytest.approx(twist(smiles, *atoms), abs=15)


def test_3d_input_keeps_a_trans_bond_in_a_small_ring():
    assert abs(twist(generate("C1CCC/C=C/CC1", "--nconf", 1).stdout, 3, 4, 5, 6, reading="sdf")) > 120


def test_the_fallback_is_named():
    done = generate("[NH3][Pt@SP1](Cl)(Cl)[NH3] cisplatin\nCCO ethanol\n", "--nconf", 1)
    platinum, ethanol = records(done.stdout, sanitize=False)
    assert [m.GetProp("LANGMOL_METHOD") for m in (platinum, ethanol)] == ["distance-geometry", "model"]
    assert "1 by distance geometry" in done.stderr
    assert rdMolTransforms.GetAngleDeg(platinum.GetConformer(), 2, 1, 3) == pytest.approx(90, abs=5)


def test_a_cis_trans_mark_at_pyramidal_sulfur_is_no_obstacle():
    assert records(generate("C/N=S(\\C)c1ccccc1").stdout)
