"""On a host with a GPU: wall time, file to file, beside nvMolKit or else RDKit on all the cores."""

import importlib.util

from harness import Bench, langmol, rounded, timed


def run(bench: Bench) -> None:
    lines, output, rows = bench.lines("library"), bench.scratch / "out.sdf", []
    program = "nvMolKit" if importlib.util.find_spec("nvmolkit") else "ETKDGv3, all cores"
    for count, options in ((50, ()), (250, ("--prune", "0"))):
        for name, sample in (("langmol", 3 * lines), (program, lines[: 10_000 // count])):
            source = bench.smiles(sample)
            if name == "langmol":
                seconds = timed(*langmol(source, output, count, "--device", "cuda", *options))["wall"]
            else:
                seconds = bench.peer_cost(name, source, output, count)["wall"]
            with output.open("rb") as text:
                conformers = sum(line.startswith(b"$$$$") for line in text)
            rows.append(
                [count, name, len(sample), rounded(len(sample) / seconds), rounded(conformers / seconds)]
            )
    bench.table(
        "gpu host", "Conformers | Program | Molecules | Molecules per second | Conformers per second", rows
    )
