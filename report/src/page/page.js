// Names from the program only ever become text nodes and attribute values.
const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const number = n => String(n).replace(/\B(?=(\d{3})+$)/g, ",");
const LISTED = 100;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The tree: the program, its libraries, their units and their functions.
const root = { kind: "program", name: data.title, children: [] };
const items = new Map();
function child(parent, kind, name, properties) {
  const key = `${kind}=${name}`;
  if (!items.has(key)) {
    items.set(key, { kind, name, key, parent, ...properties });
    parent.children.push(items.get(key));
  }
  return items.get(key);
}
const functions = data.functions.map(([name, unitIndex, size, retained, state, place, reason]) => {
  const [unitName, libraryName] = data.units[unitIndex];
  const unit = child(child(root, "library", libraryName, { children: [] }), "unit", unitName, {
    children: [],
    label: unitName.startsWith(libraryName + ".") ? unitName.slice(libraryName.length + 1) : unitName,
  });
  return child(unit, "function", name, {
    size, retained, place, reason,
    state: ["dead", "live", "escapes"][state],
    label: name.startsWith(unitName + ".") ? name.slice(unitName.length + 1) : name,
    text: `${name} ${place ?? ""}`.toLowerCase(),
  });
});
const leaves = item => item.children ? item.children.flatMap(leaves) : [item];
const total = list => list.reduce((sum, item) => sum + item.size, 0);

function weigh(item, filter) {
  if (!item.children) return item.weight = filter === "all" || (filter === "dead") === (item.state === "dead") ? item.size : 0;
  item.weight = item.children.reduce((sum, part) => sum + weigh(part, filter), 0);
  item.children.sort((a, b) => b.weight - a.weight);
  return item.weight;
}

// What is chosen is in the address, so that Back and links work. A chosen function keeps the zoom if it is in view.
let zoom = root, chosen = root;
const link = item => "#" + encodeURIComponent(item.key ?? "");
const ancestors = item => item ? [...ancestors(item.parent), item] : [];
const query = () => $("search").value.trim().toLowerCase();

// Ten thousand elements take seconds to lay out, so the map is drawn. Later boxes lie on earlier ones.
let boxes = [];
function layOut(group, ...area) {
  squarify(group.children.filter(item => item.weight > 0), ...area, (item, x, y, width, height) => {
    const [left, top] = [Math.round(x), Math.round(y)];
    const [w, h] = [Math.round(x + width) - left, Math.round(y + height) - top];
    if (w < 1 || h < 1) return;
    const hasLabel = w > 30 && h > (item.children ? 34 : 15);
    boxes.push({ item, left, top, w, h, hasLabel });
    const heading = hasLabel ? 18 : 0, margin = hasLabel ? 2 : 0;
    if (item.children) layOut(item, left + margin, top + heading, w - 2 * margin, h - heading - margin);
  });
}

function fitted(pen, text, width) {
  const needed = pen.measureText(text).width;
  return needed <= width ? text : text.slice(0, Math.max(1, Math.floor(text.length * width / needed) - 2)) + "…";
}

