"""The public interface as plain data, so that it can be set beside that of a release."""

import dataclasses
import importlib
import inspect

import typer

from tabxai.cli.app import app

MODULES = ("tabxai", "tabxai.explainers", "tabxai.metrics", "tabxai.testing")


def parameters(function):
    return [
        [
            name,
            parameter.kind.name,
            "required" if parameter.default is parameter.empty else repr(parameter.default),
        ]
        for name, parameter in inspect.signature(function).parameters.items()
    ]


def members(kind):
    """The methods and attributes that tabxai's own classes give it."""
    names = {name for base in kind.__mro__ if base.__module__.startswith("tabxai") for name in vars(base)}
    names |= {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    return {name: getattr(kind, name, None) for name in sorted(names) if not name.startswith("_")}


def signatures():
    """By dotted name, the parameters of what can be called. Other names have none."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            is_error = isinstance(value, type) and issubclass(value, Exception)
            found[path] = parameters(value) if callable(value) and not is_error else []
            for member, item in members(value).items() if isinstance(value, type) else ():
                found[f"{path}.{member}"] = parameters(item) if inspect.isfunction(item) else []
    return found


def flags(command=None, path="tabxai"):
    """By command and flag: whether it is a switch, may be repeated or is required, and its default."""
    command = command or typer.main.get_command(app)
    found = {
        f"{path} {flag}": [
            getattr(option, "is_flag", False),
            option.multiple,
            option.required,
            repr(option.default),
        ]
        for option in command.params
        for flag in option.opts
    }
    for name, inner in getattr(command, "commands", {}).items():
        found |= flags(inner, f"{path} {name}")
    return found
