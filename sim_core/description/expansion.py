"""Reads a robot's XML, expanding it with xacro where it uses any."""

import contextlib
import io
import re
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.parsers.expat import ExpatError

import xacro
from lxml import etree
from xacro import substitution_args

from .data import Note
from .errors import DescriptionError, MissingAssetError, ParseError, read_file, suggest
from .packages import Packages

MOST_MEGABYTES = 16
USES_XACRO = "boolean(//*[starts-with(name(), 'xacro:')] | //@*[contains(., '${') or contains(., '$(')])"
xacro_lock = threading.Lock()  # xacro keeps its state in module variables


class Arguments(dict[str, str]):
    """xacro's arguments, with a record of those that the description asked for."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.asked: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


class Document(NamedTuple):
    """A description's XML, and what is needed to find the files that it names."""

    root: etree._Element  # with no comments. Its elements know their lines unless xacro made them.
    file: Path  # for messages, and the folder that paths start from
    packages: Packages
    notes: list[Note]


def read_xml(file: Path, given: Mapping[str, str], packages: Packages, content: bytes | None = None) -> Document:
    """Reads `content` as if it were the file's, or else the file. `given` are xacro's arguments."""
    notes: list[Note] = []
    content = read_file(file, MOST_MEGABYTES) if content is None else content
    # urdfdom allows blank lines before the XML declaration; moving them after it keeps the line numbers.
    content = re.sub(rb"\A(\s+)(<\?xml[^>]*>)", rb"\2\1", content)
    robot = parse(content, file)
    arguments = Arguments(given)
    if robot.xpath(USES_XACRO):
        robot = parse(expand(content, file, arguments, packages, notes), file)
        for element in robot.iter(etree.Element):
            element.sourceline = 0
    for name in given:
        if name not in arguments.asked:
            advice = suggest(name, sorted(arguments.asked))
            notes.append(Note("ignored", f"xacro_args.{name}: the description has no such argument. {advice}"))
    for element in robot.iter(etree.Element):
        if element.prefix is None:  # urdfdom knows no namespaces, so a default one changes nothing
            element.tag = etree.QName(element).localname
    etree.cleanup_namespaces(robot)
    return Document(robot, file, packages, notes)


def parse(content: bytes, file: Path) -> etree._Element:
    try:
        return etree.fromstring(content, etree.XMLParser(remove_comments=True, remove_pis=True, resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise ParseError(f"{file}:{error.lineno}: broken XML: {error.msg}") from None


def expand(content: bytes, file: Path, arguments: Arguments, packages: Packages, notes: list[Note]) -> bytes:
    printed = io.StringIO()
    with xacro_lock, finding_in(packages), contextlib.redirect_stderr(printed):
        xacro.init_stacks(str(file.absolute()))
        try:
            document = xacro.parse(io.BytesIO(content))
            xacro.process_doc(document, mappings=arguments)
        except Exception as error:  # a description's expressions can raise anything
            raise explain(error, file) from None
    warnings = (line for line in printed.getvalue().splitlines() if line.startswith(("warning: ", "error: ")))
    notes.extend(Note("ignored", f"xacro {line}") for line in dict.fromkeys(warnings))
    return document.toxml(encoding="utf-8")


@contextlib.contextmanager
def finding_in(packages: Packages) -> Iterator[None]:
    """xacro has no hook for $(find): it asks the ament index, which exists only where ROS is sourced."""
    original = substitution_args._eval_find
    substitution_args._eval_find = substitution_args._eval_dict["find"] = lambda name: str(packages.find(name))
    try:
        yield
    finally:
        substitution_args._eval_find = substitution_args._eval_dict["find"] = original


def explain(error: Exception, file: Path) -> DescriptionError:
    cause = error
    while isinstance(cause, xacro.XacroException) and cause.exc:
        cause = cause.exc
    if isinstance(cause, DescriptionError):
        problem = str(cause)
    elif isinstance(cause, substitution_args.ArgException):
        problem = f"the xacro argument {str(cause)!r} has no value. Give it in the robot's xacro_args in a world file."
    elif isinstance(cause, ExpatError):
        problem = f"broken XML: {cause}"
    elif isinstance(cause, OSError):
        problem = f"{cause.filename} cannot be read: {cause.strerror}"
    elif isinstance(cause, RecursionError):
        problem = "a macro or include calls itself without end"
    else:
        problem = "xacro: " + " ".join(str(error).split())
    places = [str(file)]
    if xacro.filestack and xacro.filestack[-1] != str(file.absolute()):
        places.append(f"in {xacro.filestack[-1]}")
    if xacro.macrostack:
        places.append(f"in macro {xacro.macrostack[-1].body.getAttribute('name')!r}")
    missing = isinstance(cause, DescriptionError | OSError)
    return (MissingAssetError if missing else ParseError)(": ".join([*places, problem]))
