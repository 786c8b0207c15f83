"""Scans to lines, images to sightings."""
