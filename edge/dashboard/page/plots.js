// The dashboard's drawings.

const SOFT = "#566273";
const GUTTER = 52; // for the labels on the left

function begin(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle", lineJoin: "round" });
  return { pen, width, height };
}

function label(pen, text, x, y, textAlign = "right", fillStyle = SOFT) {
  Object.assign(pen, { textAlign, fillStyle }).fillText(text, x, y);
}

function rule(pen, from, to, y) {
  pen.fillStyle = "#e8ebf0";
  pen.fillRect(from, Math.round(y), to - from, 1);
}

// A line through points of [x, y], broken wherever y is null.
function line(pen, points, strokeStyle, lineWidth) {
  Object.assign(pen, { strokeStyle, lineWidth }).beginPath();
  let down = false;
  for (const [x, y] of points) {
    if (y !== null) pen[down ? "lineTo" : "moveTo"](x, y);
    down = y !== null;
  }
  pen.stroke();
}

// The last `seconds` of one channel, on its device's own clock.
export class Trace {
  points = [];
  end = 0;
  constructor(seconds) {
    this.seconds = seconds;
  }

  add(piece, now, paused) {
    if (paused || (piece && piece.end < this.last)) this.points = [];
    if (piece) {
      const start = piece.end - piece.span;
      if (start - this.last > 0.05) this.points.push([start, null]);
      piece.values.forEach((value, at) => this.points.push([start + (piece.span * (at + 1)) / piece.values.length, value]));
      [this.last, this.heard] = [piece.end, now];
    }
    // A sensor that has gone quiet slides off the plot, and does not stand there as if it were live.
    this.end = this.last + now - this.heard;
    const first = this.points.findIndex(([t]) => t >= this.end - this.seconds);
    this.points.splice(0, first < 0 ? this.points.length : first);
  }
}

// Each of `lines` is a trace, its colour and perhaps its name, and has a lane. Their one scale spans at least `least`.
export function drawTraces(canvas, unit, least, ...lines) {
  const { pen, width, height } = begin(canvas);
  const values = lines.flatMap(([trace]) => trace.points.map(([, value]) => value)).filter((value) => value !== null);
  if (!values.length) return;
  const [lowest, highest] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const span = Math.max(least, highest - lowest);
  const low = (lowest + highest - span) / 2;
  const lane = (height - 14) / lines.length;
  const y = (value, at) => 7 + (at + 1 - (value - low) / span) * lane;
  for (const [value, at] of [[low + span, 0], [low, lines.length - 1]]) {
    rule(pen, GUTTER, width, y(value, at));
    label(pen, value.toFixed(2), GUTTER - 6, y(value, at));
  }
  label(pen, `${unit}, ${lines[0][0].seconds} s`, GUTTER - 6, height / 2);
  lines.forEach(([trace, colour, name], at) => {
    const x = (t) => width - ((trace.end - t) / trace.seconds) * (width - GUTTER);
    line(pen, trace.points.map(([t, value]) => [x(t), value === null ? null : y(value, at)]), colour, name ? 1 : 1.5);
    if (name) label(pen, name, GUTTER + 4, y(low + span, at) + 6, "left", "#17202b");
  });
}

// Each second is a column shaded by the probability of each level, under a line through their mean.
export function drawTrust(canvas, history, now) {
  const { pen, width, height } = begin(canvas);
  const seconds = Math.min(300, Math.max(60, 60 * Math.ceil((now - (history[0]?.[0] ?? now)) / 60)));
  const x = (t) => Math.max(GUTTER, width - ((now - t) / seconds) * (width - GUTTER));
  const row = (height - 16) / 7;
  const y = (level) => (7.5 - level) * row;
  history.forEach(([t, shares], at) => {
    const [from, to] = [x(t), x(Math.min(history[at + 1]?.[0] ?? now, t + 1.5))].map(Math.round);
    pen.fillStyle = "#eceef2";
    if (!shares.length) pen.fillRect(from, 0, to - from, 7 * row);
    shares.forEach((share, level) => {
      pen.fillStyle = `rgb(29 95 191 / ${0.8 * share}%)`;
      pen.fillRect(from, y(level + 1.5), to - from, row);
    });
  });
  for (const edge of [0.5, 3.5, 4.5, 7.5]) rule(pen, GUTTER, width, y(edge));
  ["low 1", "2", "3", "mid 4", "5", "6", "high 7"].forEach((text, at) => label(pen, text, GUTTER - 6, y(at + 1)));
  const mean = (shares) => shares.reduce((sum, share, at) => sum + share * (at + 1), 0) / shares.reduce((a, b) => a + b);
  line(pen, history.map(([t, shares]) => [x(t + 0.5), shares.length ? y(mean(shares)) : null]), "#17202b", 1.5);
  label(pen, `${seconds / 60} min ago`, GUTTER, height - 6, "left");
  label(pen, "line: mean; darker: likelier; grey: unknown", (width + GUTTER) / 2, height - 6, "center");
  label(pen, "now", width, height - 6);
}

// The blocks as the camera sees them, each with its skew S, and beside them F after each placement.
export function drawTower(canvas, { blocks, risk }) {
  const { pen, width, height } = begin(canvas);
  const room = width - 74;
  const floor = height - 16;
  pen.fillStyle = SOFT;
  pen.fillRect(0, floor, room, 1);
  label(pen, "skew S, mm", room / 2, height - 6, "center");
  label(pen, "F, mm", room + 40, height - 6, "center");
  if (blocks.length) {
    const edge = (pick, at) => pick(...blocks.map(({ box }) => box[at]));
    const [left, top, right, bottom] = [edge(Math.min, 0), edge(Math.min, 1), edge(Math.max, 2), edge(Math.max, 3)];
    const scale = Math.min(room / (right - left), (floor - 2) / (bottom - top), 38 / (blocks[0].box[2] - blocks[0].box[0]));
    for (const { box, skew } of blocks) {
      const [x, y] = [room / 2 + (box[0] - (left + right) / 2) * scale, floor + (box[1] - bottom) * scale];
      const [w, h] = [(box[2] - box[0]) * scale, (box[3] - box[1]) * scale];
      Object.assign(pen, { fillStyle: `hsl(${42 - Math.min(34, skew / 2)} 85% ${86 - Math.min(20, skew / 3)}%)`, strokeStyle: "#6b5a44" });
      pen.fillRect(x, y, w, h);
      pen.strokeRect(x, y, w, h);
      label(pen, skew.toFixed(0), x + w / 2, y + h / 2 + 1, "center", "#17202b");
    }
  }
  const most = Math.max(100, ...risk);
  risk.forEach((value, at) => {
    const y = floor - ((at + 0.5) * floor) / risk.length;
    pen.fillStyle = "#c9d9f2";
    pen.fillRect(room + 10, y - 7, (64 * Math.max(0, value)) / most, 14);
    label(pen, { "-1": "·", "-2": "fell" }[value] ?? value.toFixed(0), room + 14, y + 1, "left", value === -2 ? "#b3261e" : "#17202b");
  });
}
