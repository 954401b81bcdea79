"""Importing a file: all or nothing, in flat memory, and without holding up the workers.

1. `checking` reads the whole file, and rehearses each part against the project. It writes only to a spool file.
2. `storing` copies the spool to the database, and then accepts it in one transaction.
3. `storing` applies it, a short transaction at a time. Any replica carries on with that, after a crash too.
"""
