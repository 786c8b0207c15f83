"""Estimators that know no sensor: least squares, RANSAC, filters and smoothers."""
