"""The papers' tables of coverage and AMR, on the GEOM test sets."""

from harness import Bench, coverage_cells, evaluate

SETS = {"geom-drugs-test": 0.75, "geom-qm9-test": 0.05}
VARIANTS = [("--search", "tree"), ("--search", "plain"), ("--refine-steps", "0")]
HEADS = "COV-R, % | AMR-R, Å | COV-P, % | AMR-P, Å"


def run(bench: Bench) -> None:
    for name, delta in SETS.items():
        files = {
            "langmol": bench.gas(name),
            **{f"`{' '.join(own)}`": bench.gas(name, *own) for own in VARIANTS},
        }
        scores = {
            row: evaluate(bench.references(name), file, "--delta", delta) for row, file in files.items()
        }
        rows = ([row, *coverage_cells(score), score["failed"]] for row, score in scores.items())
        bench.table(name, f"Measured | {HEADS} | Failed", rows)
