"""MNIST from OpenML, downloaded once. This is the package's only use of the internet."""

import hashlib
import io
import json
import logging
import tempfile
import time
import zipfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import numpy as np

from emulator.arrays import Array
from emulator.errors import InputError, RunError
from emulator.learning.examples import Examples
from emulator.machine import cache_folder

DESCRIPTION_URL = "https://www.openml.org/api/v1/json/data/554"
_TIMEOUT_S = 60
_RETRIES, _RETRY_DELAY_S = 3, 1.0
"""As in scikit-learn's `fetch_openml`."""

_log = logging.getLogger(__name__)


def fetch_mnist() -> Examples:
    """The training images and then the test images, which are the last seventh."""
    folder = cache_folder()
    cached = folder / "mnist.npz"
    try:
        if not cached.exists():
            _store(cached)
        with np.load(cached, allow_pickle=False) as archive:
            table = archive["table"]
    except OSError as error:
        raise InputError(
            f"data.name: cannot keep MNIST in {folder} ({error.strerror});"
            " point XDG_CACHE_HOME at a folder that you can write to"
        ) from error
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{cached} is damaged; delete it to download MNIST again") from error
    pixels, labels = table[:, :-1], table[:, -1]
    return Examples(pixels, labels, test_rows=len(table) // 7, white=255.0, shape=(1, 28, 28))


def _store(cached: Path) -> None:
    cached.parent.mkdir(parents=True, exist_ok=True)
    # Renaming a finished file means that neither Ctrl-C nor a second run can see half of one.
    with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
        finished = Path(scratch) / cached.name
        np.savez_compressed(finished, table=_download_with_retries())
        finished.replace(cached)


def _download_with_retries() -> Array:
    retries = _RETRIES
    while True:
        try:
            return _download()
        except (OSError, HTTPException, ValueError, KeyError, TypeError) as error:
            if not retries:
                raise RunError(
                    f"cannot download MNIST from OpenML ({error}); try again, or set data.path to"
                    " a folder with its IDX files"
                ) from error
            _log.warning("warning: downloading MNIST failed (%s); retrying", error)
        retries -= 1
        time.sleep(_RETRY_DELAY_S)


def _download() -> Array:
    description = json.loads(_get(DESCRIPTION_URL))["data_set_description"]
    arff = _get(description["url"])
    if hashlib.md5(arff, usedforsecurity=False).hexdigest() != description["md5_checksum"]:
        raise ValueError("the file does not match its checksum")
    return np.loadtxt(io.BytesIO(arff), np.uint8, comments=("%", "@"), delimiter=",", ndmin=2)


def _get(url: str) -> bytes:
    if not url.startswith(("https://", "http://")):
        raise ValueError(f"{url} is not a web address")
    with urlopen(url, timeout=_TIMEOUT_S) as response:
        body: bytes = response.read()
    return body
