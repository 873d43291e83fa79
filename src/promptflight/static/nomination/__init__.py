"""Stage 3. Says which functions to evaluate, and what of each. It nominates, and never judges."""
