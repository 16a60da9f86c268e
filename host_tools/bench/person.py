"""What the camera on the operator adds to the running service. It needs the models of cotrust fetch."""

import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from edge.errors import UserError
from edge.person import networks
from edge.service import Service
from edge.site import DEFAULT_STATE, PERSON_MODELS, PersonSite
from edge.site_file import read_site
from host_tools.bench import Rows
from host_tools.bench.latency import delays_of, open_session, run_for
from host_tools.bench.live import WARM_UP_S
from host_tools.bench.timing import COTRUST, Cost, cost_of, row
from host_tools.bench.usage import cpu_s, memory_mb
from host_tools.cell.plan import Plan
from host_tools.cell.process import running_cell
from host_tools.sites import site_if_any


def portrait() -> Image.Image:
    """NASA's photograph of Eileen Collins, in a picture of a camera's size."""
    picture = Image.new("RGB", (1280, 960), "grey")
    picture.paste(Image.fromarray(data.astronaut()).resize((768, 768)), (256, 192))
    return picture


def person(seconds: float) -> Rows:
    """A face and a body are in view all the time, which costs the most."""
    own = site_if_any(None)
    models = own.person_models if own else DEFAULT_STATE / PERSON_MODELS
    yield row("fetch, but for the download", _fetch(models))
    spent = []
    with tempfile.TemporaryDirectory() as folder:
        portrait().save(Path(folder, "portrait.png"))
        for name, camera in (("without", None), ("with", PersonSite(Path(folder), face=True, models=models))):
            with (
                running_cell(Plan(timed=True)) as cell,
                Service(replace(read_site(cell.site), person_camera=camera)) as service,
            ):
                open_session(service, face=True)
                run_for(service, 2 * WARM_UP_S)
                if camera and not {"face", "motion"} <= set(service.pipeline.estimator.latest.sensors):
                    raise UserError("the face and the body were not followed; try on a less busy machine")
                before = sum(cpu_s().values())
                steps = run_for(service, seconds)
                memory = sum(memory_mb("VmHWM").values())
                spent.append((sum(cpu_s().values()) - before, memory))
                delays, report = delays_of(steps, cell)[0], cell.report()
                yield (
                    f"last sample's arrival to the register, p99, {name}",
                    1000 * float(np.quantile(delays, 0.99)),
                    "ms",
                )
                yield f"cabinet polls missed, {name}", report.missed, f"of {report.answered + report.missed}"
    cpu, memory = np.diff(spent, axis=0)[0]
    yield "face and pose at 5 Hz add", 100 * cpu / seconds, "% of a core"
    yield "and in peak memory", memory, "MB"


def _fetch(models: Path) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(wheel := Path(folder, "models.whl"), "w", zipfile.ZIP_DEFLATED) as archive:
            for name in networks.SHA256:
                archive.write(networks.checked(models, name), name)
        return cost_of([*COTRUST, "fetch", "--wheel", wheel, "--out", folder])
