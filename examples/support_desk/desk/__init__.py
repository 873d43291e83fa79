"""A support desk for a bicycle shop, with a cache bug of the kind that passes code review."""
