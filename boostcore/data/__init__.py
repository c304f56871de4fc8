"""From a user's table to the blocks that the engine reads."""
