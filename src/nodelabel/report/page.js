"use strict";

const byId = (id) => document.getElementById(id);
const GLYPHS = { circle: "●", "triangle-up": "▲", square: "■" };
const CONFIG = { displayModeBar: false, responsive: true };
const FONT = { family: "system-ui, sans-serif", size: 12, color: "#1c1c1c" };
const DOTTED = { mode: "lines", line: { color: "#999", dash: "dot" }, hoverinfo: "skip" };
const GLIDE_MS = 800, HOLD_MS = 500;

// Users' text enters the page as text nodes, and enters Plotly, which reads tags, escaped.
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
const brief = (text, most) => [...text].length > most ? [...text].slice(0, most - 1).join("") + "…" : text;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function unpack() {
  const bytes = Uint8Array.from(atob(byId("data").textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const styleOf = (data, code) => data.styles[code] ?? data.other;

function classMark(data, code) {
  const [colour, shape] = styleOf(data, code);
  return element("span", { style: `color: ${colour}` }, GLYPHS[shape] + " ");
}

class Maps {
  constructor(data, onClick) {
    this.data = data;
    this.last = this.frame = Math.max(...data.tracks.map((track) => track.places.length)) - 1;
    this.slider = byId("frame"); // a still map has none
    this.selected = this.singled = -1;
    this.panels = data.tracks.map((track) => {
      const panel = { track, plot: element("div", { className: "map" }), caption: element("figcaption") };
      byId("maps").append(element("figure", {}, panel.caption, panel.plot));
      return panel;
    });
    this.draw();
    for (const { plot } of this.panels) {
      plot.on("plotly_click", ({ points }) => points[0].curveNumber || onClick(data.map.nodes[points[0].pointIndex]));
    }
    this.addLegend();
    if (!this.slider) return;
    this.slider.oninput = () => { this.stop(); this.draw(Number(this.slider.value)); };
    byId("play").onclick = () => this.timer ? this.stop() : this.play();
  }

  addLegend() {
    const { data } = this, styled = data.order.filter((code) => code in data.styles);
    for (const code of styled) {
      const entry = element("button", {}, classMark(data, code), brief(data.names[code], 40));
      entry.onclick = () => {
        this.singled = this.singled === code ? -1 : code;
        for (const other of byId("legend").children) other.ariaPressed = other === entry && this.singled >= 0;
        this.draw();
      };
      byId("legend").append(entry);
    }
    if (data.others) byId("legend").append(element("span", {}, classMark(data, -1), data.others));
  }

  draw(frame = this.frame, glide = false) {
    const { data } = this, { nodes, groups } = data.map;
    this.frame = frame;
    if (this.slider) this.slider.value = frame;
    for (const { track, plot, caption } of this.panels) {
      const at = Math.min(frame, track.places.length - 1), [x, y] = track.places[at];
      const size = Math.min(Math.max(0.5 * plot.clientWidth / Math.sqrt(nodes.length), 3.5), 9);
      const given = nodes.map((node) => data.nodes.known[node]), chosen = nodes.indexOf(this.selected);
      if (data.map.captioned) caption.textContent = `${track.name}, ${track.captions[at]}`;
      const points = {
        x, y, mode: "markers", hoverinfo: "text",
        text: nodes.map((node, i) => `${plain(brief(data.nodes.ids[node], 40))}<br>${plain(brief(data.names[groups[i]] ?? "", 40))}`),
        marker: {
          color: groups.map((code) => styleOf(data, code)[0]),
          symbol: groups.map((code) => styleOf(data, code)[1]),
          opacity: groups.map((code) => this.singled < 0 || code === this.singled ? 0.9 : 0.07),
          size: given.map((known) => known ? 1.7 * size : size),
          line: { color: "#fff", width: given.map((known) => known ? 0.7 : 0) },
        },
      };
      const ring = {
        x: [x[chosen] ?? null], y: [y[chosen] ?? null], mode: "markers", hoverinfo: "skip",
        marker: { symbol: "circle-open", size: 22, color: "#000", line: { width: 3 } },
      };
      const axis = () => ({ visible: false, range: [-1050, 1050], fixedrange: true });
      Plotly.react(plot, [points, ring], {
        xaxis: axis(), yaxis: axis(), margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false, font: FONT,
        hovermode: "closest", dragmode: false, annotations: glide ? [] : this.signposts(x, y, plot.clientWidth),
        transition: { duration: glide ? GLIDE_MS : 0, easing: "cubic-in-out" },
      }, CONFIG);
    }
  }

  // With more classes than colours, the commonest are also named where they lie, if there is room.
  signposts(x, y, width) {
    const { data } = this, signs = [], median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
    if (data.order.length <= data.colours.length) return signs;
    for (const code of data.order.slice(0, width / 30)) {
      const own = (values) => values.filter((_, i) => data.map.groups[i] === code);
      const sign = { x: median(own(x)), y: median(own(y)), text: plain(brief(data.names[code], 14)) };
      const clear = (other) => Math.abs(other.x - sign.x) * width > 140000 || Math.abs(other.y - sign.y) * width > 42000;
      if (sign.x !== undefined && signs.every(clear)) signs.push({ ...sign, showarrow: false, bgcolor: "rgba(255,255,255,0.8)" });
    }
    return signs;
  }

  play() {
    byId("play").textContent = "Pause";
    if (this.frame === this.last) this.draw(0);
    const advance = () => {
      if (this.frame === this.last) return this.stop();
      this.draw(this.frame + 1, true);
      this.timer = setTimeout(advance, GLIDE_MS + HOLD_MS);
    };
    this.timer = setTimeout(advance, HOLD_MS);
  }

  stop() {
    if (!this.timer) return;
    this.timer = clearTimeout(this.timer);
    byId("play").textContent = "Play";
    this.draw();
  }
}

const quiet = (...children) => element("p", { className: "quiet" }, ...children);
const counted = (count, noun) => `${count || "no"} ${noun}${count === 1 ? "" : "s"}`;
const neighbourButtons = (nodes, rows) => rows.map((row) => nodeButton(nodes.ids[row]));
const neighboursTitle = (nodes, row, title = "Labelled neighbours") => element("h3", {}, `${title}: ${nodes.labelled[row]} of ${nodes.degree[row]}`);

// Bars for a node's likeliest labels, of which the first so many are in bold.
function chances(data, row, chosen = 0) {
  return data.nodes.best[row].map((code, rank) => {
    const percent = data.nodes.permille[row][rank] / 10;
    return element("div", { className: rank < chosen ? "chance chosen" : "chance" },
      element("span", {}, classMark(data, code), data.names[code]),
      element("span", { style: `width: ${percent}%; background: ${styleOf(data, code)[0]}` }),
      element("span", {}, `${percent.toFixed(1)}%`));
  });
}

function labelsAround(data, row, beside = () => []) {
  return data.nodes.around[row].map(([code, count]) => element("p", {}, classMark(data, code), `${data.names[code]} (${count}) `, ...beside(code)));
}

// What a node's card holds under its id, by task.
const CARDS = {
  multiclass(data, row) {
    const { nodes, names } = data;
    const ofClass = (code) => neighbourButtons(nodes, nodes.neighbours[row].filter((other) => nodes.given[other] === code));
    return [
      quiet(nodes.known[row] ? `Given as ${names[nodes.given[row]]}. The fitted model says:` : "Predicted:"),
      ...chances(data, row), neighboursTitle(nodes, row), ...labelsAround(data, row, ofClass),
    ];
  },

  multilabel(data, row) {
    const { nodes, names } = data, count = nodes.count[row], given = nodes.given[row].map((code) => names[code]);
    if (given.length < count) given.push("…");
    const own = nodes.known[row]
      ? [quiet(`Given ${counted(count, "label")}${count ? ": " : ""}${given.join(" | ")}. The fitted model says:`), ...chances(data, row)]
      : [quiet(`Predicted to have ${counted(count, "label")}${count ? ", in bold" : ""}. The likeliest:`), ...chances(data, row, count)];
    return [...own, neighboursTitle(nodes, row), ...labelsAround(data, row), element("p", {}, ...neighbourButtons(nodes, nodes.neighbours[row]))];
  },

  regression({ nodes }, row) {
    const own = nodes.known[row]
      ? [element("p", {}, `Given as ${nodes.given[row]}.`), quiet(`The fitted model says ${nodes.predicted[row]}.`)]
      : [element("p", {}, `Predicted: ${nodes.predicted[row]}`),
        quiet(nodes.low[row] ? `${nodes.coverage} interval: ${nodes.low[row]} to ${nodes.high[row]}` : "No interval can be promised.")];
    const around = nodes.neighbours[row].map((other) => element("p", {}, nodeButton(nodes.ids[other]), nodes.given[other]));
    return [...own, neighboursTitle(nodes, row), ...around];
  },

  positive({ nodes }, row) {
    const own = nodes.known[row]
      ? [element("p", {}, "A known positive, so it is not ranked.")]
      : [element("p", {}, `Rank ${nodes.rank[row].toLocaleString("en")} of ${nodes.ranked.toLocaleString("en")}`),
        quiet(`Score ${nodes.score[row]}, where an average node has 1.`)];
    return [...own, neighboursTitle(nodes, row, "Neighbours that are known positives"), element("p", {}, ...neighbourButtons(nodes, nodes.neighbours[row]))];
  },
};

const nodeButton = (id) => element("button", { className: "node" }, id);

function addSearch(data, select) {
  const { ids } = data.nodes, rows = new Map(ids.map((id, row) => [id, row])), lower = ids.map((id) => id.toLowerCase());
  byId("search").oninput = () => {
    const text = byId("search").value.trim(), wanted = text.toLowerCase();
    const found = text ? ids.filter((_, row) => lower[row].includes(wanted)).slice(0, 8) : [];
    const only = rows.get(text) ?? (found.length === 1 ? rows.get(found[0]) : undefined);
    byId("matches").replaceChildren(...(text && !found.length ? ["No id holds that text."] : found.filter((id) => id !== ids[only]).map(nodeButton)));
    if (only !== undefined) select(only);
  };
  document.addEventListener("click", ({ target }) => {
    if (!target.matches(".node")) return;
    select(rows.get(target.textContent));
    byId("node").scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
}

function chart(id, traces, xaxis, yaxis, layout = {}) {
  const axis = (own) => ({ fixedrange: true, automargin: true, gridcolor: "#eee", zeroline: false, ...own });
  Plotly.newPlot(id, traces, {
    xaxis: axis(xaxis), yaxis: axis(yaxis), height: 320, margin: { l: 50, r: 15, t: 10, b: 45 }, font: FONT,
    showlegend: false, dragmode: false, ...layout,
  }, CONFIG);
}

const shareAxis = (text) => ({ title: { text }, range: [-0.03, 1.05], tickformat: ".0%" });

// Shares, each with a bar over its interval.
function withIntervals(shares, intervals, color) {
  const reach = (end) => shares.map((share, i) => Math.abs(intervals[i][end] - share));
  return { y: shares, line: { color }, marker: { color, size: 8 }, error_y: { array: reach(1), arrayminus: reach(0), color, thickness: 1 } };
}

function drawCurves({ tracks, colours }) {
  const mixed = new Set(tracks.map((track) => track.unit)).size > 1, last = tracks[0].curve[0].at(-1);
  const traces = tracks.map(({ name, unit, curve: [steps, merits] }, i) => ({
    name, x: steps.map((step) => mixed ? step / steps.at(-1) : step), y: merits, mode: "lines+markers",
    text: steps.map((step) => `${unit} ${step}`), hovertemplate: "%{text}: %{y:.1%}",
    line: { color: colours[i % 8], dash: ["solid", "dash", "dot"][i % 3] }, marker: { size: 5 },
  }));
  const xaxis = mixed ? { title: { text: "share of training" }, tickformat: ".0%" } : { title: { text: tracks[0].unit }, dtick: last < 12 ? 1 : undefined };
  chart("curves", traces, xaxis, { tickformat: ".1~%" },
    { showlegend: tracks.length > 1, legend: { orientation: "h", y: 1.12 } });
}

function drawConfusion({ names, counts }) {
  const width = byId("confusion").clientWidth, places = names.map((_, i) => i);
  const shares = counts.map((row) => row.map((count) => count / (row.reduce((a, b) => a + b) || 1)));
  const ticks = { tickvals: places, ticktext: names.map((name) => plain(brief(name, width < 450 ? 11 : 18))), tickfont: { size: 11 }, showgrid: false };
  chart("confusion", [{
    type: "heatmap", z: shares, zmin: 0, zmax: 1, colorscale: [[0, "#f7fbff"], [1, "#08519c"]], showscale: false, xgap: 1, ygap: 1,
    text: counts.map((row) => row.map((count) => count || "")), texttemplate: width / names.length > 24 ? "%{text}" : "",
    hovertext: counts.map((row, i) => row.map((count, j) => `${count} ${plain(names[i])}<br>predicted as ${plain(names[j])}`)), hoverinfo: "text",
  }], { ...ticks, tickangle: -60 }, { ...ticks, autorange: "reversed" },
  { height: Math.max(340, 130 + 17 * names.length) });
}

function drawCalibration({ bins, counted, claimed, found }, [colour]) {
  const most = Math.max(...bins.map((bin) => bin.nodes));
  chart("calibration", [
    { x: [0, 1], y: [0, 1], ...DOTTED },
    {
      x: bins.map((bin) => bin.confidence), y: bins.map((bin) => bin.accuracy), text: bins.map((bin) => bin.nodes),
      mode: "lines+markers", line: { color: colour }, marker: { size: bins.map((bin) => 5 + 15 * Math.sqrt(bin.nodes / most)) },
      hovertemplate: `%{text} ${counted}: %{y:.0%} right at a ${claimed} of %{x:.0%}<extra></extra>`,
    },
  ], shareAxis(claimed), shareAxis(found));
}

function drawRanking({ precision, recall, guessing, sought, chosen }, [colour, accent]) {
  const hovertemplate = "%{x:.0%} found at a precision of %{y:.0%}<extra></extra>";
  const traces = [
    { x: [0, 1], y: [guessing, guessing], ...DOTTED },
    { x: recall, y: precision, mode: "lines", line: { color: colour }, hovertemplate },
  ];
  if (chosen) {
    traces.push({
      x: [chosen.recall], y: [chosen.precision], text: [chosen.text], mode: "markers+text", hovertemplate,
      textposition: chosen.recall > 0.7 ? "bottom left" : "top right", marker: { color: accent, size: 12 },
    });
  }
  chart("ranking", traces, shareAxis(`recall of ${plain(brief(sought, 30))}`), shareAxis("precision"));
}

function drawRecall({ points }, [colour]) {
  const ranks = points.map((point) => point.rank), count = ranks.at(-1);
  const along = Array.from({ length: 51 }, (_, step) => ranks[0] * (count / ranks[0]) ** (step / 50));
  chart("recall", [
    { x: along, y: along.map((rank) => rank / count), ...DOTTED },
    {
      x: ranks, ...withIntervals(points.map((point) => point.recall), points.map((point) => point.interval), colour),
      mode: "lines+markers", hovertemplate: "the top %{x:,} hold %{y:.0%}<extra></extra>",
    },
  ], { title: { text: "rank" }, type: "log", dtick: 1, tickformat: "," }, shareAxis("recall of hidden positives"));
}

function drawScatter({ places: [x, y], numbers: [truth, predicted], missed, axis }, [colour, accent]) {
  chart("scatter", [
    {
      x, y, mode: "markers", hoverinfo: "text", text: truth.map((number, i) => `${number}, predicted as ${predicted[i]}`),
      marker: { size: 6, opacity: 0.55, color: missed.map((out) => out ? accent : colour), symbol: missed.map((out) => out ? "x" : "circle") },
    },
    { x: axis.range, y: axis.range, ...DOTTED, line: { color: "#444", dash: "dot" } },
  ], { title: { text: "true" }, ...structuredClone(axis) }, { title: { text: "predicted" }, ...structuredClone(axis) }, { height: 400 });
}

function drawIntervals({ points, asked }, [colour]) {
  const places = points.map((_, i) => i), ends = [-0.5, points.length - 0.5];
  chart("intervals", [
    { x: ends, y: [asked, asked], ...DOTTED },
    {
      x: places, ...withIntervals(points.map((point) => point.held), points.map((point) => point.interval), colour),
      text: points.map((point) => point.nodes), mode: "markers", hovertemplate: "%{y:.0%} of %{text} nodes<extra></extra>",
    },
  ], { title: { text: "predicted" }, range: ends, tickvals: places, ticktext: points.map((point) => point.name.replace(" to ", " to<br>")) },
  shareAxis("true numbers inside their interval"));
}

const CHARTS = {
  confusion: drawConfusion, calibration: drawCalibration, ranking: drawRanking,
  recall: drawRecall, scatter: drawScatter, intervals: drawIntervals,
};

unpack().then((data) => {
  const maps = new Maps(data, select);
  function select(row) {
    byId("node").replaceChildren(element("h3", {}, data.nodes.ids[row]), ...CARDS[data.task](data, row));
    maps.selected = row;
    maps.draw();
  }
  addSearch(data, select);
  if (byId("curves")) drawCurves(data);
  for (const [id, own] of Object.entries(data.charts)) CHARTS[id](own, data.colours);
  document.body.dataset.ready = "yes";
});
