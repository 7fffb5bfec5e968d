// The whole view is in the address, so that Back and copied links show it again.
const FILTERS = ["all", "live", "dead"];
let view;

function readAddress(hash) {
  const given = new URLSearchParams(hash.slice(1));
  // An address may also be only the key of what is chosen.
  const chosen = items.get(given.get("chosen") ?? new URLSearchParams("k=" + hash.slice(1)).get("k"));
  const filter = FILTERS.includes(given.get("filter")) ? given.get("filter") : "all";
  const zoom = [items.get(given.get("zoom")), root].find(item => item?.children);
  const base = { zoom, filter, search: given.get("search") ?? "" };
  return !chosen ? base : given.has("chosen") && !chosen.children ? { ...base, chosen } : choosing(chosen, base);
}

function address({ zoom, chosen, filter, search }) {
  const parts = { zoom: zoom.key, chosen: chosen?.key, filter: filter !== "all" && filter, search };
  return "#" + new URLSearchParams(Object.entries(parts).filter(([, value]) => value));
}

// A chosen function keeps the zoom if it is in view.
function choosing(item, from = view) {
  if (item.children) return { ...from, zoom: item, chosen: undefined, search: "" };
  return { ...from, chosen: item.key && item, zoom: ancestors(item).includes(from.zoom) ? from.zoom : item.parent };
}

const link = item => address(choosing(item));
const query = () => view.search.trim().toLowerCase();
