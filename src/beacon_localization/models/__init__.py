"""Motion and sensor models, one to a file."""
