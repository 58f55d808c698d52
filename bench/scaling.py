"""Three sizes of decoder at three budgets, and the fit of L = A N^b D^c."""

from functools import partial

import numpy as np
from harness import Bench, Figures, digest, evaluate, panels, rounded
from short_runs import train

SIZES = [
    {"prompt_width": 32, "prompt_blocks": 2, "step_width": 32, "step_blocks": 1},
    {"prompt_width": 64, "prompt_blocks": 3, "step_width": 48, "step_blocks": 2},
    {"prompt_width": 128, "prompt_blocks": 5, "step_width": 96, "step_blocks": 2},
]
STEPS = [100, 250, 625]
MOLECULES_PER_STEP = 112
SET = "geom-drugs-valid"


def measure(bench: Bench, size: dict[str, int], steps: int) -> Figures:
    model = bench.scratch / digest((size, steps))
    result = train(bench, model, "decoder", size, steps)
    score = evaluate(bench.references(SET), bench.gas(SET, "--model", model, "--refine-steps", 0))
    return result | score | {"seen": steps * MOLECULES_PER_STEP}


def run(bench: Bench) -> None:
    groups = [
        [bench.cached(("scaling", size, n, bench.most), partial(measure, bench, size, n)) for n in STEPS]
        for size in SIZES
    ]
    runs = [run for group in groups for run in group]
    terms = np.log([[np.e, run["parameters"], run["seen"]] for run in runs])
    losses = np.log([run["loss"] for run in runs])
    fit = np.linalg.lstsq(terms, losses, rcond=None)[0]
    misses = np.abs(np.expm1(terms @ fit - losses))
    law = f"L = {np.exp(fit[0]):.2f} · N^{fit[1]:.4f} · D^{fit[2]:.4f}".replace("-", "\N{MINUS SIGN}")
    bench.show("scaling law", f"**{law}**, which misses no run by more than {misses.max():.1%}.")
    bench.table(
        "scaling runs",
        "Parameters, N | Conformers seen, D | Loss, L | COV-R, % | COV-P, % | Training, CPU s",
        (
            [
                *(f"{run[key]:,}" for key in ("parameters", "seen")),
                f"{run['loss']:.3f}",
                *(f"{run[key]:.1f}" for key in ("cov_r", "cov_p")),
                rounded(run["cpu"]),
            ]
            for run in runs
        ),
    )

    figure, (left, right) = panels(2)
    fitted = np.exp(terms @ fit).reshape(len(SIZES), -1)
    for index, group in enumerate(groups):
        seen, loss = ([run[key] for run in group] for key in ("seen", "loss"))
        left.plot(seen, loss, f"oC{index}", label=f"{group[0]['parameters'] / 1e6:.2f} M parameters")
        left.plot(seen, fitted[index], f"-C{index}", linewidth=1)
        for key, mark in (("cov_r", "o"), ("cov_p", "^")):
            label = None if index else key.upper().replace("_", "-")
            right.plot(loss, [run[key] for run in group], f"{mark}C{index}", label=label)
    left.set(xscale="log", xlabel="Conformers seen", ylabel="Validation loss, nats per token", title=law)
    right.set(xlabel="Validation loss, nats per token", ylabel="Coverage, %")
    for panel in (left, right):
        panel.legend(frameon=False)
    bench.save("scaling", figure)
