"""Simulated and recorded crowds, played to the routing code."""
