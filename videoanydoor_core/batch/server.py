"""One ComfyUI server, through its HTTP API."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import requests

from ..errors import InputError
from .workflow import Nodes

_TIMEOUTS = 10, 60  # seconds to connect, and of silence after that
_RETRY_PAUSE = 1
_LOOPBACK = "localhost", "127.0.0.1", "::1"


class ServerLost(Exception):
    """It does not answer. Its job can go to another."""


class Refused(Exception):
    """It will not take this job, though another might."""


class Stopped(Exception):
    """The run is ending."""


class Server:
    def __init__(self, url: str, patience: float, stop: threading.Event) -> None:
        try:
            address = urlsplit(url if "://" in url else f"http://{url}")
            if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
                raise ValueError
        except ValueError:
            raise InputError(f"--server {url} is not an address such as http://127.0.0.1:8188.") from None
        self._base = address._replace(query="", fragment="").geturl().rstrip("/")
        # Messages and the report leave out a password.
        self.name = self._base.replace(address.netloc, address.netloc.rpartition("@")[2], 1)
        self._patience, self._stop = patience, stop
        self._session = requests.Session()
        self._session.trust_env = address.hostname not in _LOOPBACK  # a proxy's loopback is not ours
        self._upload_limit = float("inf")

    def connect(self, classes: Iterable[str]) -> dict[str, dict[str, Any]]:
        """Each node class's inputs. One try only."""
        schemas = {}
        try:
            self._upload_limit = self._json("/features").get("max_upload_size", self._upload_limit)
            for name in sorted(classes):
                if not (found := self._json(f"/object_info/{quote(name, safe='')}").get(name)):
                    raise ServerLost(f"{self.name} has no node {name}. Install its pack there and restart it.")
                schemas[name] = found["input"].get("required", {}) | found["input"].get("optional", {})
        except requests.RequestException as error:
            raise self._lost(error) from None
        return schemas

    def upload(self, path: Path, folder: str, name: str) -> None:
        size = path.stat().st_size
        place = {"subfolder": folder, "type": "input"}
        held = self._patiently(lambda: self._request("HEAD", "/view", 404, params=place | {"filename": name}))
        if held.ok and held.headers.get("Content-Length") == str(size):
            return
        too_large = Refused(f"{path} is {size >> 20} MB. Start {self.name} with a larger --max-upload-size.")
        if size >= self._upload_limit:
            raise too_large
        form = {"data": place | {"overwrite": "true"}, "files": {"image": (name, path.read_bytes())}}
        if not self._patiently(lambda: self._request("POST", "/upload/image", 413, **form)).ok:
            raise too_large

    def submit(self, prompt: Nodes, prompt_id: str) -> None:
        def once() -> Any:
            # An earlier try may have arrived, and only its reply been lost.
            if self._status(prompt_id) is not None:
                return {}
            return self._request("POST", "/prompt", 400, json={"prompt": prompt, "prompt_id": prompt_id}).json()

        reply = self._patiently(once)
        if reply.get("node_errors") and "error" not in reply:
            self.cancel(prompt_id)  # the host would run the outputs that are valid, and call that a success
        if reply.get("node_errors") or "error" in reply:
            raise Refused(_complaint(reply))

    def status(self, prompt_id: str) -> str | None:
        """pending, in_progress, completed, failed or cancelled; None if the server has never heard of it."""
        return self._patiently(lambda: self._status(prompt_id))

    def cancel(self, prompt_id: str) -> None:
        self._patiently(lambda: self._request("POST", f"/api/jobs/{prompt_id}/cancel", 404))

    def outputs(self, prompt_id: str) -> dict[str, dict[str, Any]]:
        """What each node of an ended prompt gave to be shown. Raises what the prompt failed with."""
        entry = self._patiently(lambda: self._json(f"/history/{prompt_id}")).get(prompt_id)
        if entry is None:
            raise ServerLost(f"{self.name} has forgotten its job.")
        for event, details in entry["status"]["messages"]:
            if event == "execution_error":
                raise InputError(f"{details['node_type']} {details['node_id']}: {details['exception_message'].strip()}")
            if event == "execution_interrupted":
                raise InputError(f"It was cancelled on {self.name}.")
        return dict(entry["outputs"])

    def download(self, record: dict[str, str], target: Path) -> bool:
        """False if the server no longer has the file."""

        def once() -> bool:
            query = {name: record.get(name, "") for name in ("filename", "subfolder", "type")}
            with self._request("GET", "/view", 404, params=query, stream=True) as reply, target.open("wb") as file:
                for block in reply.iter_content(1 << 20):
                    self.pause(0)
                    file.write(block)
            return reply.ok

        return self._patiently(once)

    def pause(self, seconds: float) -> None:
        if self._stop.wait(seconds):
            raise Stopped

    def _status(self, prompt_id: str) -> str | None:
        reply = self._request("GET", f"/api/jobs/{prompt_id}", 404)
        return reply.json()["status"] if reply.ok else None

    def _json(self, route: str) -> Any:
        return self._request("GET", route).json()

    def _request(self, method: str, route: str, expected: int = 200, **options: Any) -> requests.Response:
        reply = self._session.request(method, self._base + route, timeout=_TIMEOUTS, **options)
        if reply.status_code != expected:
            reply.raise_for_status()
        return reply

    def _patiently[Reply](self, attempt: Callable[[], Reply]) -> Reply:
        give_up = None
        while True:
            try:
                return attempt()
            except requests.RequestException as error:
                give_up = give_up or time.monotonic() + self._patience
                if time.monotonic() >= give_up:
                    raise self._lost(error) from None
            self.pause(_RETRY_PAUSE)

    def _lost(self, error: requests.RequestException) -> ServerLost:
        if isinstance(error, requests.JSONDecodeError):
            return ServerLost(f"{self.name} answers, but not as ComfyUI does.")
        if error.response is not None:
            return ServerLost(f"{self.name} answers {error.response.status_code} {error.response.reason}.")
        return ServerLost(f"{self.name} does not answer.")


def saved_files(outputs: dict[str, dict[str, Any]]) -> list[dict[str, str]]:
    """What the nodes wrote to the output folder."""
    lists = (items for output in outputs.values() for items in output.values() if isinstance(items, list))
    records = (item for items in lists for item in items if isinstance(item, dict))
    return [record for record in records if record.get("type") == "output" and "filename" in record]


def _complaint(reply: dict[str, Any]) -> str:
    faults = [
        f"{node['class_type']} {name}: {fault['message']} ({fault['details']})"
        for name, node in reply.get("node_errors", {}).items()
        for fault in node["errors"]
    ]
    return "; ".join(faults) or str(reply["error"]["message"])
