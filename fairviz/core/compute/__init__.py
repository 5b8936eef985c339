"""Blocked matrix work, on the CPU or an accelerator."""
