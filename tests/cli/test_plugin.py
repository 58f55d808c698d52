"""The plugin among Open Babel's formats and options, and what happens when things go wrong."""

import gzip
import json
import shutil
import sys
import xml.etree.ElementTree as ET

import pytest
from programs import (
    BUILD,
    SMALL,
    bare_environment,
    ensembles,
    environment_of,
    generate,
    records,
    run,
    smiles_from_3d,
    titles,
    undated,
)
from rdkit import Chem
from rdkit.Chem import AllChem

NAMES = ["butanol", "alanine", "phenethylamine"]
LANGMOL = ("--conformer", "langmol", "--nconf", 2)


@pytest.fixture
def small(tmp_path):
    path = tmp_path / "small.smi"
    path.write_text(SMALL)
    return path


def flat_sdf():
    blocks = []
    for line in SMALL.splitlines():
        mol = Chem.MolFromSmiles(line)
        AllChem.Compute2DCoords(mol)
        blocks.append(Chem.MolToMolBlock(mol) + ">  <VENDOR>\nx < y\n\n$$$$\n")
    return "".join(blocks)


@pytest.mark.parametrize("order", [1, -1])
def test_either_load_order_and_the_built_in_search(order):
    folders = environment_of()["BABEL_LIBDIR"].split(":")[::order]
    environment = bare_environment() | {"BABEL_LIBDIR": ":".join(folders)}
    sdf = generate(SMALL, environment=environment).stdout
    assert titles(sdf) == NAMES
    built_in = run(
        "obabel",
        "-isdf",
        "-osdf",
        "-l",
        1,
        "--delete",
        "LANGMOL_RANK",
        "--conformer",
        "--weighted",
        "--nconf",
        2,
        stdin=sdf,
        environment=environment,
    )
    assert len(records(built_in.stdout)) == 1
    assert "LANGMOL_RANK" not in built_in.stdout


def test_two_installed_copies_do_not_fight(tmp_path):
    shutil.copy(BUILD / "lib/langmol/langmol.so", tmp_path)
    environment = environment_of() | {"BABEL_LIBDIR": f"{environment_of()['BABEL_LIBDIR']}:{tmp_path}"}
    assert titles(generate(SMALL, environment=environment).stdout) == NAMES


@pytest.mark.parametrize(
    "conversion", [("-ismi", "-ocan"), ("-ismi", "-osdf", "-f", 2), ("-isdf", "-omol2", "-h")]
)
def test_other_runs_are_as_without_the_plugin(conversion):
    text = flat_sdf() if "-isdf" in conversion else SMALL + "C1CC broken\nCC after\n"
    stock = run("obabel", *conversion, stdin=text, environment=bare_environment())
    assert undated(run("obabel", *conversion, stdin=text).stdout) == undated(stock.stdout)


def test_bad_records_are_named_and_the_rest_written(tmp_path):
    text = "C1CC ring\nCCO first\nc1ccnc1 pyrrole\nC* wildcard\nCC(C cut\nCCN second\nCC(C)(C)(C)C five\n"
    done = generate(text, "--failed", tmp_path / "failed.tsv", status=1)
    assert titles(done.stdout) == ["first", "second"]
    rows = {
        row.split("\t")[0]: row.split("\t")[1]
        for row in (tmp_path / "failed.tsv").read_text().splitlines()[1:]
    }
    assert rows == {
        "ring": "line 1",
        "pyrrole": "line 3",
        "wildcard": "line 4",
        "cut": "line 5",
        "five": "line 7",
    }
    assert all(f'"{title}" at {place}: ' in done.stderr for title, place in rows.items())
    assert "2 molecules, 5 failed" in done.stderr


