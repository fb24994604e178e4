"""Agents and pools: their arrivals, departures and maintenance."""
