"use strict";
// Draws the report that render.py embeds. Text from the corpus or the output only ever becomes a
// text node.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const BATCH = 100;
const { kinds: KINDS, parts: PARTS, ...terms } = report.terms;
// A task with no spans labels whole texts, and "none" may be one of its labels.
const HAS_SPANS = Object.keys(PARTS).length > 0;
const NONE = HAS_SPANS ? "none" : null;
const FILTERS = ["kind", "sense", "connective", "document"];

// What the list holds, which of those is open, and the heat map's cell if one is chosen.
const view = { cases: [], position: 0, cell: null };

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function button(attributes, label, action) {
  const node = element("button", { type: "button", ...attributes }, label);
  node.addEventListener("click", action);
  return node;
}

const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const shortSense = (sense) => (report.senses.includes(sense) ? sense.split(".").at(-1) : sense);
// Right-to-left text is set apart, or it would pull the numbers and words beside it into its order.
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const isolated = (text) => (RIGHT_TO_LEFT.test(text) ? `\u2068${text}\u2069` : text);
const sidesOf = (item) => [item.gold, item.predicted].filter(Boolean);
const isError = (item) => !["correct", "unscored"].includes(item.kinds[0]);

// The overview

function drawFigures() {
  const documents = counted(report.documents.length, "document");
  const data = HAS_SPANS ? `metric rules · ${documents}` : counted(report.cases.length, terms.item);
  byId("subject").textContent = `${report.task} · ${report.language} · ${data}`;
  byId("about-marks").hidden = byId("document").parentNode.hidden = !HAS_SPANS;
  for (const [name, value] of report.figures) {
    byId("figures").append(element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  }
  byId("measure").textContent = report.measure;
  byId("rebuilt").hidden = !report.rebuilt;
  byId("rebuilt").textContent = terms.rebuilt;
  byId("several").hidden = !report.cases.some((item) => item.kinds.length > 1);
  byId("confusion").closest("section").hidden = byId("sense").parentNode.hidden = !terms.sense;
  byId("connective").parentNode.hidden = !terms.wording;
  byId("about-none").hidden = !report.confusion.some((cell) => cell.includes(NONE));
}

function drawCosts() {
  const largest = Math.max(...report.costs.map((cost) => cost.gain)) || 1;
  const points = (gain) => `+${(100 * gain).toFixed(2)}`;

  function addRow(name, about, cost, action) {
    const heading = element("th", { scope: "row" }, button({}, name, action), element("small", {}, about));
    const bar = element("progress", { value: cost.gain, max: largest, "aria-hidden": true });
    const cells = [number(cost.count), element("b", {}, points(cost.gain)), bar, points(cost.most)];
    byId("costs").tBodies[0].append(element("tr", {}, heading, ...cells.map((c) => element("td", {}, c))));
  }

  for (const cost of report.costs) addRow(...KINDS[cost.kind], cost, () => jumpTo({ kind: cost.kind }));
  if (report.costs.length > 1) return;
  // Where only the sense can be wrong, the dearest confusions say what to fix.
  const [all] = report.costs;
  const confusions = report.confusion.filter(([gold, said]) => gold !== said).sort((a, b) => b[2] - a[2]);
  for (const [gold, said, count] of confusions.slice(0, 7)) {
    const gain = (all.gain * count) / all.count;
    const name = `${shortSense(gold)} taken for ${shortSense(said)}`;
    addRow(name, "", { count, gain, most: gain }, () => jumpTo({}, { gold, said }));
  }
}

function drawConfusion() {
  const counts = new Map(report.confusion.map(([gold, said, count]) => [`${gold}\n${said}`, count]));
  const used = new Set(report.confusion.flatMap((cell) => cell.slice(0, 2)));
  const senses = [...new Set([...report.senses, ...used])].filter((s) => used.has(s) && s !== NONE);
  if (used.has(NONE)) senses.push(NONE);

  // "None" dwarfs the true confusions, so each of the two has its own scale.
  const largest = [1, 1];
  for (const [gold, said, count] of report.confusion) {
    const scale = Number(gold === NONE || said === NONE);
    if (gold !== said) largest[scale] = Math.max(largest[scale], count);
  }

  function cell(gold, said) {
    const count = counts.get(`${gold}\n${said}`);
    const isRight = gold === said && gold !== NONE;
    const node = element("td", isRight ? { class: "diagonal" } : {});
    if (!count) return node;
    const share = count / largest[Number(gold === NONE || said === NONE)];
    if (!isRight) node.className = `heat${Math.ceil(4 * share)}`;
    const label = `Gold ${gold}, predicted ${said}: ${count}`;
    node.append(button({ title: label, "aria-label": label }, count, () => jumpTo({}, { gold, said })));
    return node;
  }

  const heading = (sense, scope) =>
    element("th", { scope, title: sense }, element("span", {}, shortSense(sense)));
  const corner = element("th", { class: "quiet" }, "Predicted →", element("br", {}), "Gold ↓");
  const rows = senses.map((gold) =>
    element("tr", {}, heading(gold, "row"), ...senses.map((said) => cell(gold, said))),
  );
  byId("confusion").append(
    element("thead", {}, element("tr", {}, corner, ...senses.map((s) => heading(s, "col")))),
    element("tbody", {}, ...rows),
  );
}

// Filters

const VALUES = {
  kind: (item) => (isError(item) ? ["errors", ...item.kinds] : item.kinds),
  sense: (item) => sidesOf(item).flatMap((side) => side.senses),
  connective: (item) => sidesOf(item).map((side) => side.wording.toLowerCase() || "(none)"),
  document: (item) => [String(item.document)],
};

function tally(filter, cases) {
  const counts = new Map();
  for (const item of cases) {
    for (const value of new Set(VALUES[filter](item))) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  return counts;
}

function drawFilters() {
  const present = (filter) => [...tally(filter, report.cases)];
  const kinds = [...report.costs.map((cost) => cost.kind), "correct", "unscored"].filter((k) => KINDS[k]);
  const options = {
    kind: [["errors", "All errors"], ...kinds.map((kind) => [kind, KINDS[kind][0]])],
    sense: present("sense").map(([sense]) => [sense, sense]).sort(),
    connective: present("connective").sort((a, b) => b[1] - a[1]).map(([text]) => [text, text]),
    document: HAS_SPANS ? report.documents.map((text, index) => [index, text.name]) : [],
  };
  for (const filter of FILTERS) {
    for (const [value, name] of [["", "Any"], ...options[filter]]) {
      byId(filter).append(element("option", { value, "data-name": name }));
    }
    byId(filter).addEventListener("change", applyFilters);
  }
  byId("reset").addEventListener("click", () => setFilters({ kind: "errors" }));
}

function setFilters(values, cell = null) {
  for (const filter of FILTERS) byId(filter).value = values[filter] ?? "";
  view.cell = cell;
  applyFilters();
}

function jumpTo(values, cell) {
  setFilters(values, cell);
  byId("relations").scrollIntoView();
  byId("list").focus({ preventScroll: true });
}

function matching(filters) {
  const chosen = filters.map((filter) => [filter, byId(filter).value]).filter(([, value]) => value);
  const inCell = ([gold, said]) => gold === view.cell.gold && said === view.cell.said;
  return report.cases.filter(
    (item) =>
      chosen.every(([filter, value]) => VALUES[filter](item).includes(value)) &&
      (!view.cell || item.cells.some(inCell)),
  );
}

function applyFilters() {
  // Each option says how many relations it would list, given the other filters.
  for (const filter of FILTERS) {
    const cases = matching(FILTERS.filter((other) => other !== filter));
    const counts = tally(filter, cases).set("", cases.length);
    for (const option of byId(filter).options) {
      option.textContent = `${isolated(option.dataset.name)} (${number(counts.get(option.value) ?? 0)})`;
    }
  }
  view.cases = matching(FILTERS);
  byId("list").replaceChildren();
  open(0);
}

// The list, which grows as it is scrolled

const kindNames = (item) => item.kinds.map((kind) => KINDS[kind][0]).join(", ");

function listUpTo(end) {
  const list = byId("list");
  for (let position = list.children.length; position < Math.min(end, view.cases.length); position++) {
    const item = view.cases[position];
    const senses = new Set(sidesOf(item).map((side) => side.senses.map(shortSense).join(" or ")));
    const wording = sidesOf(item).find((side) => side.wording)?.wording;
    const about = [wording && `“${isolated(wording)}”`, [...senses].join(" → "), isolated(report.documents[item.document].name)];
    const row = element(
      "li",
      { id: `case-${position}`, role: "option", "aria-selected": false },
      element("b", {}, kindNames(item)),
      element("span", { class: "quiet" }, about.filter(Boolean).join(" · ")),
    );
    row.addEventListener("click", () => open(position));
    list.append(row);
  }
}

function open(position) {
  const list = byId("list");
  const last = view.cases.length - 1;
  view.position = Math.max(0, Math.min(position, last));
  listUpTo(view.position + BATCH);
  list.querySelector('[aria-selected="true"]')?.setAttribute("aria-selected", false);
  const row = list.children[view.position];
  list.setAttribute("aria-activedescendant", row?.id ?? "");
  if (row) {
    row.setAttribute("aria-selected", true);
    const lowest = row.offsetTop + row.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, lowest));
  }
  const place = row ? `${number(view.position + 1)} of ${number(last + 1)}` : `No ${terms.item} matches`;
  const cell = view.cell ? `: ${shortSense(view.cell.gold)} → ${shortSense(view.cell.said)}` : "";
  byId("status").textContent = place + cell;
  byId("previous").disabled = view.position === 0;
  byId("next").disabled = view.position >= last;
  drawDetail(view.cases[view.position]);
}

