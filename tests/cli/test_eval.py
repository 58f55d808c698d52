"""langmol eval, against RDKit's best RMSD."""

import json
import random

import numpy as np
import pytest
from programs import LANGMOL, generate, records, run
from rdkit import Chem
from rdkit.Chem import AllChem, rdMolAlign

SYMMETRIC = [
    "FC(F)(F)c1cc(cc(c1)C(F)(F)F)C(C)(C)C",
    "FC(F)(F)C(F)(F)C(F)(F)C(F)(F)C(=O)[O-]",
    "c1ccccc1P(c1ccccc1)c1ccccc1",
    "C1C2CC3CC1CC(C2)C3",
    "CC#CC#CC",
    "[O-][N+](=O)c1ccc(cc1)CCC(=O)[O-].O.O",
    "CC(=O)C=C(O)C",
    "C",
]


def write(path, *ensembles):
    with Chem.SDWriter(str(path)) as writer:
        for mols in ensembles:
            for mol in mols:
                writer.write(mol)
    return path


def disturbed(mol, noise, seed):
    """With other atom numbers, in another frame."""
    order = list(range(mol.GetNumAtoms()))
    random.Random(seed).shuffle(order)
    copy = Chem.RenumberAtoms(mol, order)
    copy.SetProp("_Name", mol.GetProp("_Name"))
    shifts = np.random.default_rng(seed).normal(40, noise, (len(order), 3))
    for atom, position in enumerate(copy.GetConformer().GetPositions()[:, [1, 2, 0]] + shifts):
        copy.GetConformer().SetAtomPosition(atom, position)
    return records(Chem.MolToMolBlock(copy))[0]


def evaluate(*arguments, **more):
    return json.loads(run(LANGMOL, "eval", "--json", *arguments, **more).stdout)


def rmsd_table(reference, generated):
    return np.array(
        [[rdMolAlign.GetBestRMS(Chem.RemoveHs(a), Chem.RemoveHs(b)) for b in generated] for a in reference]
    )


@pytest.mark.parametrize("smiles", SYMMETRIC)
def test_rmsds_are_rdkits_whatever_the_symmetry(tmp_path, smiles):
    mols = records(generate(f"{smiles} m", "--nconf", 4, "--prune", 0).stdout)
    for noise in (0, 0.002, 0.3):
        generated = [disturbed(mol, noise, seed) for seed, mol in enumerate(mols[:3])]
        reference = mols[: 3 + (noise > 0.1)]
        table = rmsd_table(reference, generated)
        result = evaluate(write(tmp_path / "r.sdf", reference), write(tmp_path / "g.sdf", generated))
        assert result["amr_r"] == pytest.approx(table.min(axis=1).mean(), abs=2e-4)
        assert result["amr_p"] == pytest.approx(table.min(axis=0).mean(), abs=2e-4)


def test_millions_of_symmetries_still_find_a_copy(tmp_path):
    mol = records(generate("FC(F)(F)" + "C(C(F)(F)F)(C(F)(F)F)CC" * 4 + "O m", "--nconf", 1).stdout)[0]
    files = write(tmp_path / "r.sdf", [mol]), write(tmp_path / "g.sdf", [disturbed(mol, 0, 1)])
    assert evaluate(*files)["amr_r"] < 2e-4


def embedded(smiles, title, count, seed):
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    mol.SetProp("_Name", title)
    AllChem.EmbedMultipleConfs(mol, count, randomSeed=seed)
    return [records(Chem.MolToMolBlock(mol, confId=c))[0] for c in range(count)]


def test_means_medians_failures_and_rates(tmp_path):
    molecules = {"a": "CCCCCO", "b": "C[C@H](N)CCOC", "c": "NCCc1ccccc1"}
    reference, before, after = (
        [embedded(smiles, title, count, seed) for title, smiles in molecules.items()]
        for count, seed in ((3, 1), (6, 2), (6, 3))
    )
    others = embedded("CCN", "missing", 1, 1), embedded("CCO", "wrong", 1, 1)
    files = (
        write(tmp_path / "reference.sdf", *reference, *others),
        write(
            tmp_path / "after.sdf", after[0][:2], *after[:0:-1], after[0][2:], embedded("COC", "wrong", 1, 1)
        ),
    )
    options = ("--delta", 0.4, "--tau", 0.1, "--before", write(tmp_path / "before.sdf", *before))
    result = evaluate(*files, *options)
    assert result == evaluate(*files, *options, "--threads", 1)
    assert (result["molecules"], result["failed"], result["paired"]) == (5, 2, 18)
    old, new = ([rmsd_table(*pair) for pair in zip(reference, made, strict=True)] for made in (before, after))
    for side, axis in (("r", 1), ("p", 0)):
        nearest = [table.min(axis=axis) for table in new]
        coverage, amr = [100 * (n < 0.4).mean() for n in nearest] + [0, 0], [n.mean() for n in nearest]
        for name, values in ((f"cov_{side}", coverage), (f"amr_{side}", amr)):
            assert result[name] == pytest.approx(np.mean(values), abs=2e-4)
            assert result[f"{name}_median"] == pytest.approx(np.median(values), abs=2e-4)
    change = np.concatenate([b.min(axis=0) - a.min(axis=0) for a, b in zip(old, new, strict=True)])
    assert result["improved"] == pytest.approx(100 * (change < -0.1).mean(), abs=1e-3)
    assert result["downgraded"] == pytest.approx(100 * (change > 0.1).mean(), abs=1e-3)
    shown = run(LANGMOL, "eval", *files, *options)
    assert f"{result['cov_r']:.2f}" in shown.stdout
    assert '"missing"' in shown.stderr
    assert '"wrong"' in shown.stderr


def test_what_cannot_be_compared_is_refused(tmp_path):
    ethanol = write(tmp_path / "a.sdf", embedded("CCO", "a", 1, 1))
    other = write(tmp_path / "b.sdf", embedded("CCO", "b", 1, 1))
    assert "by title" in run(LANGMOL, "eval", ethanol, other, status=1).stderr
    assert "--delta takes" in run(LANGMOL, "eval", ethanol, ethanol, "--delta", "x", status=2).stderr
    assert "cannot read" in run(LANGMOL, "eval", ethanol, tmp_path / "absent.sdf", status=1).stderr
    other.write_text(ethanol.read_text() + ethanol.read_text()[:200])
    assert "skipped" in run(LANGMOL, "eval", ethanol, other, status=1).stderr
