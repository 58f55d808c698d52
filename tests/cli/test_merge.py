"""Models with several decoders."""

import json
import struct

import numpy as np
import pytest
from programs import LANGMOL, ROOT, generate, run, undated

STORED = ROOT / "tests" / "stored"
FLEXIBLE = "CCOCCC(C)NC(=O)c1ccccc1 amide\n"


def tensors(folder):
    data = (folder / "model.safetensors").read_bytes()
    (size,) = struct.unpack_from("<Q", data)
    header, body = json.loads(data[8 : 8 + size]), data[8 + size :]
    del header["__metadata__"]
    types = {"F32": "<f4", "F16": "<f2"}
    return {
        name: np.frombuffer(body[slice(*entry["data_offsets"])], types[entry["dtype"]])
        for name, entry in header.items()
    }


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("merged")
    run(LANGMOL, "merge", STORED / "v2", STORED / "v1", "-o", folder)
    return folder


def test_the_first_model_gains_the_decoder_of_the_second_as_numpy_rounds_them(merged):
    expected = tensors(STORED / "v2") | {
        name.replace("decoder", "partner.0", 1): values
        for name, values in tensors(STORED / "v1").items()
        if name.startswith("decoder.")
    }
    found = tensors(merged)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert found[name].dtype == np.float16
        assert np.array_equal(found[name], values.astype(np.float16)), name


def test_a_partner_draws_for_large_ensembles_and_not_for_one_conformer(tmp_path):
    folders = [tmp_path / "alone", tmp_path / "more"]
    run(LANGMOL, "merge", "default", "-o", folders[0])
    run(LANGMOL, "merge", "default", STORED / "v1", "-o", folders[1])
    for count, same in ((1, True), (40, False)):
        made = [generate(FLEXIBLE, "--nconf", count, "--model", model).stdout for model in folders]
        assert (undated(made[0]) == undated(made[1])) == same


def test_training_teaches_every_decoder_and_leaves_the_rest(merged, tmp_path):
    pack = STORED / "v1" / "examples.pack"
    run(LANGMOL, "train", pack, "--from", merged, "--only", "decoder", "--steps", 2, "-o", tmp_path)
    before, after = tensors(merged), tensors(tmp_path)
    changed = {name.split(".")[0] for name in before if not np.array_equal(before[name], after[name])}
    assert changed == {"decoder", "partner"}


@pytest.mark.parametrize(
    ("models", "status", "cause"),
    [([], 2, "needs models"), (["nowhere"], 1, "nowhere"), ([STORED / "v1"] * 5, 1, "at most 4 decoders")],
)
def test_a_merge_that_cannot_be_done_names_the_cause_and_writes_nothing(tmp_path, models, status, cause):
    assert cause in run(LANGMOL, "merge", *models, "-o", tmp_path / "out", status=status).stderr
    assert not (tmp_path / "out").exists()


def test_merging_does_not_overwrite_a_training_run(tmp_path):
    (tmp_path / "checkpoint.safetensors").touch()
    assert "training run" in run(LANGMOL, "merge", STORED / "v1", "-o", tmp_path, status=1).stderr


@pytest.mark.parametrize(("partners", "cause"), [(2, "a list"), ([{"prompt_width": 8}], "prompt_blocks")])
def test_damaged_partners_are_named(merged, tmp_path, partners, cause):
    config = json.loads((merged / "config.json").read_text()) | {"partners": partners}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert cause in generate(FLEXIBLE, "--model", tmp_path, status=2).stderr
