"""From scores to actions: calibration, rules and capacity."""
