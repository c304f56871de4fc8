"""From a user's rows to those that a fit trains on."""
