"""Stage 2. Joins the records of all files into one flow graph, and works out only the parts that are asked for."""
