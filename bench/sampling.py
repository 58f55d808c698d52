"""Recall against precision over top-p, min-p and temperature, on the validation sets."""

from pathlib import Path

from harness import Bench, evaluate, langmol, panels, timed

# None stands for the default, in its place among the values.
SETTINGS: dict[str, tuple[float | None, ...]] = {
    "top-p": (0.7, 0.9, None),
    "min-p": (None, 0.03, 0.2),
    "temperature": (0.7, None, 2),
}
GAS, BOUND = "geom-drugs-valid", "pdb-valid"


def run(bench: Bench) -> None:
    lines = bench.lines(BOUND, 200)

    def bioactive(*options: str | float) -> Path:
        timed(*langmol(bench.smiles(lines), bench.scratch / "bound.sdf", 50, *options))
        return bench.scratch / "bound.sdf"

    def point(name: str, *options: str | float) -> tuple[float, float]:
        generated = bench.gas(name, "--search", "plain", *options) if name == GAS else bioactive(*options)
        score = evaluate(bench.references(name, None if name == GAS else lines), generated)
        return score["cov_p"], score["cov_r"]

    figure, axes = panels(2)
    for panel, name, style in zip(axes, (GAS, BOUND), ("gas --search plain", "bioactive"), strict=True):
        usual = point(name)
        for option, values in SETTINGS.items():
            points = [point(name, f"--{option}", value) if value else usual for value in values]
            print(name, option, dict(zip(values, points, strict=True)))
            panel.plot(*zip(*points, strict=True), "o-", label=option, linewidth=1)
            for value, at in zip(values, points, strict=True):
                panel.annotate(value or "", at, (4, 4), textcoords="offset points", fontsize=7)
        panel.plot(*usual, "k*", markersize=12, label="defaults")
        panel.set(xlabel="COV-P, %", ylabel="COV-R, %", title=f"--style {style}, {name}")
    axes[0].legend(frameon=False)
    bench.save("sampling", figure)
