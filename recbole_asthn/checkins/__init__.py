"""Check-in data: files, the check-in table, geography and protocols. Imports neither torch nor RecBole."""
