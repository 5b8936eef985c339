export default function ({ data }) {
  if (window.fairvizScrolledFor === data.token) return;
  window.fairvizScrolledFor = data.token;
  const target = document.querySelector(data.selector);
  // What it holds is still arriving, and a short page cannot scroll that far.
  Object.assign(target.style, { minHeight: "60vh", scrollMarginTop: "30vh" });
  target.scrollIntoView();
}
