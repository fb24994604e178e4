"""Readiness, signs of life and metrics."""
