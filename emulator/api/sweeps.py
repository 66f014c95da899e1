"""Running a scenario over lists and ranges of its keys."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from emulator.api.reports import leave_report
from emulator.api.results import SweepResult
from emulator.api.runs import Interrupted, ScenarioLike, Session, backends_of
from emulator.files.writing import write_csv
from emulator.results.folder import replacing, save_summary, writing_to
from emulator.results.measurement import Observer
from emulator.scenario.sweep import Design, load_sweep
from emulator.sweeps.points import plan_points
from emulator.sweeps.schedule import carry_out
from emulator.sweeps.store import default_folder, open_store

_TABLE, _CURVES = "results.csv", "learning.csv"


def sweep(
    scenario: ScenarioLike,
    axes: Mapping[str, Any] | None = None,
    *,
    repeats: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    out: str | Path | bool = False,
    parallel: bool | None = None,
    session: Session | None = None,
    observer: Observer | None = None,
) -> SweepResult:
    """Run a sweep, or a plain scenario over `axes` such as `{"network.p_out": [0.01, 0.1]}`.

    The tables and figures go to the folder `out`, where a later call resumes; True picks one under
    runs/. Simulated runs move to Ray's workers once that pays, or as `parallel` says.
    """
    observer = observer or Observer()
    changes = {**(overrides or {}), **({} if repeats is None else {"repeats": repeats})}
    loaded = load_sweep(scenario, axes, changes)
    observer.stage("checking the points")
    points = plan_points(loaded)
    runs = {run.key: run for point in points for run in point.runs}
    if out is True:
        out = default_folder(
            Path(scenario).stem if isinstance(scenario, str | Path) else "sweep", runs
        )
    folder = Path(out) if out else None

    with open_store(folder, runs) as store:
        resumed = len(store.rows)
        waiting = [run for key, run in runs.items() if key not in store.rows]
        observer.expect(len(runs))
        observer.advance(resumed, 0, None)
        try:
            with (
                backends_of(session) as backends,
                closing(
                    carry_out(waiting, loaded.design.measure, backends, parallel, folder)
                ) as ends,
            ):
                for run, row in ends:
                    store.add(run.key, row)
                    observer.advance(len(store.rows), 0, None)
        except KeyboardInterrupt:
            pass
        finally:
            result = SweepResult.gather(loaded.axes, points, store.rows, resumed, folder)
            if folder:
                _save_tables(result, folder)
        if folder:
            observer.stage("drawing")
            _draw(result, loaded.design, folder)
        if result.status == "interrupted":
            raise Interrupted(result)
    return result


def _save_tables(result: SweepResult, folder: Path) -> None:
    with writing_to(folder), replacing(folder / _TABLE) as path:
        write_csv(path, result.columns, (row.values() for row in result.rows))
    if result.learning:
        with writing_to(folder), replacing(folder / _CURVES) as path:
            write_csv(path, list(result.learning[0]), (row.values() for row in result.learning))
    save_summary(folder, result.summary)


def _draw(result: SweepResult, design: Design, folder: Path) -> None:
    try:
        if result.status != "interrupted":
            _save_figures(result, design, folder)
    finally:
        leave_report(folder)


def _save_figures(result: SweepResult, design: Design, folder: Path) -> None:
    if not design.formats or design.figures == {}:
        return
    from emulator.report.figures.sweep import save_sweep_figures

    with writing_to(folder):
        save_sweep_figures(result, design.figures, folder, design.formats)
