"use strict";

// Strings become text nodes, never markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// Plotly reads some tags in its labels.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31"];
const colourAt = (index) => COLOURS[index % COLOURS.length];

function colourKey(names, colourOf) {
  return element("div", "key", ...names.map((name, index) => {
    const swatch = element("i", "");
    swatch.style.background = colourOf(name, index);
    return element("span", "", swatch, name);
  }));
}

// A chart is drawn when it first has a size, which in a closed section it has not, and again when that changes.
function chart(title, traces, xaxis, yaxis = {}) {
  const area = element("div", "chart");
  const axis = { automargin: true, gridcolor: "#eaeef2", zeroline: false };
  const layout = {
    margin: { l: 8, r: 8, t: 8, b: 8 },
    font: { family: "system-ui, sans-serif", size: 12 },
    showlegend: false,
    hoverlabel: { namelength: -1 },
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
  };
  new ResizeObserver(() => {
    if (area.clientWidth === 0) return;
    Plotly.newPlot(area, traces, { ...layout, width: area.clientWidth, height: area.clientHeight }, { displayModeBar: false });
  }).observe(area);
  return element("figure", "", element("figcaption", "", title), area);
}

// Each series is {name, history, key, colour}. Gives nothing if no line of any history has its key.
function curves(title, series, { keyed = true, yaxis = {} } = {}) {
  const drawn = series
    .map((one) => ({ ...one, history: one.history.filter((line) => one.key in line) }))
    .filter((one) => one.history.length > 0);
  if (drawn.length === 0) return null;
  const figure = chart(title, drawn.map(({ name, history, key, colour }) => ({
    name: literal(name),
    x: history.map((line) => line.step),
    y: history.map((line) => line[key]),
    mode: history.length > 30 ? "lines" : "lines+markers",
    line: { color: colour, width: 1.5 },
    marker: { size: 4 },
  })), { title: { text: "step" }, rangemode: "tozero" }, yaxis);
  if (keyed && drawn.length > 1) figure.append(colourKey(drawn.map((one) => one.name), (_, i) => drawn[i].colour));
  return figure;
}

// A hue for each kind of operation, and shades of it for the kind's members.
function operationColours(names) {
  const kinds = [[/^conv/, 210, 70], [/^dynconv/, 275, 50], [/attention$/, 28, 90], [/^(zero|identity)$/, 0, 0], [/./, 130, 42]];
  const kindOf = (name) => kinds.find(([pattern]) => pattern.test(name));
  return (name) => {
    const kin = names.filter((other) => kindOf(other) === kindOf(name));
    const [, hue, saturation] = kindOf(name);
    return `hsl(${hue}, ${saturation}%, ${Math.round(86 - (50 * (kin.indexOf(name) + 1)) / kin.length)}%)`;
  };
}

function weightCharts({ candidates, history }) {
  const lines = history.filter((line) => line.weights);
  if (lines.length === 0) return [];
  const nodes = Object.keys(lines[0].weights);
  const names = [...new Set(nodes.flatMap((node) => candidates[node]))];
  const colourOf = operationColours(names);
  const figures = nodes.map((node) => {
    const last = lines.at(-1).weights[node];
    const traces = candidates[node].map((name, k) => ({
      name,
      x: lines.map((line) => line.step),
      y: lines.map((line) => line.weights[node][k]),
      hoverinfo: "name+y",
      // One validation makes no area.
      ...(lines.length > 1
        ? { stackgroup: "all", mode: "lines", line: { width: 0.5, color: "white" }, fillcolor: colourOf(name) }
        : { type: "bar", offsetgroup: "all", base: last.slice(0, k).reduce((a, b) => a + b, 0), marker: { color: colourOf(name) } }),
    }));
    const heaviest = candidates[node][last.indexOf(Math.max(...last))];
    return chart(`${node}: ${heaviest}`, traces, {}, { range: [0, 1], tickformat: ".0%", hoverformat: ".1%" });
  });
  return [colourKey(names, colourOf), element("div", "grid nodes", ...figures)];
}
