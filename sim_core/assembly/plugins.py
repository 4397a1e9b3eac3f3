"""Imports a user's plug-in, and validates its keys."""

import hashlib
import sys
from collections.abc import Collection
from importlib.metadata import entry_points
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar, get_args
from weakref import WeakKeyDictionary

from sim_core.assembly.binding import blamed_line, blaming, line_of, struct_for
from sim_core.description import data
from sim_core.description.errors import DescriptionError, Place, read_file, suggest
from sim_core.description.schema.validation import validate
from sim_core.description.world.plugins import ENTRY_POINTS, RESERVED_KEYS, place_of
from sim_core.rigid.model.elements import JointName, Plugin

MOST_MEGABYTES = 10
Kind = TypeVar("Kind", bound=Plugin)

_classes: "WeakKeyDictionary[data.Plugin, Any]" = WeakKeyDictionary()  # so that an edit cannot change a running world


def _import_file(file: Path) -> ModuleType:
    """Once for each text that the file has had. It can import the files beside it."""
    source = read_file(file, MOST_MEGABYTES)
    name = f"grouser_plugin_{hashlib.sha256(bytes(file) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        sys.modules[name] = module = ModuleType(name)
        module.__file__ = str(file)
        sys.path.insert(0, str(file.parent))
        try:
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            sys.path.remove(str(file.parent))
    return sys.modules[name]


def _import(described: data.Plugin) -> Any:
    try:
        if described.source.endswith(".py"):
            return _import_file(Path(described.source))
        return entry_points(group=ENTRY_POINTS)[described.source].load()
    except DescriptionError:
        raise
    except (Exception, SystemExit) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise DescriptionError(f"{blamed_line(error, described.source)}: {type(error).__name__}: {cause}") from None


def _class_in(found: Any, described: data.Plugin, base: type[Plugin]) -> Any:
    members = vars(found).values() if isinstance(found, ModuleType) else [found]
    kinds = {kind.__name__: kind for kind in members if isinstance(kind, type) and issubclass(kind, base)}
    kinds = {name: kind for name, kind in kinds.items() if kind is not base}
    own = [name for name, kind in kinds.items() if kind.__module__ == getattr(found, "__name__", None)] or list(kinds)
    if not kinds:
        raise DescriptionError(f"{described.source}: has no subclass of sim_core.api.plugins.{base.__name__}")
    if described.class_name is None and len(own) > 1:
        raise DescriptionError(f"{described.source}: has {' and '.join(own)}; choose one with `class`")
    if (name := described.class_name or own[0]) not in kinds:
        raise DescriptionError(f"{described.source}: has no {described.kind} {name!r}. {suggest(name, kinds)}")
    return kinds[name]


def _require_sound(kind: Any, base: type[Plugin], source: str) -> None:
    entry = getattr(kind, base.entry)
    if entry is getattr(base, base.entry) or not isinstance(entry, FunctionType):
        raise DescriptionError(f"{source}: {kind.__name__} needs a method `{base.entry}`, plain or marked @kernel")
    if taken := sorted(RESERVED_KEYS & kind.model_fields.keys()):
        raise DescriptionError(f"{source}: {kind.__name__}.{taken[0]} is a key of every plug-in; give it another name")
    try:
        kind.check_declarations(struct_for)
    except (NameError, TypeError) as error:
        raise DescriptionError(f"{line_of(entry)}: {error}") from None


def plugin_class(described: data.Plugin, base: type[Kind]) -> type[Kind]:
    if described not in _classes:
        with place_of(described).blame():
            kind = _class_in(_import(described), described, base)
            _require_sound(kind, base, described.source)
        _classes[described] = kind
    return _classes[described]  # type: ignore[no-any-return]


def _resolved(value: Any, hint: Any, joints: list[str] | None, place: Place) -> Any:
    """A joint's name becomes its number, and a path starts from the world file."""
    if isinstance(value, list | tuple) and JointName in get_args(hint):
        return tuple(_resolved(name, JointName, joints, place) for name in value)
    if hint is JointName and joints is not None:
        return joints.index(place.require(value, joints, "there is no moving joint or thruster {} there"))
    return place.file.parent / value.expanduser() if isinstance(value, Path) else value


def load_plugin(described: data.Plugin, base: type[Kind], joints: Collection[str] | None = ()) -> Kind:
    """A new instance, with its keys from the world file. With None for the joints, their names stay as they are."""
    kind, place = plugin_class(described, base), place_of(described)
    with blaming(getattr(kind, kind.entry)):
        plugin = validate(kind, described.keys, place)
    names = None if joints is None else list(joints)
    for key, field in kind.model_fields.items():
        vars(plugin)[key] = _resolved(getattr(plugin, key), field.annotation, names, place / key)
    return plugin
