"""Stored runs: opening them, and their reports and figures."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from emulator.api.results import Result
from emulator.errors import InputError
from emulator.results.folder import REPORT, is_sweep, read_record, replacing, writing_to

_COMPARISON = "comparison.html"
FORMATS = ("pdf", "svg", "png")
_MOST_COMPARED = 7
"""There are no more colours that everyone can tell apart."""

_log = logging.getLogger(__name__)


def open(folder: str | Path) -> Result:
    """The result that a run stored, even if it was moved, failed or was cut short."""
    return Result.of(read_record(Path(folder)))


def write_report(
    *folders: str | Path,
    out: str | Path | None = None,
    figures: str | Path | None = None,
    formats: Sequence[str] = FORMATS,
) -> Path:
    """Write the page of one run or sweep, or one that compares runs, and give its path.

    `figures` names a folder that gets each of the page's figures, in each of the `formats`.
    """
    named = _named([Path(folder) for folder in folders])
    if unknown := [kind for kind in formats if kind not in FORMATS]:
        raise InputError(f"there is no format {unknown[0]!r}; use {', '.join(FORMATS)}")
    [(name, first), *others] = named.items()
    target = Path(out) if out else Path(_COMPARISON) if others else first / REPORT
    if target.suffix.lower() not in (".html", ".htm") or target.is_dir():
        raise InputError(f"{target}: name a file that ends in .html")

    from emulator.report.page import comparison, runs, sweeps

    if not others and is_sweep(first):
        if figures:
            raise InputError(
                f"{first}: a sweep's figures are in its folder already; for others, set formats in"
                " its file and sweep again, which repeats no run"
            )
        _write(target, sweeps.sweep_page(first, name))
        return target
    results = {name: open(folder) for name, folder in named.items()}
    page = comparison.comparison_page(results) if others else runs.run_page(results[name], name)
    _write(target, page)
    if figures:
        _export(results, Path(figures), formats)
    return target


def leave_report(folder: Path, result: Result | None = None) -> None:
    """Write report.html into a run's or a sweep's folder. A failure only logs a warning."""
    try:
        if result is None:
            write_report(folder)
            return
        from emulator.report.page.runs import run_page

        _write(folder / REPORT, run_page(result, folder.resolve().name))
    except Exception as error:
        _log.warning("warning: %s was not written: %s", REPORT, error)


def _named(folders: Sequence[Path]) -> dict[str, Path]:
    """Name each folder by the shortest end of its path that tells all of them apart."""
    if not 1 <= len(folders) <= _MOST_COMPARED:
        raise InputError(f"name 1 to {_MOST_COMPARED} folders; more runs are a case for a sweep")
    paths = [folder.resolve() for folder in folders]
    if len(set(paths)) < len(paths):
        raise InputError(f"{max(paths, key=paths.count)} is named twice; name each run once")
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        names = [str(path.relative_to(os.path.commonpath(paths))) for path in paths]
    return dict(zip(names, folders, strict=True))


def _write(path: Path, page: str) -> None:
    with writing_to(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8", errors="replace")


def _export(results: Mapping[str, Result], folder: Path, formats: Sequence[str]) -> None:
    from emulator.report.figures.style import save
    from emulator.report.figures.views import figure_of
    from emulator.report.views.catalogue import views_of, views_together

    [first, *others] = results.values()
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for view in views_together(results) if others else views_of(first):
            save(figure_of(view), folder, view.name, formats)
