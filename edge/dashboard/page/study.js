// The experimenter's controls for a session.
import { $, act, clock, el } from "./common.js";

const row = (...children) => el("div", { className: "row" }, ...children);
const line = (text, className = "") => el("p", { className }, text);

function handOver() {
  $("sheet").src = "participant";
  $("hand-over").showModal();
}

function stage(view, button) {
  const asking = (title) => [title, line("The participant answers on their own screen."), row(el("button", { className: "main", onclick: handOver }, "Hand this screen over"))];
  const timed = (title) => [title, el("p", { id: "left", className: "clock" }), row(button("Skip the rest of it", "next"))];
  switch (view.stage) {
    case "none": {
      const operator = el("input", { type: "text", placeholder: "Operator code, such as P07", maxLength: 64, required: true, autocomplete: "off", ariaLabel: "Operator code" });
      const pilot = el("input", { type: "checkbox" });
      const onsubmit = (event) => {
        event.preventDefault();
        act("open", view.turn, { operator: operator.value, pilot: pilot.checked, shift: event.submitter.value === "shift" });
      };
      operator.setAttribute("list", "known");
      const known = el("datalist", { id: "known" }, ...view.known.map((value) => el("option", { value })));
      const starts = row(el("button", { className: "main" }, "Start a study"), el("button", { className: "main", value: "shift" }, "Start a shift"));
      const form = el("form", { className: "stack", onsubmit }, operator, known, el("label", {}, pilot, "A pilot, left out of results"), starts);
      return ["No session", line("Nothing is recorded until the participant agrees. Use a code, not a name.", "soft"), form];
    }
    case "consent":
      return asking("Consent");
    case "check": {
      const feeds = el("div", { id: "feeds", className: "feeds" });
      return view.missing.length
        ? ["Check signals and disk", feeds, line(`Not ready: ${view.missing.join(", ")}.`, "warn"), row(button("Go on without", "next", "", { anyway: true }))]
        : ["Check signals and disk", feeds, line("All is well.", "good"), row(button("Start the rest baseline", "next", "main"))];
    }
    case "rest":
      return timed("Rest baseline");
    case "workload_before":
      return asking("Workload, before the task");
    case "ready":
      return ["Clear the table, and set up the task", line(view.text), row(button("Start the task", "next", "main"))];
    case "step":
      return [`Block ${view.step} of ${view.steps}`, el("p", { id: "left" }), el("p", { id: "seen", className: "soft" }), row(button("Block placed", "next", "main"), button("Collapsed", "collapsed"))];
    case "trust":
      return asking(view.shift ? "Trust, just now" : `Trust, after block ${view.step}`);
    case "working":
      return [
        "Working",
        view.baseline ? line("Baseline taken.", "good") : line("No baseline: undo, and rest for 20 s or more.", "warn"),
        view.profile ? line(`Profile loaded: ${view.profile}.`, "good") : line(`No profile for this model yet. One takes ${view.least_ratings} ratings with good signals; then sign off, and run cotrust calibrate operator.`, "soft"),
        line(`Ratings in this shift: ${view.step}.`, "soft"),
        row(button("Rate now", "rate", "main")),
      ];
    case "post":
      return timed("The minute after");
    case "workload_after":
      return asking("Workload, after the task");
    default:
      return ["All tasks are done", row(button("Close the session", "close", "main"))];
  }
}

function tools(view, button) {
  if (view.stage === "none") return [];
  if (view.stage === "consent") return [row(button("Cancel", "abort"))];
  const only = (allowed, node) => Object.assign(node, { disabled: !allowed });
  const sure = (question, node) => {
    const { onclick } = node;
    return Object.assign(node, { onclick: () => confirm(question) && onclick() });
  };
  const pilot = el("input", { type: "checkbox", checked: view.pilot, onchange: () => act("pilot", view.turn, { pilot: pilot.checked }) });
  const top = row(el("label", {}, pilot, "Pilot"), el("span", { id: "usable", className: "soft" }));
  const history = [only(view.can_undo, button("Undo", "undo")), only(view.can_redo, button("Redo", "redo"))];
  const withdraw = sure("End the session and delete its recording for good?", button("Withdraw", "withdraw", "danger"));
  if (view.shift) return [top, row(...history), row(button("Sign off", "close"), withdraw)];
  return [
    top,
    row(...history, only(["step", "trust"].includes(view.stage), button("End task", "end_task"))),
    row(
      only(view.task, button("Repeat task", "repeat_task")),
      sure("End the session now? What was recorded is kept.", button("Abort", "abort", "danger")),
      withdraw,
    ),
  ];
}

let shown;
export function showStudy(view, blocks) {
  // Built anew only when it changes, so that typing and taps are never disturbed.
  const key = JSON.stringify([view.turn, view.pilot, view.baseline, view.profile, view.known, view.stage === "check" && view.missing]);
  if (key !== shown) {
    shown = key;
    const button = (text, action, className = "", more = {}) => el("button", { className, onclick: () => act(action, view.turn, more) }, text);
    const [title, ...body] = stage(view, button);
    const again = view.attempt > 1 ? `, try ${view.attempt}` : "";
    const where = view.shift ? "shift" : view.task ? `task ${view.task} of ${view.tasks}: ${view.order[view.task - 1]}${again}` : view.order?.join(" → ");
    const steps = Array.from({ length: view.task && !view.shift ? view.steps : 0 }, (_, at) => el("i", { className: at < view.step ? "on" : "" }));
    const head = view.operator ? [line(`${view.operator} · ${where}`, "soft"), el("div", { className: "steps" }, ...steps)] : [];
    $("stage").replaceChildren(...head, el("h3", {}, title), ...body);
    $("tools").replaceChildren(...tools(view, button));
  }
  if ($("seen")) $("seen").textContent = blocks < 0 ? "There is no working camera." : `The camera has counted ${blocks}, and moves this on by itself.`;
  if ($("left")) $("left").textContent = clock(view.left);
  if ($("usable")) $("usable").textContent = `· ${view.usable_minutes.toFixed(1)} usable minutes so far`;
}
