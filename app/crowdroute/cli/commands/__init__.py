"""Each command's options and help. It imports what does its work late, so that `--help` answers at once."""
