"""Checking the crowd: gold, audits, review and voids."""
