"""The boosting loops: each hands the engine per-row statistics and collects trees."""
