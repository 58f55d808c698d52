"""The refiner trained by the paper's Algorithm 1, by the shipped recipe, and with each departure undone."""

import json
import statistics
from functools import partial
from typing import Any

from harness import ROOT, Bench, Figures, digest, evaluate, records_by_title
from short_runs import train
from xtb import calculate

SET = "geom-drugs-valid"
STEPS, CONFORMERS = 600, 10
PAPER = json.loads((ROOT / "share" / "configs" / "algorithm-1.json").read_text())
DEPARTURES = {
    "σ = 1 Å": ("least_sigma", "most_sigma", "most_atom_sigma"),  # noqa: RUF001
    "The same σ for every atom": ("unevenness",),  # noqa: RUF001
    "Kabsch alignment": ("align",),
    "s(t) = √(t(1 \N{MINUS SIGN} t))": ("path_noise",),
    "t uniform from 0 to 1": ("earliest", "latest"),
    "No distance terms": ("bond_weight", "angle_weight", "contact_weight"),
    "Squared error of the velocity alone": tuple(key for key in PAPER["flow"] if key.endswith("_weight")),
}


def measure(bench: Bench, config: dict[str, Any], seed: int) -> Figures:
    """The decoder's conformers, through --refine with this refiner."""
    model, source = bench.scratch / digest((config, seed)), bench.scratch / "decoded.sdf"
    ensembles = records_by_title(bench.gas(SET, "--refine-steps", 0)).values()
    source.write_text("".join(record for records in ensembles for record in records[:CONFORMERS]))
    result = train(bench, model, "refiner", config, STEPS, seed)
    refined = bench.refined(source, "--model", model)
    before, after = (
        [records[0] for records in records_by_title(file).values()][:30] for file in (source, refined)
    )
    old, new = bench.cached(("xtb", digest(before)), partial(calculate, before)), calculate(after)
    change = statistics.median(b["energy"] - a["energy"] for a, b in zip(old, new, strict=True))
    score = evaluate(bench.references(SET), refined, "--before", source)
    left = 100 * refined.read_text().count("<LANGMOL_REFINED>\nno\n") / score["paired"]
    return result | score | {"energy": change, "left": left}


def run(bench: Bench) -> None:
    runs: dict[str, tuple[dict[str, Any], int]] = {"The shipped recipe": ({}, 1), "Another seed": ({}, 2)}
    for name, keys in DEPARTURES.items():
        runs[name] = ({"flow": {key: PAPER["flow"][key] for key in keys}}, 1)
    runs |= {
        "20 steps": ({"refine_steps": PAPER["refine_steps"]}, 1),
        "All of these: Algorithm 1": (PAPER, 1),
    }
    rows = []
    for name, (config, seed) in runs.items():
        own = bench.cached(("ablation", config, seed, bench.most), partial(measure, bench, config, seed))
        energy = f"{own['energy']:+.1f}".replace("-", "\N{MINUS SIGN}")
        rates = f"{own['improved']:.1f} / {own['downgraded']:.1f}"
        rows.append(
            [name, f"{1000 * own['loss']:.1f}", energy, f"{own['amr_p']:.3f}", rates, f"{own['left']:.1f}"]
        )
    heads = (
        "Distance error, mÅ | Energy change, kcal/mol | AMR-P, Å | Improved / downgraded, % | Not refined, %"
    )
    bench.table("ablations", f"Trained with | {heads}", rows)
