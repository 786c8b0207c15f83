"""One clock for all streams, and one order for all events."""
