"""The simulated world. Only this layer ever sees the truth."""
