// The panel beside the map.
const TERMS = [
  ["escapes", "Code that the analysis cannot see, such as C or a signal handler, may call it. It is counted as live."],
  ["%init", "The top-level code of a unit, which runs at start-up."],
  ["%code", "A function with no name in the source. The compiler made it up, or its unit has no names."],
  ["retains", "How much would surely go with it, if nothing used it."],
];
const SHORT_CHAIN = 6;

const heading = text => element("h1", { tabIndex: -1 }, text);
const ranked = (entries, measure) => [...entries].sort((a, b) => measure(b) - measure(a));
const glossary = terms => element("dl", {}, ...terms.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]));
const folded = (summary, ...children) => element("details", {}, element("summary", {}, summary), ...children);

function list(entries, measure) {
  return element("ul", {}, ...entries.map(item => element("li", {},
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

// A long chain leads with where it starts, where it last escapes, and its last two steps.
function reasons(chain) {
  const whole = element("ol", {}, ...chain.map(sentence));
  if (chain.length <= SHORT_CHAIN) return [whole];
  const escape = chain.findLast(([, text]) => text.endsWith("where it escapes"));
  const short = chain.filter((step, index) => index === 0 || step === escape || index >= chain.length - 2);
  return [element("ul", { className: "summary" }, ...short.map(sentence)), folded(`All ${chain.length} steps`, whole)];
}

function describeFunction({ name, place, state, size, retained, reason, lacksPositions }) {
  const chain = [];
  for (let at = reason; at !== null; at = data.sentences[at][0]) chain.push(data.sentences[at]);
  const kept = state === "dead" ? "" : ` It retains at least ${number(retained)}.`;
  return [
    heading(name),
    element("small", {}, place ?? (lacksPositions ? "Its unit has no positions: compile and link with -g." : "")),
    element("p", {}, `${number(size)} ${data.measure}.${kept}`),
    glossary(TERMS.filter(([term]) => term === state || name.includes("." + term) && term.startsWith("%"))),
    element("h2", {}, state === "dead" ? "Why it is dead" : "Why it is live"),
    ...reasons(chain.reverse()),
  ];
}

function section(title, entries, measure) {
  const all = ranked(entries.filter(measure), measure), rest = all.slice(10, LISTED);
  if (!all.length) return [];
  return [element("h2", {}, title), list(all.slice(0, 10), measure), ...rest.length ? [folded(`${rest.length} more`, list(rest, measure))] : []];
}

function describeGroup(group) {
  const all = leaves(group), dead = all.filter(item => item.state === "dead");
  const real = all.filter(item => item.kind === "function" && !item.name.endsWith(".%init")), shown = real.filter(item => item.weight > 0);
  const share = data.runtime ? "The executable has" : `That is ${(100 * total(dead) / Math.max(total(all), 1)).toFixed(1)}% of`;
  const below = kind => [...items.values()].filter(item => item.kind === kind && item !== group && ancestors(item).includes(group));
  const weight = item => item.weight;
  return [
    heading(group.name),
    element("p", {}, `${number(dead.length)} of ${number(real.length)} functions are dead. ${share} ${number(total(all))} ${data.measure}${data.runtime && group !== root ? " of it" : ""}.`),
    element("small", {}, "Choose a heading to zoom in, or a function to see why it is live or dead. On the map the arrow keys move, Enter chooses and Escape zooms out."),
    folded("What the words mean", glossary(TERMS)),
    ...section("Libraries", below("library"), weight),
    ...section("Largest units", below("unit"), weight),
    ...section("Retain the most", shown, item => item.retained),
    ...section("Largest dead functions", shown.filter(item => item.state === "dead"), weight),
  ];
}

function describeSearch() {
  const wanted = query(), all = functions.filter(item => item.text.includes(wanted));
  const found = all.filter(item => passes(item, view.filter)), hidden = all.length - found.length, size = item => item.size;
  const others = element("p", {}, `Only ${view.filter} code is shown. `,
    element("a", { href: address({ ...view, filter: "all" }) }, `${number(hidden)} more match${hidden === 1 ? "es" : ""} in all code.`));
  return [
    heading(`${number(found.length)} function${found.length === 1 ? " matches" : "s match"}`),
    ...hidden ? [others] : [],
    element("small", {}, found.length > LISTED ? `These are the ${LISTED} largest.` : ""),
    list(ranked(found, size).slice(0, LISTED), size),
  ];
}
