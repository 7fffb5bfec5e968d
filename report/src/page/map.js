// Ten thousand elements take seconds to lay out, so the map is drawn. Later boxes lie on earlier ones.
let boxes = [], cursor;

function layOut(group, ...area) {
  squarify(group.children.filter(item => item.weight > 0), ...area, (item, x, y, width, height) => {
    const [left, top] = [Math.round(x), Math.round(y)];
    const [w, h] = [Math.round(x + width) - left, Math.round(y + height) - top];
    if (w < 1 || h < 1) return;
    // A group with no room for its parts below a heading is all heading.
    boxes.push({ item, left, top, w, h, hasLabel: w > 18 && h > 13 });
    if (item.children && w > 30 && h > 34) layOut(item, left + 2, top + 18, w - 4, h - 20);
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
  const names = ["library", "unit", "live", "escapes", "dead", "text", "link"];
  const colours = Object.fromEntries(names.map(name => [name, style.getPropertyValue("--" + name)]));
  pen.scale(devicePixelRatio, devicePixelRatio);
  boxes = [];
  layOut(view.zoom, 0, 0, width, height);
  for (const { item, left, top, w, h, hasLabel } of boxes) {
    pen.globalAlpha = item.children || item.text.includes(wanted) ? 1 : 0.2;
    pen.fillStyle = colours[item.state ?? item.kind];
    pen.fillRect(left, top, Math.max(w - 1, 1), Math.max(h - 1, 1));
    if (!hasLabel) continue;
    pen.font = `${item.children ? "bold " : ""}11px sans-serif`;
    pen.fillStyle = item.kind === "library" ? "#fff" : colours.text;
    pen.fillText(fitted(pen, item.label ?? item.name, w - 7), left + 3, top + Math.min(13, h - 4), w - 6);
  }
  for (const [item, strokeStyle] of [[view.chosen, colours.text], [document.activeElement === map && cursor, colours.link]]) {
    const box = boxes.find(box => box.item === item);
    Object.assign(pen, { globalAlpha: 1, strokeStyle, lineWidth: 3 });
    if (box) pen.strokeRect(box.left + 1, box.top + 1, box.w - 3, box.h - 3);
  }
}

function itemUnder({ clientX, clientY }) {
  const map = $("map").getBoundingClientRect(), [x, y] = [clientX - map.x, clientY - map.y];
  return boxes.findLast(({ left, top, w, h }) => x >= left && x < left + w && y >= top && y < top + h)?.item;
}

const caption = item => `${item.name}, ${number(item.weight)} ${data.measure}`;

// Among the parts of what is zoomed, from the largest on.
function moveCursor(step) {
  const parts = view.zoom.children.filter(item => item.weight > 0);
  cursor = parts[Math.min(Math.max(parts.indexOf(cursor) + step, 0), parts.length - 1)];
  $("status").textContent = cursor ? caption(cursor) : "";
  drawMap();
}
