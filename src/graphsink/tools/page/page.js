"use strict";
const byId = (id) => document.getElementById(id);
const plan = JSON.parse(byId("plan").textContent);
const { kernels, timing } = plan;
const ROW = 24, GUTTER = 90;  // pixels
const SHAPES = new Set(["svg", "rect", "path", "circle", "text", "title"]);

// Strings among the children become text nodes, so no name is ever read as markup.
function make(tag, attributes = {}, ...children) {
  const element = SHAPES.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) element.append(child);
  return element;
}

const ofKernel = (number) => ({
  "data-kernel": number, style: `--colour: var(--${kernels[number].engine})`,
});
const cell = (kind, text) => make("span", { class: kind }, String(text));
const shapeOf = ({ shape }) => (shape ? `[${shape.join(", ")}]` : "");  // older files have none
const note = (text) => make("p", {}, text);
const kindOf = (kernel) => kernel.name.split("_")[0];
const milliseconds = (seconds) => `${(seconds * 1e3).toFixed(3)} ms`;
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
const terms = (pairs) => pairs
  .filter(([, value]) => value !== null && value.length !== 0)
  .flatMap(([term, value]) => [make("dt", {}, term), make("dd", {}, value)]);

function bytes(count) {
  const [size, unit] = [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"]].find(([s]) => count >= s) ?? [];
  return unit ? `${(count / size).toFixed(1)} ${unit}` : `${count} B`;
}

const readers = kernels.map(() => []);
kernels.forEach((kernel, number) => kernel.reads.forEach((from) => readers[from].push(number)));

function row(number, ...cells) {
  return make("div", { class: "row", ...ofKernel(number) }, cell("number", number), cells);
}

const nodesCell = ({ nodes }) =>
  make("span", { class: "nodes", title: nodes.join("\n") }, make("bdi", {}, nodes.join(", ")));

function kernelRow(number) {
  const kernel = kernels[number];
  return row(number, cell("kind", kindOf(kernel)), nodesCell(kernel),
    cell("", kernel.super_kernel ?? ""), cell("shape", shapeOf(kernel)));
}

function drawGraph() {
  const y = (number) => (number + 0.5) * ROW, x = GUTTER - 6;
  const arcs = kernels.flatMap((kernel, to) => kernel.reads.map((from) => {
    const bend = x - Math.min(1.3 * x, 22 * Math.log2(to - from));
    const d = `M${x} ${y(from)}C${bend} ${y(from)} ${bend} ${y(to)} ${x} ${y(to)}`;
    return make("path", { d, "data-from": from, "data-to": to });
  }));
  const dots = kernels.map((_, n) => make("circle", { cx: x, cy: y(n), r: 4, ...ofKernel(n) }));
  const gutter = make("svg", { width: GUTTER, height: kernels.length * ROW }, arcs, dots);
  const rows = make("div", { class: "rows" }, kernels.map((_, number) => kernelRow(number)));
  byId("graph").append(make("div", { class: "list" }, gutter, rows));
}

// A box is [kernel, left, right, top, bottom] in shares of the chart; a label is [share, text].
function chart(height, boxes, leftLabels, bottomLabels) {
  const left = 70, width = 730, top = 8;
  const rects = boxes.map(([number, x0, x1, y0, y1]) => make("rect", {
    x: left + x0 * width, width: Math.max(1, (x1 - x0) * width),
    y: top + y0 * height, height: Math.max(1, (y1 - y0) * height), ...ofKernel(number),
  }, make("title", {}, `${number} ${kernels[number].name}`)));
  const text = (x, y, anchor, label) => make("text", { x, y, "text-anchor": anchor }, label);
  return make("svg", { class: "chart", viewBox: `0 0 ${left + width} ${top + height + 20}` }, rects,
    make("path", { d: `M${left} ${top}v${height}h${width}` }),
    leftLabels.map(([at, label]) => text(left - 6, top + at * height + 4, "end", label)),
    bottomLabels.map(([at, label]) =>
      text(left + at * width, top + height + 15, at ? "end" : "start", label)));
}

const launchOrder = [[0, "kernel 0"], [1, `kernel ${kernels.length - 1}`]];

function drawArena() {
  const placed = [...kernels.keys()].filter((number) => kernels[number].offset !== null);
  const end = (number) => kernels[number].offset + kernels[number].result_bytes;
  const size = largest(placed.map(end)), count = kernels.length;
  if (!size) {
    return byId("arena").append(note("No tensor has a fixed place in an arena. With open dims, "
      + "offsets are worked out as a run starts; build for fixed shapes to see them."));
  }
  const boxes = placed.map((n) => [n, n / count, (largest([n, ...readers[n]]) + 1) / count,
    1 - end(n) / size, 1 - kernels[n].offset / size]);
  byId("arena").append(
    note("Each box is a kernel's result, until the last kernel that reads it."),
    chart(220, boxes, [[0, bytes(size)], [0.5, bytes(size / 2)], [1, "0"]], launchOrder));
}

function drawStreams() {
  const lanes = largest(kernels.map((kernel) => kernel.stream)) + 1;
  const spans = timing ? timing.spans : kernels.map((_, number) => [number, number, number + 1]);
  const total = largest(spans.map(([, , end]) => end)) || 1;
  const boxes = spans.map(([n, start, end]) => [n, start / total, end / total,
    (kernels[n].stream + 0.1) / lanes, (kernels[n].stream + 0.9) / lanes]);
  const labels = Array.from({ length: lanes }, (_, n) => [(n + 0.5) / lanes, `stream ${n}`]);
  byId("streams").append(note(timing ? "One measured run." : "In launch order, not to scale."),
    chart(30 * lanes, boxes, labels, timing ? [[0, "0"], [1, milliseconds(total)]] : launchOrder));
}

function drawRoofline() {
  if (!timing) return byId("roofline").append(note(`Not measured: ${plan.untimed}`));
  const tasks = [...timing.tasks].sort((a, b) => b.seconds - a.seconds);
  const part = (seconds) => make("span", { style: `width: ${100 * seconds / tasks[0].seconds}%` });
  const rows = tasks.map((task) => row(task.number,
    nodesCell(task), cell("number", milliseconds(task.seconds)),
    make("span", { class: "bar" }, part(task.seconds), part(task.floor ?? 0)),
    cell("number", task.floor && task.seconds ? `${Math.round(100 * task.floor / task.seconds)}%` : "")));
  byId("roofline").append(
    note(`The dark part of a bar is the least time that this machine allows: ${timing.limits}. `
      + "A SuperKernel is timed as a whole."),
    make("div", { class: "list" }, make("div", { class: "rows" }, rows)));
}

function drawDeclined() {
  const byReason = new Map();
  kernels.forEach((kernel, number) => {
    const split = kernel.split && `its SuperKernel scope is split: ${kernel.split}`;
    for (const reason of [kernel.unfused, split].filter(Boolean)) {
      if (!byReason.has(reason)) byReason.set(reason, []);
      byReason.get(reason).push(number);
    }
  });
  for (const [reason, numbers] of byReason) {
    const summary = make("summary", {}, `${reason} (${numbers.length})`);
    byId("declined").append(make("details", {}, summary, numbers.map(kernelRow)));
  }
  if (!byReason.size) byId("declined").append(note("None."));
}

function mark(name, applies) {
  for (const element of document.querySelectorAll("[data-kernel], [data-from]")) {
    const { kernel, from, to } = element.dataset;
    element.classList.toggle(name, [kernel, from, to].some((n) => n && applies(Number(n))));
  }
}

let chosen = -1;

function choose(number) {
  const kernel = kernels[chosen = number], code = plan.code?.[kernel.name];
  const links = (numbers) => numbers.map((n) => make("button", { "data-kernel": n }, String(n)));
  const amount = (count, show) => (count ? show(count) : null);
  byId("details").replaceChildren(make("h2", {}, `${number}: ${kernel.name}`),
    make("dl", {}, terms([
      ["nodes", kernel.nodes.join("\n")], ["shape", shapeOf(kernel)],
      ["runs", `on ${kernel.engine} in ${kernel.dtype}, stream ${kernel.stream}`],
      ["SuperKernel", kernel.super_kernel],
      ["arithmetic", amount(kernel.flops, (count) => `${(count / 1e6).toPrecision(4)} MFLOP`)],
      ["touches", amount(kernel.bytes, bytes)],
      ["reads", links(kernel.reads)], ["waits for", links(kernel.waits)],
      ["read by", links(readers[number])], ["not fused", kernel.unfused],
    ])),
    code ? make("pre", {}, code) : note("An .om holds no C. Inspect the source model to see it."));
  mark("chosen", (n) => n === number);
}

const reveal = (number) => byId("graph").querySelector(`.row[data-kernel="${number}"]`)
  .scrollIntoView({ block: "nearest" });

// Goes to the first match after the kernel `after`, and so around.
function search(after) {
  const query = byId("search").value.trim().toLowerCase();
  const found = [...kernels.keys()].filter((n) => query
    && [kernels[n].name, ...kernels[n].nodes].some((name) => name.toLowerCase().includes(query)));
  const matches = new Set(found), next = found.find((n) => n > after) ?? found[0];
  mark("match", (n) => matches.has(n));
  byId("found").textContent = !query ? ""
    : found.length ? `${found.indexOf(next) + 1} of ${found.length}; Enter for the next`
      : "no kernel computes such a node";
  if (found.length) {
    choose(next);
    reveal(next);
  }
}

document.title = byId("title").textContent = plan.title;
byId("facts").append(...terms(plan.facts));
for (const draw of [drawGraph, drawArena, drawStreams, drawRoofline, drawDeclined]) draw();
if (kernels.length) choose(0);
byId("search").addEventListener("input", () => search(-1));
byId("search").addEventListener("keydown", ({ key }) => key === "Enter" && search(chosen));
document.addEventListener("click", ({ target }) => {
  const number = target.closest("[data-kernel]")?.dataset.kernel;
  if (number) choose(Number(number));
  if (number && target.tagName === "BUTTON") reveal(number);
});
