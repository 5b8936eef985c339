// Streamlit adds a history entry for each change of the query, so one drag would bury the Back button.
export default function ({ data }) {
  history.replaceState(history.state, "", location.pathname + (data.query ? `?${data.query}` : ""));
}
