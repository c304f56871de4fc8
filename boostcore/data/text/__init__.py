"""Text that spells a number, a date or a level of a category."""
