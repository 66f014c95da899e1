"""What `testbed check` prints."""

from rich import box
from rich.table import Table

from emulator.report.terminal import plain_console
from emulator.scenario.units import BANDWIDTH
from emulator.testbed.measurements import Measurements


def print_measurements(measured: Measurements) -> None:
    headings = "device", "version", "architecture", "Python", "clock", "step", "message", "uplink"
    devices = Table(*headings, box=box.SIMPLE_HEAD)
    for name, each in measured.devices.items():
        devices.add_row(
            name,
            each.version,
            each.architecture,
            each.python,
            f"{each.clock_error_s:+.2f} s",
            _milliseconds(each.step_s),
            _milliseconds(each.message_s),
            _rate(each.uplink_bps) if each.uplink_bps else "",
        )
    links = Table("from", "to", "round trip", "rate", box=box.SIMPLE_HEAD)
    for link in measured.links:
        links.add_row(
            link.sender, link.receiver, _milliseconds(link.round_trip_s), _rate(link.rate_bps)
        )
    console = plain_console()
    console.print(devices, links)
    if measured.medium_bps:
        console.print(f"All devices share {_rate(measured.medium_bps)}.")


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms"


def _rate(bits_per_second: float) -> str:
    return BANDWIDTH.write(float(f"{bits_per_second:.3g}"))
