"""Radio ranges to beacons."""
