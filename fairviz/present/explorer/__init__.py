"""One file to send, whose sliders work without a server."""
