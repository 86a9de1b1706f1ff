"""Runs the example providers and the guide's walk-through against a real server, with this Python and its grpcio.

    cargo build --bin tavernd --examples && python .ci/examples.py
"""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILT = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug"
GUIDE = (ROOT / "docs/templates.md").read_text("utf-8")
GUIDE_ADDRESS = "127.0.0.1:8731"
PATIENCE = 60
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def server(data, address="127.0.0.1:0"):
    with running(BUILT / "tavernd", "serve", "--listen", address, "--data-dir", data) as process:
        yield process.stdout.readline().strip().rsplit("//", 1)[1]


def call(address, path="", body=None):
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(f"http://{address}/preset-enhance/api{path}", data, {"content-type": "application/json"})
    with DIRECT.open(request, timeout=PATIENCE) as answer:
        return json.load(answer)


def registered(address, provider_id):
    """Waits for a provider, and returns its template's row in the catalog."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        for row in call(address, "/templates")["fingerprints"]:
            if row["providerId"] == provider_id:
                return row
        time.sleep(0.05)
    sys.exit(f"{provider_id} did not register")


def preview(address, preset, text):
    answer = call(address, body={"action": "preview", "preset": {**preset, "new_chat_prompt": ""}, "input": text})
    return [message["content"][0]["text"] for message in answer["messages"]]


def dice(scratch):
    preset = {"prompts": []}
    with server(scratch / "data") as address, running(BUILT / "examples/dice", f"http://{address}"):
        registered(address, "example.dice")
        typed, rolled = sent = preview(address, preset, "I attack (2d6+10), then d1.")
        assert typed == "I attack (2d6+10), then d1." and "d1 = 1" in rolled, sent
        assert 12 <= int(re.search(r"2d6\+10 = (\d+)", rolled)[1]) <= 22, sent
        assert preview(address, preset, typed) == sent, "the same chat must get the same roll"
        assert preview(address, preset, "I dodge d0.") == ["I dodge d0."]


def notes(scratch):
    (scratch / "Lighthouse.md").write_text("\ufeff夜里不要熄灯 {{user}}\n", "utf-8")
    with contextlib.ExitStack() as provider:
        with server(scratch / "data") as address:
            provider.enter_context(running(sys.executable, "examples/notes/notes.py", address, scratch))
            row = registered(address, "example.notes")
            selection = {**row, "operation": "add", "expectedFingerprint": row["fingerprint"]}
            preset = call(address, body={"action": "template-select", "preset": {"prompts": []}, "selection": selection})["preset"]
            assert preview(address, preset, "I rest.") == ["I rest."]
        with server(scratch / "data", address):
            registered(address, "example.notes")
            sent = preview(address, preset, "To the lighthouse!")
            assert sent == ["[Note on Lighthouse]\n夜里不要熄灯 {{user}}", "To the lighthouse!"], sent


def guide(scratch):
    with server(scratch / "data") as address:
        blocks = re.findall(r"```(\w+)\n(.*?)```", GUIDE.replace(GUIDE_ADDRESS, address), re.DOTALL)
        code = {kind: "".join(text for other, text in blocks if other == kind) for kind, _ in blocks}
        with running(sys.executable, "-c", code["python"]):
            registered(address, "my.weather")
            shown = subprocess.check_output(["bash", "-eo", "pipefail", "-c", code["sh"]], cwd=scratch, text=True)
        assert re.sub("clear|stormy", "foggy", shown).startswith(code["text"]), shown
        assert [preset["name"] for preset in call(address)["presets"]] == ["Weather"]


os.environ["no_proxy"] = "127.0.0.1"
for check in dice, notes, guide:
    with tempfile.TemporaryDirectory() as folder:
        check(Path(folder))
    print(f"{check.__name__}: ok")
