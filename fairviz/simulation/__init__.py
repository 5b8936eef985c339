"""The feedback loop: what is shown is clicked, and what is clicked is shown."""
