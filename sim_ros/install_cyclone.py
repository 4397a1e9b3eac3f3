"""Install Cyclone DDS into this Python environment: `python -m sim_ros.install_cyclone`. It needs no root.

Where PyPI has no wheel (Arm Linux), the distribution's Cyclone 0.10 is unpacked inside the environment and the
Python binding is compiled against it.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

HOME = Path(sys.prefix) / "cyclonedds"
PIP = [sys.executable, "-m", "pip", "install"]


def works() -> bool:
    check = [sys.executable, "-c", "import sim_ros.buses.cyclone"]
    return subprocess.run(check, capture_output=True).returncode == 0


def install_wheel() -> bool:
    return subprocess.run([*PIP, "--only-binary=cyclonedds", "cyclonedds>=11,<12"], capture_output=True).returncode == 0


def unpack_distribution_packages(scratch: Path) -> None:
    """Download with package lists of our own, which leaves the system as it is."""
    (scratch / "lists" / "partial").mkdir(parents=True)
    private = ["-qq", "-o", f"Dir::State::Lists={scratch / 'lists'}", "-o", f"Dir::Cache={scratch}"]
    private += ["-o", "APT::Sandbox::User=root"]  # as root, apt would switch to a user who cannot write here
    subprocess.run(["apt-get", *private, "update"])  # one unreachable source need not be the one with Cyclone
    dependencies = ["apt-cache", *private, "depends", "--recurse", "--important", "cyclonedds-dev"]
    listing = subprocess.run(dependencies, check=True, stdout=subprocess.PIPE, text=True).stdout
    packages = re.findall(r"^(?:cyclonedds-dev|libddsc|libiceoryx)[^\s:]*$", listing, re.MULTILINE)
    subprocess.run(["apt-get", *private, "download", *packages], check=True, cwd=scratch)
    for archive in scratch.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", archive, scratch], check=True)


def lay_out_home(scratch: Path) -> None:
    """The binding wants one folder with bin, include and lib, whose libraries find each other."""
    libraries = next(scratch.glob("usr/lib/*/libddsc.so")).parent
    if not any(libraries.glob("libddsc.so.0.10.*")):
        sys.exit("This distribution's Cyclone DDS is not 0.10, as in Debian 12 and Ubuntu 24.04. Source ROS 2 instead.")
    shutil.rmtree(HOME, ignore_errors=True)
    # Without the IDL compiler's library, the binding skips its code generator, which is not needed.
    shutil.copytree(libraries, HOME / "lib", symlinks=True, ignore=shutil.ignore_patterns("libcycloneddsidl*"))
    for headers in scratch.glob("usr/include/**/dds"):  # some are in a folder named after the architecture
        shutil.copytree(headers, HOME / "include" / "dds", dirs_exist_ok=True)
    (HOME / "bin").mkdir()
    subprocess.run([*PIP, "--quiet", "--target", scratch / "tools", "patchelf"], check=True)
    for library in (HOME / "lib").glob("*.so*"):
        if not library.is_symlink():
            subprocess.run([scratch / "tools" / "bin" / "patchelf", "--set-rpath", "$ORIGIN", library], check=True)


def compile_binding() -> None:
    flags = "-O2 -Wno-error=incompatible-pointer-types"  # GCC 14 made this warning an error
    if sys.version_info >= (3, 13):
        flags += " -D_Py_IsFinalizing=Py_IsFinalizing"  # renamed in Python 3.13
    environment = {"CYCLONEDDS_HOME": str(HOME), "CFLAGS": flags, "LDFLAGS": shlex.quote(f"-Wl,-rpath,{HOME / 'lib'}")}
    # A wheel in pip's cache may have been linked against another Cyclone.
    install = [*PIP, "--no-cache-dir", "--force-reinstall", "--no-deps", "cyclonedds==0.10.5"]
    subprocess.run(install, check=True, env=os.environ | environment)


def main() -> None:
    if not works() and not install_wheel():
        if not shutil.which("apt-get"):
            sys.exit("PyPI has no Cyclone DDS for this machine, and it has no apt-get. Source ROS 2 instead.")
        if sys.prefix == sys.base_prefix:
            sys.exit("Cyclone DDS is unpacked into a virtual environment. Install Grouser in one, and try again.")
        if not shutil.which("gcc") or not Path(sysconfig.get_path("include"), "Python.h").exists():
            sys.exit("Compiling Cyclone DDS's binding needs: sudo apt-get install gcc python3-dev")
        try:
            with tempfile.TemporaryDirectory() as scratch:
                unpack_distribution_packages(Path(scratch))
                lay_out_home(Path(scratch))
            compile_binding()
        except subprocess.CalledProcessError as error:
            sys.exit(f"Cyclone DDS was not installed: {error}")
    if not works():
        sys.exit(f"Cyclone DDS is installed but does not load. See why: {sys.executable} -c 'import cyclonedds'")
    print("Cyclone DDS is installed.")


if __name__ == "__main__":
    main()
