"use strict";

const runs = JSON.parse(document.getElementById("runs").textContent);

const fixed = (number, digits) => number.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const deviation = (numbers) =>
  numbers.length < 2 ? 0 : Math.sqrt((mean(numbers.map((x) => (x - mean(numbers)) ** 2)) * numbers.length) / (numbers.length - 1));
const heading = (text) => element("h3", "", text);
const note = (text) => element("p", "note", text);
const scoring = (run) => `Scored on ${run.scored_on}${run.method ? `; ${run.method}` : ""}.`;
const unfinished = (run) => run.stages.find((stage) => stage.step < stage.planned_steps);

const scoreNames = [...new Set(runs.flatMap((run) => Object.keys(run.scores ?? {})))];
const scoreFigures = scoreNames.map((name) => ({ name, digits: name === "bits per character" ? 3 : 2, of: (run) => run.scores?.[name] }));
const size = { name: "MB of weights", digits: 2, of: (run) => run.bytes && run.bytes / 1e6 };
const speed = { name: "sentences a second", digits: 0, of: (run) => run.sentences_per_second };
const minutes = (run) => run.stages.reduce((sum, stage) => sum + (stage.history.at(-1)?.seconds ?? 0), 0) / 60;
const figures = [
  ...scoreFigures,
  { name: "parameters", digits: 0, of: (run) => run.parameters },
  size,
  speed,
  { name: "mean exit", digits: 2, of: (run) => run.mean_exit },
  { name: "minutes of training", digits: 1, of: (run) => (run.stages.length > 0 ? minutes(run) : undefined) },
];
const known = (some) => (figure) => some.some((run) => figure.of(run) !== undefined);

function stageCharts({ name, history }) {
  const series = (...keys) => keys.map(([label, key], i) => ({ name: label, key, history, colour: colourAt(i) }));
  const fromZero = { yaxis: { rangemode: "tozero" } };
  if (history.length === 0) return [];
  return [
    heading(`The ${name} stage`),
    element("div", "grid",
      curves("Loss", series(["training, with label smoothing", "loss"], ["validation", "valid_loss"])),
      curves("Validation scores, greedy", series(["BLEU", "valid_bleu"], ["chrF", "valid_chrf"], ["exact", "valid_exact"])),
      curves("Target tokens a second", series(["speed", "tokens_per_second"]), fromZero),
      curves("Resident memory, MiB", series(["memory", "resident_mib"]), fromZero)),
  ];
}

function sample({ source, reference, translation, exits }) {
  const tokens = exits?.map(({ token, layer }) => {
    const chip = element("span", "token", token, element("sub", "", String(layer)));
    chip.style.background = `hsl(28, 90%, ${Math.max(55, 102 - 7 * layer)}%)`;
    return chip;
  });
  const rows = [["source", [source]], ["reference", [reference]], ["translation", [translation]], ["exit layers", tokens]];
  return element("dl", "", ...rows.flatMap(([name, content]) => (content ? [element("dt", "", name), element("dd", "", ...content)] : [])));
}

function details(run) {
  const parts = [];
  const stage = unfinished(run);
  if (stage) parts.push(element("p", "unfinished", `Unfinished: the ${stage.name} was saved at step ${stage.step} of ${stage.planned_steps}.`));
  const tile = (figure) => element("div", "", element("b", "", fixed(figure.of(run), figure.digits)), figure.name);
  parts.push(element("div", "tiles", ...figures.filter(known([run])).map(tile)));
  if (run.parameters) parts.push(note(run.scores ? scoring(run) : "Give the report --data for scores and samples."));

  const weights = run.stages.flatMap(weightCharts);
  if (weights.length > 0) parts.push(heading("Each node's operation weights, by step"), ...weights);
  const diagram = Object.assign(new Image(), { alt: "The genotype", src: `data:image/svg+xml,${encodeURIComponent(run.genotype)}` });
  parts.push(heading("The genotype"), note("One block of each stack. A node adds to its own split what it makes of the others."));
  parts.push(element("div", "scrolls", diagram), ...run.stages.flatMap(stageCharts));
  if (run.samples) parts.push(heading("Sample translations"), ...run.samples.map(sample));
  return parts;
}

// Runs that differ only in their seed, and have come equally far.
function groups() {
  const found = new Map();
  for (const run of runs) {
    const key = JSON.stringify([run.recipe, run.step, "parameters" in run]);
    found.set(key, [...(found.get(key) ?? []), run]);
  }
  return [...found.values()].map((members, i) => {
    const names = new Set(members.map((run) => run.name.replace(/\/seed-\d+$/, "")));
    return { name: [...names].join(", ") + (unfinished(members[0]) ? " (unfinished)" : ""), members, colour: colourAt(i) };
  });
}

const valuesOf = (group, figure) => group.members.map(figure.of).filter((value) => value !== undefined);

function table(all) {
  const shown = figures.filter(known(runs));
  const cell = (group, figure) => {
    const values = valuesOf(group, figure);
    if (values.length === 0) return "";
    const spread = values.length > 1 && scoreFigures.includes(figure) ? ` ± ${fixed(deviation(values), figure.digits)}` : "";
    return fixed(mean(values), figure.digits) + spread;
  };
  const row = (tag, cells) => element("tr", "", ...cells.map((text) => element(tag, "", text)));
  return element("div", "scrolls", element("table", "",
    row("th", ["run", "seeds", ...shown.map((figure) => figure.name)]),
    ...all.map((group) => row("td", [group.name, String(group.members.length), ...shown.map((figure) => cell(group, figure))]))));
}

function against(all, score, cost) {
  const points = all.filter((group) => [score, cost].every(known(group.members))).map((group) => ({
    name: literal(group.name),
    x: [mean(valuesOf(group, cost))],
    y: [mean(valuesOf(group, score))],
    error_y: { array: [deviation(valuesOf(group, score))], color: group.colour, visible: group.members.length > 1 },
    mode: "markers",
    marker: { size: 10, color: group.colour },
  }));
  return points.length > 0 && chart(`${score.name} against ${cost.name}`, points, { title: { text: cost.name }, rangemode: "tozero" });
}

function comparison() {
  const all = groups();
  const scorings = [...new Set(runs.filter((run) => run.scores).map(scoring))];
  const lastStages = (key) => all.flatMap(({ members, colour }) =>
    members.map((run) => ({ name: run.name, history: run.stages.at(-1)?.history ?? [], key, colour })));
  return [
    element("h2", "", `${runs.length} runs`),
    table(all),
    note(`Means over seeds, with the scores' standard deviations. ${scorings.length === 1 ? scorings[0] : ""}`),
    scorings.length > 1 && element("p", "unfinished", "These runs were scored on different text, so their scores do not compare. Give the report one --data."),
    colourKey(all.map((group) => group.name), (_, i) => all[i].colour),
    element("div", "grid",
      ...scoreFigures.slice(0, 1).flatMap((score) => [against(all, score, size), against(all, score, speed)]),
      curves("Validation loss", lastStages("valid_loss"), { keyed: false }),
      curves("Validation BLEU, greedy", lastStages("valid_bleu"), { keyed: false })),
    ...runs.map((run) => element("details", "", element("summary", "", element("h2", "", run.name)), ...details(run))),
  ];
}

document.querySelector("main").append(element("div", "", ...(runs.length > 1 ? comparison() : [element("h2", "", runs[0].name), ...details(runs[0])])));
