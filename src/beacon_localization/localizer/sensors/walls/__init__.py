"""A lidar's segments, matched to the site's walls."""
