"""Workers: who they are, how they get in, how reliable they are, and what they are owed."""
