"""The soil models against measured wheels and the textbook. Each figure is printed with its limit; a miss fails."""

from benchmarks.measurements import comparison_parser
from benchmarks.soil import accuracy, behaviour, trials

MEASURED = {"pavlov": accuracy.pavlov, "grousered": accuracy.grousered}
UNMEASURED = {case.__name__: case for case in (behaviour.grousers, behaviour.halving, behaviour.parked, behaviour.mass)}


def main() -> None:
    parser = comparison_parser(
        "python -m benchmarks.soil",
        __doc__,
        trials.FILES.values(),
        "docs/theory/validation.md",
        [*MEASURED, *UNMEASURED],
    )
    parser.add_argument("--fit", action="store_true", help="only repeat the fit of pavlov_sand's cohesion and K")
    options, verdicts = parser.parse_args(), []
    if options.fit:
        if not options.measurements:
            parser.error("--fit needs --measurements FOLDER")
        accuracy.fit(options.measurements)
        return
    for name in options.only or [*MEASURED, *UNMEASURED]:
        if name in UNMEASURED:
            verdicts += UNMEASURED[name]()
        elif options.measurements:
            options.out.mkdir(parents=True, exist_ok=True)
            verdicts += MEASURED[name](options.measurements, options.out)
        else:
            print(f"{name}: skipped, since it needs --measurements FOLDER (see docs/theory/validation.md)")
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
