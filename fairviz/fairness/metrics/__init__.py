"""Disparity, accuracy and exposure measures. Arrays in, numbers out."""
