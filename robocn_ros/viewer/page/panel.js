// The panel beside viser's scene. It shows what panel.py reports, and sends orders to console.py.
// viser's own widgets will not do: they send half-typed numbers, and its camera takes our keys.
// This is the body of a function, which viser runs at each connection, after server.py has set
// `html`, `css` and the WebSocket's `protocol`.

if (document.getElementById("robocn-panel")) return;
document.head.append(Object.assign(document.createElement("style"), { textContent: css }));
document.body.insertAdjacentHTML("beforeend", html);

const part = (name) => document.getElementById(`robocn-${name}`);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const panel = part("panel");
const named = (name) => panel.querySelector(`[name="${name}"]`);
let socket, report, held;

function order(name, target = "", value = "") {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify([name, target, `${value}`]));
}

// An empty message asks for a report, so a slow page is never sent more than it can show.
function connect() {
  const address = new URL("panel", location.href.replace(/^http/, "ws"));
  const opened = (socket = new WebSocket(address, protocol));
  const ask = () => opened.readyState === WebSocket.OPEN && opened.send("");
  let silence;
  opened.onopen = ask;
  opened.onmessage = ({ data }) => {
    setTimeout(ask, 100);
    clearTimeout(silence);
    silence = setTimeout(showLost, 3000);
    report = JSON.parse(data);
    show();
  };
  opened.onclose = () => {
    clearTimeout(silence);
    showLost();
    setTimeout(connect, 1000);
  };
}

// Reports

function showLost() {
  panel.classList.add("lost");
  part("doing").textContent = "no connection";
  part("commander").textContent = "";
}

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Makes the children anew only when the items' keys change, so that none is lost under a finger.
function list(name, items, key, create, update = () => {}) {
  const parent = part(name);
  const keys = JSON.stringify(items.map(key));
  if (parent.keys !== keys) parent.replaceChildren(...items.map(create));
  parent.keys = keys;
  items.forEach((item, index) => update(parent.children[index], item));
}

function show() {
  panel.classList.remove("lost");
  document.title = `robocn: ${report.robot}`;
  for (const name of ["doing", "commander", "help"]) write(part(name), report[name]);
  part("doing").classList.toggle("alarm", report.alarm);
  part("stick").hidden = !report.axes.length;
  for (const name of ["pause", "follow"]) named(name).checked = report[name];
  for (const name of ["axes", "time", "settings"]) {
    list(name, report[name], (item) => item.label, slider, showValue);
  }
  for (const name of ["postures", "gaits", "actions"]) {
    list(name, report[name], (item) => item.label, button, (element, item) => {
      element.ariaPressed = item.pressed;
    });
  }
  const figures = Object.entries(report.figures).flatMap(([name, text]) => [
    { tag: "dt", text: name, id: `robocn-${name}-name` },
    { tag: "dd", text, id: `robocn-${name}` },
  ]);
  list("figures", figures, ({ id }) => id, ({ tag, id }) => make(tag, { id }), (element, item) => {
    write(element, item.text);
  });
  if (part("charts").svg !== report.charts) part("charts").innerHTML = report.charts;
  part("charts").svg = report.charts;
  showMessages();
}

// A notice that is dismissed stays away for as long as it lasts, even if a figure in it changes.
let dismissed = [];
function showMessages() {
  dismissed = dismissed.filter((key) => report.messages.some((each) => each.key === key));
  const shown = report.messages.filter(({ key }) => !dismissed.includes(key));
  const card = ({ key, level }) => {
    const onclick = () => dismissed.push(key);
    const element = make("div", { className: level });
    element.append(make("span"), make("button", { textContent: "✕", ariaLabel: "Dismiss", onclick }));
    return element;
  };
  list("messages", shown, ({ key }) => key, card, (element, { text }) => {
    write(element.firstChild, text);
  });
}

// Buttons, sliders and boxes

function button({ label, order: words, hint }) {
  const onclick = () => order(...words);
  return make("button", { textContent: label, name: words[0], title: hint, onclick });
}

// What is typed counts only at Enter, or on leaving the box. Until then it is left alone.
function slider({ label, order: [name, target], hint }) {
  const row = part("slider").content.firstElementChild.cloneNode(true);
  const [box, range] = row.querySelectorAll("input");
  row.title = hint;
  row.querySelector("span").textContent = label;
  range.ariaLabel = `${label} slider`;
  range.oninput = () => order(name, target, range.value);
  range.onpointerdown = () => (held = range);
  box.oninput = () => box.classList.add("typing");
  box.onblur = () => {
    // A window that loses the focus keeps its active element: the typing is not over.
    if (document.activeElement === box) return;
    if (box.classList.contains("typing")) order(name, target, box.value);
    box.classList.remove("typing");
  };
  box.addEventListener("keydown", ({ key }) => key === "Enter" && box.blur());
  return row;
}

function showValue(row, { value, low, high, step }) {
  const [box, range] = row.querySelectorAll("input");
  if (box !== document.activeElement) box.value = value;
  if (range !== held) Object.assign(range, { min: low, max: high, step, value });
}

for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (held = null), true);
for (const name of ["pause", "follow"]) {
  named(name).onchange = ({ target }) => order(name, "", target.checked);
}
named("reset_settings").onclick = () => order("reset_settings");
panel.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  order("type", "", named("typed").value);
  named("typed").blur();
};

// Keys. They are caught on the way down, before viser's camera or a focused control sees them.

addEventListener("keydown", (event) => {
  if (event.code?.startsWith("Key")) event.stopPropagation();
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // Without Latin letters, a key goes by its place on the keyboard.
  const key = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code?.replace(/^Key/, "");
  const focused = document.activeElement;
  if (key === "X" || key === "Escape") {
    letGo();
    if (report?.postures.length) order("stop");
    if (focused.name === "typed" && key === "X") return;
    event.preventDefault();
    focused.classList.remove("typing"); // A half-typed speed must not follow the stop.
    focused.blur();
  } else if (!focused.matches("[type=number], [name=typed]")) {
    for (const { keys, order: [, target] } of report?.axes ?? []) {
      if (keys.includes(key)) order("nudge", target, key === keys[0] ? 1 : -1);
    }
  }
}, true);

// The joystick. It steers only while a thumb is on it.

const stick = part("stick");
let thumb = null;

function push(event) {
  if (event.pointerId !== thumb) return;
  const { x, y, width } = stick.getBoundingClientRect();
  const reach = 0.35 * width;
  const offset = [event.clientX - x - width / 2, event.clientY - y - width / 2];
  const [right, down] = offset.map((part) => part / Math.max(reach, Math.hypot(...offset)));
  stick.firstChild.style.translate = `${right * reach}px ${down * reach}px`;
  // A dead band on each axis, so that a thumb can go straight.
  const live = (part) => (Math.sign(part) * Math.max(0, Math.abs(part) - 0.15)) / 0.85;
  order("stick", "", [live(-down), 0, live(-right)]);
}

function letGo() {
  if (thumb === null) return;
  thumb = null;
  stick.firstChild.style.translate = "";
  order("let_go");
}

stick.onpointerdown = (event) => {
  stick.setPointerCapture((thumb ??= event.pointerId));
  push(event);
};
stick.onpointermove = push;
stick.onpointerup = stick.onpointercancel = stick.onlostpointercapture = ({ pointerId }) => {
  if (pointerId === thumb) letGo();
};
stick.oncontextmenu = (event) => event.preventDefault();
addEventListener("blur", letGo);
document.addEventListener("visibilitychange", letGo);

connect();
