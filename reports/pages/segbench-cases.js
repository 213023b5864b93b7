// The pages of a dataset's cases and of two methods, from CASES. The address holds all their state.
// Text goes into the page as text nodes only.
"use strict";

const PAGE_ROWS = 100;
const MOST_CHOICES = 200;
const SVG = "http://www.w3.org/2000/svg";
const byId = (id) => document.getElementById(id);
const controls = byId("controls");
const dialog = byId("case");
const paired = byId("pair") !== null;
const everyCase = CASES.names.map((_, index) => index);
const groups = { name: CASES.categorical ? "true class" : "group", numeric: false, values: CASES.groups };
const attributes = new Set(CASES.groups).size > 1 ? [groups, ...CASES.attributes] : CASES.attributes;

let state, methods, metric, shown, rowLimit;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(tag, properties, ...children) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(properties)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const number = (value) => value.toLocaleString("en");
const caseName = (index) => [CASES.groups[index], CASES.names[index]].filter(Boolean).join("/");
const score = (method, index) => method.values[metric.index]?.[index] ?? NaN;
const scoreText = (value) => (Number.isNaN(value) ? "–" : value.toFixed(metric.digits).replace(/^-(?=[0.]+$)/, ""));
const merit = (method, index) => (metric.higher ? 1 : -1) * score(method, index);
const lead = (index) => merit(methods[0], index) - merit(methods[1], index);
const pictureCount = (index) => methods.filter((method) => index in method.pictures).length;
const attributeKey = (kind, attribute) => (attribute === groups ? "in" : `${kind} ${attribute.name}`);

function dot(method) {
  return element("i", { className: "dot", style: `background:${method.colour}` });
}

function outcome(method, index) {
  return method.failures[index] ?? method.labels?.[index] ?? scoreText(score(method, index));
}

// The address

function address(changes) {
  const changed = new URLSearchParams(state);
  for (const [key, value] of Object.entries(changes)) value === null ? changed.delete(key) : changed.set(key, value);
  return `#${changed}`;
}

const caseAddress = (index) => address({ group: CASES.groups[index], case: CASES.names[index] });

function change(changes) {
  location.replace(address(changes));
}

function readAddress() {
  const before = state && address({ group: null, case: null });
  state = new URLSearchParams(location.hash.slice(1));
  if (address({ group: null, case: null }) !== before) {
    const index = Math.max(0, CASES.metrics.findIndex((item) => item.name === state.get("metric")));
    metric = { ...CASES.metrics[index], index };
    methods = paired ? chosenPair() : CASES.methods;
    for (const control of controls.elements) {
      if (control !== document.activeElement || control.type === "select-one") control.value = state.get(control.name) ?? "";
    }
    shown = everyCase.filter(filter());
    rowLimit = PAGE_ROWS;
    showTable();
    if (paired) showPair();
  }
  showCase();
}

// Filters

function addFilters() {
  const labels = attributes.map((attribute) => {
    if (attribute.numeric) {
      const known = attribute.values.filter((value) => value !== null);
      const box = (kind, placeholder) =>
        element("input", { type: "number", step: "any", name: attributeKey(kind, attribute), placeholder, ariaLabel: `${attribute.name} ${kind}` });
      return element("label", {}, attribute.name, box("from", Math.min(...known)), "to", box("to", Math.max(...known)));
    }
    const name = attributeKey("is", attribute);
    const values = [...new Set(attribute.values)].filter(Boolean).sort(collator.compare);
    const choices = values.length > MOST_CHOICES ? null : [new Option("any", ""), ...values.map((value) => new Option(value, value))];
    return element("label", {}, attribute.name, choices ? element("select", { name }, ...choices) : element("input", { name }));
  });
  byId("filters").lastElementChild.append(...labels);
  byId("filters").hidden = !labels.length;
  byId("filters").open = [...new URLSearchParams(location.hash.slice(1)).keys()].some((key) => /^(in$|is |from |to )/.test(key));
}

