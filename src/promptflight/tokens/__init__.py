"""How many input tokens a prompt is billed as."""

from promptflight.tokens.estimator import count_text, estimate

__all__ = ["count_text", "estimate"]