def test_a_damaged_sdf_record_costs_only_itself():
    first, second, third, _ = flat_sdf().split("$$$$\n")
    done = generate("$$$$\n".join([first, second[:150] + "\n", third, third[:200]]), reading="sdf", status=1)
    assert titles(done.stdout) == ["butanol", "phenethylamine"]
    assert '"alanine" at record 2' in done.stderr
    assert "at record 4" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--nconf", 0), "--nconf takes"),
        (("--nconf", 10001), "10000"),
        (("--nconf", "2.5"), "whole number"),
        (("--style", "wet"), "bioactive or gas"),
        (("--prune", "nan"), "--prune takes"),
        (("--seed", "x"), "--seed takes"),
        (("--temperature", 0), "--temperature takes"),
        (("--top-p", 2), "--top-p takes"),
        (("--min-p",), "--min-p takes"),
        (("--refine-steps", "-1"), "--refine-steps takes"),
        (("--threads", 0), "--threads takes"),
        (("--check", "none"), "first or all"),
        (("--device", "tpu"), "--device takes"),
        (("--model", "/nonexistent"), "config.json"),
        (("--nconfs", 5), "did you mean --nconf"),
        (("--join",), "--join"),
        (("speed=2",), "no option"),
    ],
)
def test_bad_settings_stop_the_run(options, message):
    done = generate(SMALL, *options, status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_limits_are_refused():
    done = generate(f"{'C' * 700} long\n{'C' * 100000} longer\nCC ethane\n", status=1)
    assert done.stderr.count("2000") == 2
    assert titles(done.stdout) == ["ethane"]
    assert "time limit" in generate("C" * 60, "--timeout", "1e-6", status=1).stderr


def test_input_and_output_that_fail_are_not_a_success(small, tmp_path):
    assert "No space left" in run("obabel", small, "-osdf", "-O", "/dev/full", *LANGMOL, status=3).stderr
    zipped = run("obabel", "-:CCCCCCCCCC", "-osdf", "-O", "/dev/full", "-z", *LANGMOL[:3], 300, status=3)
    assert "No space left" in zipped.stderr
    assert "Cannot open" in run("obabel", tmp_path / "absent.smi", "-osdf", *LANGMOL, status=3).stderr
    assert "one structure" in run("obabel", small, "-ogjf", *LANGMOL, status=3).stderr
    assert "no molecules" in generate("\n", status=3).stderr
    assert "UTF-16" in generate(SMALL.encode("utf-16"), status=1).stderr


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SMALL.replace("\n", "\r\n"),
        "\n\n" + SMALL.replace("\n", "\n \n  ").replace(" a", "   a"),
        "SMILES Name\n" + SMALL.rstrip(),
        "# my ligands\nsmiles,id\n" + SMALL.replace(" ", ","),
        "name;smiles\n" + "".join('"{1}";"{0}"\n'.format(*line.split()) for line in SMALL.splitlines()),
    ],
)
def test_smiles_as_people_save_them(saved):
    assert undated(generate(saved).stdout) == undated(generate(SMALL).stdout)


def test_sdf_as_people_save_it():
    clean = generate(flat_sdf(), reading="sdf").stdout
    saved = "\ufeff" + flat_sdf().replace("$$$$\n", "$$$$\n\n").replace("\n", "\r\n")
    assert undated(generate(saved, reading="sdf").stdout) == undated(clean)
    alanine = ensembles(clean)[1][1][0]
    assert smiles_from_3d(alanine) == Chem.CanonSmiles("C[C@H](N)C(=O)O")
    assert alanine.GetProp("VENDOR") == "x < y"


@pytest.mark.parametrize("writing", ["sdf", "mol2"])
def test_the_fast_records_are_open_babels_own(writing):
    text = (
        "CC(=O)[O-].[Na+] acetate\n[2H]OCCC\nCC=CC(O)CC open\nC[C@@]12CC[C@@H](C1(C)C)C[C@H]2OCC cage\n"
        "OC[C@H]1O[C@@](CO)(OC)[C@@H](O)[C@@H]1O sugar\nCC[S@](=O)CCC sulfoxide\nC[C@H](N)C(=O)O alanine\n"
    )
    commented = flat_sdf().replace("2D\n\n", "2D\nmy comment\n", 1)
    for source, reading in ((text, "smi"), (commented, "sdf")):
        # Any output option sends each record through Open Babel's writer.
        fast, slow = (
            generate(source, *more, reading=reading, writing=writing).stdout for more in ((), ("-x2",))
        )
        assert undated(fast) == undated(slow)
    assert "my comment" in fast


def test_own_output_as_input_gets_fresh_tags():
    again = generate(generate(SMALL, "--nconf", 1).stdout, "--nconf", 2, reading="sdf").stdout
    assert again.count("LANGMOL_RANK") == again.count("$$$$") == 6


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("-f", 2), NAMES[1:]),
        (("-l", 2), NAMES[:2]),
        (("--filter", "MW<100"), NAMES[:2]),
        (("--sort", "~MW"), NAMES[::-1]),
        (("--gen3d",), NAMES),
        (("--minimize", "--steps", 5), NAMES),
    ],
)
def test_open_babels_own_options(small, options, expected):
    made = ensembles(run("obabel", small, "-osdf", *LANGMOL, *options).stdout)
    assert [(title, len(mols)) for title, mols in made] == [(title, 2) for title in expected]


