// Plotly.react keeps zoom and selection when the figure changes; Streamlit's own chart is remounted.
function loadPlotly() {
  window.fairvizPlotly ??= new Promise((resolve, reject) => {
    // Streamlit's own bundle shows where the app is mounted, even under a prefix that only a proxy knows.
    const src = new URL("../../fairviz/plotly.js", document.querySelector('script[src*="static/js/"]').src);
    const script = Object.assign(document.createElement("script"), { src });
    script.onload = () => resolve(window.Plotly);
    script.onerror = (error) => { window.fairvizPlotly = undefined; reject(error); };
    document.head.append(script);
  });
  return window.fairvizPlotly;
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".fv-plot");
  root.setAttribute("aria-label", data.description);
  root.style.height = `${data.height}px`;
  root.send = setTriggerValue;
  root.latest = data;
  loadPlotly().then((Plotly) => {
    const draw = () => {
      const { figure, tools } = root.latest;
      const { color, fontFamily } = getComputedStyle(root);
      if (!root.isConnected || (root.drawn === figure && root.ink === color)) return;
      Object.assign(root, { drawn: figure, ink: color });
      const { data: traces, layout } = JSON.parse(figure);
      layout.font = { color, family: fontFamily, size: 12 };
      layout.modebar = { bgcolor: "transparent", color: "gray", activecolor: color };
      const buttons = [["zoom2d", "pan2d", "lasso2d", "zoomIn2d", "zoomOut2d", "resetScale2d", "toImage"]];
      Plotly.react(root, traces, layout, { displayModeBar: tools, modeBarButtons: buttons, displaylogo: false, scrollZoom: tools })
        .then(() => { root.dataset.paints = Number(root.dataset.paints ?? 0) + 1; });
    };
    draw();
    if (root.watching) return;
    root.watching = true;
    root.on?.("plotly_click", ({ points: [point] }) => {
      const picked = point.customdata ?? (Array.isArray(point.pointNumber) ? point.pointNumber : null);
      if (root.latest.clickable && picked !== null) root.send("click", { picked });
    });
    root.on?.("plotly_selected", (event) => {
      if (event) root.send("lasso", { picked: event.points.filter((p) => p.curveNumber === 0).map((p) => p.customdata) });
    });
    const resizes = new ResizeObserver(() => root.offsetParent && Plotly.Plots.resize(root));
    resizes.observe(root);
    // A change of theme sends no event, and a removed chart must give back its WebGL context.
    const timer = setInterval(() => {
      if (root.isConnected) return draw();
      clearInterval(timer);
      resizes.disconnect();
      Plotly.purge(root);
    }, 700);
  });
}
