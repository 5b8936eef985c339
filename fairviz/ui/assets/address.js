export default function ({ data }) {
  // Streamlit adds a history entry for each change of the query, so one drag would bury the Back button.
  if (!window.fairvizHistory) {
    const push = (window.fairvizHistory = history.pushState.bind(history));
    const isSamePage = (url) => new URL(url, location.href).pathname === location.pathname;
    // After Back, a late answer for the page that was left would add that page again. Only the user adds entries.
    let hasGoneBack = false;
    addEventListener("popstate", () => (hasGoneBack = true));
    for (const act of ["pointerdown", "keydown", "click"]) addEventListener(act, () => (hasGoneBack = false), true);
    history.pushState = (state, title, url) => (hasGoneBack || isSamePage(url) ? history.replaceState(state, title, url) : push(state, title, url));
  }
  history.replaceState(history.state, "", location.pathname + (data.query ? `?${data.query}` : ""));
  // Who the visitor is stays out of the address, which they may share.
  document.cookie = `${data.cookie}; path=/; SameSite=Strict`;
}
