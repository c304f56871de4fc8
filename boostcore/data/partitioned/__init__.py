"""Tables that are read one part at a time."""
