"""Every prompt of a project with its size and cost, and how a change alters them."""
