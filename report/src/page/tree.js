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
  const [unitName, libraryName, lacksPositions] = data.units[unitIndex];
  const unit = child(child(root, "library", libraryName, { children: [] }), "unit", unitName, {
    children: [],
    label: unitName.startsWith(libraryName + ".") ? unitName.slice(libraryName.length + 1) : unitName,
  });
  return child(unit, "function", name, {
    size, retained, place, reason, lacksPositions,
    state: ["dead", "live", "escapes"][state],
    label: name.startsWith(unitName + ".") ? name.slice(unitName.length + 1) : name,
    text: `${name} ${place ?? ""}`.toLowerCase(),
  });
});
if (data.runtime) root.children.push({ kind: "runtime", name: "(runtime and C)", parent: root, size: data.runtime, state: "live", text: "" });
const leaves = item => item.children ? item.children.flatMap(leaves) : [item];
const total = list => list.reduce((sum, item) => sum + item.size, 0);

const passes = (item, filter) => filter === "all" || (filter === "dead") === (item.state === "dead");

function weigh(item, filter) {
  if (!item.children) return item.weight = passes(item, filter) ? item.size : 0;
  item.weight = item.children.reduce((sum, part) => sum + weigh(part, filter), 0);
  item.children.sort((a, b) => b.weight - a.weight);
  return item.weight;
}

const ancestors = item => item ? [...ancestors(item.parent), item] : [];
