"""Fits over whole recordings and tables."""
