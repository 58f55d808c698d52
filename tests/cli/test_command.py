"""The langmol command, and an installation."""

import json
import shutil
import signal
import struct
import subprocess

import pytest
from programs import (
    BUILD,
    DRUGS,
    LANGMOL,
    ROOT,
    SMALL,
    bare_environment,
    environment_of,
    generate,
    records,
    run,
    titles,
)
from rdkit import Chem
from rdkit.Chem import AllChem, rdMolTransforms

SHIPPED = ROOT / "share" / "model"
TINY = ROOT / "tests" / "stored" / "v1"


@pytest.fixture(scope="module")
def drugs_sdf(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "drugs.sdf"
    path.write_text(generate(DRUGS.read_text(), "--nconf", 3).stdout)
    return path


def test_an_installation_runs_after_being_moved(tmp_path):
    run(
        "cmake",
        "--install",
        BUILD,
        "--prefix",
        tmp_path / "first",
        environment={"PATH": bare_environment()["PATH"]},
    )
    prefix = (tmp_path / "first").rename(tmp_path / "it's moved")
    langmol = prefix / "bin" / "langmol"
    report = run(langmol, "doctor", environment=environment_of(langmol)).stdout
    assert f"model: {prefix}" in report
    assert "builds aspirin" in report

    shutil.rmtree(prefix / "share" / "langmol" / "model")
    assert "FAIL  model" in run(langmol, "doctor", environment=environment_of(langmol), status=1).stdout


def test_doctor_says_how_to_show_obabel_the_plugin(tmp_path):
    report = run(
        LANGMOL, "doctor", environment=bare_environment() | {"BABEL_LIBDIR": str(tmp_path)}, status=1
    ).stdout
    assert "does not see the plugin" in report
    assert 'langmol env)"' in report


def test_the_weights_are_plain_safetensors():
    data = (SHIPPED / "model.safetensors").read_bytes()
    (size,) = struct.unpack_from("<Q", data)
    header = json.loads(data[8 : 8 + size])
    assert all(isinstance(value, str) for value in header.pop("__metadata__").values())
    end = 0
    for tensor in header.values():
        rows, width = tensor["shape"]
        assert (tensor["dtype"], tensor["data_offsets"]) == ("F16", [end, end := end + 2 * rows * width])
    assert 8 + size + end == len(data) < 10_000_000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"step_width": 32}, "does not match its config.json"),
        ({"prompt_blocks": 1}, "too many tensors"),
        ({"prompt_width": 13}, "multiple of 8"),
        ({"format_version": 99}, "format_version 99"),
        ({"model_type": "bert"}, "not a langmol model"),
    ],
)
def test_a_mismatched_model_is_explained(tmp_path, change, message):
    (tmp_path / "model.safetensors").symlink_to(SHIPPED / "model.safetensors")
    (tmp_path / "config.json").write_text(
        json.dumps(json.loads((SHIPPED / "config.json").read_text()) | change)
    )
    assert message in generate(SMALL, "--model", tmp_path, status=2).stderr


def test_fine_tuning_changes_the_favourite(tmp_path):
    """Taught on cis N-methylacetamide alone, the model puts it first."""
    amide = Chem.AddHs(Chem.MolFromSmiles("CC(=O)NC"))
    AllChem.EmbedMolecule(amide, randomSeed=1)
    rdMolTransforms.SetDihedralDeg(amide.GetConformer(), 0, 1, 3, 4, 0)
    AllChem.MMFFOptimizeMolecule(amide)
    Chem.MolToMolFile(amide, str(tmp_path / "cis.sdf"))
    run(
        LANGMOL,
        "train",
        tmp_path / "cis.sdf",
        "-o",
        tmp_path / "cis",
        "--from",
        "default",
        "--steps",
        16,
        "--rate",
        3,
    )
    best = records(generate("CC(=O)NC", "--model", tmp_path / "cis").stdout)[0]
    assert abs(rdMolTransforms.GetDihedralDeg(best.GetConformer(), 0, 1, 3, 4)) < 30


def test_packs_train_as_their_sdf_does(drugs_sdf, tmp_path):
    count = len(titles(drugs_sdf.read_text()))
    assert (
        f"molecules read: {count};"
        in run(LANGMOL, "pack", "-", "-o", tmp_path / "x.pack", stdin=drugs_sdf.read_text()).stderr
    )
    for name, source in (("packed", tmp_path / "x.pack"), ("plain", drugs_sdf)):
        log = run(LANGMOL, "train", source, "-o", tmp_path / name, "--steps", 1, "--threads", 1).stderr
        assert "min left" in log
        assert "decoder validation" in log
        assert "refiner validation" in log
    assert (tmp_path / "packed/model.safetensors").read_bytes() == (
        tmp_path / "plain/model.safetensors"
    ).read_bytes()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes(drugs_sdf, tmp_path, how):
    command = [
        str(word) for word in (LANGMOL, "train", drugs_sdf, "-o", tmp_path, "--from", TINY, "--steps", 60)
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment_of()) as training:
        next(line for line in training.stderr if "decoder loss" in line)
        training.send_signal(how)
        training.communicate()
    assert training.returncode != 0
    steps = [line.split(",")[0] for line in run(*command).stderr.splitlines() if line.startswith("step")]
    assert steps[0] != "step 0"
    assert steps[-1] == "step 60"


def test_unusable_training_input_is_explained(drugs_sdf, tmp_path):
    (tmp_path / "flat.smi").write_text(SMALL)
    assert "no 3D" in run(LANGMOL, "pack", tmp_path / "flat.smi", "-o", tmp_path / "x", status=1).stderr
    assert (
        "No such file"
        in run(LANGMOL, "train", tmp_path / "absent.sdf", "-o", tmp_path / "x", status=1).stderr
    )
    assert (
        "--minutes takes"
        in run(LANGMOL, "train", drugs_sdf, "-o", tmp_path / "x", "--minutes", "soon", status=2).stderr
    )
    assert not (tmp_path / "x").exists()
