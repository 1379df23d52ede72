"""Reading finished runs, and holding them against gates, baselines and each other."""
