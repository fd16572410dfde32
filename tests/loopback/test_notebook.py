"""What a real Jupyter kernel sends to its notebook."""

import gzip

import pytest
from jupyter_client.manager import KernelManager

from support import write


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    write(tmp_path / "small", [{"x": 1}] * 100)
    member = gzip.compress(write(tmp_path / "member", [{"x": bytes(100_000)}] * 100).read_bytes())
    (tmp_path / "big.gz").write_bytes(member * 10_000)
    manager = KernelManager(transport="ipc", ip=str(tmp_path / "k"))
    manager.start_kernel(cwd=str(tmp_path))
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(60)
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_long_work_shows_a_bar_that_the_stop_button_ends(kernel):
    manager, client = kernel
    outputs = []

    def receive(message):
        if message["msg_type"].endswith("display_data"):
            outputs.append((message["msg_type"], message["content"]["data"]))
            if len(outputs) == 3:
                manager.interrupt_kernel()

    code = "import headrace as hr; hr.convert('big.gz', 'copy.tfrecord.gz')"
    reply = client.execute_interactive(code, output_hook=receive, timeout=60)
    assert reply["content"]["ename"] == "KeyboardInterrupt"
    assert [kind for kind, _ in outputs].count("display_data") == 1
    assert "<progress value=" in outputs[2][1]["text/html"]
    assert outputs[2][1]["text/plain"].endswith(" left")
    assert outputs[-1][1] == {"text/plain": "", "text/html": ""}


@pytest.mark.parametrize(
    ("name", "headline"), [("small", "100 rows"), ("big.gz", "not yet indexed")]
)
def test_a_data_set_shows_itself_without_a_long_pass(kernel, name, headline):
    messages = []
    code = f"import headrace as hr; hr.open({name!r})"
    kernel[1].execute_interactive(code, output_hook=messages.append, timeout=60)
    (shown,) = (each["content"]["data"] for each in messages if "data" in each["content"])
    assert headline in shown["text/plain"]
    assert headline in shown["text/html"]
    assert "<b>x</b>" in shown["text/html"]
