"""What an application calls while it runs."""
