"""How long a price is sure to hold."""

PRICE_PERIOD = 1800
"""Seconds. Prices change by date, and off-peak prices on the half hour."""
