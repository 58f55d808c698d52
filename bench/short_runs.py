"""Short training runs, for the scaling law and the refiner's ablations."""

import json
import math
import re
from pathlib import Path

from harness import Bench, Command, Figures, timed

TRAINING = {
    "pdb-train": "bioactive",
    "geom-drugs-train": "gas",
    "geom-qm9-train": "gas",
    "openff-train": "dft",
}


def pack(bench: Bench, name: str, source: str) -> Path:
    path = bench.cache / f"{name}.pack"
    if not path.exists():
        timed("langmol", "pack", "--source", source, bench.unpacked(name), "-o", path)
    return path


def parameters(model: Path, network: str) -> int:
    with (model / "model.safetensors").open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    return sum(math.prod(entry["shape"]) for name, entry in header.items() if name.startswith(network))


def train(bench: Bench, model: Path, network: str, config: object, steps: int, seed: int = 1) -> Figures:
    """From random weights, on one thread. The loss is the last on geom-drugs-valid."""
    settings, log = bench.scratch / "config.json", bench.scratch / "training.log"
    settings.write_text(json.dumps(config))
    packs = [pack(bench, name, source) for name, source in TRAINING.items()]
    options: Command = [
        "--only",
        network,
        "--config",
        settings,
        "--steps",
        steps,
        "--threads",
        1,
        "--seed",
        seed,
    ]
    valid = pack(bench, "geom-drugs-valid", "gas")
    cost = timed("langmol", "train", *packs, "--valid", valid, "-o", model, *options, errors=log)
    loss = float(re.findall(r"([\d.]+) \(gas\)", log.read_text())[-1])
    return cost | {"loss": loss, "parameters": parameters(model, network)}
