export default function ({ data }) {
  // Streamlit adds a history entry for each change of the query, so one drag would bury the Back button.
  history.replaceState(history.state, "", location.pathname + (data.query ? `?${data.query}` : ""));
  // Who the visitor is stays out of the address, which they may share.
  document.cookie = `${data.cookie}; path=/; SameSite=Strict`;
}
