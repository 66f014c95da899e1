"""The download, against a stand-in for OpenML on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from emulator.errors import InputError, RunError
from emulator.learning import openml
from emulator.learning.dataset import load_dataset
from emulator.scenario.data import Data

ARFF = b"% digits\n@relation mnist_784\n@attribute pixel1 real\n@attribute class {0,1}\n\n@data\n"
ARFF += b"51,0\n255,1\n" * 7


@pytest.fixture
def mishaps():
    """By path: the status, body and stated length of the answers that come before the right one."""
    return {}


@pytest.fixture
def pages(tmp_path, monkeypatch, mishaps):
    pages = {"/mnist.arff": ARFF}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length = 200 if self.path in pages else 404, pages.get(self.path, b""), 0
            if mishaps.get(self.path):
                status, body, length = mishaps[self.path].pop()
            self.send_response(status)
            self.send_header("Content-Length", length or len(body))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        description = {
            "url": f"{address}/mnist.arff",
            "md5_checksum": hashlib.md5(ARFF).hexdigest(),
        }
        pages["/554"] = json.dumps({"data_set_description": description}).encode()
        monkeypatch.setattr(openml, "DESCRIPTION_URL", f"{address}/554")
        monkeypatch.setattr(openml, "_RETRY_DELAY_S", 0)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield pages
        server.shutdown()


def test_mnist_is_downloaded_once(pages, tmp_path):
    for _ in range(2):
        dataset = load_dataset(Data(name="mnist"), 1)
        assert len(dataset.train) == 12
        assert dataset.test.features.tolist() == [[0.2], [1]]
        pages.clear()
    (tmp_path / "gossip-emu" / "mnist.npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match="delete it"):
        openml.fetch_mnist()


@pytest.mark.parametrize(("body", "message"), [(ARFF[:-6], "checksum"), (None, "404")])
def test_a_failed_download_leaves_no_cache(pages, tmp_path, body, message):
    del pages["/mnist.arff"]
    if body:
        pages["/mnist.arff"] = body
    with pytest.raises(RunError, match=message):
        openml.fetch_mnist()
    assert not list((tmp_path / "gossip-emu").iterdir())


@pytest.mark.parametrize("path", ["/554", "/mnist.arff"])
@pytest.mark.parametrize(
    "mishap", [(503, b"", 0), (200, b"{", 99), (200, b"<html>", 0)], ids=["busy", "cut", "wrong"]
)
def test_a_download_is_retried_three_times(pages, mishaps, caplog, path, mishap):
    mishaps[path] = [mishap] * 7
    with pytest.raises(RunError, match="cannot download"):
        openml.fetch_mnist()
    assert len(mishaps[path]) == 3
    assert len(openml.fetch_mnist().labels) == 14
    assert caplog.text.count("retrying") == 6
