"""What one request, live or saved, suggests about the next one."""
