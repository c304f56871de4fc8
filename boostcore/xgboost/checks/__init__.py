"""What is checked before and after a fit: parameters, labels, and whether it could learn."""