function filter() {
  const find = (state.get("find") ?? "").toLowerCase();
  const tests = [(index) => caseName(index).toLowerCase().includes(find)];
  if (state.get("show") === "pictured") tests.push(pictureCount);
  if (state.get("show") === "failed") tests.push((index) => methods.some((method) => index in method.failures));
  if (state.get("show") === "wrong") tests.push((index) => methods.some((method) => merit(method, index) < 0));
  for (const attribute of attributes) {
    const kinds = attribute.numeric ? { from: (a, b) => a >= +b, to: (a, b) => a <= +b } : { is: (a, b) => a === b };
    for (const [kind, holds] of Object.entries(kinds)) {
      const wanted = state.get(attributeKey(kind, attribute));
      if (wanted) tests.push((index) => attribute.values[index] !== null && holds(attribute.values[index], wanted));
    }
  }
  return (index) => tests.every((test) => test(index));
}

// The table. A column has a key in the address, a value to sort by, and a cell for each case.

function columns() {
  const text = (...children) => element("td", { className: "text" }, ...children);
  const found = [
    { key: "case", title: ["Case"], text: true, value: caseName, cell: (index) => text(element("a", { href: caseAddress(index) }, caseName(index))) },
  ];
  if (everyCase.some(pictureCount)) {
    found.push({ key: "pictures", title: ["Pictures"], text: true, first: "descending", value: pictureCount, cell: (index) => text(...thumbnail(index)) });
  }
  found.push(...methods.map(methodColumn));
  if (paired) {
    const cell = (index) => element("td", {}, (lead(index) > 0 ? "+" : "") + scoreText(lead(index)));
    found.push({ key: "lead", title: ["Lead of A"], value: lead, cell });
  }
  for (const { name, numeric, values } of CASES.attributes) {
    const cell = (index) => element("td", { className: numeric ? "aside" : "aside text" }, values[index] ?? "");
    found.push({ key: `attribute ${name}`, title: [name], text: !numeric, value: (index) => values[index] ?? (numeric ? NaN : ""), cell });
  }
  return found;
}

function thumbnail(index) {
  const count = pictureCount(index);
  if (!count) return [];
  const src = CASES.pictures[index] ?? methods.find((method) => index in method.pictures).pictures[index][0];
  return [element("a", { href: caseAddress(index) }, element("img", { src, alt: "Open" })), ` ${count} of ${methods.length}`];
}

function methodColumn(method) {
  const [low, high] = extent(methods, everyCase, merit);
  const best = (index) => extent(methods.filter((other) => !(index in other.failures)), [index], merit)[1];
  const cell = (index) => {
    const own = merit(method, index);
    const made = element("td", {}, outcome(method, index));
    made.style.setProperty("--s", CASES.categorical ? +(own < 0) : (high - own) / (high - low) || 0);
    if (index in method.failures) made.className = "failed";
    else if (!CASES.categorical && methods.length > 1 && scoreText(own) === scoreText(best(index))) made.className = "first";
    return made;
  };
  const first = metric.higher ? "descending" : "ascending";
  return { key: `method ${method.name}`, title: [dot(method), method.label], first, value: (index) => score(method, index), cell };
}

function extent(some, indices, value) {
  let [low, high] = [Infinity, -Infinity];
  for (const method of some) {
    for (const index of indices) {
      const found = value(method, index);
      if (found < low) low = found;
      if (found > high) high = found;
    }
  }
  return [low, high];
}

