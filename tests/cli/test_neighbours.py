"""The places where users meet langmol: Avogadro, Python, C, a report and a cluster workflow."""

import base64
import json
import os
import signal
import subprocess
import sys
import xml.etree.ElementTree as ET
from html.parser import HTMLParser

import numpy as np
import pytest
from programs import (
    BUILD,
    DRUGS,
    LANGMOL,
    ROOT,
    SMALL,
    ensembles,
    environment_of,
    generate,
    records,
    run,
    titles,
    undated,
)
from rdkit import Chem
from rdkit.Chem import AllChem

SHARE = ROOT / "share"
TOOLS = {"PATH": os.environ["PATH"]}


def as_default(*arguments, stdin):
    return run(
        "obabel", *arguments, stdin=stdin, environment=environment_of() | {"LANGMOL_DEFAULT": "1"}
    ).stdout


def cml_atoms(cml):
    molecules = [element for element in ET.fromstring(cml).iter() if element.tag.endswith("molecule")]
    return [[atom.attrib for atom in molecule.iter() if atom.tag.endswith("atom")] for molecule in molecules]


def test_avogadros_own_obabel_commands_reach_langmol(tmp_path):
    cml = as_default("-ismi", "-ocml", "--gen3d", stdin="CCCCO")
    (atoms,) = cml_atoms(cml)
    expected = records(generate("CCCCO", "--nconf", 1).stdout)[0].GetConformer().GetPositions()
    assert [float(atom["x3"]) for atom in atoms] == pytest.approx(expected[:, 0], abs=1e-3)
    assert "LANGMOL" not in run("obabel", "-ismi", "-ocml", "--gen3d", stdin="CCCCO").stdout

    bare = run("obabel", "-icml", "-ocml", "-d", stdin=cml).stdout
    search = ["--conformer", "--noh", "--log", "--steps", 250, "--ff", "MMFF94", "--weighted", "--nconf", 4]
    as_default("-icml", "-ocml", "--writeconformers", "-O", tmp_path / "reply", *search, stdin=bare)
    assert [len(atoms) for atoms in cml_atoms((tmp_path / "reply").read_text())] == [5] * 4


def avogadro_reply(smiles, arguments, options):
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    AllChem.EmbedMolecule(mol, randomSeed=1)
    cjson = {
        "atoms": {
            "elements": {"number": [a.GetAtomicNum() for a in mol.GetAtoms()]},
            "formalCharges": [a.GetFormalCharge() for a in mol.GetAtoms()],
            "coords": {"3d": mol.GetConformer().GetPositions().ravel().tolist()},
        },
        "bonds": {
            "connections": {
                "index": [i for b in mol.GetBonds() for i in (b.GetBeginAtomIdx(), b.GetEndAtomIdx())]
            },
            "order": [int(b.GetBondTypeAsDouble()) for b in mol.GetBonds()],
        },
    }
    done = run(
        sys.executable,
        SHARE / "avogadro/avogadro_langmol.py",
        *arguments,
        "--lang",
        "en",
        stdin=json.dumps({"cjson": cjson} | options),
    )
    assert done.stderr == ""
    return mol, json.loads(done.stdout)


@pytest.mark.parametrize(
    ("arguments", "options"), [(["--run-command"], {"nconf": 3}), (["conformers"], {"options": {"nconf": 3}})]
)
def test_avogadros_menu_entry_returns_the_ensemble(arguments, options):
    mol, reply = avogadro_reply("CC[C@H](C)CC(=O)[O-]", arguments, options)
    sets = reply["cjson"]["atoms"]["coords"]["3dSets"]
    assert len(sets) == 3
    for xyz in sets:
        for i, at in enumerate(np.reshape(xyz, (mol.GetNumAtoms(), 3))):
            mol.GetConformer().SetAtomPosition(i, at)
        Chem.AssignStereochemistryFrom3D(mol)
        assert Chem.MolToSmiles(Chem.RemoveHs(mol)) == Chem.CanonSmiles("CC[C@H](C)CC(=O)[O-]")
    assert "--nconf takes" in avogadro_reply("CC", arguments, {"nconf": 0})[1]["error"]


def test_the_python_example_tags_each_conformer():
    expected = generate("CC(C)Cc1ccc(cc1)[C@H](C)C(=O)O ibuprofen", "--nconf", 5).stdout
    made = run(sys.executable, SHARE / "examples/ensemble.py").stdout
    for ours, theirs in zip(records(made), records(expected), strict=True):
        assert ours.GetPropsAsDict() == theirs.GetPropsAsDict()
        assert (ours.GetConformer().GetPositions() == theirs.GetConformer().GetPositions()).all()


def test_consecutive_records_are_read_as_one_ensemble():
    sdf = generate(SMALL, "--nconf", 3).stdout
    assert [
        m.GetProp("LANGMOL_RANK") for m in records(run("obabel", "-isdf", "-osdf", "-ae", stdin=sdf).stdout)
    ] == ["1"] * 3
    mol2 = run("obabel", "-isdf", "-omol2", "-ae", "--writeconformers", stdin=sdf).stdout
    assert [line.split()[0] for line in mol2.splitlines() if "LANGMOL" in line] == [
        f"LANGMOL_RANK={r}" for r in (1, 2, 3)
    ] * 3
    assert [
        len(mols) for _, mols in ensembles(generate(mol2, "-ae", "--nconf", 2, reading="mol2").stdout)
    ] == [2] * 3


