"""YAML files read into typed structures, with errors that say where and what."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import inspect

from engaged.errors import InputError, blaming, suggestion

MAX_BYTES = 8 * 2**20
MAX_DEPTH = 16

T = TypeVar("T")
Keys = tuple[str, ...]

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Document:
    """A YAML map that remembers the line of each key."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._line_of: dict[Keys, int] = {}
        with blaming(path):
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"{path}: is over {MAX_BYTES // 2**20} MB")
            text = path.read_text(encoding="utf-8-sig")
        try:
            self._check_shape(text)
            loader = _Loader(text)
            root = loader.get_single_node()
            self.values: dict[str, Any] = self._build(loader, root, ()) if root else {}
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            tabbed = "".join(text.splitlines()[line - 1 : line]).startswith("\t")
            problem = "indent with spaces, not tabs" if tabbed else error.problem
            raise InputError(f"{path}:{line}: not valid YAML: {problem}") from None
        except (yaml.YAMLError, ValueError) as error:
            raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
        if not isinstance(self.values, dict):
            raise InputError(f"{path}:1: expected lines of the form 'key: value'")

    def convert(self, kind: type[T], defaults: dict[str, Any] | None = None) -> T:
        """The document laid over `defaults`, as a `kind`."""
        values = overlay(defaults or {}, self.values)
        for keys, problem in _misnamed(values, inspect.type_info(kind), ()):
            raise self.error(keys, problem)
        try:
            return msgspec.convert(values, kind, strict=False)
        except msgspec.ValidationError as error:
            problem, _, place = str(error).partition(" - at `$")
            keys = tuple(re.findall(r"\.(\w+)", place.partition("[")[0]))
            raise self.error(keys, problem[0].lower() + problem[1:]) from None

    def error(self, keys: Keys, problem: str) -> InputError:
        known = (keys[:length] for length in range(len(keys), 0, -1))
        line = next((self._line_of[part] for part in known if part in self._line_of), 1)
        return InputError(f"{self.path}:{line}: {'.'.join(keys) + ': ' if keys else ''}{problem}")

    def _check_shape(self, text: str) -> None:
        """Refuse what would let a small file take unbounded time or stack."""
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH or isinstance(event, yaml.AliasEvent):
                raise InputError(
                    f"{self.path}:{event.start_mark.line + 1 if event.start_mark else 1}: "
                    f"aliases and nesting over {MAX_DEPTH} levels are not supported"
                )

    def _build(self, loader: Any, node: yaml.Node, keys: Keys) -> Any:
        if isinstance(node, yaml.SequenceNode):
            return [self._build(loader, item, keys) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return loader.construct_object(node)
        values = {}
        for key_node, value_node in node.value:
            key = str(key_node.value)  # As typed: an annotator may be called 7, or "no".
            self._line_of[*keys, key] = key_node.start_mark.line + 1
            if key in values:
                raise self.error((*keys, key), "is given twice")
            values[key] = self._build(loader, value_node, (*keys, key))
        return values


def overlay(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """Maps merge key by key, and one left empty changes nothing. Any other value replaces."""
    merged = dict(below)
    for key, value in above.items():
        if isinstance(below.get(key), dict) and isinstance(value, dict | None):
            value = overlay(below[key], value or {})
        merged[key] = value
    return merged


def _misnamed(value: Any, kind: inspect.Type, keys: Keys) -> Iterator[tuple[Keys, str]]:
    """Unknown keys and choices, each with the nearest valid one."""
    match kind, value:
        case inspect.StructType(), dict():
            fields = {field.encode_name: field.type for field in kind.fields}
            for key, item in value.items():
                if key in fields:
                    yield from _misnamed(item, fields[key], (*keys, key))
                else:
                    yield (*keys, key), f"unknown key; {suggestion(key, fields)}"
        case inspect.DictType(), dict():
            for key, item in value.items():
                yield from _misnamed(item, kind.value_type, (*keys, key))
        case inspect.UnionType(), _:
            for option in kind.types:
                yield from _misnamed(value, option, keys)
        case inspect.LiteralType(), str() if value not in map(str, kind.values):
            yield keys, f"unknown value {value!r}; {suggestion(value, map(str, kind.values))}"


def write_document(value: Any, path: Path) -> None:
    # Through JSON, so that no list is shared and written as an alias.
    plain = msgspec.json.decode(msgspec.json.encode(value))
    with blaming(path), path.open("x", encoding="utf-8") as file:
        yaml.safe_dump(
            plain, file, default_flow_style=None, sort_keys=False, allow_unicode=True, width=200
        )
