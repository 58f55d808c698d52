"""LLaMA folders against the transformers library, on small models that are made here."""

import json
import os
import re
import shutil

import numpy as np
import pytest
import torch
from programs import BUILD, LANGMOL, ROOT, ensembles, generate, run, smiles_from_3d, undated
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM

TAGS = ["[SMILES]", "[/SMILES]", "[CONFORMER]", "[/CONFORMER]"]
STORED = ROOT / "tests" / "stored" / "v1"
SAMPLES = (STORED / "examples.esmi").read_text()
PROSE = "It's  12345 Å,\tnaïve\r\n\n 日本語 🙂 they'LL   [SMILES [/SMILES]x<|begin|>  "
LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 32.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 256,
}
GREEDY = ("--top-p", 0.001)
torch.set_num_threads(1)


def make_tokenizer(like_llama3):
    tokenizer = Tokenizer(models.BPE(ignore_merges=like_llama3))
    first = (
        pre_tokenizers.Split(Regex(LLAMA3_SPLIT), "isolated") if like_llama3 else pre_tokenizers.Digits(True)
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [first, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not like_llama3)]
    )
    corpus = [SAMPLES, PROSE, *(f"{number:03}" for number in range(0, 1000, 3))]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator(corpus, trainers.BpeTrainer(vocab_size=701, initial_alphabet=alphabet))
    tokenizer.add_special_tokens(["<|begin|>", *TAGS])
    if like_llama3:
        begin = ("<|begin|>", tokenizer.token_to_id("<|begin|>"))
        template = processors.TemplateProcessing(single="<|begin|> $A", special_tokens=[begin])
        tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    return tokenizer


def make_folder(folder, like_llama3=True, dtype=torch.float32, shard="1GB", **changes):
    torch.manual_seed(1)
    tokenizer = make_tokenizer(like_llama3)
    settings = {
        "vocab_size": tokenizer.get_vocab_size(),
        "hidden_size": 64,
        "intermediate_size": 72,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "initializer_range": 0.2,
        "rms_norm_eps": 1e-2,
        "rope_theta": 5000.0,
        "rope_scaling": LLAMA3_ROPE if like_llama3 else None,
        "tie_word_embeddings": like_llama3,
        "eos_token_id": None,
    }
    model = LlamaForCausalLM(LlamaConfig(**settings | changes))
    for gain in (parameter for parameter in model.parameters() if parameter.dim() == 1):
        gain.data.uniform_(0.5, 1.5)
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)
    tokenizer.save(str(folder / "tokenizer.json"))
    return tokenizer


def their_logits(folder, ids):
    model = AutoModelForCausalLM.from_pretrained(folder, torch_dtype=torch.float32)
    with torch.no_grad():
        return model(torch.tensor([ids])).logits[0].numpy()


def assert_same_as_transformers(folder, text, ids, scratch):
    ours = run(BUILD / "tests" / "text_probe", folder, text, scratch / "logits").stdout
    assert [int(word) for word in ours.split()] == ids
    theirs = their_logits(folder, ids)
    assert np.abs(np.fromfile(scratch / "logits", np.float32).reshape(theirs.shape) - theirs).max() < 2e-3


def transcribe(folder, smiles, *options, status=1):
    path = folder / "transcript.esmi"
    done = generate(smiles, "--model", folder, "--transcript", path, "--prune", 0, *options, status=status)
    return done, [line.split("\t")[0] for line in path.read_text().splitlines()]


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize(
    "kind",
    [
        {"dtype": torch.bfloat16, "shard": "60KB"},
        {"dtype": torch.float16, "like_llama3": False, "num_key_value_heads": 4},
        {"head_dim": 48, "num_key_value_heads": 1, "hidden_size": 40},
    ],
    ids=["sharded bf16", "untied f16", "wide heads"],
)
def test_tokens_and_logits(tmp_path, kind):
    tokenizer = make_folder(tmp_path, **kind)
    assert (tmp_path / "model.safetensors.index.json").exists() == ("shard" in kind)
    text = PROSE + SAMPLES
    assert_same_as_transformers(tmp_path, text, tokenizer.encode(text).ids, tmp_path)


def test_whole_context_and_older_and_newer_spellings_of_the_files(tmp_path):
    tokenizer = make_folder(tmp_path / "model")
    text = (SAMPLES * 6).encode()[:6000].decode()
    text = text[: tokenizer.encode(text).offsets[2047][1]]
    ids = tokenizer.encode(text).ids
    assert len(ids) == 2048
    assert_same_as_transformers(tmp_path / "model", text, ids, tmp_path)
    edit_json(
        tmp_path / "model" / "config.json",
        lambda c: c.update(rope_parameters=c.pop("rope_scaling") | {"rope_theta": c.pop("rope_theta")}),
    )
    edit_json(
        tmp_path / "model" / "tokenizer.json",
        lambda t: t["model"].update(merges=[" ".join(pair) for pair in t["model"]["merges"]]),
    )
    run(BUILD / "tests" / "text_probe", tmp_path / "model", text, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "logits").read_bytes()


