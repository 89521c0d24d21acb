"""Has `openapi-core` read a recorded request, as a server built on it would."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote

from jsonschema_path import SchemaPath
from openapi_core.datatypes import RequestParameters
from openapi_core.templating.datatypes import TemplateResult
from openapi_core.templating.paths.datatypes import PathOperationServer
from openapi_core.unmarshalling.request import unmarshallers
from werkzeug.datastructures import Headers, ImmutableMultiDict
from werkzeug.http import parse_cookie

from harness.api import Request


@dataclass
class Disagreement:
    """`place` is a parameter's location or `body`. `name` is its name or the media type."""

    place: str
    name: str
    message: str
    given: Any = None
    schema: Any = None
    raw: bytes = b""

    @property
    def faults(self) -> list[str]:
        """Each is a schema keyword or an exception's name, a colon, and the validator's words."""
        return self.message.split("\n")


@dataclass
class _Received:
    method: str
    path: str
    parameters: RequestParameters
    body: bytes
    content_type: str
    host_url: str = ""


def read_document(text: bytes) -> dict[str, Any]:
    """Drops formats, which tools do not assert, and defaults, which tools do not send."""

    def tidied(members: dict[str, Any]) -> dict[str, Any]:
        if isinstance(members.get("format"), str) and members["format"] != "binary":
            del members["format"]
        if isinstance(members.get("type"), str):
            members.pop("default", None)
        return members

    return dict(json.loads(text, object_hook=tidied))


def is_self_contained(value: Any) -> bool:
    """`openapi-core` fetches any other reference from its real host."""
    if isinstance(value, dict):
        targets = [value.get(key) for key in ("$ref", "$id", "$dynamicRef")]
        mapping = value.get("mapping")
        if "propertyName" in value and isinstance(mapping, dict):
            targets += [target for target in mapping.values() if ":" in str(target)]
        if any(isinstance(target, str) and not target.startswith("#") for target in targets):
            return False
        value = list(value.values())
    return not isinstance(value, list) or all(map(is_self_contained, value))


def disagreements(
    document: dict[str, Any], path: str, arguments: dict[str, Any], request: Request
) -> Iterator[Disagreement]:
    """The request must be valid, and must read back as the arguments that it was built from."""
    received = _receive(request, path)
    if received is None:
        yield Disagreement("path", "", f"{request.target} does not match {path}")
        return
    spec = SchemaPath.from_dict(document)
    item = spec / "paths" / path
    operation = item / received.method

    class Finder:
        """Routing is done: `openapi-core` knows no path keys with a query or a fragment."""

        def __init__(self, *_: Any, **__: Any) -> None: ...

        def find(self, *_: str) -> PathOperationServer:
            return PathOperationServer(item, operation, None, TemplateResult(path, {}), None)

    def read(part: str) -> Any:
        version = "V30" if document["openapi"].startswith("3.0") else "V31"
        reader = getattr(unmarshallers, f"{version}Request{part}Unmarshaller")
        media_type = received.content_type.partition(";")[0].lower()
        extra = {media_type: lambda body, **_: json.loads(body)} if "json" in media_type else {}
        options = {"path_finder_cls": Finder, "extra_media_type_deserializers": extra}
        return reader(spec, **options).unmarshal(received)

    given = dict(arguments)
    if "body" in given and "requestBody" in operation:
        yield from _of_body(read, given.pop("body"), received)
    yield from _of_parameters(read, given, [item, operation])


def _receive(request: Request, template: str) -> _Received | None:
    path, _, query = request.target.partition("?")
    pieces = re.split(r"\{([^}]*)\}", re.split(r"[#?]", template)[0])
    found = re.fullmatch("([^/]+)".join(map(re.escape, pieces[::2])), path)
    if found is None:
        return None
    parameters = RequestParameters(
        path=dict(zip(pieces[1::2], map(unquote, found.groups()), strict=True)),
        query=ImmutableMultiDict(parse_qsl(query, keep_blank_values=True)),
        header=Headers(request.headers.items()),
        cookie=parse_cookie(request.headers.get("Cookie")),
    )
    media_type = request.headers.get("Content-Type", "")
    return _Received(request.method.lower(), path, parameters, request.body, media_type)


def _of_body(read: Any, given: Any, received: _Received) -> Iterator[Disagreement]:
    result = read("Body")
    messages = [_explained(error) for error in result.errors]
    if not messages and not _is_within(given, result.body):
        messages = [f"it reads {result.body!r}"]
    for message in messages:
        yield Disagreement("body", received.content_type, message, given, raw=received.body)


def _of_parameters(
    read: Any, given: dict[str, Any], owners: list[SchemaPath]
) -> Iterator[Disagreement]:
    declared = {}
    for parameter in (p for owner in owners if "parameters" in owner for p in owner / "parameters"):
        with parameter.open() as declaration:
            declared[declaration["in"], declaration["name"]] = declaration
    result = read("Parameters")
    refused = {(error.location, error.name): _explained(error) for error in result.errors}
    for (place, name), declaration in declared.items():
        value = getattr(result.parameters, place).get(name)
        is_plainly_named = name in given and sum(name == other for _, other in declared) == 1
        message = refused.get((place, name))
        if message is None and is_plainly_named and not _is_within(given[name], value):
            message = f"it reads {value!r}"
        if message is not None:
            yield Disagreement(place, name, message, given.get(name), declaration.get("schema"))


def _is_within(given: Any, read: Any) -> bool:
    """Whether `read` is `given`, but for fields that the reader has filled in."""
    if isinstance(given, dict) and isinstance(read, dict):
        return all(_is_within(value, read.get(key)) for key, value in given.items())
    if isinstance(given, list) and isinstance(read, list):
        return len(given) == len(read) and all(map(_is_within, given, read))
    return bool(given == (read.decode() if isinstance(read, bytes) else read))


def _explained(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    faults = [f"{e.validator}: {e.message}" for e in getattr(error, "schema_errors", [])]
    return "\n".join(faults) or f"{type(error).__name__}: {error}"
