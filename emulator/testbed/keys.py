"""A testbed's authority and certificates, in a folder that only its owner can read."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from emulator.errors import InputError
from emulator.runtime.authority import Authority, expiry
from emulator.runtime.credentials import COORDINATOR, Credentials, host_name
from emulator.testbed.inventory import Inventory

_AUTHORITY_LIFETIME = timedelta(days=30 * 365)
_LIFETIME = timedelta(days=2 * 365)
_RENEW_WITHIN = timedelta(days=90)


def device_folder(inventory: Inventory, device: str) -> Path:
    return inventory.state / "devices" / device


def make_keys(inventory: Inventory) -> list[Path]:
    """Make what is missing, and renew what expires soon. Returns the folders that were written."""
    wanted = {inventory.state / COORDINATOR: COORDINATOR} | {
        device_folder(inventory, device): host_name(device) for device in inventory.devices
    }
    try:
        authority = _authority(inventory.state)
        stale = [folder for folder in wanted if not _fresh(folder, authority)]
        for folder in stale:
            folder.parent.mkdir(mode=0o700, exist_ok=True)
            authority.issue(wanted[folder], _LIFETIME).write(folder)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    return stale


def coordinator_credentials(inventory: Inventory) -> Credentials:
    folder = inventory.state / COORDINATOR
    credentials = Credentials.read(folder)
    if (end := expiry(credentials.certificate)) < datetime.now(UTC):
        raise InputError(
            f"{folder}: the certificate expired on {end:%Y-%m-%d};"
            " `gossip-emu testbed install` renews it and the devices'"
        )
    return credentials


def _authority(state: Path) -> Authority:
    folder = state / "authority"
    if not folder.exists():
        state.mkdir(mode=0o700, exist_ok=True)
        (state / ".gitignore").write_text("*\n")
        made = Authority.create(_AUTHORITY_LIFETIME)
        Credentials(made.certificate, made.certificate, made.key).write(folder)
    stored = Credentials.read(folder)
    return Authority(stored.certificate, stored.key)


def _fresh(folder: Path, authority: Authority) -> bool:
    if not folder.exists():
        return False
    held = Credentials.read(folder)
    lasts = expiry(held.certificate) > datetime.now(UTC) + _RENEW_WITHIN
    return lasts and held.authority == authority.certificate
