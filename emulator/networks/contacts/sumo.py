"""SUMO's floating-car data, as XML or CSV. Files are streamed, as they run to gigabytes."""

import csv
import io
import math
import re
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.parsers import expat

import numpy as np

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.files.cells import to_number
from emulator.files.reading import line_error, open_stream, read_opening
from emulator.networks.contacts.samples import STEPS_A_GAP_IN_SUMO, Samples
from emulator.networks.ids import as_ids
from emulator.networks.places import Places, could_be_degrees
from emulator.scenario.contacts import MovementNetwork

_OPENING_BYTES = 2**16
_XML = re.compile(rb"<fcd-export\b")
_CSV = re.compile(rb"\A(?:\xef\xbb\xbf)?[\w;,]*\btimestep_time([;,])[\w;,]*\r?\n")
_GEO = re.compile(rb'<fcd-output\.geo value="(?:true|1)"')
"""The option for degrees, among those that SUMO lists at the top of its output."""
_MOVERS = {"vehicle": "", "person": "person "}
"""The prefix for the ids of each kind of mover, as a person and a vehicle may share an id."""
_STATED = {"longitude": "x", "latitude": "y"}, {"x": "x", "y": "y"}

_Row = tuple[int, str, str, str, str]
"""A line, and the time, name, x and y that are written on it."""


def is_sumo(path: Path) -> bool:
    opening = read_opening(path, _OPENING_BYTES)
    return bool(_XML.search(opening) or _CSV.match(opening))


def read_sumo(spec: MovementNetwork) -> Samples:
    path, opening = spec.path, read_opening(spec.path, _OPENING_BYTES)
    numbers: dict[str, int] = {}
    nodes, times, places = array("i"), array("d"), array("d")
    with open_stream(path) as stream:
        header = _CSV.match(opening)
        rows = _csv_rows(path, stream, header[1].decode()) if header else _xml_rows(path, stream)
        for line, time, name, x, y in rows:
            try:
                now, east, north = float(time), float(x), float(y)
            except ValueError:  # A spreadsheet's decimal commas, perhaps.
                now, east, north = map(to_number, (time, x, y))
            if not math.isfinite(now + east + north):
                found = f"{time[:20]!r}, {x[:20]!r} and {y[:20]!r}"
                raise line_error(path, line, f"needs numbers for the time, x and y, not {found}")
            nodes.append(numbers.setdefault(name, len(numbers)))
            times.append(now)
            places.extend((east, north))
    if not nodes:
        raise InputError(f"{path}: holds no vehicle or person with an id, x and y")
    coordinates = np.frombuffer(places).reshape(-1, 2)
    in_degrees = _in_degrees(spec, bool(_GEO.search(opening)), coordinates)
    return Samples(
        as_ids(numbers).tolist(),
        np.frombuffer(nodes, np.intc),
        np.frombuffer(times),
        Places(coordinates[:, ::-1] if in_degrees else coordinates, in_degrees),
        lambda row, cause: InputError(f"{path}: {cause}"),
        steps_a_gap=STEPS_A_GAP_IN_SUMO,
    )


def _in_degrees(spec: MovementNetwork, declared: bool, coordinates: Floats) -> bool:
    """Whether places are in degrees, with x as the longitude, as under `--fcd-output.geo`."""
    stated = {
        role: str(name).removeprefix("vehicle_") for role, name in (spec.columns or {}).items()
    }
    if stated in _STATED:
        return "latitude" in stated
    if stated or (not declared and could_be_degrees(coordinates, spec.range)):
        raise InputError(
            f"network.columns: all that SUMO's {spec.path.name} leaves open is whether its places"
            " are degrees or metres; write {longitude: x, latitude: y} or {x: x, y: y}"
        )
    return declared


def _xml_rows(path: Path, stream: IO[bytes]) -> Iterator[_Row]:
    parser, rows, time = expat.ParserCreate(), list[_Row](), ""

    def element(tag: str, given: dict[str, str]) -> None:
        nonlocal time
        if tag in _MOVERS:
            name, x, y = given.get("id", ""), given.get("x", ""), given.get("y", "")
            rows.append((parser.CurrentLineNumber, time, _MOVERS[tag] + name, x, y))
        elif tag == "timestep":
            time = _seconds(given.get("time", ""))

    parser.StartElementHandler = element
    try:
        while chunk := stream.read(_OPENING_BYTES):
            parser.Parse(chunk)
            yield from rows
            rows.clear()
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        cause = f"{expat.ErrorString(error.code)}; is the XML whole, and has SUMO finished?"
        raise line_error(path, error.lineno, cause) from None
    yield from rows


def _csv_rows(path: Path, stream: IO[bytes], separator: str) -> Iterator[_Row]:
    text = io.TextIOWrapper(stream, "utf-8-sig", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    try:
        header = next(reader)
        time = header.index("timestep_time")
        movers = [
            (prefix, [*map(header.index, wanted)])
            for kind, prefix in _MOVERS.items()
            if {*(wanted := (f"{kind}_id", f"{kind}_x", f"{kind}_y"))} <= {*header}
        ]
        for row in filter(any, reader):
            # A step without vehicles has nothing but its time.
            if len(row) != len(header) and any(row[1:]):
                raise csv.Error(f"has {len(row)} cells, but the header has {len(header)}")
            for prefix, (name, x, y) in movers if len(row) == len(header) else ():
                if who := row[name].strip():
                    yield reader.line_num, _seconds(row[time]), prefix + who, row[x], row[y]
    except csv.Error as error:
        raise line_error(path, reader.line_num, str(error)) from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text; save the file as UTF-8") from None


def _seconds(time: str) -> str:
    """Convert SUMO's `--human-readable-time`, [days:]hours:minutes:seconds, to seconds."""
    if ":" not in time:
        return time
    parts = zip((1, 60, 3600, 86_400), reversed(time.split(":")), strict=False)
    return str(sum(unit * to_number(part) for unit, part in parts))
