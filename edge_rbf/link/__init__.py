"""Bytes, packets and ports."""