def test_protonation_comes_before_and_deletion_after():
    assert smiles_from_3d(records(generate("C[C@H](N)C(=O)O", "-p", 7.4).stdout)[0]) == Chem.CanonSmiles(
        "C[C@H]([NH3+])C(=O)[O-]"
    )
    bare, whole = (records(generate("CCCCO", *options).stdout) for options in (("-d",), ()))
    for heavy, full in zip(bare, whole, strict=True):
        assert (heavy.GetConformer().GetPositions() == full.GetConformer().GetPositions()[:5]).all()


def test_several_files_gzip_and_splitting(small, tmp_path):
    (tmp_path / "empty.smi").touch()
    assert titles(run("obabel", small, tmp_path / "empty.smi", "-osdf", *LANGMOL).stdout) == NAMES
    run("obabel", small, small, "-O", tmp_path / "all.sdf.gz", *LANGMOL)
    assert titles(gzip.decompress((tmp_path / "all.sdf.gz").read_bytes()).decode()) == NAMES * 2
    small.write_text("C1CC broken\n" + SMALL)
    run("obabel", small, "-O", tmp_path / "part.sdf", "-m", *LANGMOL, status=1)
    assert [titles(path.read_text()) for path in sorted(tmp_path.glob("part*.sdf"))] == [
        [name] for name in NAMES
    ]


@pytest.mark.parametrize(("name", "count"), [("many.sdf.gz", 4000), ("many.xyz.gz", 300)])
def test_gzip_output_may_be_long(tmp_path, name, count):
    options = ("-:c1ccc2cc3cc4ccccc4cc3cc2c1", "--conformer", "langmol", "--nconf", count, "--prune", 0)
    run("obabel", "-O", tmp_path / name, *options)
    plain = run("obabel", f"-o{name.split('.')[1]}", *options).stdout
    assert undated(gzip.decompress((tmp_path / name).read_bytes()).decode()) == undated(plain)


def test_other_formats_get_every_conformer():
    assert generate(SMALL, "--nconf", 2, writing="mol2").stdout.count("@<TRIPOS>MOLECULE") == 6
    assert Chem.MolFromPDBBlock(generate("CCCCO", "--nconf", 3, writing="pdb").stdout).GetNumConformers() == 3
    cml = generate(SMALL + "C* wildcard\n", "--nconf", 2, writing="cml", status=1).stdout
    assert len(ET.fromstring(cml)) == 6


def test_cml_keeps_the_molecule_and_titles_stay_text():
    smiles = "C[C@H]([NH3+])[13C](=O)[O-]"
    cml = generate(f"{smiles} <a href='x'>&é\x01".encode() + b"\xff", "--nconf", 1, writing="cml").stdout
    assert ET.fromstring(cml)[0].get("title") == "<a href='x'>&é??"
    (mol,) = records(run("obabel", "-icml", "-osdf", stdin=cml).stdout)
    assert (smiles_from_3d(mol), mol.GetProp("LANGMOL_RANK")) == (Chem.CanonSmiles(smiles), "1")


def test_python_callers_get_conformers_at_once():
    script = """
from openbabel import openbabel, pybel
op = openbabel.OBOp.FindType("conformer")
mol = pybel.readstring("smi", "C[C@H](N)CCCO")
print(op.Do(mol.OBMol, "langmol nconf=0"), mol.OBMol.NumAtoms())
print(op.Do(mol.OBMol, "langmol nconf=5 style=gas"), mol.OBMol.NumConformers())
mol.OBMol.SetConformer(4)
print(mol.write("sdf"), end="")
"""
    refused, accepted, sdf = run(sys.executable, "-c", script).stdout.split("\n", 2)
    assert (refused, accepted) == ("False 7", "True 5")
    fifth = records(generate("C[C@H](N)CCCO", "--nconf", 5, "--style", "gas").stdout)[4]
    assert (records(sdf)[0].GetConformer().GetPositions() == fifth.GetConformer().GetPositions()).all()


def test_chemical_json_gets_each_conformer_as_the_options_leave_it():
    if "cjson" not in run("obabel", "-L", "formats").stdout.split():
        pytest.skip("Chemical JSON came with Open Babel 3.2")
    options = ("--nconf", 3, "--minimize", "--steps", 20, "-d")
    sets = json.loads(generate("CCCCO", *options, writing="cjson").stdout)["atoms"]["coords"]["3dSets"]
    for own, record in zip(sets, records(generate("CCCCO", *options).stdout), strict=True):
        assert own == pytest.approx(record.GetConformer().GetPositions().ravel(), abs=1e-3)
