"""Events in, estimates out. No clock and no I/O."""
