"""What an operator does to whole projects: back up, check and erase."""
