"""Labels, weights, queries and offsets."""