@pytest.mark.skipif("LANGMOL_LLAMA" not in os.environ, reason="LANGMOL_LLAMA names no public checkpoint")
def test_public_checkpoint(tmp_path):
    folder, text = os.environ["LANGMOL_LLAMA"], PROSE + SAMPLES
    assert_same_as_transformers(folder, text, AutoTokenizer.from_pretrained(folder)(text).input_ids, tmp_path)


@pytest.mark.parametrize(("like_llama3", "bracketed"), [(True, False), (False, True)])
def test_constrained_decoding_draws_the_likeliest_allowed_tokens(tmp_path, like_llama3, bracketed):
    tokenizer = make_folder(tmp_path, like_llama3, langmol_brackets=bracketed)
    done, samples = transcribe(tmp_path, "Clc1occc1", "--nconf", 64, *GREEDY)
    assert "none of the text model's 64 samples passed the checks" in done.stderr
    (sample,) = set(samples)
    number = r"-?\d\d?\.\d{4}"
    atoms = "[Cl][c]1[c][c][c][o]1" if bracketed else "Clc1ccco1"
    assert re.sub(f"<{number},{number},{number}>", "", sample) == "{}Clc1ccco1{}{}{}{}".format(
        *TAGS[:3], atoms, TAGS[3]
    )
    # Of all the ways to write the decimals, no first token is likelier than the one that was drawn.
    encoding = tokenizer.encode(sample)
    logits = their_logits(tmp_path, encoding.ids)
    firsts = list({tokenizer.encode(f"{n:04}", add_special_tokens=False).ids[0] for n in range(0, 10000, 10)})
    points = [t for t, token in enumerate(encoding.tokens) if token == "."]
    assert len(points) == 18
    assert [encoding.ids[t + 1] for t in points] == [firsts[logits[t, firsts].argmax()] for t in points]


def test_unconstrained_decoding_is_that_of_transformers(tmp_path):
    tokenizer = make_folder(tmp_path, max_position_embeddings=80, rope_scaling=None)
    done, samples = transcribe(tmp_path, "CO", "--nconf", 3, "--decoding", "unconstrained", *GREEDY)
    assert "samples: 3; mismatch: 0; no EOS: 3; parse failure: 0; missing molecules: 1" in done.stderr
    prompt = torch.tensor([tokenizer.encode("[SMILES]CO[/SMILES][CONFORMER]").ids])
    ids = AutoModelForCausalLM.from_pretrained(tmp_path).generate(prompt, max_length=80, do_sample=False)[0]
    text = "".join(tokenizer.id_to_token(token) for token in ids[1:].tolist()).replace("Ġ", " ")
    assert samples == ["# no EOS: " + re.sub("[^ -~]", "?", text)] * 3


def test_samples_differ_but_not_by_threads(tmp_path):
    make_folder(tmp_path)
    one, three = (transcribe(tmp_path, "c1ccoc1", "--nconf", 70, "--threads", n)[1] for n in (1, 3))
    assert one == three
    assert len(set(one)) == 70


@pytest.mark.parametrize("bracketed", [False, True])
def test_the_model_is_asked_whether_it_brackets_atoms(tmp_path, bracketed):
    tokenizer = make_folder(tmp_path, like_llama3=False)
    model = AutoModelForCausalLM.from_pretrained(tmp_path)
    model.model.embed_tokens.weight.data[:, 0] = 100
    model.lm_head.weight.data[tokenizer.encode("[C]<" if bracketed else "C<").ids[0], 0] = 10
    model.save_pretrained(tmp_path)
    assert ("[o]<" in transcribe(tmp_path, "c1ccoc1", "--nconf", 64)[1][0]) == bracketed


@pytest.mark.parametrize(
    ("file", "change", "reason"),
    [
        ("config.json", lambda c: c.update(intermediate_size=80), "mlp.gate_proj.weight, [80, 64]"),
        ("config.json", lambda c: c.update(attention_bias=True), "no biases"),
        ("config.json", lambda c: c.update(rope_scaling={"type": "yarn"}), "the rope_type is yarn"),
        ("config.json", lambda c: c.update(vocab_size=300), "not below the model's vocab_size"),
        ("config.json", lambda c: c.pop("hidden_size"), "hidden_size should be"),
        ("tokenizer.json", lambda t: t["added_tokens"].pop(), "no token [/CONFORMER]"),
        (
            "tokenizer.json",
            lambda t: t.update(pre_tokenizer={"type": "Metaspace"}),
            "a pre_tokenizer other than",
        ),
        ("model.safetensors", None, "lies outside the file"),
    ],
)
def test_unusable_folder_is_refused_with_the_reason(tmp_path, file, change, reason):
    make_folder(tmp_path)
    if change:
        edit_json(tmp_path / file, change)
    else:
        os.truncate(tmp_path / file, 100_000)
    assert reason in generate("CO", "--model", tmp_path, status=2).stderr


