// Plotly.react keeps zoom and selection when the figure changes; Streamlit's own chart is remounted.
function loadPlotly() {
  window.fairvizPlotly ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: ownUrl("plotly.js") });
    script.onload = () => resolve(window.Plotly);
    script.onerror = (error) => { window.fairvizPlotly = undefined; reject(error); };
    document.head.append(script);
  });
  return window.fairvizPlotly;
}

// A pointer that merely rests on a chart must not keep it behind its headline for good.
const AIMING_MS = 3000;
const isAimedAt = (root) => root.matches(":hover") && Date.now() - root.pointed < AIMING_MS;

// Plotly gives a chart its events with the first drawing, and takes them away with a purge.
function listen(root) {
  root.on("plotly_click", ({ points: [point] }) => {
    const picked = point.customdata ?? (Array.isArray(point.pointNumber) ? point.pointNumber : null);
    if (root.latest.clickable && picked !== null) root.send("click", { picked });
  });
  root.on("plotly_selected", (event) => {
    if (event) root.send("lasso", { picked: event.points.filter((p) => p.curveNumber === 0).map((p) => p.customdata) });
  });
  root.on("plotly_deselect", () => root.send("lasso", { picked: [] }));
}

// Plotly keeps only a zoom that was made by hand, so a chart with a focus carries its ranges over by itself.
function frameFocus(root, layout) {
  const { items, centre, frame } = layout.meta.focus, axes = ["xaxis", "yaxis"];
  const old = root.layout?.uirevision === layout.uirevision ? root.layout : undefined;
  let ranges = old && axes.some((name) => old[name].autorange === false) ? axes.map((name) => old[name].range) : null;
  if (items && items !== old?.meta.focus.items) {
    const inSight = ranges?.every(([low, high], n) => low < centre[n] && centre[n] < high);
    const centred = ([low, high], n) => [centre[n] - (high - low) / 2, centre[n] + (high - low) / 2];
    ranges = frame ?? (inSight ? ranges : ranges?.map(centred));
  }
  axes.forEach((name, n) => Object.assign(layout[name], { uirevision: 0 }, ranges && { range: [...ranges[n]], autorange: false }));
}

export default function ({ data, parentElement, setStateValue }) {
  const root = parentElement.querySelector(".fv-plot");
  root.setAttribute("aria-label", data.description);
  root.style.height = `${data.height}px`;
  // State, and not a trigger, which is lost if another run cuts in.
  root.send = (kind, { picked }) => setStateValue("event", { kind, picked, sent: Date.now() });
  root.latest = data;
  root.onpointermove = () => { root.pointed = Date.now(); };
  loadPlotly().then((Plotly) => {
    const draw = () => {
      const { figure, tools, holds_still } = root.latest;
      if (root.drawn && holds_still && holds_still === root.showing && isAimedAt(root)) return;
      const { color, fontFamily } = getComputedStyle(root);
      if (!root.isConnected || (root.drawn === figure && root.ink === color)) return;
      const isFirst = !root.drawn;
      Object.assign(root, { drawn: figure, ink: color, showing: holds_still });
      const { data: traces, layout } = JSON.parse(figure);
      layout.font = { color, family: fontFamily, size: 12 };
      layout.modebar = { bgcolor: "transparent", color: "gray", activecolor: color };
      if (layout.meta?.focus) frameFocus(root, layout);
      const buttons = [["zoom2d", "pan2d", "lasso2d", "zoomIn2d", "zoomOut2d", "autoScale2d", "toImage"]];
      Plotly.react(root, traces, layout, { displayModeBar: tools, modeBarButtons: buttons, displaylogo: false, scrollZoom: tools, doubleClick: "autosize" })
        .then(() => { root.dataset.paints = Number(root.dataset.paints ?? 0) + 1; });
      if (isFirst) listen(root);
    };
    draw();
    if (root.watching) return;
    root.watching = true;
    const resizes = new ResizeObserver(() => root.offsetParent && Plotly.Plots.resize(root));
    resizes.observe(root);
    // A change of theme sends no event, and a removed chart must give back its WebGL context.
    const timer = setInterval(() => {
      if (root.isConnected) return draw();
      clearInterval(timer);
      resizes.disconnect();
      Plotly.purge(root);
      root.drawn = root.watching = undefined;
    }, 700);
  });
}