function listenToList() {
  const list = byId("list");
  const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
  list.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(steps, event.key)) return;
    event.preventDefault();
    open(view.position + steps[event.key]);
  });
  list.addEventListener("scroll", () => {
    if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight) listUpTo(list.children.length + BATCH);
  });
  byId("previous").addEventListener("click", () => open(view.position - 1));
  byId("next").addEventListener("click", () => open(view.position + 1));
}

// One relation, in its document

function drawDetail(item) {
  const text = report.documents[item?.document ?? byId("document").value];
  byId("detail").hidden = !text;
  if (!text) return;
  const verdict = item ? [element("b", {}, kindNames(item)), " in "] : [];
  const reason = item?.kinds.length === 1 ? `. ${KINDS[item.kinds[0]][1]}.` : "";
  byId("verdict").replaceChildren(...verdict, element("bdi", {}, text.name), reason);
  const gold = partsByToken(item?.gold);
  const predicted = partsByToken(item?.predicted);
  // A connective that matches by its head is no disagreement.
  const lenient = !item?.kinds.includes("connective");
  const compared = (parts) => (parts ?? []).filter((part) => !lenient || part !== "connective").join();
  const differs = (token) =>
    item?.gold && item.predicted && compared(gold.get(token)) !== compared(predicted.get(token));
  const isMarked = (token) => gold.has(token) || predicted.has(token);
  for (const [name, parts] of [["gold", gold], ["predicted", predicted]]) {
    const facts = item ? factsOf(item[name], item, text, parts) : [];
    byId(name).querySelector(".facts").replaceChildren(...facts);
    drawText(byId(name).querySelector(".text"), text, parts, differs, isMarked);
  }
}

