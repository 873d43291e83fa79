"""Abstract values: what the evaluator knows of each thing that the program would make."""