function showTable() {
  const all = columns();
  const sorted = all.find(({ key }) => key === (state.get("sort") ?? (paired ? "lead" : "pictures")));
  const order = state.get("order") ?? sorted?.first ?? "ascending";
  if (sorted) shown.sort((a, b) => inOrder(sorted.value(a), sorted.value(b), order));
  const headings = all.map((column) => {
    const heading = element("th", { className: column.text ? "text" : "" });
    if (column.first) heading.dataset.first = column.first;
    if (column === sorted) heading.setAttribute("aria-sort", order);
    heading.append(element("button", { onclick: () => change({ sort: column.key, order: nextOrder(heading) }) }, ...column.title));
    return heading;
  });
  const rows = shown.slice(0, rowLimit).map((index) => element("tr", {}, ...all.map((column) => column.cell(index))));
  const focused = byId("cases").contains(document.activeElement);
  byId("cases").replaceChildren(element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...rows));
  if (focused) byId("cases").querySelector("[aria-sort] button")?.focus({ preventScroll: true });
  const cut = rows.length < shown.length ? `, of which the first ${number(rows.length)} are shown` : "";
  const by = metric.title && !CASES.categorical ? ` ${metric.title}: ${metric.higher ? "higher" : "lower"} is better.` : "";
  byId("count").textContent = `${number(shown.length)} of ${number(everyCase.length)} cases${cut}.${by}`;
  byId("more").hidden = !cut;
}

// One case

function showCase() {
  const index = everyCase.findIndex((i) => CASES.names[i] === state.get("case") && CASES.groups[i] === (state.get("group") ?? ""));
  if (index < 0) return dialog.close();
  byId("case-name").textContent = caseName(index);
  byId("case-attributes").textContent = CASES.attributes
    .filter(({ values }) => values[index] !== null)
    .map(({ name, values }) => `${name}\u00a0${values[index]}`)
    .concat(metric.title && !CASES.categorical ? [`Scores: ${metric.title}`] : [])
    .join(" · ");
  const ran = methods.filter((method) => index in method.failures || method.values.some((values) => values[index] !== null) || index in method.pictures);
  const drawnFirst = ran.toSorted((a, b) => (index in b.pictures) - (index in a.pictures));
  const outputs = byId("case-outputs");
  outputs.replaceChildren(...drawnFirst.map((method) => output(method, index)));
  if (index in CASES.pictures) {
    const truth = enlarged(CASES.pictures[index], "The case's inputs and truth");
    outputs.prepend(element("figure", { className: "truth" }, truth, element("figcaption", {}, outputs.dataset.legend)));
  }
  const undrawn = ran.length - pictureCount(index);
  byId("case-legend").hidden = !pictureCount(index);
  byId("case-undrawn").textContent = undrawn ? `These results hold no picture of this case for ${undrawn} of the ${ran.length} methods. With the data and the predictions, segbench show draws any case.` : "";
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    const other = shown.includes(index) ? shown[shown.indexOf(index) + step] : undefined;
    byId(id).ariaDisabled = other === undefined;
    byId(id).onclick = () => other === undefined || location.replace(caseAddress(other));
  }
  if (!dialog.open) dialog.showModal();
}

/** At this density, a picture of any size grows to the style sheet's limits. */
function enlarged(src, alt) {
  const onload = ({ target }) => target.style.setProperty("--ratio", target.naturalWidth / target.naturalHeight);
  return element("img", { srcset: `${src} 0.25x`, alt, onload });
}

function output(method, index) {
  const [src, remark] = method.pictures[index] ?? [];
  const [reason, printed] = method.reasons[index] ?? [];
  const status = method.failures[index];
  const result = CASES.categorical ? method.labels[index] : scoreText(score(method, index));
  const caption = element("figcaption", {}, dot(method), element("a", { href: method.page }, method.label), " ", element("b", {}, result), " ");
  if (status || remark) caption.append(element("span", { className: `tag ${status ? "bad" : "warn"}` }, status ?? remark));
  if (reason) caption.append(element("p", { className: "reason" }, reason));
  if (printed) caption.append(element("pre", {}, printed));
  return element("figure", { className: src ? "" : "undrawn" }, ...(src ? [enlarged(src, `The output of ${method.name}`)] : []), caption);
}

// Two methods