function partsByToken(side) {
  const parts = new Map();
  for (const part of side ? Object.keys(PARTS) : []) {
    for (const [first, last] of side[part]) {
      // Counting the tokens themselves would never end at an index too large for a double.
      for (let offset = 0; offset <= last - first; offset++) {
        parts.set(first + offset, [...(parts.get(first + offset) ?? []), part]);
      }
    }
  }
  return parts;
}

function factsOf(side, item, text, parts) {
  if (!side) return [element("span", { class: "quiet" }, "Nothing")];
  const flag = (kind) => (item.kinds.includes(kind) ? { class: "differs" } : {});
  const type = side.wording ? `${side.type} “${isolated(side.wording)}”` : side.type;
  const ranges = (span) => span.map(([a, b]) => (a === b ? a : `${a}–${b}`)).join(", ") || "empty";
  const isShown = (token) => text.stretches.some(([at, words]) => at <= token && token < at + words.length);
  const absent = [...parts.keys()].filter((token) => !isShown(token)).length;
  const spans = PARTS.arg1 ? ["arg1", "arg2"] : Object.keys(PARTS);
  const notes = [
    side.id !== null && `ID ${side.id}`,
    ...spans.map((part) => `${PARTS[part]} ${ranges(side[part])}`),
    absent && `${counted(absent, "token")} not in the text`,
  ];
  const sense = element("span", flag("sense"), side.senses.join(" or "));
  return [
    element("span", {}, element("span", flag("connective"), type), ...(terms.sense ? [type && " · ", sense] : [])),
    element("span", { class: "quiet" }, notes.filter(Boolean).join(" · ")),
  ];
}

// Neighbouring words that are marked alike make one run, so a long document is a few nodes.
function runsOf(text, parts, differs, isMarked) {
  const runs = [];
  let next = terms.first_token;
  for (const [start, words] of text.stretches) {
    if (start !== next) runs.push({ text: "[…] ", label: "" });
    words.forEach((word, offset) => {
      const token = start + offset;
      const names = parts.get(token) ?? [];
      const label = names.map((part) => PARTS[part]).join(" + ");
      const run = { text: word, part: names[0], label, differs: differs(token), marked: isMarked(token) };
      const last = runs.at(-1);
      if (last && ["label", "differs", "marked"].every((key) => last[key] === run[key])) last.text += word;
      else runs.push(run);
    });
    next = start + words.length;
  }
  return runs;
}

function drawText(box, text, parts, differs, isMarked) {
  const runs = runsOf(text, parts, differs, isMarked);
  let first = null;
  box.lang = report.language;
  box.dir = text.right_to_left ? "rtl" : "ltr";
  box.replaceChildren(runs.length ? "" : "The gold has no text for this document.");
  runs.forEach((run, index) => {
    const closes = run.label !== runs[index + 1]?.label;
    const words = closes ? run.text.trimEnd() : run.text;
    const node = element(run.label ? "mark" : "span", { class: run.part ?? "" }, words);
    node.classList.toggle("differs", Boolean(run.differs));
    node.classList.toggle("closes", closes);
    if (run.label && run.label !== runs[index - 1]?.label) node.dataset.opens = run.label;
    if (run.marked) first ??= node;
    box.append(node, run.text.slice(words.length));
  });
  box.scrollTop = first ? first.offsetTop - box.clientHeight / 5 : 0;
}

drawFigures();
drawCosts();
drawConfusion();
drawFilters();
listenToList();
setFilters({ kind: report.cases.some(isError) ? "errors" : "" });
