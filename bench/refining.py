"""What --refine does to the decoder's conformers and to RDKit's, by its number of steps."""

from pathlib import Path

from ensembles import HEADS, SETS
from harness import Bench, coverage_cells, evaluate

STEPS = (1, 2, 4)
TAUS = (0.02, 0.05, 0.1, 0.2)
USUAL_STEPS = 2


def run(bench: Bench) -> None:
    sources: list[tuple[str, str, float, Path]] = [
        *(("Decoder", name, delta, bench.gas(name, "--refine-steps", "0")) for name, delta in SETS.items()),
        ("ETKDGv3", "geom-drugs-valid", 0.75, bench.etkdg("geom-drugs-valid")),
        ("ETKDGv3", "geom-qm9-test", 0.05, bench.etkdg("geom-qm9-test")),
    ]
    steps_rows, rate_rows = [], []
    for program, name, delta, source in sources:
        reference, label = bench.references(name), f"{program}, {name}"
        for steps in (0, *(STEPS if program == "Decoder" else (USUAL_STEPS,))):
            file = bench.refined(source, "--refine-steps", steps) if steps else source
            score = evaluate(reference, file, "--delta", delta)
            steps_rows.append(["" if steps else label, steps, *coverage_cells(score)])
        refined = bench.refined(source, "--refine-steps", USUAL_STEPS)
        rates = [evaluate(reference, refined, "--before", source, "--tau", tau) for tau in TAUS]
        cells = [f"{rate['improved']:.1f} / {rate['downgraded']:.1f}" for rate in rates]
        left = refined.read_text().count("<LANGMOL_REFINED>\nno\n")
        rate_rows.append([label, f"{rates[0]['paired']:,}", left, *cells])
    bench.table("refiner steps", f"Conformers | Steps | {HEADS}", steps_rows)
    taus = " | ".join(f"τ = {tau} Å" for tau in TAUS)
    bench.table("refiner rates", f"Conformers | Number | Left as they were | {taus}", rate_rows)
