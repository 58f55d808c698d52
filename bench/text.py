"""Text models: the paper's shapes, speed beside llama.cpp, and the two vocabularies at equal compute.

It needs the gguf package, and llama-batched-bench on the PATH. LANGMOL_GGML_CPU may name libraries to preload
into that, such as a libggml-cpu built for this processor.
"""

import os
import re
import shutil
from functools import partial
from pathlib import Path

from harness import Bench, Command, Figures, evaluate, langmol, records_by_title, rounded, timed
from short_runs import parameters
from text_shapes import SHAPES, write_folder, write_gguf

MOLECULE = "CC(=O)Nc1ccc(O)cc1 paracetamol\n"
CONFORMERS = 64
STEPS = {"text": 6000, "compact": 900}  # about the same CPU time
TRAINING, TEST = "geom-qm9-train", "geom-qm9-test"


def token_count(text: str) -> int:
    """Llama 3's words, each of which is at least one token."""
    return len(re.findall(r"\[/?[A-Z]{6,}\]|[^A-Za-z\d]?[A-Za-z]+|\d{1,3}|[^A-Za-z\d]+", text))


def decode(bench: Bench, shape: str, precision: str, line: str, count: int, *options: str) -> Figures:
    """Random weights pass no check, so the transcript is what shows that the samples were made."""
    model, transcript = bench.scratch / "shape", bench.scratch / "raw.esmi"
    write_folder(model, shape, precision)
    settings: Command = [
        "--model",
        model,
        "--transcript",
        transcript,
        "--threads",
        1,
        "--device",
        "cpu",
        *options,
    ]
    cost = timed(*langmol(bench.smiles([line]), bench.scratch / "out.sdf", count, *settings))
    samples = transcript.read_text().splitlines()
    assert len(samples) == count
    prompt, _, rest = samples[0].partition("[CONFORMER]")
    sizes = {"prompt": token_count(prompt) + 1, "tokens": token_count(rest.rpartition(">")[0])}
    return cost | sizes | {"parameters": parameters(model, "model")}


def llama_cpp(bench: Bench, precision: str, ours: Figures, preloaded: str) -> Figures:
    model = bench.scratch / "model.gguf"
    write_gguf(model, "100M", precision)
    prompt, tokens = int(ours["prompt"]), int(ours["tokens"])
    sizes: Command = [
        "-npp",
        prompt,
        "-ntg",
        tokens,
        "-npl",
        CONFORMERS,
        "-c",
        CONFORMERS * (prompt + tokens),
    ]
    command: Command = ["llama-batched-bench", "-m", model, "-pps", "-t", 1, "-tb", 1, *sizes]
    return timed("env", f"LD_PRELOAD={preloaded}", "MKL_NUM_THREADS=1", *command)


def speed(bench: Bench) -> None:
    rows = []
    native = os.environ.get("LANGMOL_GGML_CPU", "")
    for precision in ("F32", "F16"):
        ours = decode(bench, "100M", precision, MOLECULE, CONFORMERS)
        theirs = bench.cached(
            ("llama.cpp", precision, bool(native)), partial(llama_cpp, bench, precision, ours, native)
        )
        rates = [rounded(CONFORMERS / cost["cpu"]) for cost in (ours, theirs)]
        rows.append([precision, *rates, f"{theirs['cpu'] / ours['cpu']:.1f}"])
    bench.table("text speed", "Weights | langmol | llama.cpp | Ratio", rows)


def shapes(bench: Bench) -> None:
    rows = []
    for shape in SHAPES:
        cost = decode(bench, shape, "BF16", "CO methanol\n", CONFORMERS, "--refine-steps", "0")
        rate = CONFORMERS * cost["tokens"] / cost["cpu"]
        rows.append([shape, f"{cost['parameters'] / 1e6:,.0f} M", rounded(rate)])
    bench.table("text shapes", "Shape | Parameters | Tokens per CPU second", rows)


def train(bench: Bench, model: Path, vocabulary: str) -> Figures:
    shutil.rmtree(model, ignore_errors=True)
    options: Command = [
        "--vocabulary",
        vocabulary,
        "--only",
        "decoder",
        "--steps",
        STEPS[vocabulary],
        "--threads",
        1,
    ]
    cost = timed("langmol", "train", "--source", "gas", bench.unpacked(TRAINING), "-o", model, *options)
    return cost | {"parameters": parameters(model, "model" if vocabulary == "text" else "decoder")}


def raw_samples(bench: Bench, model: Path, decoding: str) -> Path:
    """The first 2K samples of each molecule, as the paper scores them: no refiner and no checks."""
    ensembles, lines = records_by_title(bench.unpacked(TEST)), []
    transcript, output = bench.scratch / "part.esmi", bench.scratch / f"{decoding}.esmi"
    for line in bench.lines(TEST):
        count = 2 * len(ensembles[line.split()[1]])
        options: Command = [
            "--model",
            model,
            "--decoding",
            decoding,
            "--transcript",
            transcript,
            "--prune",
            0,
        ]
        timed(*langmol(bench.smiles([line]), bench.scratch / "out.sdf", count, *options))
        lines += transcript.read_text().splitlines(keepends=True)[:count]
    output.write_text("".join(lines))
    return output


def vocabularies(bench: Bench) -> None:
    models = {name: bench.cache / f"{name}-{steps}" for name, steps in STEPS.items()}
    runs = {
        name: bench.cached((name, STEPS[name]), partial(train, bench, models[name], name)) for name in STEPS
    }
    free = raw_samples(bench, models["text"], "unconstrained")
    outputs = [
        ("text", "Unconstrained, raw", free),
        ("text", "Constrained, raw", raw_samples(bench, models["text"], "constrained")),
        ("text", "Constrained, refined and checked", bench.gas(TEST, "--model", models["text"])),
        (
            "compact",
            "Checked, no refiner",
            bench.gas(TEST, "--model", models["compact"], "--refine-steps", 0),
        ),
    ]
    rows = []
    for name, route, output in outputs:
        score = evaluate(bench.references(TEST), output, "--delta", 0.5)
        cells = [f"{score[key]:.{n}f}" for key, n in (("cov_r", 1), ("amr_r", 2), ("cov_p", 1), ("amr_p", 2))]
        cost = [f"{runs[name]['parameters'] / 1e6:.2f} M", rounded(runs[name]["cpu"])]
        rows.append([name.title(), *cost, route, *cells, int(score["failed"])])
    heads = "Vocabulary | Parameters | Training, CPU s | Output | COV-R | AMR-R | COV-P | AMR-P | Missing"
    bench.table("vocabularies", heads, rows)
    text = free.read_text()
    counts = [f"{text.count(f'# {kind}:'):,}" for kind in ("mismatch", "no EOS", "parse failure")]
    bench.table(
        "text failures",
        "Samples | Mismatch | No EOS | Parse failure",
        [[f"{text.count(chr(10)):,}", *counts]],
    )


def run(bench: Bench) -> None:
    shapes(bench)
    speed(bench)
    vocabularies(bench)
