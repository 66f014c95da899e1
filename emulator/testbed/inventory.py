"""The inventory: the YAML file that lists a testbed's devices."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PrivateAttr, ValidationError, field_validator, model_validator

from emulator.errors import InputError
from emulator.runtime.user_code import Sources, read_sources
from emulator.scenario.base import InputPath, Section
from emulator.scenario.messages import explain
from emulator.scenario.yaml_files import read_yaml

DEFAULT_PORT = 7451
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_Port = Annotated[int, Field(ge=1, le=65535)]


class Access(Section):
    """How devices are reached. What a device leaves out, it takes from the inventory."""

    port: _Port = DEFAULT_PORT
    """Where the agent listens."""
    user: str | None = None
    """Who logs in over SSH, and may use sudo. Left out: as `ssh` would decide."""
    ssh_port: _Port | None = None


class Device(Access):
    address: str
    """Where the coordinator and other devices reach it: a host name, IP address or SSH alias."""
    data: str | None = None
    """The path on the device of a data file that stays there."""

    @field_validator("address")
    @classmethod
    def _address_alone(cls, address: str) -> str:
        if address.count(":") == 1 or not re.fullmatch(r"\w[\w.:-]*|::[\w.:]+", address):
            raise ValueError(f"{address!r} is no host name or address; user and port have own keys")
        return address

    @field_validator("data")
    @classmethod
    def _absolute(cls, path: str | None) -> str | None:
        if path and not (path.startswith("/") and path.isprintable()):
            raise ValueError(f"give the whole path, such as /srv/readings.csv, not {path!r}")
        return path


class Inventory(Access):
    devices: dict[str, Device] = Field(min_length=1)
    """The devices by name. An address alone will do for a device."""
    modules: tuple[str, ...] = ()
    """The user's own modules, beside this file. They are installed with what they import there."""
    packages: tuple[str, ...] = ()
    """Further requirements for pip, such as scikit-learn."""
    wheels: InputPath | None = None
    """For devices that reach no package index: a folder with the wheels of all requirements."""

    _path: Path = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        self._path = context["path"]

    @property
    def path(self) -> Path:
        return self._path

    @property
    def state(self) -> Path:
        """The folder of keys and measurements."""
        return self._path.with_suffix(".testbed")

    def sources(self) -> Sources:
        found: dict[str, bytes] = {}
        for module in self.modules:
            if not (files := read_sources(self._path.parent.resolve(), [module])):
                raise InputError(
                    f"{self._path}: modules: there is no module {module} in this file's folder;"
                    " name it as `import` would, without .py"
                )
            found |= files
        return found

    def chosen(self, names: list[str] | None) -> list[str]:
        """Check that the named devices exist, and return their names; by default all."""
        for name in names or ():
            if name not in self.devices:
                raise InputError(
                    f"{self._path} has no device {name}; it has {', '.join(self.devices)}"
                )
        return list(dict.fromkeys(names or self.devices))

    def without(self, excluded: list[str]) -> list[str]:
        """The names of the other devices."""
        self.chosen(excluded)
        if not (left := [name for name in self.devices if name not in excluded]):
            raise InputError(f"runtime.exclude: leaves no device of {self._path}")
        return left

    @model_validator(mode="before")
    @classmethod
    def _devices_inherit(cls, given: Any) -> Any:
        if not isinstance(devices := given.get("devices"), dict):
            return given
        shared = {key: given[key] for key in Access.model_fields if key in given}
        filled = {
            str(name): shared | (device if isinstance(device, dict) else {"address": device})
            for name, device in devices.items()
        }
        return given | {"devices": filled}

    @field_validator("devices")
    @classmethod
    def _distinct(cls, devices: dict[str, Device]) -> dict[str, Device]:
        seen: dict[object, str] = {}
        for name, device in devices.items():
            if not _NAME.fullmatch(name):
                raise ValueError(f"the name {name!r} may have up to 40 letters, digits, - and _")
            for what, key in (("name", name.lower()), ("address", (device.address, device.port))):
                if seen.setdefault(key, name) != name:
                    raise ValueError(f"{seen[key]} and {name} have the same {what}; change one")
        return devices


def load_inventory(path: Path) -> Inventory:
    given = read_yaml(path)
    try:
        return Inventory.model_validate(given, context={"folder": path.parent, "path": path})
    except ValidationError as error:
        lines = explain(error, given).split("\n")
        raise InputError("\n".join(f"{path}: {line}" for line in lines)) from None
