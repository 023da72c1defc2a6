"use strict";

const byId = (id) => document.getElementById(id);
const GLYPHS = { circle: "●", "triangle-up": "▲", square: "■" };
const CONFIG = { displayModeBar: false, responsive: true };
const FONT = { family: "system-ui, sans-serif", size: 12, color: "#1c1c1c" };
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
    this.frame = Number(byId("frame").max);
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
    byId("frame").oninput = () => { this.stop(); this.draw(Number(byId("frame").value)); };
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
    const rest = data.names.length - styled.length;
    if (rest) byId("legend").append(element("span", {}, classMark(data, -1), `${rest} other classes`));
  }

  draw(frame = this.frame, glide = false) {
    const { data } = this, { nodes, classes } = data.map;
    this.frame = byId("frame").value = frame;
    for (const { track, plot, caption } of this.panels) {
      const at = Math.min(frame, track.places.length - 1), [x, y] = track.places[at];
      const size = Math.min(Math.max(0.5 * plot.clientWidth / Math.sqrt(nodes.length), 3.5), 9);
      const given = nodes.map((node) => data.nodes.given[node] >= 0), chosen = nodes.indexOf(this.selected);
      caption.textContent = `${track.name}, ${track.captions[at]}`;
      const points = {
        x, y, mode: "markers", hoverinfo: "text",
        text: nodes.map((node, i) => `${plain(brief(data.nodes.ids[node], 40))}<br>${plain(brief(data.names[classes[i]] ?? "", 40))}`),
        marker: {
          color: classes.map((code) => styleOf(data, code)[0]),
          symbol: classes.map((code) => styleOf(data, code)[1]),
          opacity: classes.map((code) => this.singled < 0 || code === this.singled ? 0.9 : 0.07),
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
    if (data.names.length <= data.colours.length) return signs;
    for (const code of data.order.slice(0, width / 30)) {
      const own = (values) => values.filter((_, i) => data.map.classes[i] === code);
      const sign = { x: median(own(x)), y: median(own(y)), text: plain(brief(data.names[code], 14)) };
      const clear = (other) => Math.abs(other.x - sign.x) * width > 140000 || Math.abs(other.y - sign.y) * width > 42000;
      if (sign.x !== undefined && signs.every(clear)) signs.push({ ...sign, showarrow: false, bgcolor: "rgba(255,255,255,0.8)" });
    }
    return signs;
  }

  play() {
    const last = Number(byId("frame").max);
    byId("play").textContent = "Pause";
    if (this.frame === last) this.draw(0);
    const advance = () => {
      if (this.frame === last) return this.stop();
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

function describeNode(data, row) {
  const { nodes, names } = data, given = nodes.given[row];
  const chances = nodes.best[row].map((code, rank) => {
    const percent = nodes.permille[row][rank] / 10;
    return element("div", { className: "chance" },
      element("span", {}, classMark(data, code), names[code]),
      element("span", { style: `width: ${percent}%; background: ${styleOf(data, code)[0]}` }),
      element("span", {}, `${percent.toFixed(1)}%`));
  });
  const around = nodes.around[row].map(([code, count]) => element("p", {}, classMark(data, code), `${names[code]} (${count}) `,
    ...nodes.neighbours[row].filter((other) => nodes.given[other] === code).map((other) => nodeButton(nodes.ids[other]))));
  byId("node").replaceChildren(
    element("h3", {}, nodes.ids[row]),
    element("p", { className: "quiet" }, given < 0 ? "Predicted:" : `Given as ${names[given]}. The fitted model says:`),
    ...chances,
    element("h3", {}, `Labelled neighbours: ${nodes.labelled[row]} of ${nodes.degree[row]}`),
    ...around);
}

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

function drawCurves({ tracks, colours }) {
  const mixed = new Set(tracks.map((track) => track.unit)).size > 1, last = tracks[0].curve[0].at(-1);
  const traces = tracks.map(({ name, unit, curve: [steps, accuracies] }, i) => ({
    name, x: steps.map((step) => mixed ? step / steps.at(-1) : step), y: accuracies, mode: "lines+markers",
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

function drawCalibration(bins, colour) {
  const most = Math.max(...bins.map((bin) => bin.nodes));
  const axis = (text) => ({ title: { text }, range: [-0.03, 1.05], tickformat: ".0%" });
  chart("calibration", [
    { x: [0, 1], y: [0, 1], mode: "lines", line: { color: "#999", dash: "dot" }, hoverinfo: "skip" },
    {
      x: bins.map((bin) => bin.confidence), y: bins.map((bin) => bin.accuracy), text: bins.map((bin) => bin.nodes),
      mode: "lines+markers", line: { color: colour }, marker: { size: bins.map((bin) => 5 + 15 * Math.sqrt(bin.nodes / most)) },
      hovertemplate: "%{text} nodes: %{y:.0%} right at a confidence of %{x:.0%}<extra></extra>",
    },
  ], axis("confidence"), axis("accuracy"));
}

function drawRanking({ precision, recall, guessing }, name, colour) {
  const axis = (text) => ({ title: { text }, range: [-0.03, 1.05], tickformat: ".0%" });
  chart("ranking", [
    { x: [0, 1], y: [guessing, guessing], mode: "lines", line: { color: "#999", dash: "dot" }, hoverinfo: "skip" },
    { x: recall, y: precision, mode: "lines", line: { color: colour }, hovertemplate: "%{x:.0%} found at a precision of %{y:.0%}<extra></extra>" },
  ], axis(`recall of ${plain(brief(name, 30))}`), axis("precision"));
}

unpack().then((data) => {
  const maps = new Maps(data, select);
  function select(row) {
    describeNode(data, row);
    maps.selected = row;
    maps.draw();
  }
  addSearch(data, select);
  if (data.confusion) {
    drawCurves(data);
    drawConfusion(data.confusion);
    drawCalibration(data.calibration, data.colours[0]);
  }
  if (data.ranking) drawRanking(data.ranking, data.names[data.ranking.positive], data.colours[0]);
  document.body.dataset.ready = "yes";
});
