"""Where the core's progress is shown: on a terminal, in a notebook, or nowhere."""

import html
import importlib
import os
import sys
from typing import Any

_output: Any = None  # the notebook's, while it shows a bar


def _speaks_for_the_job() -> bool:
    """Ranks and loader workers share one screen, so only the first process draws on it."""
    processes = sys.modules.get("multiprocessing")
    if processes and processes.parent_process():
        return False
    names = ("LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK")
    return all(os.environ.get(name, "0") == "0" for name in names)


def place() -> str:
    """Gives "notebook", "terminal" or ""."""
    if not _speaks_for_the_job():
        return ""
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return "notebook"
    # A program that has replaced sys.stderr is keeping a log, or draws there itself.
    return "terminal" if sys.stderr is sys.__stderr__ else ""


def tell(notice: str) -> None:
    print(f"headrace: {notice}", file=sys.stderr)


def show_in_notebook(label: str, figures: str, fraction: float | None) -> None:
    global _output
    value = "" if fraction is None else f' value="{fraction:.3f}"'
    content = {
        "text/plain": f"{label} {figures}",
        "text/html": f'<div style="white-space: pre; font-variant-numeric: tabular-nums">'
        f"{html.escape(label)}  <progress{value}></progress>  {html.escape(figures)}</div>",
    }
    if _output is None:
        _output = importlib.import_module("IPython.display").display(
            content, raw=True, display_id=True
        )
    else:
        _output.update(content, raw=True)


def hide_in_notebook() -> None:
    global _output
    output, _output = _output, None
    if output is not None:
        output.update({"text/plain": "", "text/html": ""}, raw=True)
