import { $, act, connect, showPause } from "./common.js";
import { Trace, drawTower, drawTraces, drawTrust } from "./plots.js";
import { showPlacements } from "./tower.js";
import { showStudy } from "./study.js";

const STATES = {
  unknown: "unknown: no usable body signal",
  provisional: "provisional: not fitted to this person",
  calibrated: "calibrated",
};
const FITS = { fits: " · fits the robot's record", "under-trust": " · under-trust", "over-trust": " · over-trust" };
const traces = { ecg: new Trace(8), gsr: new Trace(60), emg_left: new Trace(8), emg_right: new Trace(8) };
let history = [];

function showTrust(trust, paused) {
  const known = trust.level3 > 0;
  const state = STATES[trust.state] + (trust.state === "calibrated" && trust.simulated ? " (simulated)" : "");
  $("state").textContent = paused ? "unknown: paused" : state + (FITS[trust.fit] ?? "");
  $("level").textContent = ["unknown", "low", "medium", "high"][trust.level3];
  $("level7").textContent = known ? trust.level7 : "–";
  $("confidence").textContent = known ? `${trust.confidence}%` : "–";
  $("speed").textContent = `${trust.speed}%`;
  $("simulated").hidden = !trust.simulated;
  const codes = { "-1": "No block yet", "-2": "Collapsed", "-3": "No working camera" };
  $("risk").textContent = codes[trust.risk] ?? `${trust.blocks} placed · F\u00a0${trust.risk.toFixed(1)}\u00a0mm`;
}

function showHealth(health) {
  for (const name of ["ecg", "gsr", "emg", "face", "motion", "camera", "disk"]) {
    if (name === "face" || name === "motion") $(`${name}-health`).parentElement.hidden = !health[name];
    const [good, text] = health[name] ?? [null, "not in the site file"];
    const className = good === false || (good && name === "camera" && text !== "good") ? "warn" : good && name !== "disk" ? "good" : "soft";
    Object.assign($(`${name}-health`), { className, textContent: name === "disk" ? `Disk: ${text}` : text });
  }
  const [filming, fault] = health["hand camera"] ?? [true];
  Object.assign($("hand-health"), { hidden: filming, textContent: `Hand camera: ${fault}` });
  const [charged, charge] = health.battery ?? [];
  Object.assign($("battery"), { hidden: !charge, className: charged ? "pill" : "pill live", textContent: `Battery: ${charge}` });
}

function showRecording(study) {
  $("recording").textContent = study.paused ? "Paused" : study.recording ? "● Recording" : "Not recording";
  $("recording").classList.toggle("live", Boolean(study.recording && !study.paused));
  $("stopped").hidden = !study.trouble;
  $("why").textContent = `Recording has stopped: ${study.trouble}. Estimates go on. Free some space, then`;
}

connect((frame) => {
  history = (frame.history ?? [...history, ...frame.points]).slice(-300);
  for (const [name, trace] of Object.entries(traces)) trace.add(frame.traces[name], frame.now, frame.study.paused);
  showPause(frame.study);
  showRecording(frame.study);
  showStudy(frame.study, frame.trust.blocks);
  showTrust(frame.trust, frame.study.paused);
  showHealth(frame.health);
  showPlacements(frame.tower.placements);
  if (document.hidden) return;
  drawTrust($("trust-plot"), history, frame.now);
  drawTraces($("ecg-plot"), "mV", 0.5, [traces.ecg, "#b3261e"]);
  drawTraces($("gsr-plot"), "µS", 0.3, [traces.gsr, "#15774a"]);
  drawTraces($("emg-plot"), "mV", 0.1, [traces.emg_left, "#1d5fbf", "left"], [traces.emg_right, "#c06a00", "right"]);
  drawTower($("tower-plot"), frame.trust.blocks < 0 ? { blocks: [], risk: [] } : frame.tower);
});

$("correct").onclick = () => $("corrections").showModal();
$("record").onclick = () => act("record");
$("share").onclick = () => {
  for (const role of ["participant", "experimenter"]) $(`${role}-code`).src = `${role}.svg`;
  $("local-only").hidden = location.protocol === "https:";
  $("links").showModal();
};
$("hand-over").onclose = () => ($("sheet").src = "about:blank");
