// What both pages share. Text only ever reaches the page as text nodes, never as HTML.

export const $ = (id) => document.getElementById(id);

export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;

let hide;
function say(text) {
  Object.assign($("message"), { textContent: text, hidden: !text });
  clearTimeout(hide);
  hide = setTimeout(() => ($("message").hidden = true), 6000);
}

// `turn` says which stage the user was looking at, so that a late or double tap does nothing.
export async function act(action, turn, more = {}) {
  try {
    const reply = await fetch("act", { method: "POST", body: JSON.stringify({ action, turn, ...more }) });
    say(await reply.text());
  } catch {
    say("That did not reach the service; try again.");
  }
}

// Into the element named feeds, wherever the page has one just now.
function showFeed({ camera, jpeg }) {
  const feeds = $("feeds");
  if (!feeds) return;
  let feed = [...feeds.children].find((each) => each.alt === camera);
  if (!feed) feeds[camera === "camera" ? "prepend" : "append"]((feed = el("img", { alt: camera })));
  Object.assign(feed, { src: `data:image/jpeg;base64,${jpeg}`, heard: performance.now() });
}

export function connect(show) {
  let source;
  let heard = 0;
  let opened = 0;
  const setOffline = (offline) => {
    document.body.classList.toggle("offline", offline);
    $("offline").hidden = !offline;
  };
  const check = () => {
    const now = performance.now();
    // Frames come five times a second. Without them, nothing on the page may pass for live.
    if (now - heard > 1500) setOffline(true);
    for (const feed of $("feeds")?.children ?? []) feed.classList.toggle("stale", now - feed.heard > 1000);
    if (source && now - Math.max(heard, opened) < 4000) return;
    source?.close();
    opened = now;
    source = new EventSource("events");
    source.onmessage = (event) => {
      const message = JSON.parse(event.data);
      if (message.jpeg) return showFeed(message);
      heard = performance.now();
      setOffline(false);
      show(message);
    };
  };
  check();
  setInterval(check, 500);
}

export function showPause(view) {
  $("pause").textContent = view.paused ? "Resume" : "Pause";
  $("pause").className = view.paused ? "main" : "";
  $("pause").onclick = () => act(view.paused ? "resume" : "pause");
}
