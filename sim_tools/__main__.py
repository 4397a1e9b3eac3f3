"""The `grouser` command's entry point. It must work on a Python that lacks every dependency, to say so."""

import sys

RECIPE = """\
Grouser needs the Python package {name!r}, which {python} does not have.
In a colcon workspace, put the dependencies in a virtual environment that also sees the system's packages:
    /usr/bin/python3 -m venv --system-site-packages .venv
    . .venv/bin/activate
    pip install src/grouser 'numpy<2'
    python -m colcon build
See docs/guides/install.md."""


def main() -> None:
    try:
        from sim_tools.cli import app, split_ros_arguments

        own, ros_arguments = split_ros_arguments(sys.argv[1:])
        app(own, prog_name="grouser", obj=ros_arguments)
    except ModuleNotFoundError as error:
        sys.exit(RECIPE.format(name=error.name, python=sys.executable))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
