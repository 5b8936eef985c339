"""Logs of impressions."""
