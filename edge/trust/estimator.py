"""The pipeline's second half: windows in, estimates out."""

from dataclasses import replace
from functools import partial

import numpy as np

from edge.bundle import Bundle
from edge.events import Floats, Head, Settings
from edge.signals.features import FEATURES
from edge.trust.advice import Advisor
from edge.trust.belief import Evidence, Weights, confidence, evidence_of, log_belief, normalised
from edge.trust.estimate import MAX_AGE_S, NO_CAMERA, Estimate
from edge.trust.fitting import apply_head
from edge.trust.inputs import FLAGS, PARTS, model_inputs, trained_masks
from edge.trust.levels import decide
from edge.trust.record import LEVELS, Record
from edge.windows import STEP_S, Window

# What each sensor gives a model.
_GIVES = {
    "ecg": {"ecg", "heart"},
    "gsr": {"gsr", "skin"},
    "emg": {"emg_left", "emg_right", "muscle"},
    "face": {"face"},
    "motion": {"motion"},
    "camera": {"risk"},
    "blocks": {"risk"},
}
_BODY = {*PARTS, *FEATURES} - {"risk", "robot"}


def weights_of(bundle: Bundle) -> Weights:
    return Weights(**bundle.manifest.get("belief", {}))


class Estimator:
    def __init__(self, settings: Settings, bundle: Bundle) -> None:
        self.head = Head(0.0, [], False)
        self._settings = settings
        self._bundle = bundle
        self._weights = weights_of(bundle)
        self._trained = trained_masks(bundle.inputs)
        self._expected = {part for name in settings.inputs for part in _GIVES.get(name, ())} & bundle.inputs
        self._advisor = Advisor(settings.cautious, settings.advice, settings.held)
        self._evidence, self.record = Evidence(self._weights.memory_s, STEP_S), Record(settings.record)
        self.latest = Estimate(0.0, self._advisor.speed, settings.simulated)

    def handed_on(self, settings: Settings) -> Settings:
        """For the pipeline that follows this one, which must be no bolder for being new."""
        return replace(settings, advice=self.latest.speed, held=self._advisor.held, record=self.record.tally)

    def age(self, now: float) -> None:
        """Once the cabinet may have been told unknown, advice has to climb back from there."""
        if self.latest.stale(now):
            self._advisor.unknown()

    def step(self, window: Window, now: float) -> Estimate:
        for outcome in window.outcomes:
            self.record.add(outcome)
        camera = window.risk is not None
        said = partial(
            Estimate,
            t=window.t - self._settings.t,
            simulated=self._settings.simulated,
            heartbeat=(self.latest.heartbeat + 1) % 32768,
            risk=window.latest_risk if camera else NO_CAMERA,
            blocks=window.blocks if camera else NO_CAMERA,
            phase=window.phase,
            newest=window.newest,
        )
        # A backlog is not worth the model's time: it would read as unknown anyway.
        belief, used = self._believe(window) if now - window.newest <= MAX_AGE_S else (None, set())
        if belief is None:
            self._advisor.unknown()
            self.latest = said(speed=self._advisor.speed)
            return self.latest

        level3, level7, probability = decide(belief)
        calibrated = self._calibrated(window)
        self._expected |= used - {"robot"}  # the cabinet writes that only if and when it likes
        whole = used >= self._expected and not window.doubtful
        fit = self.record.fit(belief)
        # Trust that the robot has not earned is no reason to go faster.
        earned = fit != "over-trust" and not self.record.failing
        follows = calibrated and not window.study
        most = min(self.record.most, level7 if level3 == 1 else 7)  # low trust is taken at its word
        self._advisor.step(
            float(belief @ LEVELS) if follows else None, most, whole and (earned or not follows)
        )
        self.latest = said(
            speed=self._advisor.speed,
            state="calibrated" if calibrated else "provisional",
            level3=level3,
            level7=level7,
            # A head is fitted to give probabilities as they stand.
            confidence=round(
                100 * float(probability if self.head.weights else confidence(probability, self._weights))
            ),
            fit=fit,
            sensors=tuple(name for name in ("ecg", "emg", "face", "gsr", "motion") if _GIVES[name] & used),
            impaired=() if window.signals.keys() >= {"emg_left", "emg_right"} else ("emg",),
            belief=tuple(belief.tolist()),
        )
        return self.latest

    def _calibrated(self, window: Window) -> bool:
        if self._settings.simulated_people:  # a bundle trained on such people is fitted to them
            return self._bundle.origin == "simulated"
        # It proved itself on people who had a baseline, if it was trained with any.
        proven = (
            self.head.calibrated if self.head.weights else self._bundle.manifest.get("calibrated") is True
        )
        return proven and (window.baseline is not None or "baseline" not in self._bundle.inputs)

    def _believe(self, window: Window) -> tuple[Floats | None, set[str]]:
        """None if there is nothing to go on. And the parts that went into it."""
        inputs = model_inputs(window)
        inputs |= {name: inputs[name] * trained for name, trained in self._trained.items()}
        used = {
            part
            for name, parts in FLAGS.items()
            for part, there in zip(parts, inputs[name][0].tolist(), strict=True)
            if there
        }
        if not used & _BODY or not np.isfinite(row := evidence_of(self._bundle.model(inputs))[0]).all():
            return None, set()
        evidence = self._evidence.add(window.t, row)
        logits = log_belief(evidence, self.record.expected, inputs["present"][0, -1], self._weights)
        if len(self.head.weights) == 2 + len(evidence[7:]):
            return normalised(apply_head(np.array(self.head.weights), logits, evidence[7:])), used
        return normalised(logits, self._weights.levels), used
