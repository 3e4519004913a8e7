"""The interface as a set of lines, so that keeping it means being a superset.

A line is a path, such as `command run > --backend > choice vm`. The exception is a line that ends
in `> requires NAME`: that one may go, and may only come together with its owner.
"""

import inspect
import json
import re

import click

import blindrun
import blindscore
from blindrun.cli.main import cli
from support.machine import PROJECT

REQUIRES = " > requires "


def breaks(promised, today):
    gone = {line for line in promised - today if REQUIRES not in line}
    new = {line for line in today - promised if REQUIRES in line}
    return sorted(gone | {line for line in new if line.partition(REQUIRES)[0] in promised})


def commands(command=cli, name="command blindrun"):
    yield name
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    for param in command.params:
        if param in arguments:
            spellings = [f"argument {arguments.index(param) + 1}"]
        else:
            spellings = [*param.opts, *param.secondary_opts]
        if param.required:
            yield f"{name}{REQUIRES}{spellings[0]}"
        for spelling in spellings:
            here = f"{name} > {spelling}"
            yield here
            yield f"{here} > {'flag' if getattr(param, 'is_flag', False) else 'takes a value'}"
            if param.multiple or param.nargs != 1:
                yield f"{here} > many"
            for choice in getattr(param.type, "choices", ()):
                yield f"{here} > choice {choice}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from commands(command.get_command(context, child), f"{name} {child}")


def _keys(value, path):
    yield path
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")


def outputs(printed):
    """The JSON keys of the commands, and the variables that `env` printed in a run."""
    for command, results in printed.items():
        for result in results:
            yield from _keys(result, f"output {command} > $")
    for log in printed["logs"]:
        # The shell sets a few of its own, which differ between shells.
        names = set(re.findall(r"^(\w+)=", log["log"], re.M)) - {"_", "PWD", "OLDPWD", "SHLVL"}
        yield from (f"variable {name}" for name in names)


def _schema(schema, path, document, *, sent):
    """Only in what users send is a required key a demand on them."""
    yield path
    if "$ref" in schema:
        target = document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        yield from _schema(target, path, document, sent=sent)
    for choice in schema.get("enum", ()):
        yield f"{path} > choice {choice}"
    if sent:
        yield from (f"{path}{REQUIRES}{key}" for key in schema.get("required", ()))
    parts = [(f".{key}", part) for key, part in schema.get("properties", {}).items()]
    parts += [("", part) for word in ("anyOf", "oneOf", "allOf") for part in schema.get(word, ())]
    parts += [("[]", schema.get("items")), (".*", schema.get("additionalProperties"))]
    for step, part in parts:
        if isinstance(part, dict):
            yield from _schema(part, path + step, document, sent=sent)


def settings():
    schema = json.loads((PROJECT / "schemas/competition.schema.json").read_text())
    return _schema(schema, "setting $", schema, sent=True)


def routes(server, token):
    with server.client(token) as client:
        document = client.get("/api/v1/openapi.json").raise_for_status().json()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            name = f"route {method.upper()} {path}"
            yield name
            for param in operation.get("parameters", ()):
                yield f"{name} > {param['in']} {param['name']}"
                if param.get("required"):
                    yield f"{name}{REQUIRES}{param['name']}"
            bodies = {"request": operation.get("requestBody", {}), **operation["responses"]}
            for label, body in bodies.items():
                for kind, content in body.get("content", {}).items():
                    here, schema = f"{name} > {label} {kind} > $", content.get("schema", {})
                    yield from _schema(schema, here, document, sent=label == "request")


def _signature(function, name):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # An exception that keeps the built-in constructor.
        return
    for position, param in enumerate(parameters):
        if param.name.startswith("_"):
            continue
        if param.kind in (param.VAR_POSITIONAL, param.VAR_KEYWORD):
            yield f"{name} > {param.kind.description}"
            continue
        yield f"{name} > parameter {param.name}"
        if param.kind != param.KEYWORD_ONLY:
            yield f"{name} > parameter {param.name} > position {position}"
        if param.default is param.empty:
            yield f"{name}{REQUIRES}{param.name}"


def _members(cls, name):
    own = [base for base in cls.__mro__ if base.__module__.startswith("blind")]
    members = {member for base in own for member in (*vars(base), *inspect.get_annotations(base))}
    if inspect.isfunction(cls.__init__) and cls.__init__.__code__.co_filename.endswith(".py"):
        members |= set(re.findall(r"self\.(\w+)(?::.*)? = ", inspect.getsource(cls.__init__)))
    for member in members:
        if not member.startswith("_"):
            yield f"{name}.{member}"
            if inspect.isroutine(method := getattr(cls, member, None)):
                yield from _signature(method, f"{name}.{member}")
    yield from (f"{name}{REQUIRES}{method}()" for method in getattr(cls, "__abstractmethods__", ()))
    for base in cls.__mro__[1:]:
        if base.__module__ == "builtins" and base is not object:
            yield f"{name} > is a {base.__name__}"


def python_names():
    for package in (blindscore, blindrun):
        for public in package.__all__:
            name, value = f"python {package.__name__}.{public}", getattr(package, public)
            yield name
            if callable(value):
                yield from _signature(value, name)
            if inspect.isclass(value):
                yield from _members(value, name)
