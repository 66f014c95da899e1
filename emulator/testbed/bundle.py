"""What is copied to a device: a tar archive, with a script to run in it."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile
from collections.abc import Mapping
from importlib.metadata import requires, version
from pathlib import Path

from emulator.runtime.credentials import Credentials
from emulator.runtime.release import PACKAGE, python_files
from emulator.testbed.inventory import Device, Inventory
from emulator.testbed.keys import device_folder

_DEVICE_FILES = Path(__file__).with_name("device")
_NEEDED = ("grpcio", "protobuf", "typer")
"""What agents need at gossip-emu's own bounds. NumPy and SciPy may be the system's, and older."""


def common_files(inventory: Inventory) -> dict[str, bytes]:
    """The part of an installation that is the same for all devices."""
    needed = [each for each in requires("gossip-emu") or () if each.split(">")[0] in _NEEDED]
    requirements = [*needed, "numpy", "scipy", *inventory.packages]
    wheels = inventory.wheels.glob("*.whl") if inventory.wheels else ()
    return (
        _script("install.sh")
        | {"requirements.txt": "\n".join(requirements).encode()}
        | _own_wheel()
        | {f"wheels/{path.name}": path.read_bytes() for path in wheels}
        | {f"modules/{name}": content for name, content in inventory.sources().items()}
    )


def device_files(inventory: Inventory, name: str) -> dict[str, bytes]:
    credentials = Credentials.read(device_folder(inventory, name)).files()
    files = {f"credentials/{file}": content for file, content in credentials.items()}
    return files | {"gossip-emu.service": service(inventory.devices[name]).encode()}


def removal_files() -> dict[str, bytes]:
    return _script("remove.sh")


def service(device: Device) -> str:
    options = f"--port {device.port}"
    if device.data:  # In systemd's quotes, which also expand % and $.
        quoted = json.dumps(device.data, ensure_ascii=False)
        options += " --data " + quoted.replace("%", "%%").replace("$", "$$")
    return (_DEVICE_FILES / "gossip-emu.service").read_text().format(options=options)


def archive(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o600
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def _script(name: str) -> dict[str, bytes]:
    return {"run.sh": (_DEVICE_FILES / name).read_bytes()}


def _own_wheel() -> dict[str, bytes]:
    """Build a wheel of the running code, so that devices need no checkout or build tool."""
    stem = f"gossip_emu-{version('gossip-emu')}"
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: gossip-emu\nVersion: {version('gossip-emu')}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\ngossip-emu = emulator.__main__:main\n",
    }
    files = {f"emulator/{name}": content for name, content in python_files(PACKAGE).items()}
    files |= {f"{stem}.dist-info/{name}": text.encode() for name, text in about.items()}
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_record_hash(each)},{len(each)}\n" for name, each in files.items()]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
        wheel.writestr(record, "".join([*lines, f"{record},,\n"]))
    return {f"{stem}-py3-none-any.whl": packed.getvalue()}


def _record_hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
