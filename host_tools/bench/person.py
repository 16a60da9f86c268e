"""What the camera on the operator adds to the running service. It needs the models of cotrust fetch."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from edge.errors import UserError
from edge.service import Service
from edge.site import DEFAULT_STATE, PERSON_MODELS, PersonSite, read_site
from host_tools.bench import Rows
from host_tools.bench.live import WARM_UP_S, cpu_s, memory_mb, processes, run_for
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
    spent = []
    with tempfile.TemporaryDirectory() as folder:
        portrait().save(Path(folder, "portrait.png"))
        for name, camera in (("without", None), ("with", PersonSite(Path(folder), face=True, models=models))):
            with (
                running_cell(Plan()) as cell,
                Service(replace(read_site(cell.site), person_camera=camera)) as service,
            ):
                for action in ("open", "consent"):
                    service.desk.act(action, {"turn": service.desk.turn, "operator": "bench", "face": True})
                run_for(service, 2 * WARM_UP_S)
                if camera and not {"face", "motion"} <= set(service.pipeline.estimator.latest.sensors):
                    raise UserError("the face and the body were not followed; try on a less busy machine")
                before = sum(cpu_s(service).values())
                delays, _ = run_for(service, seconds)
                memory = sum(memory_mb(pid, "VmHWM") for pid in processes(service).values())
                spent.append((sum(cpu_s(service).values()) - before, memory))
                cell.report()
                report = cell.report(wait=1)
                yield f"last sample to register, p99, {name}", 1000 * float(np.quantile(delays, 0.99)), "ms"
                yield f"cabinet polls missed, {name}", report.missed, f"of {report.answered + report.missed}"
    cpu, memory = np.diff(spent, axis=0)[0]
    yield "face and pose at 5 Hz add", 100 * cpu / seconds, "% of a core"
    yield "and in peak memory", memory, "MB"
