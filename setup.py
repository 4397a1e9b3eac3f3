from pathlib import Path

from setuptools import find_packages, setup

# Where PyPI has wheels of Cyclone DDS and rclpy. `python -m sim_ros.install_cyclone` serves other machines.
HAS_WHEELS = "python_version < '3.14' and platform_machine == 'x86_64' and sys_platform == 'linux'"


def shared(*folders: str) -> list[tuple[str, list[str]]]:
    """Every file in the folders, placed where ROS looks for a package's data."""
    files = [file for folder in folders for file in sorted(Path(folder).rglob("*")) if file.is_file()]
    return [(f"share/grouser/{file.parent.as_posix()}", [file.as_posix()]) for file in files if file.suffix != ".pyc"]


setup(
    name="grouser",
    version="0.1.0",
    description="A ROS 2 robot simulator for soft ground",
    maintainer="Grouser maintainers",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["sim_core*", "sim_ros*", "sim_tools*"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/grouser"]),
        ("share/grouser", ["package.xml"]),
        *shared("launch", "urdf", "worlds"),
    ],
    install_requires=[
        "coverage>=7.6.1",  # numba fails to import beside an older one, such as the one among ROS 2's system packages
        f"cyclonedds>=11,<12; {HAS_WHEELS}",
        "lxml>=4.9",
        "numba>=0.61",
        "numpy>=1.26",
        "pillow>=10",
        "pycollada>=0.8",
        "pydantic>=2.5",
        "pyyaml>=6",
        "rosbags>=0.11",
        "scipy>=1.11",
        "transforms3d>=0.4.2",
        "trimesh>=4.4",
        "typer>=0.15",
        "urchin>=0.0.29",
        "viser>=1.0",
        "xacro>=2.0",
    ],
    extras_require={
        "test": [
            "hypothesis",
            "mujoco",
            "mypy",
            "pin",
            "pytest<9.1",  # launch_testing's plug-in crashes later ones
            "ruff",
            "types-PyYAML",
            f"ros-jazzy-rclpy[fastrtps]; {HAS_WHEELS}",
            f"ros-jazzy-nav-msgs; {HAS_WHEELS}",
            f"ros-jazzy-sensor-msgs; {HAS_WHEELS}",
        ],
    },
    entry_points={"console_scripts": ["grouser = sim_tools.__main__:main"]},
    zip_safe=False,
)