function drawMap() {
  const map = $("map"), { clientWidth: width, clientHeight: height } = map;
  Object.assign(map, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = map.getContext("2d"), style = getComputedStyle(map), wanted = query();
  const names = ["library", "unit", "live", "escapes", "dead", "text", "page"];
  const colours = Object.fromEntries(names.map(name => [name, style.getPropertyValue("--" + name)]));
  pen.scale(devicePixelRatio, devicePixelRatio);
  boxes = [];
  layOut(zoom, 0, 0, width, height);
  for (const { item, left, top, w, h, hasLabel } of boxes) {
    pen.globalAlpha = item.children || item.text.includes(wanted) ? 1 : 0.2;
    pen.fillStyle = colours[item.state ?? item.kind];
    pen.fillRect(left, top, Math.max(w - 1, 1), Math.max(h - 1, 1));
    if (!hasLabel) continue;
    pen.font = `${item.children ? "bold " : ""}11px sans-serif`;
    pen.fillStyle = item.kind === "library" ? "#fff" : colours.text;
    pen.fillText(fitted(pen, item.label ?? item.name, w - 7), left + 3, top + 13, w - 6);
  }
  const box = boxes.find(box => box.item === chosen);
  Object.assign(pen, { globalAlpha: 1, strokeStyle: colours.text, lineWidth: 2 });
  if (box) pen.strokeRect(box.left, box.top, box.w - 1, box.h - 1);
}

function itemUnder({ clientX, clientY }) {
  const map = $("map").getBoundingClientRect(), [x, y] = [clientX - map.x, clientY - map.y];
  return boxes.findLast(({ left, top, w, h }) => x >= left && x < left + w && y >= top && y < top + h)?.item;
}

function list(entries, measure) {
  const shown = [...entries].sort((a, b) => measure(b) - measure(a)).slice(0, LISTED);
  return element("ul", {}, ...shown.map(item => element("li", {},
    element("i", { className: item.state ?? "" }),
    element("a", { href: link(item) }, item.name),
    element("small", {}, number(measure(item))))));
}

// Backquotes in a sentence mark names. Those of functions become links.
function sentence([, text, place]) {
  const parts = text.split("`").map((part, index, all) => {
    if (all.length % 2 === 0) return index ? "`" + part : part;
    const target = items.get(`function=${part}`);
    return index % 2 ? element("code", {}, target ? element("a", { href: link(target) }, part) : part) : part;
  });
  return element("li", {}, ...parts, element("small", {}, place ?? ""));
}

function describeFunction({ name, place, state, size, retained, reason }) {
  const chain = [];
  for (let at = reason; at !== null; at = data.sentences[at][0]) chain.push(sentence(data.sentences[at]));
  const kept = state === "dead" ? "" : ` It retains at least ${number(retained)}.`;
  return [
    element("h1", {}, name),
    element("small", {}, place ?? "No position: build with -g."),
    element("p", {}, `${number(size)} operations.${kept}${state === "escapes" ? " Unknown code can call it." : ""}`),
    element("h2", {}, state === "dead" ? "Why it is dead" : "Why it is live"),
    element("ol", {}, ...chain.reverse()),
  ];
}

function describeGroup(group) {
  const all = leaves(group), dead = all.filter(item => item.state === "dead");
  const real = all.filter(item => !item.name.endsWith(".%init")), shown = real.filter(item => item.weight > 0);
  const share = (100 * total(dead) / Math.max(total(all), 1)).toFixed(1);
  const section = (heading, entries, measure) => entries.length ? [element("h2", {}, heading), list(entries, measure)] : [];
  const largest = (entries, measure) => entries.sort((a, b) => measure(b) - measure(a)).slice(0, 10);
  const [retained, size] = [item => item.retained, item => item.size];
  return [
    element("h1", {}, group.name),
    element("p", {}, `${number(dead.length)} of ${number(real.length)} functions are dead, and ${share}% of ${number(total(all))} operations.`),
    element("small", {}, "Click a heading to zoom in, or a function to see why it is live or dead. Escape zooms out."),
    ...section("Retain the most", largest(shown.filter(retained), retained), retained),
    ...section("Largest dead functions", largest(shown.filter(item => item.state === "dead"), size), size),
  ];
}

function describeSearch() {
  const wanted = query(), found = functions.filter(item => item.weight > 0 && item.text.includes(wanted));
  const heading = `${number(found.length)} function${found.length === 1 ? " matches" : "s match"}`;
  const note = found.length > LISTED ? `These are the ${LISTED} largest.` : "";
  return [element("h1", {}, heading), element("small", {}, note), list(found, item => item.size)];
}

function show(isSearching) {
  $("path").replaceChildren(...ancestors(zoom).map(item => element("a", { href: link(item) }, item.name)));
  const describe = isSearching && query() ? describeSearch : chosen.children ? describeGroup : describeFunction;
  $("details").replaceChildren(...describe(chosen));
  $("details").scrollTop = 0;
  drawMap();
}

function follow(hash) {
  chosen = items.get(new URLSearchParams("k=" + hash.slice(1)).get("k")) ?? root;
  if (chosen.children) zoom = chosen;
  else if (!ancestors(chosen).includes(zoom)) zoom = chosen.parent;
  show(false);
}

function go(hash) {
  if (hash !== location.hash) history.pushState(null, "", hash);
  follow(hash);
}

addEventListener("click", event => {
  const item = event.target === $("map") && itemUnder(event);
  const hash = item ? link(item) : event.target.closest("a")?.getAttribute("href");
  if (!hash || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  go(hash);
});
$("map").addEventListener("mousemove", event => {
  const item = itemUnder(event);
  $("map").title = item ? `${item.name}\n${number(item.weight)} operations` : "";
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawMap);
addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target !== $("search")) go(link(zoom.parent ?? root));
});
addEventListener("popstate", () => follow(location.hash));
addEventListener("resize", drawMap);
$("search").addEventListener("input", () => show(true));
$("filter").addEventListener("change", () => { weigh(root, $("filter").value); show(true); });

document.title = `${data.title} · Windrow`;
weigh(root, $("filter").value);
follow(location.hash);
