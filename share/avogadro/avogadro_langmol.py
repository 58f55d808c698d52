"""Avogadro's menu entry for langmol: a command script for 1.x, and the module of the 2.x package."""

import argparse
import json
import subprocess
import sys
from typing import Any

Json = dict[str, Any]

SYMBOLS = """
* H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr
Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb
Lu Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr
""".split()  # noqa: SIM905
OPTIONS = {
    "nconf": {"type": "integer", "label": "Conformers", "default": 10, "minimum": 1, "maximum": 1000},
    "style": {"type": "stringList", "label": "Style", "default": 0, "values": ["bioactive", "gas"]},
}


def to_molfile(cjson: Json) -> str:
    atoms, bonds = cjson.get("atoms", {}), cjson.get("bonds", {})
    elements, xyz = atoms.get("elements", {}).get("number", []), atoms.get("coords", {}).get("3d", [])
    ends, orders = bonds.get("connections", {}).get("index", []), bonds.get("order", [])
    if not 0 < len(elements) < 1000 or len(orders) > 999:
        raise ValueError("langmol's menu entry takes a molecule of 1 to 999 atoms")
    lines = [
        "molecule",
        "  Avogadro          3D",
        "",
        f"{len(elements):3}{len(orders):3}{'  0' * 8}999 V2000",
    ]
    for i, element in enumerate(elements):
        position = "".join(f"{value:10.4f}" for value in xyz[3 * i : 3 * i + 3])
        lines.append(f"{position} {SYMBOLS[element if element < len(SYMBOLS) else 0]:<3} 0{'  0' * 11}")
    lines += [f"{ends[2 * b] + 1:3}{ends[2 * b + 1] + 1:3}{order:3}  0" for b, order in enumerate(orders)]
    lines += [
        f"M  CHG  1{i + 1:4}{charge:4}" for i, charge in enumerate(atoms.get("formalCharges", [])) if charge
    ]
    return "\n".join([*lines, "M  END", ""])


def coordinate_sets(sdf: str, atom_count: int) -> list[list[float]]:
    records = [record.splitlines()[4 : 4 + atom_count] for record in sdf.split("$$$$\n")[:-1]]
    return [[float(line[k : k + 10]) for line in lines for k in (0, 10, 20)] for lines in records]


def ensemble(request: Json) -> Json:
    """The same molecule, with the conformers as its coordinate sets."""
    cjson, options = request["cjson"], request.get("options", request)
    settings = ["--nconf", str(options.get("nconf", 10)), "--style", str(options.get("style", "bioactive"))]
    command = ["obabel", "-isdf", "-osdf", "--conformer", "langmol", "--noh", *settings]
    done = subprocess.run(command, input=to_molfile(cjson), capture_output=True, text=True, check=False)
    if "LANGMOL_RANK" not in done.stdout:
        told = [line for line in done.stderr.splitlines() if line.startswith("langmol:")]
        raise ValueError(told[0] if told else "obabel does not see langmol: run `langmol doctor`")
    sets = coordinate_sets(done.stdout, len(cjson["atoms"]["elements"]["number"]))
    cjson["atoms"]["coords"] = {"3d": sets[0], "3dSets": sets}
    return {"cjson": cjson}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in (
        "--display-name",
        "--menu-path",
        "--print-options",
        "--run-command",
        "--user-options",
        "--debug",
    ):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--lang", nargs="?")
    parser.add_argument("identifier", nargs="?", help="what Avogadro 2.x passes to run the command")
    args = parser.parse_args()
    if args.display_name:
        print("Conformers (langmol)...")
    elif args.menu_path:
        print("&Extensions")
    elif args.print_options or args.user_options:
        print(json.dumps({"userOptions": OPTIONS, "inputMoleculeFormat": "cjson"}))
    else:
        try:
            print(json.dumps(ensemble(json.load(sys.stdin))))
        except (OSError, ValueError) as problem:
            # Avogadro 1.97 mixes standard error into the reply, so the problem goes in the reply itself.
            print(json.dumps({"error": str(problem), "message": str(problem), "append": True}))


if __name__ == "__main__":
    main()
