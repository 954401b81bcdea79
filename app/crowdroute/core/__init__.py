"""The mathematics: arrays in, arrays out. No database, HTTP or clock."""
