export default function ({ data }) {
  // Streamlit adds a history entry for each change of the query, so one drag would bury the Back button.
  if (!window.fairvizHistory) {
    const push = (window.fairvizHistory = history.pushState.bind(history));
    const isSamePage = (url) => new URL(url, location.href).pathname === location.pathname;
    history.pushState = (state, title, url) => (isSamePage(url) ? history.replaceState(state, title, url) : push(state, title, url));
  }
  history.replaceState(history.state, "", location.pathname + (data.query ? `?${data.query}` : ""));
  // Who the visitor is stays out of the address, which they may share.
  document.cookie = `${data.cookie}; path=/; SameSite=Strict`;
}
