"""Reads a robot's XML, expanding it with xacro where it uses any."""

import contextlib
import io
import re
import threading
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.parsers.expat import ExpatError

import xacro
from lxml import etree
from xacro import substitution_args

from ...data import Note
from ...errors import DescriptionError, MissingAssetError, ParseError, read_file, suggest
from ...files.packages import Packages
from .limits import within_limits

MOST_MEGABYTES = 16
MOST_ELEMENTS = 200_000
MOST_DEPTH = 64
USES_XACRO = "//*[starts-with(name(), 'xacro:')] or //@*[contains(., '${') or contains(., '$(')]"
# A comment, or else what must be left alone: character data, and a comment that never ends.
COMMENT = re.compile(rb"<!--.*?-->|(<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*)", re.DOTALL)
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
    content = without_comments(content)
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
    if len(content) > MOST_MEGABYTES * 2**20:
        raise ParseError(f"{file}: is larger than the limit of {MOST_MEGABYTES} MB")
    too_deep = f"{file}: its elements nest more than {MOST_DEPTH} deep"
    try:
        root = parse_leniently(content)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in error.msg:  # libxml2's own limit, which is higher
            raise ParseError(too_deep) from None
        raise ParseError(f"{file}:{error.lineno}: broken XML: {error.msg}") from None
    if root.xpath("count(//*)") > MOST_ELEMENTS:
        raise ParseError(f"{file}: has more than the limit of {MOST_ELEMENTS:,} elements")
    if root.xpath("/*" * (MOST_DEPTH + 1)):
        raise ParseError(too_deep)
    return root


def expand(content: bytes, file: Path, arguments: Arguments, packages: Packages, notes: list[Note]) -> bytes:
    printed = io.StringIO()
    limits = within_limits(lambda included: parse(read_file(included, MOST_MEGABYTES), included))
    with xacro_lock, limits, finding_in(packages), contextlib.redirect_stderr(printed):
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
        problem = "its properties, blocks or macros nest too deeply; one may call itself without end"
    else:
        problem = "xacro: " + " ".join(str(error).split())
    places = [str(file)]
    if xacro.filestack and xacro.filestack[-1] != str(file.absolute()):
        places.append(f"in {xacro.filestack[-1]}")
    if xacro.macrostack:
        places.append(f"in macro {xacro.macrostack[-1].body.getAttribute('name')!r}")
    missing = isinstance(cause, DescriptionError | OSError) and not isinstance(cause, ParseError)
    return (MissingAssetError if missing else ParseError)(": ".join([*places, problem]))


def without_comments(content: bytes) -> bytes:
    """With no comments, which may hold --, and with the XML declaration first. Every line keeps its number."""
    content = COMMENT.sub(lambda match: match[1] or b"\n" * match[0].count(b"\n"), content)
    return re.sub(rb"\A(\s+)(<\?xml[^>]*>)", rb"\2\1", content)


def parse_leniently(content: bytes) -> etree._Element:
    """As tinyxml2 does for urdfdom and sdformat: Gazebo's own worlds lean on what it lets pass.

    A prefix that is not declared, such as gz:, becomes a namespace of that name. xacro must be declared.
    """
    parser = partial(etree.XMLParser, remove_comments=True, remove_pis=True, resolve_entities=False)
    strict = parser()
    try:
        return etree.fromstring(content, strict)
    except etree.XMLSyntaxError:
        for fault in strict.error_log.filter_from_errors():
            if fault.domain_name != "NAMESPACE" or "xacro" in fault.message:
                raise etree.XMLSyntaxError(fault.message, fault.type, fault.line, fault.column) from None
    root = etree.fromstring(content, parser(recover=True))
    for element in root.iter(etree.Element):
        element.tag, attributes = declared(element.tag), element.items()
        element.attrib.clear()
        element.attrib.update({declared(name): value for name, value in attributes})
    return root


def declared(name: str) -> str:
    if name.startswith("{") or ":" not in name:
        return name
    prefix, _, local = name.rpartition(":")
    return f"{{{re.sub('[^A-Za-z0-9]', '', prefix)}}}{local if local.isidentifier() else f'_{local}'}"
