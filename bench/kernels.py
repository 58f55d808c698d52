"""Each hot function's share of the time (perf) and its arithmetic (callgrind's counts of instructions)."""

import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from harness import Bench, langmol, timed

ARITHMETIC = re.compile(r"v?(f?n?madd|f?n?msub|add|sub|mul|div|sqrt|max|min)\d*(ps|ss)\b")
REPEATS = 60


def operations(library: Path) -> dict[int, tuple[str, int]]:
    """By address: the function, and the instruction's floating-point operations."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", library], text=True)
    found, function = {}, ""
    for line in listing.splitlines():
        address, _, instruction = line.partition(":\t")
        if start := re.fullmatch(r"\w+ <(\w+).*>:", line):
            function = start[1]
        elif kind := ARITHMETIC.match(instruction):
            lanes = 1 if kind[2] == "ss" else 8 if "ymm" in instruction else 4
            found[int(address, 16)] = function, lanes * (2 if kind[1].startswith("f") else 1)
    return found


def count(profile: Path, library: Path) -> Counter[str]:
    known, totals, inside = operations(library), Counter[str](), False
    lines = iter(profile.read_text().splitlines())
    for line in lines:
        if line.startswith("ob="):
            inside = line.endswith(library.name)
        elif line.startswith("calls="):
            next(lines)  # the cost of the callee
        elif inside and line.startswith("0x"):
            function, each = known.get(int(line.split()[0], 16), ("", 0))
            totals[function] += each * int(line.split()[-1])
    return totals


def run(bench: Bench) -> None:
    library = (Path(shutil.which("langmol") or "").resolve().parents[1] / "lib" / "liblangmol.so").resolve()
    lines, output, profile = bench.lines("library", 3), bench.scratch / "out.sdf", bench.scratch / "profile"
    raw = (
        "--dump-instr=yes",
        "--compress-pos=no",
        "--compress-strings=no",
        f"--callgrind-out-file={profile}",
    )
    timed("valgrind", "--tool=callgrind", *raw, *langmol(bench.smiles(lines), output, 50, "--threads", 1))
    flops = count(profile, library)
    many = langmol(bench.smiles(REPEATS * lines), output, 50, "--threads", 1)
    timed("perf", "record", "-e", "cpu-clock", "-o", bench.scratch / "samples", *many)
    command = ["perf", "report", "-i", str(bench.scratch / "samples"), "--stdio", "-F", "period,sym"]
    nanoseconds = Counter[str]()
    for period, function in re.findall(r"(\d+) +\[.\] (\w+)", subprocess.check_output(command, text=True)):
        nanoseconds[function] += int(period)
    rows = [
        [f"`{function}`", f"{own / nanoseconds.total():.0%}", f"{REPEATS * flops[function] / own:.1f}"]
        for function, own in nanoseconds.most_common(8)
        if flops[function]
    ]
    bench.table("kernels", "Function | Share of the time | GFLOP/s", rows)
