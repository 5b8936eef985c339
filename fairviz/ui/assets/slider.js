// A range input that reports during the drag. Streamlit's own slider reports only on release.
const THROTTLE_MS = 180;

export default function ({ data, parentElement, setStateValue }) {
  const input = parentElement.querySelector("input");
  const output = parentElement.querySelector("output");
  const show = (text) => { output.textContent = text; input.setAttribute("aria-valuetext", text); };
  parentElement.querySelector(".name").textContent = data.label;
  parentElement.querySelector(".hint").title = data.help;
  input.setAttribute("aria-label", data.label);
  input.setAttribute("aria-description", data.help);
  input.max = data.stops.length - 1;
  input.disabled = data.disabled;
  // An answer to an earlier position must not pull the handle back.
  if (!input.timer && (input.sent === undefined || input.sent === data.answered)) {
    input.value = data.index;
    show(data.text);
  }
  const report = () => {
    const wait = Math.max((input.sent ?? 0) + THROTTLE_MS - Date.now(), 0);
    input.timer ||= setTimeout(() => {
      Object.assign(input, { timer: 0, sent: Date.now(), sentHeld: input.held });
      setStateValue("event", { index: Number(input.value), sent: input.sent, held: Boolean(input.held) });
    }, wait);
  };
  input.oninput = () => {
    show(data.stops[input.value]);
    report();
  };
  // The server keeps a run only where the handle came to rest.
  input.onpointerdown = () => { input.held = true; };
  input.onkeydown = (event) => { input.held = event.repeat; };
  input.onpointerup = input.onpointercancel = input.onkeyup = input.onblur = () => {
    input.held = false;
    if (input.sentHeld) report();
  };
}
