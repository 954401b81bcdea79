"""Routes labelling tasks to the worker whose answer is worth most for its price."""
