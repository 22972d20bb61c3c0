"""Finding the real ComfyUI, and running it as a server with the pack installed."""

import json
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

from videoanydoor_core.cli import doctor

PACK = Path(__file__).resolve().parents[2]


def find_comfyui():
    if found := doctor.find_comfyui():
        return found
    pytest.skip("no ComfyUI around the pack, at COMFYUI_PATH or in ~/comfy/ComfyUI", allow_module_level=True)


class PromptFailed(Exception):
    pass


class Server:
    def __init__(self, url, base):
        self.url, self.base = url, base
        self.input, self.output, self.models = base / "input", base / "output", base / "models"

    def request(self, route, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + route, data, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
            return json.loads(reply.read() or "null")

    def queue(self, prompt):
        try:
            return self.request("/prompt", {"prompt": prompt})["prompt_id"]
        except urllib.error.HTTPError as error:
            raise PromptFailed(error.read().decode()) from None

    def wait(self, prompt_id, timeout=600):
        """The prompt's outputs by node id."""
        deadline = time.monotonic() + timeout
        while not (entry := self.request(f"/history/{prompt_id}").get(prompt_id)):
            assert time.monotonic() < deadline, "the prompt did not finish"
            time.sleep(0.05)
        if entry["status"]["status_str"] != "success":
            event, details = entry["status"]["messages"][-1]
            raise PromptFailed(f"{details.get('exception_message', event)}\n{''.join(details.get('traceback', []))}")
        return entry["outputs"]

    def run(self, prompt, timeout=600):
        return self.wait(self.queue(prompt), timeout)

    def validate(self, prompt, weights):
        """The host's complaints about a prompt, with empty files in place of its `weights`."""
        for file in weights:
            (self.models / file.folder).mkdir(exist_ok=True)
            (self.models / file.folder / file.name).touch()
        reply = self.request("/prompt", {"prompt": prompt})
        while self.request("/prompt")["exec_info"]["queue_remaining"]:
            self.request("/interrupt", {})
            time.sleep(0.05)
        return reply["node_errors"]

    def files(self, output):
        """The paths in one node's output."""
        return [self.base / item["type"] / item["subfolder"] / item["filename"] for item in output["images"]]


@contextmanager
def running_server(base, *arguments, packs=()):
    """A ComfyUI on loopback whose folders are all under `base`."""
    comfyui = find_comfyui()
    for folder in ("custom_nodes", "input", "output", "models", "user"):
        (base / folder).mkdir(parents=True, exist_ok=True)
    (base / "custom_nodes" / "ComfyUI-VideoAnydoor").symlink_to(PACK, target_is_directory=True)
    for pack in packs:
        (base / "custom_nodes" / pack.name).symlink_to(pack, target_is_directory=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "main.py", "--cpu", "--use-pytorch-cross-attention", "--disable-api-nodes"]
    command += ["--listen", "127.0.0.1", "--port", str(port), "--base-directory", str(base)]
    command += ["--database-url", "sqlite:///:memory:", *arguments]
    log = base / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=comfyui, stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + 240
        while "To see the GUI" not in log.read_text(errors="replace"):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text(errors="replace")
            time.sleep(0.2)
        yield Server(f"http://127.0.0.1:{port}", base)
    finally:
        process.kill()
        process.wait()
