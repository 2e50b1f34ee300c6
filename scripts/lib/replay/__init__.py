"""Captured output of the real agy, and what the server must make of it."""
