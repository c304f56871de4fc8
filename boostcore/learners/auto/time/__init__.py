"""Tables whose rows have an order in time."""
