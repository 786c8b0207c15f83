"""Whether the pose can be trusted, and what is tried when it cannot."""
