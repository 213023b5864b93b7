"""The result folder's database: its schema, migrations, merging and packing. All SQL is here."""
