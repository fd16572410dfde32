"""Prints all that is public in Python and on the command line, a line for each."""

import ast
import dis
import importlib
import inspect
import itertools
import pkgutil
import re
import subprocess
import sys

import headrace

# The adapters import these, which need not be installed to read their signatures.
FRAMEWORKS = """
    torch torch.distributed torch.utils.data ray ray.data.block
    pyspark pyspark.sql pyspark.sql.pandas.types pyspark.sql.utils
"""
# What Python, pickle and dataclasses put on a class.
INCIDENTAL = re.compile(
    r"__(init|new|del|dict|repr|[gs]etstate|reduce|getnewargs|(set|del)attr|replace|annotate.*)__"
)


class StandIn(type):
    def __getattr__(cls, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return StandIn(name, (), {})

    def __getitem__(cls, parameters):
        return cls


def arguments(function):
    """Their names, kinds and defaults."""
    if hasattr(function, "__nb_signature__"):
        parsed = ast.parse(f"def {function.__doc__.splitlines()[0]}: ...").body[0].args
        for node in ast.walk(parsed):
            node.annotation = None
        return f"({ast.unparse(parsed)})"
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def constructor(kind):
    """Nothing for a class that only our functions make."""
    if hasattr(kind, "_fields"):
        return arguments(kind)
    if not inspect.isfunction(kind.__init__):
        return ""
    text = arguments(kind.__init__).replace("self, ", "")
    return "" if re.match(r"\((core|column)\b", text) else text


def attributes_set_by(method):
    for owner, step in itertools.pairwise(dis.get_instructions(method)):
        if step.opname == "STORE_ATTR" and "self" in owner.argrepr:
            yield step.argval


def members(kind):
    found = {}
    for base in reversed(kind.__mro__):
        if not base.__module__.startswith("headrace"):
            continue
        found |= dict.fromkeys(inspect.get_annotations(base), "")
        for name, member in vars(base).items():
            is_method = inspect.isroutine(getattr(base, name, None))
            if is_method or not name.startswith("_"):
                found[name] = arguments(getattr(base, name)) if is_method else ""
            if inspect.isfunction(member):
                found |= dict.fromkeys(attributes_set_by(member), "")
    return sorted(
        name + text
        for name, text in found.items()
        if not re.match("_[a-z]", name) and not INCIDENTAL.fullmatch(name)
    )


def public_modules():
    sys.modules |= {name: StandIn(name, (), {}) for name in FRAMEWORKS.split()}
    below = pkgutil.walk_packages(headrace.__path__, "headrace.")
    public = [importlib.import_module(each.name) for each in below if "._" not in each.name]
    return [headrace, *public]


def undocumented():
    """The public names that have no docstring, and the arguments that theirs leaves out."""
    found = {}
    for module in public_modules():
        for name in getattr(module, "__all__", []):
            found[name] = value = getattr(module, name)
            for member in members(value) if inspect.isclass(value) else []:
                member = member.partition("(")[0]
                own = inspect.getattr_static(value, member, None)
                if member[0] != "_" and (isinstance(own, property) or inspect.isroutine(own)):
                    found[f"{name}.{member}"] = getattr(value, member)
        for name, value in found.items():
            call = constructor if inspect.isclass(value) else arguments
            signature = call(value) if inspect.isclass(value) or inspect.isroutine(value) else ""
            text = "" if value.__doc__ is None else re.sub(r"\A\w+\(.*", "", value.__doc__)
            names = re.findall(r"[(*]?\b([a-z]\w*)(?=[=,)])", re.sub("'.*?'", "", signature))
            missing = [each for each in names if each != "self" and f"{each}:" not in text]
            if missing or not text.strip():
                yield f"{module.__name__}.{name}: {', '.join(missing) or 'no docstring'}"
        found.clear()


def python_lines():
    for module in public_modules():
        yield module.__name__
        for name in getattr(module, "__all__", []):
            value, name = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(value):
                yield name + constructor(value)
                yield from (f"{name}.{member}" for member in members(value))
            elif not inspect.ismodule(value):
                yield name + (arguments(value) if callable(value) else "")


def command_lines(*command):
    call = [sys.executable, "-m", "headrace", *command, "--help"]
    text = subprocess.check_output(call, text=True).split("Example")[0]
    flags = set(re.findall(r"(?<=[ ,])--?[a-z-]+", text))
    yield " ".join(["$ headrace", *command, *sorted(flags)])
    listed = re.split("(?i)subcommands:", text)[1:]
    for name in re.findall(r"(?m)^  ([a-z]+)", "".join(listed)):
        yield from command_lines(name)


if __name__ == "__main__":
    print(*python_lines(), *command_lines(), sep="\n")
