"""Embedded SMILES through the stock obabel, judged by RDKit."""

import re

import numpy as np
import pytest
from programs import DRUGS, ROOT, generate, records, run, smiles_from_3d, titles
from rdkit import Chem
from rdkit.Chem import AllChem

STORED = ROOT / "tests" / "stored" / "v1" / "examples.esmi"
METHANOL = "[SMILES]CO[/SMILES][CONFORMER]C<0.0000,0.0000,0.0000>O<1.4000,-0.2000,0.1000>[/CONFORMER]"
AWKWARD = [
    "C/C=C/C(C)=C(/Cl)C(=O)[O-]",
    "C[C@H]1CC[C@@H](O)CC1",
    "C[C@H]1CC[C@H](O)CC1",
    "O[C@H](C(=O)O)[C@@H](O)C(=O)O",
    "C[S@](=O)c1ccccc1",
    "O=[N+]([O-])c1ccc(-c2cc[nH]c2)s1",
    "[2H][C@@](C)([13CH3])Br",
    "C1=C/CCCCCCCC/1",
    "O=C1NC(=S)S/C1=C\\c1ccccc1",
    "C[C@]12CC[C@H]3[C@@H](CCC4=CC(=O)CC[C@@]43C)[C@@H]1CC[C@@H]2O",
    "CS(=O)(=O)OP(=O)(O)O",
    "C[Si](C)(C)[Se]B(O)O",
    "C12C3C4C1C1C2C3C41",
]


def convert(text, reading, writing, *options):
    return run("obabel", f"-i{reading}", f"-o{writing}", *options, stdin=text)


def embedded(smiles):
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    assert AllChem.EmbedMolecule(mol, randomSeed=3) == 0
    mol.SetProp("_Name", f"[SMILES] <{smiles}>, é")
    return mol


def as_sdf(mols):
    return "".join(Chem.MolToMolBlock(mol) + "$$$$\n" for mol in mols)


def heavy_atoms(mol):
    positions = mol.GetConformer().GetPositions()
    return sorted((a.GetSymbol(), *positions[a.GetIdx()]) for a in mol.GetAtoms() if a.GetAtomicNum() > 1)


@pytest.fixture(scope="module")
def mols():
    return [embedded(smiles) for smiles in AWKWARD + [line.split()[0] for line in DRUGS.open()]]


def prompts(esmi):
    return re.findall(r"^\[SMILES](.*?)\[/SMILES]", esmi, re.MULTILINE)


def test_round_trip_keeps_molecule_stereo_coordinates_and_title(mols):
    sdf = as_sdf(mols)
    esmi = convert(sdf, "sdf", "esmi").stdout
    back = records(convert(esmi, "esmi", "sdf").stdout)
    for before, prompt, after in zip(records(sdf), prompts(esmi), back, strict=True):
        assert Chem.CanonSmiles(prompt) == smiles_from_3d(after) == smiles_from_3d(before)
        assert heavy_atoms(after) == heavy_atoms(before)
        assert after.GetProp("_Name") == before.GetProp("_Name")
    assert prompts(convert(esmi, "esmi", "esmi").stdout) == prompts(esmi)


def test_spelling_ignores_atom_order_and_hydrogens(mols):
    random = np.random.default_rng(1)
    wanted = prompts(convert(as_sdf(mols), "sdf", "esmi").stdout)
    for change in (Chem.Mol, Chem.RemoveHs):
        changed = [change(mol) for mol in mols for _ in range(3)]
        shuffled = [
            Chem.RenumberAtoms(mol, random.permutation(mol.GetNumAtoms()).tolist()) for mol in changed
        ]
        assert prompts(convert(as_sdf(shuffled), "sdf", "esmi").stdout) == np.repeat(wanted, 3).tolist()


def test_drugs_are_spelt_as_rdkit_spells_them(mols):
    drugs = mols[len(AWKWARD) :]
    assert prompts(convert(as_sdf(drugs), "sdf", "esmi").stdout) == [smiles_from_3d(mol) for mol in drugs]


def test_stored_sample_opens():
    mols = records(run("obabel", STORED, "-osdf").stdout)
    assert [(mol.GetProp("_Name"), smiles_from_3d(mol)) for mol in mols] == [
        ("L-alanine", "C[C@H](N)C(=O)O"),
        ("sodium crotonate", "C/C=C/C(=O)[O-].[Na+]"),
        ("", "Clc1cc[nH]c1"),
    ]
    first = [float(number) for number in re.search("<(.*?)>", STORED.read_text())[1].split(",")]
    assert mols[0].GetConformer().GetPositions()[0].tolist() == first


def test_bracketed_spelling_and_files_as_people_save_them():
    clean = STORED.read_text()
    bracketed = re.sub(r"(Cl|[A-Za-z])<", r"[\1]<", clean)
    assert "[c]<" in bracketed
    untidy = "\ufeff# a note\r\n\r\n" + clean.replace("\n", " \r\n\r\n").replace(",", ", ").replace(
        "][C", "] [C"
    )
    for text in (bracketed, untidy, clean.rstrip()):
        assert convert(text, "esmi", "esmi").stdout == clean


def test_conformer_may_spell_the_molecule_in_another_order():
    line = METHANOL.replace("[SMILES]CO", "[SMILES]OC")
    assert convert(line, "esmi", "esmi").stdout == METHANOL + "\n"


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("[/CONFORMER]", "", "[/CONFORMER] is missing"),
        ("[SMILES]", "", "[SMILES] is missing"),
        (",0.1000", "", "atom 2 needs <x,y,z>"),
        ("1.4000", "nan", "atom 2 needs <x,y,z>"),
        ("O<", "N<", "another molecule"),
        ("O<", "(O<", "not valid SMILES"),
        ("O<", "?O<", "where atom 2 or a bond should be"),
        ("[/CONFORMER]", "[/CONFORMER]" + METHANOL, "more than one sample"),
        ("O<", "C<0,0,0>" * 2000 + "O<", "limit of 2000 atoms"),
    ],
    ids=range(9),
)
def test_malformed_line_is_named_and_the_rest_are_read(old, new, reason):
    done = convert(f"{METHANOL} a\n\n{METHANOL.replace(old, new)}\n{METHANOL} b\n", "esmi", "sdf")
    assert titles(done.stdout) == ["a", "b"]
    assert re.search(f"line 3: .*{re.escape(reason)}", done.stderr)


def test_as_input_and_output_of_a_run():
    done = generate(
        f"{METHANOL} a\n[SMILES]C\n", "--nconf", 2, "--prune", 0, reading="esmi", writing="esmi", status=1
    )
    assert [line.split("\t")[1] for line in done.stdout.splitlines()] == ["a", "a"]
    assert re.search(r"line 2.*\[/SMILES] is missing", done.stderr)


def test_range_of_lines():
    text = "".join(f"{METHANOL} {title}\n\n" for title in "abcd")
    assert titles(convert(text, "esmi", "sdf", "-f", 2, "-l", 3).stdout) == ["b", "c"]


def test_molecule_without_coordinates_is_not_written():
    done = convert("CCO ethanol\n", "smi", "esmi")
    assert not done.stdout
    assert '"ethanol" is not written: it has no 3D coordinates' in done.stderr
