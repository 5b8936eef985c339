// Streamlit's own bundle shows where the app is mounted, even under a prefix that only a proxy knows.
function ownUrl(path) {
  return new URL(`../../fairviz/${path}`, document.querySelector('script[src*="static/js/"]').src);
}
