"use strict";

// The reader's choices, which outlive a redrawn scene. Without a frame, the page picks one.
const chosen = { frame: null, mode: 0, node: null, playing: false };
const EMPTY = 254, ABSENT = 255, LAST_PLACE = 65534, MARGIN = 26, PLAY_MS = 12000;
const AWAY = 1, CRASHED = 2, STATES = ["", "away", "crashed"];
let redraw = () => {}, step = () => {};

const bytes = (text) => Uint8Array.from(atob(text), (char) => char.charCodeAt(0));
const shorts = (text) => new Uint16Array(bytes(text).buffer);

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function swatch(background, className = "") {
  const made = Object.assign(element("i"), { className });
  made.style.background = background;
  return made;
}

function ramp(low, colours, high) {
  return element("span", low, swatch(`linear-gradient(to right, ${colours})`, "ramp"), high);
}

// The ways to colour the nodes: each gives a node's level in a frame, and a key.
function modesOf(scene) {
  const nodes = scene.names.length, colours = scene.communityColours;
  const modes = scene.shadings.map(({ label, levels, low, high, keys, scale, readings }) => {
    const all = bytes(levels), stops = scene.palette.slice(0, EMPTY).filter((_, at) => at % 23 === 0);
    return {
      label,
      readings,
      palette: scene.palette,
      level: (frame, node) => all[scene.samples[frame] * nodes + node],
      key: [
        ramp(low, stops, high),
        element("span", scale),
        ...Object.entries(keys).map(([level, text]) => element("span", swatch(Number(level) === EMPTY ? "var(--ground)" : "var(--rule)"), text)),
      ],
    };
  });
  if (scene.communityNames.length > 1 || !modes.length) {
    const names = scene.communityNames;
    const named = scene.namesCommunities ? names.map((name, at) => element("span", swatch(colours[at]), name)) : [];
    modes.push({
      label: "Community",
      palette: colours,
      level: (_, node) => scene.communities[node],
      key: names.length > 1 && !named.length ? [ramp(names[0], colours, names.at(-1))] : named,
    });
  }
  return modes;
}

// Sizes the canvas, and gives the means to place things on it.
function stage(canvas, [wide, tall]) {
  const width = Math.max(canvas.clientWidth, 4 * MARGIN), ratio = window.devicePixelRatio;
  const scale = Math.min((width - 2 * MARGIN) / wide, (width > 600 ? 480 : 380) / tall, 2000);
  const height = Math.max(scale * tall + 2 * MARGIN, 120);
  [canvas.width, canvas.height] = [width * ratio, height * ratio];
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  const left = (width - scale * wide) / 2, bottom = (height + scale * tall) / 2;
  return { pen, scale, width, height, point: (x, y) => [left + scale * x, bottom - scale * y] };
}

