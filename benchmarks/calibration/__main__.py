"""Calibration against hidden worlds, and on Pavlov's plates and smooth wheel."""

import time

from benchmarks.calibration import cases
from benchmarks.measurements import comparison_parser


def main() -> None:
    names, files = ["recovery", "force", "pavlov"], [*cases.PLATES, cases.WHEEL]
    parser = comparison_parser("python -m benchmarks.calibration", __doc__, files, "docs/guides/calibration.md", names)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(6), metavar="N", help="default: 0 to 5")
    options, verdicts = parser.parse_args(), []
    folder = options.out / "calibration"
    runs = {
        "recovery": lambda: cases.recovery(folder, options.seeds),
        "force": lambda: cases.residual_force(folder / "force"),
        "pavlov": lambda: cases.pavlov(folder / "pavlov", options.measurements),
    }
    for name in options.only or names:
        if name == "pavlov" and not options.measurements:
            print("pavlov: skipped, since it needs --measurements FOLDER")
            continue
        cpu, wall = time.process_time(), time.monotonic()
        verdicts.append(runs[name]())
        print(f"{name}: {time.process_time() - cpu:.0f} s of CPU, in {time.monotonic() - wall:.0f} s\n", flush=True)
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
