"""Messages, limits and other small things that every layer uses."""
