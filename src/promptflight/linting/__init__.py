"""Turns the prompts that the analysis found into the findings of one run, after suppressions and the baseline."""
