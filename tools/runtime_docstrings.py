"""Gives the API reference the docstrings that are written in C++, since the stubs have none."""

import re
from typing import Any

import griffe

from headrace import _core


def docstring(value: object, owner: griffe.Object) -> griffe.Docstring:
    without_signature = re.sub(r"\A\w+\(.*", "", value.__doc__ or "")
    return griffe.Docstring(without_signature, parent=owner, parser="google")


class RuntimeDocstrings(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_others: Any) -> None:
        for name, stub in pkg["_core"].classes.items():
            kind = getattr(_core, name, None)
            if kind is None or kind.__module__ == _core.__name__:
                continue  # it is not public
            stub.docstring = docstring(kind, stub)
            for member in stub.all_members.values():
                target = member.final_target if member.is_alias else member
                target.docstring = docstring(getattr(kind, member.name), target)
