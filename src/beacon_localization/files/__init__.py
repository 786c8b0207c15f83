"""Site, parameter, calibration, table and bag files."""
