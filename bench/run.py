"""Measures langmol and its peers, and rewrites the tables and plots in docs/.

What does not depend on the shipped model is measured once and kept in the cache.
"""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

from harness import ROOT, Bench

USUAL = ["speed", "poses", "ensembles", "refining", "sampling", "energies"]
SLOW = ["properties", "scaling", "ablations", "kernels", "text", "gpu"]


def main() -> None:
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of NAME.smi and NAME.sdf.bz2")
    parser.add_argument("--only", nargs="+", choices=USUAL + SLOW, default=USUAL, help="default: %(default)s")
    parser.add_argument("--cache", type=Path, default=home / "langmol-bench", help="default: %(default)s")
    parser.add_argument(
        "--trial", type=int, metavar="N", help="take N molecules per set and leave docs/ alone"
    )
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as scratch:
        docs = args.cache if args.trial else ROOT / "docs"
        for part in args.only:
            importlib.import_module(part).run(Bench(args.data, args.cache, Path(scratch), docs, args.trial))


if __name__ == "__main__":
    main()
