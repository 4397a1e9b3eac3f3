"""The grains against closed forms, published laws and a measured wheel. A miss of a limit fails."""

from benchmarks.grains.cases import FILES, Bench, ball, closed_forms, curves, heap, hopper, sleep, weight, wheel
from benchmarks.measurements import comparison_parser

CASES = {case.__name__: case for case in (closed_forms, curves, weight, hopper, heap, ball, wheel, sleep)}
PAGE = "docs/theory/grain_validation.md"


def main() -> None:
    parser = comparison_parser("python -m benchmarks.grains", __doc__, FILES.values(), PAGE, CASES)
    parser.add_argument("--reuse", action="store_true", help="take the long runs' results from DIR, where it has them")
    options, verdicts = parser.parse_args(), []
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.only or CASES:
        if name == "curves" and not options.measurements:
            print(f"{name}: skipped, since it needs --measurements FOLDER (see {PAGE})")
        else:
            verdicts += CASES[name](Bench(options.measurements, options.out, options.reuse))
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
