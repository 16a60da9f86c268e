import { $, act, clock, connect, el, showPause } from "./common.js";

const calm = (title, ...more) => el("div", { className: "sheet stack calm" }, el("h2", {}, title), ...more);
const line = (text) => el("p", {}, text);
const timer = () => el("p", { id: "clock", className: "clock" });

let draft = {}; // the answers so far, kept through a pause

function questionnaire(title, view) {
  const send = el("button", { className: "main", onclick: () => act("answer", view.turn, { answers: draft }) }, "Done");
  const marks = [];
  const refresh = () => {
    for (const [button, name, value] of marks) button.setAttribute("aria-pressed", draft[name] === value);
    send.disabled = !view.questions.every(([name]) => Object.hasOwn(draft, name));
  };
  const questions = view.questions.map(([name, text]) => {
    const scale = [1, 2, 3, 4, 5, 6, 7].map((value) => {
      const choose = () => {
        draft = { ...draft, [name]: value };
        refresh();
      };
      marks.push([el("button", { onclick: choose }, value), name, value]);
      return marks.at(-1)[0];
    });
    const ends = el("div", { className: "ends soft" }, el("span", {}, "very low"), el("span", {}, "very high"));
    return el("fieldset", {}, el("legend", {}, text), el("div", { className: "scale" }, ...scale), ends);
  });
  refresh();
  return el("div", { className: "sheet stack" }, el("h2", {}, title), ...questions, send);
}

// What is to be built, with the blocks so far filled in and this step's marked.
function target({ target, step, stage }) {
  let number = 0;
  const block = () => el("i", { className: ++number < step ? "on" : number === step && stage === "step" ? "next" : "" });
  const layers = target.map((count) => el("div", {}, ...Array.from({ length: count }, block)));
  return target.length > 0 && el("div", { className: "target", role: "img", ariaLabel: `Build layers of ${target.join(", ")} blocks` }, ...layers);
}

function task(title, view, ...more) {
  const feeds = view.feeds !== "hidden" && el("div", { id: "feeds", className: `feeds ${view.feeds}` });
  const plan = el("div", { className: "row plan" }, target(view) || null, ...more);
  return el("div", { className: "sheet stack task" }, el("h2", {}, title), line(view.text), feeds || null, plan);
}

function consent(view) {
  const boxes = Object.entries(view.asks).map(([name, text]) => [name, el("input", { type: "checkbox" }), text]);
  const agree = () => act("consent", view.turn, Object.fromEntries(boxes.map(([name, box]) => [name, box.checked])));
  return el(
    "div",
    { className: "sheet stack" },
    el("h2", {}, "Do you agree to take part?"),
    el("p", { className: "consent" }, view.text),
    ...boxes.map(([, box, text]) => el("label", {}, box, text)),
    el("button", { className: "main", onclick: agree }, "I agree"),
    el("p", { className: "soft" }, "If you would rather not, tell the experimenter. Nothing has been recorded."),
  );
}

const SHEETS = {
  none: () => calm("Welcome", line("The study has not begun yet.")),
  consent,
  check: () => calm("One moment", line("We are checking the sensors.")),
  rest: () => calm("Please rest", line("Sit still, and breathe as you usually do."), timer()),
  workload_before: (view) => questionnaire("Before the task", view),
  ready: (view) => task("Your next task", view),
  step: (view) => task(`Block ${view.step} of ${view.steps}`, view, timer()),
  trust: (view) => questionnaire("How do you feel about the robot now?", view),
  post: () => calm("The task is over", line("Please stay where you are for a moment."), timer()),
  workload_after: (view) => questionnaire("After the task", view),
  working: (view) => calm("Working", el("button", { className: "main", onclick: () => act("rate", view.turn) }, "Rate the robot now")),
  done: () => calm("Thank you", line("That was the last task.")),
};

let shown = {};
connect((view) => {
  if (view.turn !== shown.turn) draft = {};
  if (view.turn !== shown.turn || view.paused !== shown.paused) {
    const paused = () => calm("Paused", line("Your body's signals are not being used or recorded."));
    $("sheet").replaceChildren((view.paused ? paused : SHEETS[view.stage])(view));
    $("where").textContent = view.shift ? "Shift" : view.task ? `Task ${view.task} of ${view.tasks}` : "Study";
    showPause(view);
    scrollTo(0, 0);
  }
  if ($("clock")) $("clock").textContent = view.stage === "step" && !view.left ? "Time is up" : clock(view.left);
  Object.assign($("no-face"), { hidden: !view.face, onclick: () => act("no_face") });
  shown = view;
});
