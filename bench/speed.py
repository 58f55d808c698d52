"""Times langmol and its peers on a SMILES file, as whole processes, and prints a Markdown table."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(name: str, command: list[str], molecules: int, output: Path) -> None:
    start = time.perf_counter()
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    if status != 0:
        sys.exit(f"{name} failed: {' '.join(command)}")
    with output.open("rb") as lines:
        records = sum(line.startswith((b"$$$$", b"@<TRIPOS>MOLECULE")) for line in lines)
    cells = [
        f"{molecules / cpu:.3g}",
        f"{molecules / wall:.3g}",
        f"{records / molecules:.1f}",
        f"{usage.ru_maxrss / 1024:.0f}",
    ]
    print(f"| {name} | {molecules} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("smiles", type=Path)
    parser.add_argument("-n", default="50", help="conformers per molecule")
    parser.add_argument("--peers", type=int, default=0, help="also run the peers, on this many molecules")
    parser.add_argument("--format", default="sdf", choices=["sdf", "mol2"])
    args, options = parser.parse_known_args()
    lines = args.smiles.read_text().splitlines(keepends=True)

    print(
        "| Program | Molecules | Per CPU second | Per second | Conformers each | Peak MB |\n"
        + "|---" * 6
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        sample, output = Path(folder, "sample.smi"), Path(folder, f"out.{args.format}")
        ours = [
            "obabel",
            str(args.smiles),
            "-O",
            str(output),
            "--conformer",
            "langmol",
            "--nconf",
            args.n,
            *options,
        ]
        measure(" ".join(["langmol", *options]), ours, len(lines), output)
        sample.write_text("".join(lines[: args.peers]))
        for peer in ("conforge", "etkdg") if args.peers else ():
            script = str(Path(__file__).with_name("peers.py"))
            measure(
                peer, [sys.executable, script, peer, str(sample), str(output), args.n], args.peers, output
            )


if __name__ == "__main__":
    main()
