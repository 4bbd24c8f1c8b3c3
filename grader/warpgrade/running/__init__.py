"""Puts a built submission through its cases."""
