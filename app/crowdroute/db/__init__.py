"""Tables, transactions, and the only code that tells SQLite from Postgres."""
