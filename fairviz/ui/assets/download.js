export default function ({ data: { token } }) {
  window.fairvizDownloads ??= new Set();
  if (!token || window.fairvizDownloads.has(token)) return;
  window.fairvizDownloads.add(token);
  Object.assign(document.createElement("a"), { href: ownUrl(`download/${token}`), download: "" }).click();
}
