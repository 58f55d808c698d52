"""The learned energy as users meet it: --style gas, --search, --ewindow, and langmol energy and label."""

import json
import math
import signal
import subprocess
import time

import pytest
from programs import LANGMOL, ROOT, SMALL, ensembles, environment_of, generate, records, run, smiles_from_3d
from rdkit import Chem
from rdkit.Chem import rdMolTransforms


def energies(mols):
    return [float(m.GetProp("LANGMOL_ENERGY")) for m in mols]


def torsion(mol, *atoms):
    return rdMolTransforms.GetDihedralDeg(mol.GetConformer(), *atoms)


def xtb_energy(mol, folder):
    Chem.MolToXYZFile(mol, str(folder / "m.xyz"))
    plain = {name: value for name, value in environment_of().items() if name != "LD_PRELOAD"}
    text = subprocess.check_output(["xtb", "m.xyz"], cwd=folder, env=plain, encoding="utf-8")
    return 627.509 * float(text.rpartition("TOTAL ENERGY")[2].split()[0])


def test_butane_is_anti_and_then_gauche_both_ways():
    mols = records(generate("CCCC", "--style", "gas", "--prune", 0.1).stdout)
    angles = [torsion(m, 0, 1, 2, 3) for m in mols]
    assert abs(angles[0]) == pytest.approx(180, abs=3)
    assert sorted(angles[1:]) == pytest.approx([-67, 67], abs=8)
    assert energies(mols) == pytest.approx([0, 0.6, 0.6], abs=0.35)


def test_cyclohexane_rings_fold_into_both_chairs():
    mols = records(generate("CC1CCCCC1", "--style", "gas", "--prune", 0.1).stdout)
    assert abs(torsion(mols[0], 0, 1, 2, 3)) > 165  # equatorial
    assert abs(torsion(mols[1], 0, 1, 2, 3)) < 90  # axial
    assert all(abs(torsion(m, 2, 3, 4, 5)) > 45 for m in mols[:2])


def test_the_lowest_salicylaldehyde_has_its_hydrogen_bond():
    best = records(generate("O=Cc1ccccc1O", "--style", "gas", "--nconf", 1).stdout)[0]
    (hydrogen,) = [a.GetIdx() for a in best.GetAtomWithIdx(8).GetNeighbors() if a.GetAtomicNum() == 1]
    assert rdMolTransforms.GetBondLength(best.GetConformer(), 0, hydrogen) < 1.9


@pytest.mark.parametrize("smiles", ["CCC[C@H]([2H])O", "C[C@H]1CC[C@@H](O)CC1", "CC[S@](=O)CCC"])
def test_no_mirror_image_is_another_isomer(smiles):
    mols = records(generate(smiles, "--style", "gas", "--prune", 0.1).stdout)
    assert len(mols) > 1
    assert {smiles_from_3d(m) for m in mols} == {Chem.CanonSmiles(smiles)}


def test_minima_keep_their_isomer_and_agree_with_xtb(tmp_path):
    smiles = "C[C@H](O)CC(=O)NC/C=C/C"
    sdf = generate(smiles, "--style", "gas", "--nconf", 12).stdout
    mols = records(sdf)
    assert {smiles_from_3d(m) for m in mols} == {Chem.CanonSmiles(smiles)}
    assert energies(mols) == sorted(energies(mols))
    misses = [own - xtb_energy(m, tmp_path) for m, own in zip(mols, energies(mols), strict=True)]
    assert sum(abs(miss - sum(misses) / len(misses)) for miss in misses) / len(misses) < 0.7
    printed = run(LANGMOL, "energy", "-", stdin=sdf).stdout.splitlines()
    assert [float(line.split()[0]) for line in printed] == pytest.approx(energies(mols), abs=0.05)


@pytest.mark.parametrize("style", ["bioactive", "gas"])
def test_the_window_is_by_the_learned_energy(style):
    options = ("CCCCCCO.[Na+]", "--style", style, "--nconf", 30, "--ewindow")
    narrow = 0.7005  # between two of the tag's rounded values
    everything, kept = (records(generate(*options, window).stdout) for window in (1000, narrow))
    assert {m.GetProp("LANGMOL_FORCEFIELD") for m in kept} == {"langmol"}
    assert 1 < len(kept) < len(everything)
    assert energies(kept) == [e for e in energies(everything) if e <= narrow]


def test_what_the_energy_does_not_cover_is_named():
    sdf = generate("Cl[Pt](Cl)([NH3])[NH3] cisplatin\nCCO ethanol\n", "--style", "gas", "--nconf", 1).stdout
    assert [m.HasProp("LANGMOL_ENERGY") for m in records(sdf, sanitize=False)] == [False, True]
    done = run(LANGMOL, "energy", "-", stdin=sdf, status=1)
    assert done.stdout == "0.000\t1\tethanol\n"
    assert '"cisplatin"' in done.stderr and "covers only" in done.stderr