@pytest.mark.parametrize("route", ["pkg-config", "cmake"])
def test_the_c_example_builds_against_an_installation(tmp_path, route):
    prefix, source = tmp_path / "prefix", SHARE / "examples/c"
    run("cmake", "--install", BUILD, "--prefix", prefix, environment=TOOLS)
    checked = ["-fsanitize=address,undefined"] if "LANGMOL_SANITIZER" in os.environ else []
    if route == "cmake":
        run(
            "cmake",
            "-S",
            source,
            "-B",
            tmp_path,
            f"-DCMAKE_PREFIX_PATH={prefix}",
            f"-DCMAKE_C_FLAGS={' '.join(checked)}",
            environment=TOOLS,
        )
        run("cmake", "--build", tmp_path, environment=TOOLS)
    else:
        flags = run(
            "pkg-config", "--cflags", "--libs", prefix / "lib/pkgconfig/langmol.pc", environment=TOOLS
        ).stdout.split()
        run("cc", source / "butanol.c", "-o", tmp_path / "butanol", *checked, *flags, environment=TOOLS)
    (tmp_path / "out.xyz").write_text(run(tmp_path / "butanol", environment=TOOLS).stdout)
    read = run("obabel", tmp_path / "out.xyz", "-ocan", "-xn").stdout.split()
    assert [Chem.FindMolChiralCenters(Chem.MolFromSmiles(smiles))[0][1] for smiles in read] == ["R"] * 3


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements = []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.elements.append({"tag": tag, "text": ""} | dict(attrs))

    def handle_data(self, data):
        if self.elements:
            self.elements[-1]["text"] += data

    def all(self, tag, key="text"):
        return [element[key] for element in self.elements if element["tag"] == tag]


def test_the_report_shows_everything_and_titles_stay_text(tmp_path):
    title = '</h2><script>alert("x")</script> & é'
    sdf = generate(
        f"CCCCO {title}\nC1CC {title}\nCCN amine\n",
        "--nconf",
        2,
        "--failed",
        tmp_path / "failed.tsv",
        status=1,
    ).stdout
    (tmp_path / "out.sdf").write_text(sdf)
    run(LANGMOL, "report", tmp_path / "out.sdf", "--failed", tmp_path / "failed.tsv")
    page = Page((tmp_path / "out.sdf.html").read_text())
    assert page.all("h2") == [title, "amine"]
    assert page.all("td")[:2] == [title, "line 2"]
    assert len(page.all("script")) == 1
    assert page.all("li") == [m.GetProp("LANGMOL_SCORE") for m in records(sdf)]
    assert [len(numbers.split()) for numbers in page.all("canvas", "data-positions")] == [
        2 * 5 * 3,
        1 * 3 * 3,
    ]
    assert ET.fromstring(base64.b64decode(page.all("img", "src")[0].split(",")[1])).tag.endswith("svg")


def long_run():
    command = ["obabel", *[str(DRUGS)] * 300, "-osdf", "--conformer", "langmol"]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0, env=environment_of()
    )


def test_ctrl_c_leaves_whole_records():
    with long_run() as process:
        start = process.stdout.read(100)
        process.send_signal(signal.SIGINT)
        rest, message = process.communicate()
    assert (process.returncode, b"interrupted" in message) == (130, True)
    assert rest.endswith(b"$$$$\n")
    assert 0 < len(titles((start + rest).decode())) < 3000


def test_a_closed_pipe_is_reported():
    with long_run() as process:
        process.stdout.read(100)
        process.stdout.close()
        assert b"Broken pipe" in process.stderr.read()
    assert process.returncode == 3


def test_the_workflow_resumes_and_matches_one_run(tmp_path):
    library, output = tmp_path / "my library.smi", tmp_path / "out.sdf"
    library.write_text("smiles name\n\nC1CC broken\n" + DRUGS.read_text())
    # An obabel that is killed half-way through the third shard, once.
    (tmp_path / "obabel").write_text(
        f"""#!/bin/sh
case "$*" in *"-f 7 "*) mkdir {tmp_path}/killed 2>/dev/null && echo half && kill -9 $$;; esac
case "$*" in *" -f "*) echo "$4" >> {tmp_path}/started;; esac
PATH={os.environ["PATH"]} exec obabel "$@"
"""
    )
    (tmp_path / "obabel").chmod(0o755)
    environment = environment_of() | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    settings = [f"input={library}", f"output={output}", "shard_size=3", "options=--nconf 2"]
    command = [
        "snakemake",
        "-s",
        SHARE / "workflow/Snakefile",
        "-d",
        tmp_path,
        "--cores",
        1,
        "--keep-going",
        "--config",
        *settings,
    ]
    run(*command, environment=environment, status=1)
    assert not output.exists()
    run(*command, environment=environment)
    assert sorted(map(int, (tmp_path / "started").read_text().split())) == [1, 4, 7, 10, 13]
    assert undated(output.read_text()) == undated(
        generate(library.read_text(), "--nconf", 2, status=1).stdout
    )
    assert [row.split("\t")[0] for row in (tmp_path / "out.sdf.failed.tsv").read_text().splitlines()] == [
        "title",
        "broken",
    ]


def test_python_callers_keep_marks_that_open_babel_drops(tmp_path):
    text = "# phosphines\r\nC[P@](F)Cl left\r\nC[P@@](F)Cl right\r\nNC(Br)=[C@@]=C(O)C allene"
    (tmp_path / "in.smi").write_bytes(text.encode())
    script = """
import sys
from openbabel import openbabel, pybel
for mol in [*pybel.readfile("smi", sys.argv[1]), pybel.readstring("smi", "C[P@](F)Cl left")]:
    openbabel.OBOp.FindType("langmol").Do(mol.OBMol, "nconf=1")
    print(mol.write("xyz"), end="")
"""
    expected = generate(text + "\nC[P@](F)Cl left", "--nconf", 1, writing="xyz").stdout
    assert run(sys.executable, "-c", script, tmp_path / "in.smi").stdout == expected
    assert "would lose" in generate("C[P@](F)Cl.O", "--separate", status=1).stderr
