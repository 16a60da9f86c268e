// The experimenter's corrections to what the camera has counted.
import { $, act, el } from "./common.js";

const field = (label, value, more) => el("input", { type: "number", value, ariaLabel: label, required: true, ...more });

function row(title, block, buttons) {
  const layer = field(`${title}: layer`, block.layer, { min: 1, max: 100 });
  const offset = field(`${title}: offset`, block.offset, { step: "any" });
  const onsubmit = (event) => {
    event.preventDefault();
    act("correct", 0, { how: event.submitter.value, number: block.number, layer: layer.value, offset: offset.value });
  };
  const fields = block.collapsed ? [el("span", { className: "warn" }, "collapse")] : [el("label", {}, "layer", layer), el("label", {}, offset, "mm")];
  const actions = Object.entries(buttons).map(([value, text]) => el("button", { value }, text));
  return el("form", { className: "row", onsubmit }, el("b", {}, title), ...fields, ...actions);
}

let shown;
export function showPlacements(placements) {
  const key = JSON.stringify(placements);
  if (key === shown) return;
  shown = key;
  const rows = placements.map((block) => row(`Block ${block.number}`, block, { ...(!block.collapsed && { change: "Change" }), remove: "Remove" }));
  const last = placements.at(-1);
  if (!last?.collapsed) rows.push(row("Next", { layer: (last?.layer ?? 0) + 1, offset: 0, number: 0 }, { add: "Add", collapse: "Collapse" }));
  $("placements").replaceChildren(...rows);
}
