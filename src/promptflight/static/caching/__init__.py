"""The cache on disk. It holds data and never code, and a fault in it costs time and nothing else."""
