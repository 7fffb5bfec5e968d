function show(hash) {
  view = readAddress(hash);
  weigh(root, view.filter);
  $("filter").value = view.filter;
  if ($("search").value !== view.search) $("search").value = view.search;
  $("path").replaceChildren(...ancestors(view.zoom).map(item => element("a", { href: link(item) }, item.name)));
  $("details").replaceChildren(...view.chosen ? describeFunction(view.chosen) : query() ? describeSearch() : describeGroup(view.zoom));
  $("details").scrollTop = 0;
  if (cursor?.parent !== view.zoom) cursor = view.zoom.children[0];
  drawMap();
}

function go(hash, replaces) {
  if (hash !== (location.hash || "#")) history[replaces ? "replaceState" : "pushState"](null, "", hash);
  show(hash);
}

// A link goes with the panel that it was in, so the focus moves to what it led to.
function follow(hash) {
  go(hash);
  document.querySelector("h1").focus();
}

addEventListener("click", event => {
  const item = event.target === $("map") && itemUnder(event), hash = event.target.closest("a")?.getAttribute("href");
  if (item) go(link(item));
  if (!hash || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  follow(hash);
});
$("map").addEventListener("mousemove", event => {
  const item = itemUnder(event);
  $("map").title = item ? caption(item) : "";
});
$("map").addEventListener("keydown", event => {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (step) moveCursor(step);
  else if ((event.key === "Enter" || event.key === " ") && cursor) go(link(cursor));
  else return;
  event.preventDefault();
});
$("map").addEventListener("focus", () => moveCursor(0));
$("map").addEventListener("blur", drawMap);
addEventListener("keydown", ({ key, target }) => {
  if (key !== "Escape" || target === $("search")) return;
  cursor = view.zoom;
  (target === $("map") ? go : follow)(link(view.zoom.parent ?? root));
});
// One search is one step back, however many keys it took.
$("search").addEventListener("input", () => {
  go(address({ ...view, chosen: undefined, search: $("search").value }), view.search && !view.chosen);
});
$("search").addEventListener("keydown", ({ key }) => {
  if (key !== "Enter" || !query()) return;
  if (view.chosen) go(address({ ...view, chosen: undefined }));
  const first = document.querySelector("#details li a");
  if (first) follow(first.getAttribute("href"));
});
$("filter").addEventListener("change", () => go(address({ ...view, chosen: undefined, filter: $("filter").value })));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawMap);
addEventListener("popstate", () => show(location.hash));
addEventListener("resize", drawMap);

document.title = `${data.title} · Windrow`;
show(location.hash);
