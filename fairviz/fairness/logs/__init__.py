"""What was really shown: reach in a log, over time and between arms."""