function disc(pen, [x, y], radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

function drawZone({ pen, point }, corners) {
  pen.beginPath();
  corners.forEach((corner) => pen.lineTo(...point(...corner)));
  pen.closePath();
  Object.assign(pen, { fillStyle: colour("zone"), strokeStyle: "#8fb4d0" });
  pen.fill();
  pen.stroke();
}

// A contact is a stroke of the `brief` width, broad enough to show between two close nodes.
// An absent node has no links. Gives the number of cut links that it drew.
function drawEdges(pen, ends, cuts, states, points, communities, brief) {
  const faint = Math.min(0.5, 6 / Math.sqrt(ends.length / 2)), ink = colour("ink");
  let cutLinks = 0;
  pen.save();
  for (let edge = 0; 2 * edge < ends.length; edge++) {
    const one = ends[2 * edge], other = ends[2 * edge + 1], cut = cuts[edge >> 3] >> (edge & 7) & 1;
    if (states[one] || states[other]) continue;
    const [strokeStyle, globalAlpha] =
      cut ? ["#d55e00", Math.min(3 * faint, 1)] :
      brief ? ["#d55e00", 0.5] :
      communities[one] !== communities[other] ? [ink, 1.7 * faint] : ["#808a96", faint];
    Object.assign(pen, { strokeStyle, globalAlpha, lineWidth: cut ? 1 : brief || 0.8, lineCap: cut ? "butt" : "round" });
    pen.setLineDash(cut ? [3, 4] : []);
    pen.beginPath();
    pen.moveTo(...points[one]);
    pen.lineTo(...points[other]);
    pen.stroke();
    cutLinks += cut;
  }
  pen.restore();
  return cutLinks;
}

// A square for a node that is away, and a cross for one that has crashed.
function drawAbsent(pen, [x, y], half, state) {
  pen.beginPath();
  if (state === AWAY) pen.rect(x - half, y - half, 2 * half, 2 * half);
  else for (const side of [-half, half]) {
    pen.moveTo(x - half, y - side);
    pen.lineTo(x + half, y + side);
  }
  pen.stroke();
}

function drawNodes(pen, points, radius, mode, frame, states) {
  const ink = colour("ink"), palette = { ...mode.palette, [EMPTY]: colour("ground"), [ABSENT]: colour("rule") };
  points.forEach((point, node) => {
    const level = mode.level(frame, node), state = states[node];
    Object.assign(pen, { fillStyle: palette[level], strokeStyle: state ? ink : `${ink}90`, lineWidth: state ? 1.2 : 0.8 });
    if (state) return drawAbsent(pen, point, 0.75 * radius, state);
    disc(pen, point, level === ABSENT ? 0.7 * radius : radius);
    pen.fill();
    if (level === EMPTY || (radius > 3 && level !== ABSENT)) pen.stroke();
  });
}

// Each name stands above its community's topmost node.
function nameCommunities({ pen, width }, scene, points, radius) {
  Object.assign(pen, { font: "13px system-ui, sans-serif", textAlign: "center", lineWidth: 4, lineJoin: "round" });
  Object.assign(pen, { fillStyle: colour("ink"), strokeStyle: colour("ground") });
  scene.communityNames.forEach((name, community) => {
    const members = points.filter((_, node) => scene.communities[node] === community);
    if (!members.length) return;
    const text = /^\d+$/.test(name) ? `community ${name}` : name.slice(0, 30);
    const half = pen.measureText(text).width / 2;
    const middle = members.reduce((sum, [x]) => sum + x, 0) / members.length;
    const place = [Math.max(half, Math.min(middle, width - half)), Math.min(...members.map(([, y]) => y)) - radius - 7];
    pen.strokeText(text, ...place);
    pen.fillText(text, ...place);
  });
}

function describe(scene, node, states, mode) {
  const community = scene.communityNames[scene.communities[node]];
  return [`Node ${scene.names[node]}`, community && `community ${community}`, STATES[states[node]], mode.readings?.[node]].filter(Boolean).join(", ");
}

// What is missing at the moment shown.
function outageKey(states, cutLinks) {
  const count = (state) => states.filter((each) => each === state).length;
  return [["cut", cutLinks, cutLinks > 1 ? "cut links" : "cut link"], ["away", count(AWAY), "away"], ["crashed", count(CRASHED), "crashed"]]
    .filter(([, many]) => many)
    .map(([kind, many, text]) => element("span", swatch("", kind), `${many.toLocaleString("en")} ${text}`));
}

function showScene() {
  const figure = document.querySelector(".scene");
  if (!figure) return;
  const find = (selector) => figure.querySelector(selector);
  const scene = JSON.parse(find("script").textContent), modes = modesOf(scene);
  const places = shorts(scene.places), nodes = scene.names.length, last = scene.frames.length - 1;
  const moves = places.length > 2 * nodes, brief = scene.contacts;
  const canvas = find("canvas"), slider = find("input"), play = find(".player button");
  const opening = document.querySelector(".status.running") ? last : scene.opening;
  const frameShown = () => Math.min(chosen.frame ?? opening, last);
  const allStates = bytes(scene.states), buttons = find(".modes").children;
  let points = [];

  // Buttons that are there already stay, and keep the focus.
  while (buttons.length > modes.length) buttons[modes.length].remove();
  modes.forEach(({ label }, index) => {
    const button = buttons[index] ?? find(".modes").appendChild(element("button"));
    const onclick = () => { chosen.mode = index; redraw(); };
    Object.assign(button, { type: "button", textContent: label, onclick });
  });
  slider.max = last;
  find(".player").style.display = last ? "" : "none";

  redraw = () => {
    const frame = frameShown(), index = Math.min(chosen.mode, modes.length - 1);
    const view = stage(canvas, scene.extent), first = moves ? 2 * nodes * frame : 0;
    // An absent node lies at NaN, where a canvas draws nothing.
    const along = (at) => places[first + at] > LAST_PLACE ? NaN : places[first + at] / LAST_PLACE;
    points = scene.names.map((_, node) => view.point(along(2 * node), along(2 * node + 1)));
    const room = view.scale * Math.sqrt(Math.max(scene.extent[0], 0.2) * Math.max(scene.extent[1], 0.2) / scene.mostPresent);
    const radius = Math.max(1, Math.min(room * (moves ? 0.15 : nodes > 1000 ? 0.36 : 0.22), moves ? 6 : 9));
    if (scene.zone) drawZone(view, scene.zone);
    const states = allStates.subarray(nodes * frame, nodes * (frame + 1)), cuts = bytes(scene.cuts[frame] ?? "");
    const ends = shorts(scene.edges[brief ? frame : 0]), breadth = brief && (moves ? 2 * radius + 4 : 1.2);
    const cutLinks = drawEdges(view.pen, ends, cuts, states, points, scene.communities, breadth);
    drawNodes(view.pen, points, radius, modes[index], frame, states);
    if (scene.namesCommunities && !moves) nameCommunities(view, scene, points, radius);
    if (chosen.node !== null) {
      disc(view.pen, points[chosen.node], radius + 4);
      Object.assign(view.pen, { strokeStyle: colour("accent"), lineWidth: 2 }).stroke();
    }
    const pointed = chosen.node === null ? "Point at a node, or tap it, for its name." : describe(scene, chosen.node, states, modes[index]);
    if (find(".pointed").textContent !== pointed) find(".pointed").textContent = pointed;
    [...buttons].forEach((button, at) => button.setAttribute("aria-pressed", at === index));
    find(".key").replaceChildren(...modes[index].key);
    find(".outages").replaceChildren(...outageKey(states, cutLinks));
    find(".outages").hidden = !allStates.length && !scene.cuts.length;
    slider.value = frame;
    slider.setAttribute("aria-valuetext", find("output").textContent = scene.frames[frame]);
    play.textContent = chosen.playing ? "Pause" : "Play";
  };
  step = () => {
    if (!chosen.playing) return;
    chosen.frame = Math.min(frameShown() + 1, last);
    chosen.playing = chosen.frame < last && setTimeout(() => step(), Math.min(PLAY_MS / last, 250));
    redraw();
  };
  slider.oninput = () => { chosen.frame = slider.valueAsNumber; redraw(); };
  play.onclick = () => {
    clearTimeout(chosen.playing);
    chosen.playing = !chosen.playing;
    if (chosen.playing && (chosen.frame ?? last) >= last) chosen.frame = -1;
    (chosen.playing ? step : redraw)();
  };
  const choose = (node) => {
    if (node === chosen.node) return;
    chosen.node = node;
    redraw();
  };
  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY, pointerType }) => {
    const distances = points.map(([x, y]) => isNaN(x) ? Infinity : Math.hypot(x - offsetX, y - offsetY));
    const nearest = Math.min(...distances);
    choose(nearest < (pointerType === "touch" ? 40 : 12) ? distances.indexOf(nearest) : null);
  };
  canvas.onkeydown = ({ key }) => {
    const move = { ArrowRight: 1, ArrowLeft: nodes - 1 }[key];
    if (move) choose(chosen.node === null ? 0 : (chosen.node + move) % nodes);
  };
  redraw();
}

window.addEventListener("resize", () => redraw());
matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", () => redraw());
showScene();