function chosenPair() {
  const [a, b] = ["a", "b"].map((key) => CASES.methods.find((method) => method.name === state.get(key)));
  const absent = [a ? null : state.get("a"), b ? null : state.get("b")].filter(Boolean);
  byId("absent").hidden = !absent.length;
  byId("absent").textContent = `This dataset has no results of ${absent.join(" or ")}, so the best of the others is shown.`;
  const first = a ?? CASES.methods.find((method) => method !== b);
  return [first, b ?? CASES.methods.find((method) => method !== first)];
}

function showPair() {
  const [a, b] = methods;
  [controls.elements.a.value, controls.elements.b.value] = [a.name, b.name];
  const [wins, equal, p] = a.against[CASES.methods.indexOf(b)];
  const [losses] = b.against[CASES.methods.indexOf(a)];
  const { metric: title, untested } = byId("verdict").dataset;
  const pText = p < 0.001 ? "p < 0.001" : `p = ${p?.toFixed(3)}`;
  const test = p === null ? untested || "Only ranked methods are tested." : `The test ${p < CASES.alpha ? "tells" : "does not tell"} their scores apart (${pText}).`;
  const name = (method) => element("b", {}, dot(method), element("a", { href: method.page }, method.label));
  byId("verdict").replaceChildren(
    `By ${title}, `, name(a), ` is better on ${number(wins)} and `, name(b),
    ` on ${number(losses)} of all ${number(wins + losses + equal)} cases that both have; ${number(equal)} are equal. ${a === b ? "" : test}`,
  );
  if (byId("scatter")) showScatter(a, b);
}

function showScatter(a, b) {
  const [left, top, side] = [52, 8, 274];
  const both = shown.filter((index) => !Number.isNaN(lead(index)));
  const [low, high] = both.length ? extent(methods, both, score) : [0, 1];
  const along = (value) => 6 + (side - 12) * (high > low ? (value - low) / (high - low) : 0.5);
  const [x, y] = [(value) => left + along(value), (value) => top + side - along(value)];
  const ticks = [...new Set([low, (low + high) / 2, high])].flatMap((value) => [
    shape("text", { x: x(value), y: top + side + 14, "text-anchor": "middle" }, scoreText(value)),
    shape("text", { x: left - 4, y: y(value) + 4, "text-anchor": "end" }, scoreText(value)),
  ]);
  const dots = both.map((index) => {
    const fill = lead(index) > 0 ? a.colour : lead(index) < 0 ? b.colour : "grey";
    const circle = shape("circle", { cx: x(score(a, index)), cy: y(score(b, index)), r: both.length > 1000 ? 1.5 : 3.5, fill });
    return shape("a", { href: caseAddress(index), tabindex: -1 }, circle, shape("title", {}, caseName(index)));
  });
  byId("scatter").replaceChildren(
    shape("path", { d: `M${left} ${top + side}h${side}V${top}H${left}zL${left + side} ${top}` }),
    shape("text", { x: left + side / 2, y: 316, "text-anchor": "middle" }, `A: ${a.name}`),
    shape("text", { transform: `translate(10 ${top + side / 2}) rotate(-90)`, "text-anchor": "middle" }, `B: ${b.name}`),
    ...ticks,
    shape("g", {}, ...dots),
  );
}

addFilters();
for (const key of paired ? ["a", "b"] : []) {
  controls.elements[key].append(...CASES.methods.map((method) => new Option(method.label, method.name)));
}
addEventListener("input", ({ target }) => {
  const pair = paired ? { a: methods[0].name, b: methods[1].name } : {};
  if (target.form === controls) change({ ...pair, [target.name]: target.value || null });
  if (target.id === "elsewhere") location.assign(`${target.value}#${new URLSearchParams(pair)}`);
});
controls.addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", () => {
  rowLimit += 5 * PAGE_ROWS;
  showTable();
});
byId("close").addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => !dialog.open && state.has("case") && change({ group: null, case: null }));
dialog.addEventListener("keydown", ({ key }) => byId({ ArrowLeft: "previous", ArrowRight: "next" }[key])?.click());
addEventListener("hashchange", readAddress);
readAddress();
