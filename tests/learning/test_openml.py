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
def pages(tmp_path, monkeypatch):
    pages = {"/mnist.arff": ARFF}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        description = {
            "url": f"{address}/mnist.arff",
            "md5_checksum": hashlib.md5(ARFF).hexdigest(),
        }
        pages["/554"] = json.dumps({"data_set_description": description}).encode()
        monkeypatch.setattr(openml, "DESCRIPTION_URL", f"{address}/554")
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