def test_plain_sampling_repeats_the_likely_shapes():
    mols = records(generate("CCCC", "--search", "plain", "--prune", 0, "--nconf", 200).stdout)
    assert len(mols) == 200
    assert 70 < sum(abs(torsion(m, 0, 1, 2, 3)) > 150 for m in mols) < 180


def test_a_model_without_an_energy_borrows_the_shipped_one():
    old = ROOT / "tests" / "stored" / "v1"
    mols = records(generate("CCCC", "--style", "gas", "--model", old, "--nconf", 1).stdout)
    assert energies(mols) == [0]
    assert abs(torsion(mols[0], 0, 1, 2, 3)) == pytest.approx(180, abs=3)


def test_labelling_resumes_and_teaches_an_energy(tmp_path):
    sdf, whole, broken = tmp_path / "in.sdf", tmp_path / "whole.pack", tmp_path / "broken.pack"
    sdf.write_text(generate(SMALL * 4, "--nconf", 3).stdout)
    assert len(ensembles(sdf.read_text())) == 12
    label = [LANGMOL, "label", "--shake", "0.03", sdf, "-o"]
    assert "xtb failed on: 0" in run(*label, whole).stderr
    with subprocess.Popen([*label, broken], env=environment_of(), stderr=subprocess.DEVNULL) as process:
        while not broken.exists() and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    run(*label, broken)
    assert broken.read_bytes() == whole.read_bytes()
    other = generate("CCN", "--nconf", 1).stdout
    assert "holds other data" in run(LANGMOL, "label", "-", "-o", whole, stdin=other, status=1).stderr

    moved = generate(SMALL * 4, "--nconf", 3, "--refine-steps", 0).stdout
    assert len(records(moved)) == len(records(sdf.read_text()))
    assert "holds other data" in run(*label[:4], "-", "-o", whole, stdin=moved, status=1).stderr

    (tmp_path / "sizes.json").write_text('{"energy_width": 24, "energy_blocks": 1}')
    train = [
        LANGMOL,
        "train",
        whole,
        "--valid",
        whole,
        "--from",
        ROOT / "tests" / "stored" / "v1",
        "--rate",
        1,
    ]
    done = run(*train, "--config", tmp_path / "sizes.json", "--steps", 80, "-o", tmp_path / "model")
    losses = [
        float(line.split("energy validation")[1].split()[0])
        for line in done.stderr.splitlines()
        if "validation" in line
    ]
    assert losses[-1] < 0.5 * losses[0]
    assert json.loads((tmp_path / "model" / "config.json").read_text())["energy_blocks"] == 1
    assert "cannot teach" in run(*train, "--only", "decoder", "-o", tmp_path / "none", status=1).stderr


def test_crosses_are_new_closed_shell_molecules_of_ten_or_eleven_atoms():
    parents = ["C[C@H](O)CC1CC1", "N#CCOc1ccccc1", "O=C1CCN1CC=CC", "CCOC(=O)[C@@H]1CO1", "C[NH3+]"]
    lines = run(ROOT / "tools" / "cross-molecules", 20, stdin="\n".join(parents)).stdout.splitlines()
    assert len(set(lines)) == 20
    for line in lines:
        mol = Chem.MolFromSmiles(line.split()[0])
        assert mol.GetNumAtoms() in (10, 11)
        assert not any(atom.GetNumRadicalElectrons() or atom.GetFormalCharge() for atom in mol.GetAtoms())
        assert not mol.HasSubstructMatch(Chem.MolFromSmarts("[!#6]-[!#6]"))


def test_the_lowest_acylaminothiadiazole_has_its_oxygen_facing_the_sulfur():
    """The usual shape of such amides, although GFN2-xTB brings the two closer than the checks allow."""
    best = records(generate("CCSc1ccccc1C(=O)Nc1nncs1 amide\n", "--style", "gas").stdout)[0]
    oxygen, *_, sulfur = best.GetSubstructMatch(Chem.MolFromSmarts("O=CNcs"))
    positions = best.GetConformer().GetPositions()
    assert 2.55 < math.dist(positions[oxygen], positions[sulfur]) < 2.9


def test_a_pyrazolone_gets_minima_with_a_flat_ring():
    mols = records(generate("CCc1c(C)n(C)n(-c2ccccc2)c1=O antipyrine\n", "--style", "gas").stdout)
    for mol in mols:
        assert mol.HasProp("LANGMOL_ENERGY")
        ring = mol.GetSubstructMatch(Chem.MolFromSmarts("c1cnnc1"))
        assert abs(rdMolTransforms.GetDihedralDeg(mol.GetConformer(), *ring[1:])) < 15