def test_what_a_text_model_cannot_do_is_not_handed_on(tmp_path):
    make_folder(tmp_path)
    done = generate("C" * 200, "--model", tmp_path, status=1)
    assert "the text model's context is 2048" in done.stderr
    assert not done.stdout
    assert "only --search plain" in generate("CO", "--model", tmp_path, "--search", "tree", status=1).stderr
    assert "needs a text model" in generate("CO", "--decoding", "unconstrained", status=2).stderr


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "data.sdf").write_text(generate("CCO ethanol\nC[C@H](F)Cl chiral\n", "--nconf", 1).stdout)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    training = {"batch_size": 1, "sequence_length": 200, "warm_up_steps": 20}
    (folder / "sizes.json").write_text(json.dumps(sizes | {"training": training}))
    options = ("--vocabulary", "text", "--config", folder / "sizes.json", "--steps", 500, "--threads", 1)
    run(LANGMOL, "train", folder / "data.sdf", "-o", folder / "model", *options)
    return folder / "model"


def test_trained_model_builds_what_it_was_taught(trained):
    smiles = "OCC.[Cl-] salt\nCl[C@@H](F)C chiral\n"
    done, samples = transcribe(trained, smiles, "--nconf", 4, status=0)
    built = [(title, [smiles_from_3d(mol) for mol in mols]) for title, mols in ensembles(done.stdout)]
    assert built == [("salt", ["CCO.[Cl-]"] * 4), ("chiral", ["C[C@H](F)Cl"] * 4)]
    assert {mol.GetProp("LANGMOL_METHOD") for _, mols in ensembles(done.stdout) for mol in mols} == {"model"}
    free, free_samples = transcribe(trained, smiles, "--nconf", 4, "--decoding", "unconstrained", status=0)
    assert "samples: 8; mismatch: 0; no EOS: 0; parse failure: 0; missing molecules: 0" in free.stderr
    assert set(free_samples) == set(samples)
    assert undated(free.stdout)[:10] == undated(done.stdout)[:10]


def test_failures_of_hot_samples_are_counted(trained):
    options = ("--nconf", 100, "--decoding", "unconstrained", "--temperature", 1.3, "--top-p", 1)
    done, samples = transcribe(trained, "CCO taught\nCCN untaught\n", *options)
    counts = {"": 0, "mismatch": 0, "no EOS": 0, "parse failure": 0}
    for sample in samples:
        parts = re.fullmatch(r"(?:# (.*?): )?\[SMILES](.*?)\[/SMILES]\[CONFORMER](.*)", sample)
        label, prompt, conformer = parts.groups("")
        counts[label] += 1
        smiles = re.sub("<.*?>", "", conformer)
        assert (label == "no EOS") == (TAGS[3] not in smiles)
        assert label in ("no EOS", "parse failure") or (label == "") == (smiles == prompt + TAGS[3])
    assert min(counts[""], counts["mismatch"], counts["parse failure"]) > 0
    assert (
        "samples: 200; " + "".join(f"{label}: {n}; " for label, n in counts.items() if label) in done.stderr
    )


def test_transformers_loads_a_trained_model(trained, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(trained)
    assert_same_as_transformers(trained, PROSE + SAMPLES, tokenizer(PROSE + SAMPLES).input_ids, tmp_path)
    prompt = tokenizer("[SMILES]CCO[/SMILES][CONFORMER]", return_tensors="pt")
    ids = AutoModelForCausalLM.from_pretrained(trained).generate(**prompt, max_length=200, do_sample=False)[0]
    assert [tokenizer.decode(ids)] == transcribe(trained, "CCO", "--nconf", 1, *GREEDY, status=0)[1]


def test_fine_tuning_starts_from_the_folders_weights(tmp_path):
    tokenizer = make_folder(tmp_path / "start", dtype=torch.bfloat16, shard="60KB")
    options = ("--from", tmp_path / "start", "--steps", 2, "--threads", 1)
    run(LANGMOL, "train", STORED / "examples.pack", "-o", tmp_path / "tuned", *options)
    ids = tokenizer.encode(SAMPLES).ids
    assert (
        0
        < np.abs(their_logits(tmp_path / "tuned", ids) - their_logits(tmp_path / "start", ids)).mean()
        < 0.02
    )


def test_stored_run_resumes(tmp_path):
    shutil.copytree(STORED / "text", tmp_path / "run")
    done = run(
        LANGMOL, "train", STORED / "examples.pack", "-o", tmp_path / "run", "--steps", 301, "--threads", 1
    )
    assert done.stderr.count("step 300,") == 1
    assert float(re.search(r"step 301,.*decoder loss ([\d.]+)", done.stderr)[1]) < 2
