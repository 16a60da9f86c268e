"""The pipeline's second half: windows in, estimates out."""

from dataclasses import replace
from math import exp

from edge.bundle import Bundle
from edge.events import Floats, Settings
from edge.signals.track import kind_of
from edge.trust.advice import Advisor
from edge.trust.estimate import MAX_AGE_S, NO_CAMERA, Estimate
from edge.trust.inputs import model_inputs
from edge.trust.levels import decide
from edge.windows import STEP_S, Window

# One window's answer is noisy, and trust does not change nine times a second.
BELIEF_S = 1.0
_KEEP = exp(-STEP_S / BELIEF_S)


class Estimator:
    def __init__(self, settings: Settings, bundle: Bundle) -> None:
        self._settings = settings
        self._model = bundle.model
        self._known = bundle.inputs
        wired = {"risk" if name in ("camera", "blocks") else name for name in settings.inputs}
        self._expected = {part for part in self._known if kind_of(part) in wired}
        # No bundle is fitted to real people yet. One trained on simulated people is fitted to them.
        fitted = settings.simulated_people and bundle.origin == "simulated"
        self._state = "calibrated" if fitted else "provisional"
        self._advisor = Advisor(settings.cautious, settings.advice)
        self._belief: Floats | None = None
        self.latest = Estimate(0.0, self._advisor.speed, settings.simulated)

    def age(self, now: float) -> None:
        """Once the cabinet may have been told unknown, advice has to climb back from there."""
        if self.latest.stale(now):
            self._advisor.unknown()

    def step(self, window: Window, now: float) -> Estimate:
        camera = window.risk is not None
        # A backlog is not worth the model's time: it would read as unknown anyway.
        fresh = now - window.newest <= MAX_AGE_S
        signals = {name: values for name, values in window.signals.items() if fresh and name in self._known}
        window = replace(window, signals=signals, risk=window.risk if "risk" in self._known else None)

        level3, level7, probability = self._believe(window)
        if level3:
            present = {*signals, *(["risk"] if window.risk else [])}
            self._expected |= present
            follow = self._state == "calibrated" and window.phase == "none"
            self._advisor.step(
                level7 if follow else None, whole=present == self._expected and not window.doubtful
            )
        else:
            self._advisor.unknown()

        self.latest = Estimate(
            t=window.t - self._settings.t,
            speed=self._advisor.speed,
            simulated=self._settings.simulated,
            heartbeat=(self.latest.heartbeat + 1) % 32768,
            state=self._state if level3 else "unknown",
            level3=level3,
            level7=level7,
            confidence=round(100 * probability),
            risk=window.latest_risk if camera else NO_CAMERA,
            blocks=window.blocks if camera else NO_CAMERA,
            sensors=window.sensors,
            phase=window.phase,
            belief=() if self._belief is None else tuple(self._belief.tolist()),
            newest=window.newest,
        )
        return self.latest

    def _believe(self, window: Window) -> tuple[int, int, float]:
        if window.signals:
            seven = self._model(model_inputs(window))["level7"][0]
            if abs(seven.sum() - 1) < 0.01:  # not so for NaN
                self._belief = seven if self._belief is None else _KEEP * self._belief + (1 - _KEEP) * seven
                return decide(self._belief)
        self._belief = None
        return 0, 0, 0.0
