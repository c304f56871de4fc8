"""What a model carries beside its trees: settings, metadata, a profile and intervals."""
