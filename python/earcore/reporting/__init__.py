"""Figures, exported tables and the HTML report."""
