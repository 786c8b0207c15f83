"""Lidar returns, matched to an occupancy map or to the site's typed walls."""
